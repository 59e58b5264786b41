#pragma once

namespace suri {

template <int FractionBits>
class Float16;

namespace detail {

template <class T>
inline constexpr bool is_float16 = false;
template <int FractionBits>
inline constexpr bool is_float16<Float16<FractionBits>> = true;

}  // namespace detail
}  // namespace suri
