#pragma once

#include <suri/suri.hpp>

struct SetToIndex {
  SURI_FN void operator()(suri::Index i, suri::View<suri::Index> values) const { values[i] = i; }
};

/// 0 + 1 + ... + (count - 1). Every library that uses it has the same symbols.
template <class TApi>
suri::Index sum_below(suri::StreamRef<TApi> stream, suri::Index count) {
  suri::Buffer<suri::Index, 1, TApi> values{stream, count};
  suri::for_each(stream, count, SetToIndex{}, values);
  return suri::reduce(stream, values, 0).get();
}
