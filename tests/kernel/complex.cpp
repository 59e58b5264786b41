// Complex against std::complex.
#include <array>
#include <cfloat>
#include <complex>
#include <random>
#include <sstream>
#include <suri/kernel/complex.hpp>
#include <tuple>

#include "complex_expressions.hpp"
#include "on_device.hpp"

using suri::Complex;

namespace {

template <class A, class B, class Expected>
constexpr bool mix_gives =
    std::is_same_v<std::tuple<std::common_type_t<A, B>, std::common_type_t<B, const A&>>,
                   std::tuple<Expected, Expected>>;
static_assert(mix_gives<Complex<float>, Complex<double>, Complex<double>> &&
              mix_gives<Complex<float>, std::complex<double>, Complex<double>> &&
              mix_gives<Complex<double>, std::complex<float>, Complex<double>> &&
              mix_gives<Complex<float>, double, Complex<double>> &&
              mix_gives<Complex<float>, long, Complex<float>>);
static_assert(std::is_convertible_v<std::complex<float>, Complex<double>> &&
              !std::is_convertible_v<Complex<double>, Complex<float>> && std::is_trivial_v<Complex<float>>);
static_assert(Complex<double>{1, 2} * Complex<float>{3, 4} / Complex<float>{0, 1} == std::complex{10.0, 5.0});

template <class T>
using Pairs = std::vector<std::array<Complex<T>, 2>>;

template <class T>
bool agrees(T result, T expected, T tolerance, bool has_sign) {
  if (std::isnan(expected)) return std::isnan(result);
  if (has_sign && std::signbit(result) != std::signbit(expected)) return false;
  if (std::isinf(expected)) return std::isinf(result);
  return std::abs(result - expected) <= tolerance + 4 * std::numeric_limits<T>::denorm_min();
}

template <class T>
bool has_nan(std::complex<T> z) {
  return std::isnan(z.real()) || std::isnan(z.imag());
}

/// A quotient's zeros follow GCC's library. LLVM's divides by another method, and no standard chooses.
bool has_agreed_zeros([[maybe_unused]] std::string_view expression) {
#if defined(__clang__)
  return expression != "z / w";
#else
  return true;
#endif
}

enum class Error { of_each_part, of_the_whole };

template <class Expressions, class T>
void check_against_standard(const Pairs<T>& pairs, T ulps, Error error) {
  const auto results = on_device(pairs, Expressions{});
  int failures = 0;
  for (std::size_t i = 0; i < pairs.size() && failures < 20; ++i) {
    const std::complex<T> z = pairs[i][0];
    const std::complex<T> w = pairs[i][1];
    const auto standard = standard_results<Expressions>(z, w);
    for (std::size_t f = 0; f < standard.size(); ++f) {
      const Complex<T> result = results[i][f];
      const std::complex<T> expected = standard[f];
      // Annex G leaves most signs open where a NaN comes in or goes out.
      const bool has_sign = !has_nan(z) && !has_nan(expected) && has_agreed_zeros(Expressions::names[f]);
      const auto part_agrees = [&](T part, T expected_part) {
        const T size = error == Error::of_each_part ? std::abs(expected_part) : std::abs(expected);
        return agrees(part, expected_part, size * std::numeric_limits<T>::epsilon() * ulps,
                      has_sign && error == Error::of_each_part);
      };
      if (part_agrees(result.real(), expected.real()) && part_agrees(result.imag(), expected.imag()))
        continue;
      ++failures;
      FAIL_CHECK(Expressions::names[f] << " of " << z << " and " << w << " is " << result << ", not "
                                       << expected);
    }
  }
  CHECK(failures == 0);
}

/// Every number whose parts have those sizes, with either sign, or are NaNs.
template <class T>
std::vector<Complex<T>> numbers_of(const std::vector<T>& sizes) {
  std::vector<T> parts{std::numeric_limits<T>::quiet_NaN()};
  for (const T size : sizes) parts.insert(parts.end(), {size, -size});
  std::vector<Complex<T>> numbers;
  for (const T re : parts) {
    for (const T im : parts) numbers.emplace_back(re, im);
  }
  return numbers;
}

template <class T>
Pairs<T> pairs_of(const std::vector<Complex<T>>& firsts, const std::vector<Complex<T>>& seconds) {
  Pairs<T> pairs;
  for (const Complex<T> z : firsts) {
    for (const Complex<T> w : seconds) pairs.push_back({z, w});
  }
  return pairs;
}

/// With parts from 2^-exponent to 2^exponent in size.
template <class T>
Pairs<T> random_pairs(int exponent) {
  std::mt19937 random{7};
  const auto part = [&] {
    const double size = std::exp2(std::uniform_real_distribution<double>(-exponent, exponent)(random));
    return static_cast<T>(random() % 2 == 0 ? size : -size);
  };
  Pairs<T> pairs(scaled(2000, 100));
  for (auto& pair : pairs) pair = {Complex<T>{part(), part()}, Complex<T>{part(), part()}};
  return pairs;
}

template <class T>
void check_functions(const std::vector<T>& edges, int exponent) {
  check_against_standard<Functions, T>(pairs_of<T>(numbers_of(edges), {T{0}}), 16, Error::of_each_part);
  check_against_standard<Functions, T>(random_pairs<T>(exponent), 16, Error::of_each_part);
}

template <class T>
void check_functions_at_the_ends() {
  using Limits = std::numeric_limits<T>;
  const T overflows_exp = std::log(Limits::max()) + T{0.25};
  check_functions<T>({0, Limits::denorm_min(), Limits::min(), Limits::epsilon(), 1, 2, overflows_exp,
                      2 / Limits::epsilon(), Limits::max(), Limits::infinity()},
                     Limits::max_exponent - 1);
}

template <class T>
void check_arithmetic() {
  using Limits = std::numeric_limits<T>;
  const auto edges = numbers_of<T>({0, 1, 3, Limits::infinity()});
  check_against_standard<Operators, T>(pairs_of(edges, edges), 2, Error::of_each_part);
  check_against_standard<Operators, T>(random_pairs<T>(20), 4, Error::of_the_whole);
  check_against_standard<Powers, T>(random_pairs<T>(2), 64, Error::of_the_whole);
}

struct Quotient {
  template <class T>
  SURI_FN Complex<T> operator()(std::array<Complex<T>, 2> pair) const {
    return pair[0] / pair[1];
  }
};

}  // namespace

DEVICE_TEST("complex functions agree with std::complex at zeros, infinities and branch cuts") {
  check_functions<float>({0, 0.6F, 0.8F, 1, 2, 30, HUGE_VALF}, 4);
  check_functions<double>({0, 0.6, 0.8, 1, 2, 200, HUGE_VAL}, 6);
}

DEVICE_TEST("complex functions agree with std::complex at the ends of the range", "[extremes]") {
  check_functions_at_the_ends<float>();
  check_functions_at_the_ends<double>();
}

DEVICE_TEST("complex arithmetic agrees with std::complex") {
  check_arithmetic<float>();
  check_arithmetic<double>();
}

DEVICE_TEST("complex arithmetic is right at the ends of the range", "[extremes]") {
  check_against_standard<Operators, float>(random_pairs<float>(63), 4, Error::of_the_whole);
  check_against_standard<Operators, double>(random_pairs<double>(511), 4, Error::of_the_whole);
  using Z = Complex<double>;
  const Pairs<double> pairs{{Z{0x1p1023, 0x1p1023}, Z{1, 1}},
                            {Z{1, 1}, Z{0x1p1023, 0x1p1023}},
                            {Z{0x1p-1074, 0x1p-1074}, Z{0, 0x1p-1073}},
                            {Z{0x1p1023, 0x1p-1023}, Z{0x1p677, 0x1p-677}},
                            {Z{DBL_MAX, DBL_MAX}, Z{HUGE_VAL, HUGE_VAL}}};
  CHECK(on_device(pairs, Quotient{}) ==
        std::vector<Z>{{0x1p1023, 0}, {0x1p-1023, 0}, {0.5, -0.5}, {0x1p346, -0x1p-1008}, {0, 0}});
}

DEVICE_TEST("powers of zero are zero, one or infinite") {
  using Z = Complex<double>;
  const auto powers = on_device(std::vector<Z>(1), [] SURI_FN(Z zero) {
    return std::array<Z, 8>{pow(zero, 2.0),  pow(zero, Z{2}), pow(zero, 0),    pow(zero, 0.0),
                            pow(zero, zero), pow(zero, -1),   pow(zero, -0.5), pow(0, Z{-1})};
  })[0];
  for (std::size_t i = 0; i < powers.size(); ++i) CHECK(abs(powers[i]) == (i < 2 ? 0 : i < 5 ? 1 : HUGE_VAL));
}

DEVICE_TEST("Complex mixes with std::complex, scalars and other precisions") {
  using Z = Complex<double>;
  const auto results =
      on_device(std::vector<std::complex<double>>{{1, 2}}, [] SURI_FN(std::complex<double> host) {
        const Complex<float> narrow{0, 1};
        Complex<float> sum = narrow;
        sum += host;
        std::complex<double> product = host;
        product *= narrow;
        return std::array<Z, 7>{host * narrow, narrow - host,    host / Z{narrow}, sum,
                                product,       2 / narrow + 0.5, narrow + Z{0.1}};
      })[0];
  CHECK(results == std::array<Z, 7>{Z{-2, 1}, {-1, -1}, {2, -1}, {1, 3}, {-2, 1}, {0.5, -2}, {0.1, 1}});
  CHECK(std::complex<double>(Complex<float>{1, 2}) == Complex<float>{1, 2});
  CHECK(abs(pow(std::complex{0.F, 1.F}, Z{2}) + pow(Z{1}, std::complex{2.0})) < 1e-15);

  std::stringstream text;
  Z read[3];
  text << Z{1.5, -2} << " (3) 4";
  text >> read[0] >> read[1] >> read[2];
  CHECK(std::ranges::equal(read, std::vector<Z>{{1.5, -2}, 3, 4}));
}

DEVICE_TEST("kernels store and copy std::complex, and work on it as Complex") {
  using Z = std::complex<double>;
  const auto squares =
      on_device(std::vector<Z>{{1, 2}, {0, 3}}, [] SURI_FN(Z z) -> Z { return Complex<double>{z} * z; });
  CHECK(squares == std::vector<Z>{{-3, 4}, {-9, 0}});
}
