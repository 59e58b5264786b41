// Complex numbers for kernels. The functions follow the C standard's Annex G at infinities, NaNs and signed
// zeros, and overflow only where the result does.
#pragma once

#include <suri/kernel/detail/complex_streams.hpp>
#include <suri/kernel/detail/complex_type.hpp>

namespace suri {
namespace detail {

/// Made of doubles, since device code has no long double. The second is what the first leaves out.
template <class T>
inline constexpr T ln_2 = static_cast<T>(0x1.62e42fefa39efp-1) + static_cast<T>(0x1.abc9e3b39803fp-56);

template <class T>
inline constexpr T nan_of = std::numeric_limits<T>::quiet_NaN();
template <class T>
inline constexpr T epsilon_of = std::numeric_limits<T>::epsilon();
template <class T>
inline constexpr T largest_of = std::numeric_limits<T>::max();
template <class T>
inline constexpr T least_normal_of = std::numeric_limits<T>::min();

/// exp, sinh and cosh of less than this are finite.
template <class T>
inline constexpr T exp_limit = (std::numeric_limits<T>::max_exponent - 1) * ln_2<T>;

/// The larger size of the two parts. A NaN does not count.
template <class T>
SURI_FN T larger_part(Complex<T> z) {
  return std::fmax(std::fabs(z.real()), std::fabs(z.imag()));
}

template <class T>
SURI_FN constexpr Complex<T> swap_parts(Complex<T> z) {
  return {z.imag(), z.real()};
}

/// `z * scale * exp(x)`, for an x whose exponential alone may overflow.
template <class T>
SURI_FN Complex<T> times_large_exp(Complex<T> z, T scale, T x) {
  const T root = std::exp(x / 4);
  return z * (scale * root) * root * root * root;
}

/// `{p * sinh(x), q * cosh(x)}`
template <class T>
SURI_FN Complex<T> times_sinh_cosh(T p, T q, T x) {
  if (std::fabs(x) > exp_limit<T>)
    return detail::times_large_exp<T>({x < 0 ? -p : p, q}, T{0.5}, std::fabs(x));
  return {p * std::sinh(x), q * std::cosh(x)};
}

/// `log(abs(z))`
template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE T log_abs(Complex<T> z) {
  const T larger = detail::larger_part(z);
  if (larger > largest_of<T> / 2) return std::log(std::hypot(z.real() / 2, z.imag() / 2)) + ln_2<T>;
  if (larger < least_normal_of<T>) {
    return std::log(std::hypot(z.real() / epsilon_of<T>, z.imag() / epsilon_of<T>)) + std::log(epsilon_of<T>);
  }
  if (larger > T{0.5} && larger < 2) {
    // Near the unit circle the norm's leading digits cancel, so its rounding errors are added back.
    const T x = detail::rounded_product(z.real(), z.real());
    const T y = detail::rounded_product(z.imag(), z.imag());
    const T errors = std::fma(z.real(), z.real(), -x) + std::fma(z.imag(), z.imag(), -y);
    const T excess =
        suri::min(x, y) < T{0.25} ? (suri::max(x, y) - 1) + suri::min(x, y) : (x - T{0.5}) + (y - T{0.5});
    return std::log1p(excess + errors) / 2;
  }
  return std::log(std::hypot(z.real(), z.imag()));
}

}  // namespace detail

template <class T>
SURI_FN constexpr Complex<T> conj(Complex<T> z) {
  return {z.real(), -z.imag()};
}
template <class T>
SURI_FN constexpr T norm(Complex<T> z) {
  return detail::rounded_product(z.real(), z.real()) + detail::rounded_product(z.imag(), z.imag());
}
template <class T>
SURI_FN T abs(Complex<T> z) {
#if SURI_DEVICE_PASS
  // CUDA's hypot rounds the largest double up to infinity.
  const T size = detail::larger_part(z);
  if (std::fabs(z.real()) + std::fabs(z.imag()) == size) return size;
#endif
  return std::hypot(z.real(), z.imag());
}
template <class T>
SURI_FN T arg(Complex<T> z) {
  return std::atan2(z.imag(), z.real());
}
template <class T>
SURI_FN Complex<T> proj(Complex<T> z) {
  if (!std::isinf(z.real()) && !std::isinf(z.imag())) return z;
  return {detail::infinity_of<T>, std::copysign(T{0}, z.imag())};
}

// As in <complex>, these take real numbers too.
template <detail::Real T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN constexpr detail::Promoted<T> norm(T x, Empty... /*empty*/) {
  return suri::norm(Complex{static_cast<detail::Promoted<T>>(x)});
}
template <detail::Real T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN detail::Promoted<T> arg(T x, Empty... /*empty*/) {
  return suri::arg(Complex{static_cast<detail::Promoted<T>>(x)});
}
template <detail::Real T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN constexpr Complex<detail::Promoted<T>> conj(T x, Empty... /*empty*/) {
  return suri::conj(Complex{static_cast<detail::Promoted<T>>(x)});
}
template <detail::Real T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN Complex<detail::Promoted<T>> proj(T x, Empty... /*empty*/) {
  return suri::proj(Complex{static_cast<detail::Promoted<T>>(x)});
}

template <std::floating_point T, class... Empty>
  requires detail::EmptyPack<Empty...>
SURI_FN Complex<T> polar(T magnitude, T angle, Empty... /*empty*/) {
  const SinCos<T> turn = detail::scalar_sincos(angle);
  return {magnitude * turn.cos, magnitude * turn.sin};
}
/// The parameter is a pack so that std::polar, with its default argument, is the more specialised.
template <std::floating_point... T>
  requires(sizeof...(T) == 1)
SURI_FN Complex<std::common_type_t<T...>> polar(T... magnitude) {
  return {magnitude...};
}

template <class T>
SURI_FN Complex<T> exp(Complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (y == 0) return {std::exp(x), y};
  if (std::isinf(x) && !std::isfinite(y)) {
    return x < 0 ? Complex<T>{0, std::copysign(T{0}, y)} : Complex<T>{x, detail::nan_of<T>};
  }
  const Complex<T> turn = suri::polar(T{1}, y);
  return x > detail::exp_limit<T> ? detail::times_large_exp(turn, T{1}, x) : turn * std::exp(x);
}

template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE Complex<T> log(Complex<T> z) {
  return {detail::log_abs(z), suri::arg(z)};
}
template <class T>
SURI_FN Complex<T> log10(Complex<T> z) {
  return suri::log(z) / std::log(T{10});
}

template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE Complex<T> sqrt(Complex<T> z) {
  if (std::isinf(z.imag())) return {detail::infinity_of<T>, z.imag()};
  const T size = detail::larger_part(z);
  if (size == 0 && z == T{0}) return {0, z.imag()};
  const T root_of_scale = size > detail::largest_of<T> / 4        ? T{0.5}
                          : size < detail::least_normal_of<T> * 4 ? 1 / detail::epsilon_of<T>
                                                                  : T{1};
  const Complex<T> scaled = z * (root_of_scale * root_of_scale);
  // The larger part comes from a sum, and the other from that, so nothing cancels.
  const T larger = std::sqrt((suri::abs(scaled) + std::fabs(scaled.real())) / 2) / root_of_scale;
  const T smaller = z.real() == 0 ? larger : std::fabs(z.imag()) / (2 * larger);
  return {z.real() >= 0 ? larger : smaller, std::copysign(z.real() >= 0 ? smaller : larger, z.imag())};
}

template <class T>
SURI_FN Complex<T> pow(Complex<T> base, std::type_identity_t<Complex<T>> exponent) {
  if (base == T{0} && exponent == T{0}) return T{1};
  return suri::exp(exponent * suri::log(base));
}

template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN std::common_type_t<A, B> pow(const A& base, const B& exponent) {
  return suri::pow(std::common_type_t<A, B>{base}, std::common_type_t<A, B>{exponent});
}

/// An integer power is worked out by squaring, which is exact for small whole parts.
template <class T, detail::Real Exponent>
SURI_FN Complex<T> pow(Complex<T> base, Exponent exponent) {
  if constexpr (std::is_integral_v<Exponent>) {
    const bool is_negative = exponent < Exponent{1} && exponent != 0;
    auto left = is_negative ? 0 - static_cast<std::uint64_t>(exponent) : static_cast<std::uint64_t>(exponent);
    Complex<T> power = left % 2 == 1 ? base : Complex<T>{1};
    while ((left /= 2) != 0) {
      base *= base;
      if (left % 2 == 1) power *= base;
    }
    return is_negative ? Complex<T>{1} / power : power;
  } else {
    const auto y = static_cast<T>(exponent);
    if (base.imag() == 0 && (base.real() > 0 || (base.real() == 0 && y == 0)))
      return std::pow(base.real(), y);
    return suri::exp(y * suri::log(base));
  }
}

template <detail::Real Base, class T>
SURI_FN Complex<T> pow(Base base, Complex<T> exponent) {
  const auto x = static_cast<T>(base);
  if (x > 0 && exponent.imag() == 0)
    return {std::pow(x, exponent.real()), x < 1 ? -exponent.imag() : exponent.imag()};
  return suri::pow(Complex<T>{x}, exponent);
}

template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE Complex<T> sinh(Complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (y == 0) return {std::sinh(x), y};
  if (!std::isfinite(y) && (x == 0 || std::isinf(x))) return {x, detail::nan_of<T>};
  const SinCos<T> turn = detail::scalar_sincos(y);
  return detail::times_sinh_cosh(turn.cos, turn.sin, x);
}

template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE Complex<T> cosh(Complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (y == 0) return {std::cosh(x), std::signbit(x) ? -y : y};
  if (!std::isfinite(y) && x == 0) return {detail::nan_of<T>, 0};
  if (!std::isfinite(y) && std::isinf(x)) return {std::fabs(x), detail::nan_of<T>};
  const SinCos<T> turn = detail::scalar_sincos(y);
  return detail::swap_parts(detail::times_sinh_cosh(turn.sin, turn.cos, x));
}

template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE Complex<T> tanh(Complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (y == 0) return {std::tanh(x), y};
  if (!std::isfinite(y) && x == 0) return {x, detail::nan_of<T>};
  if (!std::isfinite(y) && std::isinf(x)) return {std::copysign(T{1}, x), std::copysign(T{0}, y)};
  const SinCos<T> turn = detail::scalar_sincos(y);
  if (std::fabs(x) > detail::exp_limit<T> / 4 && std::isfinite(y)) {
    const T decay = std::exp(-std::fabs(x));
    return {std::copysign(T{1}, x), 4 * turn.sin * turn.cos * decay * decay};
  }
  const T sinh_x = std::sinh(x);
  const T divisor = sinh_x * sinh_x + turn.cos * turn.cos;
  return {sinh_x * std::cosh(x) / divisor, turn.sin * turn.cos / divisor};
}

// Swapping the parts is conjugating and multiplying by i, which turns each odd function into its partner.
template <class T>
SURI_FN Complex<T> sin(Complex<T> z) {
  return detail::swap_parts(suri::sinh(detail::swap_parts(z)));
}
template <class T>
SURI_FN Complex<T> cos(Complex<T> z) {
  return suri::cosh(Complex<T>{-z.imag(), z.real()});
}
template <class T>
SURI_FN Complex<T> tan(Complex<T> z) {
  return detail::swap_parts(suri::tanh(detail::swap_parts(z)));
}

// These two take Kahan's products of sqrt(1 - z) and sqrt(1 + z), in which nothing cancels.
template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE Complex<T> asin(Complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (x == 0) return {x, std::asinh(y)};
  if (detail::larger_part(z) > 1 / detail::epsilon_of<T>) {
    return {std::atan2(x, std::fabs(y)), std::copysign(detail::log_abs(z) + detail::ln_2<T>, y)};
  }
  const Complex<T> p = suri::sqrt(T{1} - z);
  const Complex<T> q = suri::sqrt(T{1} + z);
  return {std::atan2(x, p.real() * q.real() - p.imag() * q.imag()),
          std::asinh(p.real() * q.imag() - p.imag() * q.real())};
}

template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE Complex<T> acos(Complex<T> z) {
  const T x = z.real();
  const T y = z.imag();
  if (x == 0) return {std::acos(x), -std::asinh(y)};
  if (detail::larger_part(z) > 1 / detail::epsilon_of<T>) {
    return {std::atan2(std::fabs(y), x), std::copysign(detail::log_abs(z) + detail::ln_2<T>, -y)};
  }
  const Complex<T> p = suri::sqrt(T{1} - z);
  const Complex<T> q = suri::sqrt(T{1} + z);
  return {2 * std::atan2(p.real(), q.real()), std::asinh(q.real() * p.imag() - q.imag() * p.real())};
}

template <class T>
SURI_FN SURI_DETAIL_OUT_OF_LINE Complex<T> atanh(Complex<T> z) {
  if (z.real() == 0) return {z.real(), std::atan(z.imag())};
  const T x = std::fabs(z.real());
  const T y = std::fabs(z.imag());
  T re = 0;
  T im = std::isnan(y) ? y : std::acos(T{0});
  if (!std::isinf(x) && !std::isinf(y)) {
    if (x + y > 1 / detail::epsilon_of<T>) {
      const T half_size = std::hypot(x / 2, y / 2);
      re = x / half_size / half_size / 4;
    } else {
      re = x == 1 && y < detail::epsilon_of<T> ? (detail::ln_2<T> - std::log(y)) / 2
                                               : std::log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
      im = std::atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
    }
  }
  return {std::copysign(re, z.real()), std::copysign(im, z.imag())};
}

template <class T>
SURI_FN Complex<T> asinh(Complex<T> z) {
  return detail::swap_parts(suri::asin(detail::swap_parts(z)));
}
template <class T>
SURI_FN Complex<T> acosh(Complex<T> z) {
  const Complex<T> w = suri::acos(z);
  return {std::fabs(w.imag()), std::copysign(w.real(), z.imag())};
}
template <class T>
SURI_FN Complex<T> atan(Complex<T> z) {
  return detail::swap_parts(suri::atanh(detail::swap_parts(z)));
}

}  // namespace suri
