// Math that kernels can call on every backend.
#pragma once

#include <cmath>
#include <concepts>
#include <suri/backends/gpu/math.hpp>
#include <type_traits>

namespace suri {

// The vendors' compilers give device code the standard functions.
// clang-format off
using std::abs, std::fabs, std::fmin, std::fmax, std::fma, std::fmod, std::remainder, std::copysign,
      std::floor, std::ceil, std::trunc, std::round, std::rint, std::lround, std::llround,
      std::sqrt, std::cbrt, std::hypot, std::pow, std::exp, std::exp2, std::expm1,
      std::log, std::log2, std::log10, std::log1p, std::frexp, std::ldexp, std::modf, std::nextafter,
      std::sin, std::cos, std::tan, std::asin, std::acos, std::atan, std::atan2,
      std::sinh, std::cosh, std::tanh, std::asinh, std::acosh, std::atanh,
      std::erf, std::erfc, std::tgamma, std::lgamma, std::isnan, std::isinf, std::isfinite, std::signbit;
// clang-format on

namespace detail {

/// A function that std has too ends in an empty parameter pack. That makes it the less specialised, so a call
/// that finds both takes the standard's and is not ambiguous.
template <class... Pack>
concept EmptyPack = sizeof...(Pack) == 0;

}  // namespace detail

template <class To, class From, class... None>
  requires(sizeof(To) == sizeof(From) && std::is_trivially_copyable_v<From> && detail::EmptyPack<None...>)
SURI_FN SURI_INLINE constexpr To bit_cast(const From& from, None... /*none*/) noexcept {
  if constexpr (std::is_arithmetic_v<To> && std::is_arithmetic_v<From>) {
    return __builtin_bit_cast(To, from);
  } else {
    To to;
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
  }
}

// By value, so that a constexpr variable can be an argument in device code.
template <class T, class... None>
  requires detail::EmptyPack<None...>
SURI_FN constexpr T min(T a, T b, None... /*none*/) {
  return b < a ? b : a;
}
template <class T, class... None>
  requires detail::EmptyPack<None...>
SURI_FN constexpr T max(T a, T b, None... /*none*/) {
  return a < b ? b : a;
}
template <class T, class... None>
  requires detail::EmptyPack<None...>
SURI_FN constexpr T clamp(T value, T least, T most, None... /*none*/) {
  return suri::min(suri::max(value, least), most);
}

template <std::floating_point T>
SURI_FN SURI_INLINE T rsqrt(T x) {
#if SURI_DEVICE_PASS
  return gpu::rsqrt(x);
#else
  return 1 / std::sqrt(x);
#endif
}

template <class T>
struct SinCos {
  T sin;
  T cos;
};

template <std::floating_point T>
SURI_FN SURI_INLINE SinCos<T> sincos(T x) {
#if SURI_DEVICE_PASS
  SinCos<T> result;
  gpu::sincos(x, &result.sin, &result.cos);
  return result;
#else
  return {std::sin(x), std::cos(x)};
#endif
}

template <std::unsigned_integral T, class... None>
  requires detail::EmptyPack<None...>
SURI_FN SURI_INLINE int popcount(T bits, None... /*none*/) {
#if SURI_DEVICE_PASS
  return gpu::popcount(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

template <std::unsigned_integral T, class... None>
  requires detail::EmptyPack<None...>
SURI_FN SURI_INLINE int countl_zero(T bits, None... /*none*/) {
  constexpr int padding = 64 - 8 * sizeof(T);
#if SURI_DEVICE_PASS
  return gpu::countl_zero(bits) - padding;
#else
  return (bits == 0 ? 64 : __builtin_clzll(bits)) - padding;
#endif
}

template <std::unsigned_integral T, class... None>
  requires detail::EmptyPack<None...>
SURI_FN SURI_INLINE int countr_zero(T bits, None... /*none*/) {
  return suri::popcount(static_cast<T>(~bits & (bits - 1)));
}

}  // namespace suri
