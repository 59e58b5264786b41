#pragma once

#include <suri/kernel/math.hpp>

namespace suri {

/// A complex number for kernels, with the layout of std::complex, from and to which it converts.
template <std::floating_point T>
class alignas(2 * sizeof(T)) Complex {
 public:
  using value_type = T;

  Complex() = default;
  SURI_FN constexpr Complex(T real, T imag = 0) noexcept
      : real_{real}, imag_{imag} {}  // NOLINT(*-explicit-*)

  template <template <class> class Other>
    requires requires(Other<T> other) { other.imag(); }
  constexpr Complex(const Other<T>& other) noexcept
      : real_{other.real()}, imag_{other.imag()} {}  // NOLINT(*-explicit-*)

  template <template <class> class Other>
    requires requires(Other<T> other) { other.imag(); }
  constexpr operator Other<T>() const noexcept {  // NOLINT(*-explicit-*)
    return {real_, imag_};
  }

  [[nodiscard]] SURI_FN constexpr T real() const noexcept { return real_; }
  [[nodiscard]] SURI_FN constexpr T imag() const noexcept { return imag_; }

  SURI_FN friend constexpr bool operator==(Complex a, Complex b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  SURI_FN friend constexpr Complex operator-(Complex a) { return {-a.real_, -a.imag_}; }
  SURI_FN friend constexpr Complex operator+(Complex a, Complex b) {
    return {a.real_ + b.real_, a.imag_ + b.imag_};
  }
  SURI_FN friend constexpr Complex operator-(Complex a, Complex b) {
    return {a.real_ - b.real_, a.imag_ - b.imag_};
  }
  SURI_FN friend constexpr Complex operator*(Complex a, T b) { return {a.real_ * b, a.imag_ * b}; }
  SURI_FN friend constexpr Complex operator*(T a, Complex b) { return b * a; }
  SURI_FN friend constexpr Complex operator/(Complex a, T b) { return {a.real_ / b, a.imag_ / b}; }
  SURI_FN friend constexpr Complex operator*(Complex a, Complex b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }
  /// The divisor is scaled first, or its square could overflow or vanish.
  SURI_FN friend Complex operator/(Complex a, Complex b) {
    const T scale = suri::max(std::abs(b.real_), std::abs(b.imag_));
    if (scale == 0) return a / scale;
    const Complex unit = b / scale;
    return a / scale * Complex{unit.real_, -unit.imag_} / (unit.real_ * unit.real_ + unit.imag_ * unit.imag_);
  }

  SURI_FN constexpr Complex& operator+=(Complex other) { return *this = *this + other; }
  SURI_FN constexpr Complex& operator-=(Complex other) { return *this = *this - other; }
  SURI_FN constexpr Complex& operator*=(Complex other) { return *this = *this * other; }
  SURI_FN Complex& operator/=(Complex other) { return *this = *this / other; }

 private:
  T real_;
  T imag_;
};

template <class T>
SURI_FN constexpr Complex<T> conj(Complex<T> z) {
  return {z.real(), -z.imag()};
}
template <class T>
SURI_FN constexpr T norm(Complex<T> z) {
  return z.real() * z.real() + z.imag() * z.imag();
}
template <class T>
SURI_FN T abs(Complex<T> z) {
  return std::hypot(z.real(), z.imag());
}
template <class T>
SURI_FN T arg(Complex<T> z) {
  return std::atan2(z.imag(), z.real());
}

template <std::floating_point T>
SURI_FN Complex<T> polar(T magnitude, T angle) {
  const auto [sin, cos] = suri::sincos(angle);
  return {magnitude * cos, angle == 0 ? angle : magnitude * sin};
}

template <class T>
SURI_FN Complex<T> exp(Complex<T> z) {
  return suri::polar(std::exp(z.real()), z.imag());
}
template <class T>
SURI_FN Complex<T> log(Complex<T> z) {
  return {std::log(suri::abs(z)), suri::arg(z)};
}

template <class T>
SURI_FN Complex<T> pow(Complex<T> base, std::type_identity_t<Complex<T>> exponent) {
  if (base == T{0}) return T(exponent == T{0} ? 1 : 0);
  return suri::exp(exponent * suri::log(base));
}

template <class T>
SURI_FN Complex<T> sqrt(Complex<T> z) {
  // The larger part comes from a sum, and the other from that, so nothing cancels.
  const T larger = std::sqrt(suri::abs(z) / 2 + std::abs(z.real()) / 2);
  const T smaller = larger == 0 ? 0 : std::abs(z.imag()) / (2 * larger);
  return {z.real() >= 0 ? larger : smaller, std::copysign(z.real() >= 0 ? smaller : larger, z.imag())};
}

template <class T>
SURI_FN Complex<T> sin(Complex<T> z) {
  return {std::sin(z.real()) * std::cosh(z.imag()), std::cos(z.real()) * std::sinh(z.imag())};
}

template <class T>
SURI_FN Complex<T> cos(Complex<T> z) {
  return {std::cos(z.real()) * std::cosh(z.imag()), -std::sin(z.real()) * std::sinh(z.imag())};
}

}  // namespace suri
