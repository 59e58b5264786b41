// Complex multiplication and division, with the infinities of the C standard's Annex G.
#pragma once

#include <limits>
#include <suri/kernel/math.hpp>

// GCC's -fcx-limited-range and every compiler's fast math ask for the plain product, as of std::complex.
#if __FINITE_MATH_ONLY__ || (defined(__GCC_IEC_559_COMPLEX) && __GCC_IEC_559_COMPLEX == 0)
#define SURI_DETAIL_RECOVERS_INFINITY false
#else
#define SURI_DETAIL_RECOVERS_INFINITY true
#endif

/// For long functions, a copy of which at each call would slow the compiler down.
#define SURI_DETAIL_OUT_OF_LINE __attribute__((noinline))

namespace suri::detail {

template <class T>
struct ComplexParts {
  T real;
  T imag;
};

template <class T>
inline constexpr T infinity_of = static_cast<T>(HUGE_VAL);

/// A product that is rounded before it is added to anything, so that every backend gives the same bits.
template <class T>
SURI_FN SURI_INLINE constexpr T rounded_product(T a, T b) {
#if defined(__clang__)
#pragma clang fp contract(off)
#endif
#if SURI_DEVICE_PASS
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    if (!__builtin_is_constant_evaluated()) return gpu::multiply_unfused(a, b);
  }
#elif defined(__FP_FAST_FMA) && !defined(__clang__) && !SURI_DEVICE_COMPILER
  if (!__builtin_is_constant_evaluated()) return __builtin_assoc_barrier(a * b);
#endif
  return a * b;
}

template <class T>
SURI_FN SURI_INLINE constexpr ComplexParts<T> plain_product(ComplexParts<T> z, ComplexParts<T> w) {
  return {detail::rounded_product(z.real, w.real) - detail::rounded_product(z.imag, w.imag),
          detail::rounded_product(z.real, w.imag) + detail::rounded_product(z.imag, w.real)};
}

template <class T>
SURI_FN SURI_INLINE constexpr bool are_both_nan(ComplexParts<T> z) {
  return z.real != z.real && z.imag != z.imag;  // NOLINT(misc-redundant-expression)
}

/// A number with an infinite part is infinite, even if the other is a NaN.
template <class T>
SURI_FN bool is_infinite(ComplexParts<T> z) {
  return std::isinf(z.real) || std::isinf(z.imag);
}

template <class T>
SURI_FN bool is_finite(ComplexParts<T> z) {
  return std::isfinite(z.real) && std::isfinite(z.imag);
}

/// A finite number that points the same way. A NaN counts as 0.
template <class T>
SURI_FN ComplexParts<T> direction_of(ComplexParts<T> z) {
  const T re = std::isnan(z.real) ? 0 : z.real;
  const T im = std::isnan(z.imag) ? 0 : z.imag;
  if (!detail::is_infinite(z)) return {re, im};
  return {std::copysign(T(std::isinf(re) ? 1 : 0), re), std::copysign(T(std::isinf(im) ? 1 : 0), im)};
}

/// For operands whose plain product is two NaNs.
template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE ComplexParts<T> recover_product(T a, T b, T c, T d) {
  const ComplexParts<T> z{a, b};
  const ComplexParts<T> w{c, d};
  const bool overflows = detail::is_infinite<T>({a * c, b * d}) || detail::is_infinite<T>({a * d, b * c});
  if (!overflows && !detail::is_infinite(z) && !detail::is_infinite(w)) return detail::plain_product(z, w);
  const ComplexParts<T> direction = detail::plain_product(detail::direction_of(z), detail::direction_of(w));
  return {infinity_of<T> * direction.real, infinity_of<T> * direction.imag};
}

template <class T>
SURI_FN SURI_INLINE constexpr ComplexParts<T> complex_product(ComplexParts<T> z, ComplexParts<T> w) {
  const ComplexParts<T> product = detail::plain_product(z, w);
  if (SURI_DETAIL_RECOVERS_INFINITY && __builtin_expect(detail::are_both_nan(product), 0)) {
    return detail::recover_product(z.real, z.imag, w.real, w.imag);
  }
  return product;
}

/// `fraction * 2^exponent`, which neither overflows nor underflows.
template <class T>
struct Unbounded {
  T fraction;
  int exponent;

  SURI_FN static Unbounded product(T a, T b) {
    int first = 0;
    int second = 0;
    const T both = detail::rounded_product(std::frexp(a, &first), std::frexp(b, &second));
    return {both, both == 0 ? -8 * std::numeric_limits<T>::max_exponent : first + second};
  }

  /// `a * b + c * d`
  SURI_FN static Unbounded dot(T a, T b, T c, T d) {
    const Unbounded p = product(a, b);
    const Unbounded q = product(c, d);
    const int larger = suri::max(p.exponent, q.exponent);
    return {std::ldexp(p.fraction, p.exponent - larger) + std::ldexp(q.fraction, q.exponent - larger),
            larger};
  }

  [[nodiscard]] SURI_FN T over(Unbounded divisor) const {
    return std::ldexp(fraction / divisor.fraction, exponent - divisor.exponent);
  }
};

/// Smith's method, which divides by the divisor's larger part first.
template <class T>
SURI_FN SURI_INLINE constexpr ComplexParts<T> plain_quotient(ComplexParts<T> z, ComplexParts<T> w) {
  if constexpr (std::is_same_v<T, float>) {
    // A double holds every product of two floats exactly.
    const auto [a, b] = ComplexParts<double>{z.real, z.imag};
    const auto [c, d] = ComplexParts<double>{w.real, w.imag};
    const double norm = c * c + d * d;
    return {static_cast<float>((a * c + b * d) / norm), static_cast<float>((b * c - a * d) / norm)};
  } else if (suri::max(w.real, -w.real) < suri::max(w.imag, -w.imag)) {
    const T ratio = w.real / w.imag;
    const T divisor = detail::rounded_product(w.real, ratio) + w.imag;
    return {(detail::rounded_product(z.real, ratio) + z.imag) / divisor,
            (detail::rounded_product(z.imag, ratio) - z.real) / divisor};
  } else {
    const T ratio = w.imag / w.real;
    const T divisor = detail::rounded_product(w.imag, ratio) + w.real;
    return {(detail::rounded_product(z.imag, ratio) + z.real) / divisor,
            (z.imag - detail::rounded_product(z.real, ratio)) / divisor};
  }
}

/// Whether the plain quotient of such parts is sure to stay in range until its last step.
template <class T>
SURI_FN SURI_INLINE constexpr bool is_moderate(T x) {
  if constexpr (std::is_same_v<T, float>) {
    return x < infinity_of<T> && x > -infinity_of<T>;
  } else {
    return x == 0 || (suri::max(x, -x) > 0x1p-300 && suri::max(x, -x) < 0x1p300);
  }
}

template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE ComplexParts<T> extreme_quotient(T a, T b, T c, T d) {
  const ComplexParts<T> z{a, b};
  const ComplexParts<T> w{c, d};
  if (c == 0 && d == 0) return {std::copysign(infinity_of<T>, c) * a, std::copysign(infinity_of<T>, c) * b};
  if (detail::is_finite(z) && detail::is_finite(w)) {
    // Gives a zero the sign that it has by Smith's method.
    const T sign = std::copysign(T{1}, std::fabs(c) < std::fabs(d) ? d : c);
    const auto divisor = Unbounded<T>::dot(c, sign * c, d, sign * d);
    return {Unbounded<T>::dot(a, sign * c, b, sign * d).over(divisor),
            Unbounded<T>::dot(b, sign * c, -a, sign * d).over(divisor)};
  }
  const ComplexParts<T> quotient = detail::plain_quotient(z, w);
  const bool is_zero = detail::is_finite(z) && detail::is_infinite(w);
  if (!is_zero && !(detail::are_both_nan(quotient) && detail::is_infinite(z) && detail::is_finite(w)))
    return quotient;
  if (is_zero && quotient.real == 0 && quotient.imag == 0) return quotient;
  const auto toward = detail::direction_of(w);
  const auto direction = detail::plain_product(detail::direction_of(z), {toward.real, -toward.imag});
  if (is_zero) return {std::copysign(T{0}, direction.real), std::copysign(T{0}, direction.imag)};
  return {infinity_of<T> * direction.real, infinity_of<T> * direction.imag};
}

template <class T>
SURI_FN constexpr ComplexParts<T> complex_quotient(ComplexParts<T> z, ComplexParts<T> w) {
  if (detail::is_moderate(z.real) && detail::is_moderate(z.imag) && detail::is_moderate(w.real) &&
      detail::is_moderate(w.imag) && (w.real != 0 || w.imag != 0)) {
    return detail::plain_quotient(z, w);
  }
  return detail::extreme_quotient(z.real, z.imag, w.real, w.imag);
}

}  // namespace suri::detail

#undef SURI_DETAIL_RECOVERS_INFINITY
