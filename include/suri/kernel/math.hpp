// Math that kernels can call on every backend.
#pragma once

#include <concepts>
#include <suri/base/min_max.hpp>
#include <suri/gpu/math.hpp>
#include <suri/kernel/cmath.hpp>
#include <type_traits>

namespace suri {

template <class To, class From, class... Empty>
  requires(sizeof(To) == sizeof(From) && std::is_trivially_copyable_v<From> && detail::EmptyPack<Empty...>)
SURI_FN SURI_INLINE constexpr To bit_cast(const From& from, Empty... /*empty*/) noexcept {
  if constexpr (std::is_arithmetic_v<To> && std::is_arithmetic_v<From>) {
    return __builtin_bit_cast(To, from);
  } else {
    To to;
    __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
    return to;
  }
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
  return {suri::sin(x), suri::cos(x)};
#endif
}

template <detail::Real T>
  requires(!std::floating_point<T>)
SURI_FN SURI_INLINE SinCos<detail::Promoted<T>> sincos(T x) {
  return suri::sincos(static_cast<detail::Promoted<T>>(x));
}

namespace detail {

/// For code that is never vectorised, in which the host's libm is faster and more exact.
template <std::floating_point T>
SURI_FN SURI_INLINE SinCos<T> scalar_sincos(T x) {
#if SURI_DEVICE_PASS
  return suri::sincos(x);
#else
  return {std::sin(x), std::cos(x)};
#endif
}

}  // namespace detail

template <std::unsigned_integral T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN SURI_INLINE int popcount(T bits, Empty... /*empty*/) {
#if SURI_DEVICE_PASS
  return gpu::popcount(bits);
#else
  return __builtin_popcountll(bits);
#endif
}

template <std::unsigned_integral T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN SURI_INLINE int countl_zero(T bits, Empty... /*empty*/) {
  constexpr int padding = 64 - 8 * sizeof(T);
#if SURI_DEVICE_PASS
  return gpu::countl_zero(bits) - padding;
#else
  return (bits == 0 ? 64 : __builtin_clzll(bits)) - padding;
#endif
}

template <std::unsigned_integral T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN SURI_INLINE int countr_zero(T bits, Empty... /*empty*/) {
  return suri::popcount(static_cast<T>(~bits & (bits - 1)));
}

}  // namespace suri
