#pragma once

#include <suri/algorithm/detail/segment_tiles.hpp>
#include <suri/algorithm/detail/source.hpp>

namespace suri::detail {

/// A function of a segment, an element and the user's arguments.
template <class Call>
struct SegmentSource {
  static constexpr bool has_side_effects = true;
  using Value = decltype(OnHost::call_at(std::declval<Call>(), Extents<2>{}));

  Call call;
  Index size;
};

template <class TApi, class F, class... Args>
constexpr bool takes_segment_and_element() {
  constexpr bool accumulates = detail::refuses_accumulators<Args...>();
  constexpr bool takes = detail::is_callable_at<F, Args...>(Dimensions<2>{});
  static_assert(
      takes || accumulates,
      "the function must take the segment and the element, each an Index, and then the arguments, with "
      "buffers as views, and must not be mutable");
  return takes && !accumulates && detail::can_launch<TApi, F, Args...>();
}

template <class F, class... Args>
auto segment_source(const Indices<1>& elements, const F& function, Args&... args) {
  if (elements.first[0] != 0) {
    detail::fail(
        ErrorKind::invalid_argument,
        "the elements of segments count from 0, not from %ld: let the first offset say where they begin",
        elements.first[0]);
  }
  detail::require_segment_elements(elements.size);
  return SegmentSource<Call<F, ArgumentOf<Args>...>>{detail::bind(function, args...), elements.size};
}

}  // namespace suri::detail
