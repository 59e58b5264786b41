#pragma once

#include <suri/base/config.hpp>
#include <suri/base/empty_pack.hpp>

namespace suri {

// By value, so that a constexpr variable can be an argument in device code.
template <class T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN constexpr T min(T a, T b, Empty... /*empty*/) {
  return b < a ? b : a;
}
template <class T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN constexpr T max(T a, T b, Empty... /*empty*/) {
  return a < b ? b : a;
}
template <class T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN constexpr T clamp(T value, T least, T most, Empty... /*empty*/) {
  return suri::min(suri::max(value, least), most);
}

}  // namespace suri
