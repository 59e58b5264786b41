// <cmath> in kernels, and the names that suri shares with the standard library.
#include <array>
#include <bit>
#include <cfloat>
#include <complex>
#include <span>
#include <suri/kernel/complex.hpp>
#include <suri/kernel/half.hpp>

#include "on_device.hpp"

namespace {

struct RealFunctions {
  SURI_FN double operator()(Index i) const {
    const auto [sin, cos] = suri::sincos(0.7);
    const double values[] = {suri::rsqrt(4.0),
                             suri::rsqrt(0.25F),
                             sin,
                             cos,
                             suri::erf(0.5),
                             suri::pow(2.0, 0.5),
                             suri::sqrtf(25),
                             suri::clamp(7.0, 1.0, 3.0),
                             1.0 * suri::popcount(0xf0f0U),
                             1.0 * suri::countl_zero(std::uint16_t{1}),
                             1.0 * suri::countr_zero(std::uint64_t{0}),
                             1.0 * suri::countr_zero(8U),
                             suri::isnan(suri::log(-1.0 - static_cast<double>(i))) ? 1.0 : 0.0};
    return values[i];
  }
};

// clang-format off
#define EACH_UNARY(X) X(fabs) X(floor) X(ceil) X(trunc) X(round) X(rint) X(nearbyint) X(sqrt) X(cbrt) X(exp) \
  X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(logb) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) X(sinh) \
  X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc) X(isnan) X(isinf) X(isfinite) X(isnormal) X(fpclassify)
#define EACH_BINARY(X) X(fmin) X(fmax) X(fdim) X(fmod) X(remainder) X(hypot) X(pow) X(atan2) X(nextafter) \
  X(nexttoward) X(isgreater) X(isgreaterequal) X(isless) X(islessequal) X(islessgreater) X(isunordered)
// Those whose results the standard leaves open at the edges.
#define EACH_ORDINARY(X) X(lround(y)) X(llround(y)) X(lrint(y)) X(llrint(y)) X(ilogb(y)) X(tgamma(y)) X(lgamma(y)) \
  X(abs(-y)) X(signbit(-y)) X(copysign(y, -1)) X(ldexp(y, 3)) X(scalbn(y, 3)) X(scalbln(y, 3L)) X(frexp(y, &whole)) \
  X(modf(y, &part)) X(remquo(y, 2, &whole)) X(fma(y, y, y)) X(hypot(y, 2, y)) X(lerp(y, 2 * y, y)) X(nan(""))
// clang-format on
#define NAME(call) #call,
constexpr std::array function_names{EACH_UNARY(NAME) EACH_BINARY(NAME) EACH_ORDINARY(NAME) "quotient"};

template <class T>
using Pair = std::array<T, 2>;
using Results = std::array<double, function_names.size()>;

#define UNARY(name) static_cast<double>(library::name(pair[0])),
#define BINARY(name) static_cast<double>(library::name(pair[0], pair[1])),
#define ORDINARY(call) static_cast<double>(library::call),
#define ALL_FUNCTIONS_OF(space)                              \
  namespace library = space;                                 \
  const T y = pair[1] > 0.25F && pair[1] < 10 ? pair[1] : 1; \
  int whole = 0;                                             \
  T part = 0;                                                \
  return { EACH_UNARY(UNARY) EACH_BINARY(BINARY) EACH_ORDINARY(ORDINARY) 1.0 * whole }

struct AllFunctions {
  template <class T>
  SURI_FN Results operator()(Pair<T> pair) const {
    ALL_FUNCTIONS_OF(suri);
  }
};

template <class T>
Results standard_functions(Pair<T> pair) {
  ALL_FUNCTIONS_OF(std);
}

template <class T>
void check_functions(const std::vector<T>& edges) {
  using Limits = std::numeric_limits<T>;
  std::vector<Pair<T>> pairs;
  for (const T a : edges) {
    for (const T b : edges) pairs.push_back({a, b});
  }
  const std::vector<Results> results = on_device(pairs, AllFunctions{});
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Results expected = standard_functions(pairs[i]);
    for (std::size_t f = 0; f < expected.size(); ++f) {
      const double result = results[i][f];
      const double ulps = contains(function_names[f], "next") ? 0 : 8;
      if (result == expected[f] || (std::isnan(result) && std::isnan(expected[f]))) continue;
      CAPTURE(function_names[f], pairs[i][0], pairs[i][1], result, expected[f]);
      CHECK(std::abs(result - expected[f]) <
            ulps * (std::abs(expected[f]) * Limits::epsilon() + Limits::denorm_min()));
    }
  }
}

constexpr Index limit = 5;

struct WithBothNamespaces {
  SURI_FN int operator()(Index i) const {
    using namespace std;
    using namespace suri;
    const Half one{1};
    const Half two{2};
    const array<bool, 10> holds{max(one, two) == two,
                                min(one, two) == one,
                                clamp(two, one, one) == one,
                                clamp(i + 9, i, i + 1) == i + 1,
                                min<Index>(i, 9) == i,
                                suri::min(i + 9, limit) == 5,
                                popcount(7U) + countl_zero(1U) + countr_zero(8U) == 37,
                                bit_cast<std::uint16_t>(one) == 0x3c00,
                                hypot(3, 4.F) == 5,
                                max(pair<int, int>{1, 2}, pair<int, int>{1, 3}).second == 3};
    int count = 0;
    for (const bool value : span<const bool>{holds}) count += value ? 1 : 0;
    return count;
  }
};

}  // namespace

DEVICE_TEST("math functions agree with the host's") {
  const std::vector<double> expected{
      0.5, 2, std::sin(0.7), std::cos(0.7), std::erf(0.5), std::sqrt(2.0), 5, 3, 8, 15, 64, 3, 1};
  const std::vector<double> values = on_device(std::ssize(expected), RealFunctions{});
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(std::abs(values[i] - expected[i]) < 1e-6);
}

DEVICE_TEST("kernels have the functions of <cmath>") {
  check_functions<float>({0, 0.5, -0.75, 1, 2.5, -7, HUGE_VALF, -HUGE_VALF, NAN});
  check_functions<double>({0, 0.5, -0.75, 1, 2.5, -7, HUGE_VAL, -HUGE_VAL, NAN});
}

DEVICE_TEST("the functions of <cmath> take subnormal numbers", "[extremes]") {
  check_functions<float>({0, 0.5, -7, FLT_TRUE_MIN, FLT_MIN});
  check_functions<double>({0, 0.5, -7, DBL_TRUE_MIN, DBL_MIN});
  CHECK(suri::fpclassify(std::numeric_limits<suri::Half>::denorm_min()) == FP_SUBNORMAL);
}

DEVICE_TEST("names that std has too are not ambiguous") {
  CHECK(on_device(1, WithBothNamespaces{})[0] == 10);
  const suri::Half one{1};
  const suri::Half two{2};
  {
    using std::max;
    CHECK(&max(one, two) == &two);
  }
  using namespace std;
  using namespace suri;
  CHECK(polar(2.0, 0.0) == polar(2.0));
  CHECK((norm(3) == suri::norm(3) && arg(-1.F) == suri::arg(-1.F) && conj(2.0) == suri::conj(2.0)));
  CHECK((isless(1, 2.F) && isnormal(1) && hypot(2, 3.F, 6.0) > 6.9 && nexttoward(1, 2) > 1));
}
