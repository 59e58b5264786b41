// The functions of <cmath>, for kernels on every backend.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>
#include <suri/base/empty_pack.hpp>
#include <suri/gpu/intrinsics.hpp>
#include <suri/kernel/detail/vector_math.hpp>
#include <type_traits>
#include <utility>

namespace suri {

// The vendors' compilers give device code these, and those of detail/vector_math.inc.
// clang-format off
using std::abs, std::fabs, std::fmin, std::fmax, std::fdim, std::fma, std::fmod, std::remainder,
      std::copysign, std::floor, std::ceil, std::trunc, std::round, std::lround, std::llround, std::rint,
      std::lrint, std::llrint, std::nearbyint, std::sqrt, std::logb, std::ilogb, std::frexp, std::ldexp,
      std::scalbn, std::scalbln, std::modf, std::nextafter, std::tgamma, std::lgamma, std::lerp, std::isnan,
      std::isinf, std::isfinite, std::signbit;
using ::fabsf, ::fminf, ::fmaxf, ::fdimf, ::fmaf, ::fmodf, ::remainderf, ::copysignf, ::floorf, ::ceilf,
      ::truncf, ::roundf, ::lroundf, ::llroundf, ::rintf, ::lrintf, ::llrintf, ::nearbyintf, ::sqrtf,
      ::logbf, ::ilogbf, ::frexpf, ::ldexpf, ::scalbnf, ::scalblnf, ::modff, ::nextafterf, ::tgammaf,
      ::lgammaf, ::hypotf, ::remquof;
// clang-format on

// At least one vendor lacks each of the rest, or some of its overloads.

namespace detail {

template <class T>
concept Real = std::is_convertible_v<T, double>;

/// The type in which <cmath> takes such arguments: an integer counts as a double.
template <class... T>
using Promoted = decltype((0.F + ... + std::declval<std::conditional_t<std::is_integral_v<T>, double, T>>()));

}  // namespace detail

/// A quiet NaN. The tag, whose meaning the standard leaves open, is ignored.
template <class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN double nan(const char* /*tag*/, Empty... /*empty*/) {
  return std::numeric_limits<double>::quiet_NaN();
}
template <class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN float nanf(const char* /*tag*/, Empty... /*empty*/) {
  return std::numeric_limits<float>::quiet_NaN();
}

template <detail::Real T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN int fpclassify(T x, Empty... /*empty*/) {
  using Wide = detail::Promoted<T>;
  using Limits = std::numeric_limits<std::conditional_t<std::numeric_limits<T>::has_infinity, T, Wide>>;
  if (std::isnan(static_cast<Wide>(x))) return FP_NAN;
  if (std::isinf(static_cast<Wide>(x))) return FP_INFINITE;
  if (static_cast<Wide>(x) == 0) return FP_ZERO;
  return std::fabs(static_cast<Wide>(x)) < static_cast<Wide>(Limits::min()) ? FP_SUBNORMAL : FP_NORMAL;
}

template <detail::Real T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN bool isnormal(T x, Empty... /*empty*/) {
  return suri::fpclassify(x) == FP_NORMAL;
}

template <detail::Real A, detail::Real B, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN bool isunordered(A a, B b, Empty... /*empty*/) {
  return std::isnan(static_cast<detail::Promoted<A>>(a)) || std::isnan(static_cast<detail::Promoted<B>>(b));
}
template <detail::Real A, detail::Real B, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN bool isgreater(A a, B b, Empty... /*empty*/) {
  using T = detail::Promoted<A, B>;
  return !suri::isunordered(a, b) && static_cast<T>(a) > static_cast<T>(b);
}
template <detail::Real A, detail::Real B, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN bool isgreaterequal(A a, B b, Empty... /*empty*/) {
  using T = detail::Promoted<A, B>;
  return !suri::isunordered(a, b) && static_cast<T>(a) >= static_cast<T>(b);
}
template <detail::Real A, detail::Real B, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN bool isless(A a, B b, Empty... /*empty*/) {
  using T = detail::Promoted<A, B>;
  return !suri::isunordered(a, b) && static_cast<T>(a) < static_cast<T>(b);
}
template <detail::Real A, detail::Real B, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN bool islessequal(A a, B b, Empty... /*empty*/) {
  using T = detail::Promoted<A, B>;
  return !suri::isunordered(a, b) && static_cast<T>(a) <= static_cast<T>(b);
}
template <detail::Real A, detail::Real B, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN bool islessgreater(A a, B b, Empty... /*empty*/) {
  using T = detail::Promoted<A, B>;
  return !suri::isunordered(a, b) && static_cast<T>(a) != static_cast<T>(b);
}

template <detail::Real A, detail::Real B, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN detail::Promoted<A> nexttoward(A from, B to, Empty... /*empty*/) {
  using T = detail::Promoted<A>;
  if (suri::isunordered(from, to)) return std::numeric_limits<T>::quiet_NaN();
  if (!suri::islessgreater(from, to)) return static_cast<T>(to);
  return std::nextafter(static_cast<T>(from), static_cast<T>(suri::isless(from, to) ? HUGE_VAL : -HUGE_VAL));
}

template <detail::Real A, detail::Real B, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN detail::Promoted<A, B> remquo(A a, B b, int* quotient, Empty... /*empty*/) {
  using T = detail::Promoted<A, B>;
  return std::remquo(static_cast<T>(a), static_cast<T>(b), quotient);
}

template <detail::Real A, detail::Real B, detail::Real... Third>
  requires(sizeof...(Third) <= 1)
SURI_FN detail::Promoted<A, B, Third...> hypot(A a, B b, Third... c) {
  using T = detail::Promoted<A, B, Third...>;
  if constexpr (sizeof...(Third) == 0) {
    return std::hypot(static_cast<T>(a), static_cast<T>(b));
  } else {
    return std::hypot(std::hypot(static_cast<T>(a), static_cast<T>(b)), static_cast<T>(c)...);
  }
}

}  // namespace suri
