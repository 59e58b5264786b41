// A source's values in the order of their memory, for a reduction whose result is the same in any order.
#pragma once

#include <suri/algorithm/detail/source.hpp>

namespace suri::detail {

template <class Source>
concept StridedElements = requires { requires !Source::is_row_major; };

template <class F, int... Position, class... Views>
bool are_dense_alike(const ElementSourceOf<F, std::integer_sequence<int, Position...>, Views...>& source) {
  return detail::are_dense_alike({&Access::handle(detail::bound_at<Position>(source.call))...});
}

/// The views must be dense alike.
template <class F, int... Position, class... Views>
auto in_memory_order(const ElementSourceOf<F, std::integer_sequence<int, Position...>, Views...>& source) {
  return detail::elements_of(source.call.function,
                             detail::memory_of(detail::bound_at<Position>(source.call))...);
}

}  // namespace suri::detail
