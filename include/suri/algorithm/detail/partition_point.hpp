#pragma once

#include <suri/base/config.hpp>
#include <suri/base/extents.hpp>

namespace suri::detail {

/// The first position in `[first, end)` at which `is_before` is false, or `end`. The steps depend only on the
/// length, so a CPU mispredicts no branch and a warp does not diverge.
SURI_CALLS_ANY
template <class F>
SURI_FN SURI_INLINE Index partition_point(Index first, Index end, const F& is_before) {
  if (first >= end) return first;
  for (Index length = end - first; length > 1;) {
    const Index half = length >> 1;
    first = is_before(first + half - 1) ? first + half : first;
    length -= half;
  }
  return is_before(first) ? first + 1 : first;
}

}  // namespace suri::detail
