#pragma once

#include <suri/base/config.hpp>
#include <type_traits>

namespace suri::detail {

/// The first position in `[first, end)` at which `is_before` is false, or `end`. The steps depend only on the
/// length, so a CPU mispredicts no branch and a warp does not diverge.
SURI_CALLS_ANY
template <class Place, class F>
SURI_FN SURI_INLINE Place partition_point(std::type_identity_t<Place> first, Place end, const F& is_before) {
  if (first >= end) return first;
  for (Place length = end - first; length > 1;) {
    const Place half = length >> 1;
    first = is_before(first + half - 1) ? first + half : first;
    length -= half;
  }
  return is_before(first) ? first + 1 : first;
}

}  // namespace suri::detail
