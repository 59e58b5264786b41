// The class Complex, its operators, and how it mixes with other numbers.
#pragma once

#include <suri/kernel/detail/complex_arithmetic.hpp>

namespace suri {

template <std::floating_point T>
class Complex;

namespace detail {

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<Complex<T>> = true;

/// Told by its shape, so that <complex> need not be included, and the vendors' types count too.
template <class T>
inline constexpr bool is_complex_like = false;
template <template <class> class Other, std::floating_point T>
inline constexpr bool is_complex_like<Other<T>> = requires(const Other<T>& other) { other.imag(); };

template <class T>
concept ComplexLike = is_complex<T> || is_complex_like<T>;

template <class A, class B>
concept MixedComplex =
    (is_complex<A> || is_complex<B>) && !std::is_same_v<A, B> && ComplexLike<A> && ComplexLike<B>;

template <class T>
struct RealPartOf {
  using type = T;
};
template <ComplexLike T>
struct RealPartOf<T> {
  using type = std::remove_cvref_t<decltype(std::declval<const T&>().real())>;
};
template <class T>
using RealPart = typename RealPartOf<T>::type;

template <class T>
concept MixesWithComplex = std::is_same_v<T, std::decay_t<T>> && (ComplexLike<T> || Real<T>);

template <class To, class From>
SURI_FN constexpr To complex_cast(const From& z) {
  return To{static_cast<RealPart<To>>(z.real()), static_cast<RealPart<To>>(z.imag())};
}

}  // namespace detail

/// A complex number for kernels, with the layout of std::complex, from and to which it converts.
template <std::floating_point T>
class alignas(2 * sizeof(T)) Complex {
 public:
  using value_type = T;

  Complex() = default;
  // NOLINTBEGIN(*-explicit-*)
  SURI_FN constexpr Complex(T re, T im = 0) noexcept : real_{re}, imag_{im} {}

  template <detail::ComplexLike Other>
  SURI_FN constexpr explicit(sizeof(Other) > 2 * sizeof(T)) Complex(const Other& other) noexcept
      : real_{static_cast<T>(other.real())}, imag_{static_cast<T>(other.imag())} {}

  template <template <class> class Other>
    requires detail::is_complex_like<Other<T>>
  SURI_FN constexpr operator Other<T>() const noexcept {
    return {real_, imag_};
  }
  // NOLINTEND(*-explicit-*)

  [[nodiscard]] SURI_FN constexpr T real() const noexcept { return real_; }
  [[nodiscard]] SURI_FN constexpr T imag() const noexcept { return imag_; }
  SURI_FN constexpr void real(T value) noexcept { real_ = value; }
  SURI_FN constexpr void imag(T value) noexcept { imag_ = value; }
  // Not in the namespace, where `using namespace suri` would make a program's own type `real` ambiguous.
  SURI_FN friend constexpr T real(Complex z) { return z.real_; }
  SURI_FN friend constexpr T imag(Complex z) { return z.imag_; }

  SURI_FN friend constexpr bool operator==(Complex a, Complex b) {
    return a.real_ == b.real_ && a.imag_ == b.imag_;
  }
  SURI_FN friend constexpr Complex operator+(Complex a) { return a; }
  SURI_FN friend constexpr Complex operator-(Complex a) { return {-a.real_, -a.imag_}; }

  SURI_FN friend constexpr Complex operator+(Complex a, Complex b) {
    return {a.real_ + b.real_, a.imag_ + b.imag_};
  }
  SURI_FN friend constexpr Complex operator-(Complex a, Complex b) {
    return {a.real_ - b.real_, a.imag_ - b.imag_};
  }
  SURI_FN friend constexpr Complex operator*(Complex a, Complex b) {
    const auto product = detail::complex_product<T>({a.real_, a.imag_}, {b.real_, b.imag_});
    return {product.real, product.imag};
  }
  SURI_FN friend constexpr Complex operator/(Complex a, Complex b) {
    const auto quotient = detail::complex_quotient<T>({a.real_, a.imag_}, {b.real_, b.imag_});
    return {quotient.real, quotient.imag};
  }

  // A real operand has no imaginary zero, which could change a zero's sign or make a NaN of an infinity.
  SURI_FN friend constexpr Complex operator+(Complex a, T b) { return {a.real_ + b, a.imag_}; }
  SURI_FN friend constexpr Complex operator+(T a, Complex b) { return b + a; }
  SURI_FN friend constexpr Complex operator-(Complex a, T b) { return {a.real_ - b, a.imag_}; }
  SURI_FN friend constexpr Complex operator-(T a, Complex b) { return {a - b.real_, -b.imag_}; }
  SURI_FN friend constexpr Complex operator*(Complex a, T b) {
    return {detail::rounded_product(a.real_, b), detail::rounded_product(a.imag_, b)};
  }
  SURI_FN friend constexpr Complex operator*(T a, Complex b) { return b * a; }
  SURI_FN friend constexpr Complex operator/(Complex a, T b) { return {a.real_ / b, a.imag_ / b}; }

  SURI_FN constexpr Complex& operator+=(Complex other) { return *this = *this + other; }
  SURI_FN constexpr Complex& operator-=(Complex other) { return *this = *this - other; }
  SURI_FN constexpr Complex& operator*=(Complex other) { return *this = *this * other; }
  SURI_FN constexpr Complex& operator/=(Complex other) { return *this = *this / other; }
  SURI_FN constexpr Complex& operator+=(T other) { return *this = *this + other; }
  SURI_FN constexpr Complex& operator-=(T other) { return *this = *this - other; }
  SURI_FN constexpr Complex& operator*=(T other) { return *this = *this * other; }
  SURI_FN constexpr Complex& operator/=(T other) { return *this = *this / other; }

 private:
  T real_;
  T imag_;
};

// Two kinds of complex number give a Complex of the wider precision.
template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr std::common_type_t<A, B> operator+(const A& a, const B& b) {
  return std::common_type_t<A, B>{a} + std::common_type_t<A, B>{b};
}
template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr std::common_type_t<A, B> operator-(const A& a, const B& b) {
  return std::common_type_t<A, B>{a} - std::common_type_t<A, B>{b};
}
template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr std::common_type_t<A, B> operator*(const A& a, const B& b) {
  return std::common_type_t<A, B>{a} * std::common_type_t<A, B>{b};
}
template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr std::common_type_t<A, B> operator/(const A& a, const B& b) {
  return std::common_type_t<A, B>{a} / std::common_type_t<A, B>{b};
}
template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr bool operator==(const A& a, const B& b) {
  return std::common_type_t<A, B>{a} == std::common_type_t<A, B>{b};
}

template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr A& operator+=(A& a, const B& b) {
  return a = detail::complex_cast<A>(a + b);
}
template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr A& operator-=(A& a, const B& b) {
  return a = detail::complex_cast<A>(a - b);
}
template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr A& operator*=(A& a, const B& b) {
  return a = detail::complex_cast<A>(a * b);
}
template <class A, class B>
  requires detail::MixedComplex<A, B>
SURI_FN constexpr A& operator/=(A& a, const B& b) {
  return a = detail::complex_cast<A>(a / b);
}

}  // namespace suri

// NOLINTBEGIN(*-std-namespace-modification)
template <class T, suri::detail::MixesWithComplex Other>
struct std::common_type<suri::Complex<T>, Other> {
  using type = suri::Complex<decltype(T{} + suri::detail::RealPart<Other>{})>;
};

template <suri::detail::MixesWithComplex Other, class T>
  requires(!suri::detail::is_complex<Other>)
struct std::common_type<Other, suri::Complex<T>> : std::common_type<suri::Complex<T>, Other> {};
// NOLINTEND(*-std-namespace-modification)
