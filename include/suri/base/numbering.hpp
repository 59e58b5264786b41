// From the number of an index, counted with the last dimension fastest, to the index.
#pragma once

#include <suri/base/extents.hpp>
#include <suri/base/min_max.hpp>

namespace suri::detail {

template <int Rank>
SURI_FN SURI_INLINE Extents<Rank> index_at(const Extents<Rank>& extents, Index number) {
  Extents<Rank> index;
  SURI_UNROLL
  for (int d = Rank - 1; d > 0; --d) {
    index[d] = number % extents[d];
    number /= extents[d];
  }
  index[0] = number;
  return index;
}

/// Calls `visit(first index, count)` for each part of a row among the numbers from `begin` to `end`.
template <int Rank, class F>
SURI_INLINE void for_each_row(const Extents<Rank>& extents, Index begin, Index end, const F& visit) {
  for (Extents<Rank> at = detail::index_at(extents, begin); begin < end; at[Rank - 1] = 0) {
    const Index count = suri::min(extents[Rank - 1] - at[Rank - 1], end - begin);
    visit(at, count);
    begin += count;
    if constexpr (Rank > 1) ++at[Rank - 2];
    if constexpr (Rank > 2) {
      if (at[Rank - 2] == extents[Rank - 2]) at[Rank - 2] = 0, ++at[Rank - 3];
    }
    if constexpr (Rank > 3) {
      if (at[1] == extents[1]) at[1] = 0, ++at[0];
    }
  }
}

}  // namespace suri::detail
