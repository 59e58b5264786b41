// Buffers of counters, for tests of what runs when.
#pragma once

#include "support/suite.hpp"

struct Add {
  SURI_FN void operator()(Index i, View<int> values, int amount) const { values[i] += amount; }
};

inline Buffer<int> filled(StreamRef stream, Index count, int value) {
  Buffer<int> buffer{stream, count};
  suri::fill(stream, buffer, value);
  return buffer;
}

inline bool all_are(StreamRef stream, const Buffer<int>& buffer, int value) {
  return std::ranges::count(download(stream, buffer), value) == buffer.size();
}
