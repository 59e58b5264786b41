// The math functions that CPU kernels vectorise: their error, and that a result depends on the argument
// alone.
#include <array>
#include <cstring>
#include <limits>
#include <random>
#include <suri/cpu/api.hpp>

#include "support/suite.hpp"

namespace vector_math {
namespace {

#define FUNCTION(name, ours, exact)                                                               \
  struct Of_##name {                                                                              \
    template <class T>                                                                            \
    SURI_FN T operator()(T x, [[maybe_unused]] T y) const {                                       \
      return ours;                                                                                \
    }                                                                                             \
    static long double reference(long double x, [[maybe_unused]] long double y) { return exact; } \
  };
#define SURI_DETAIL_UNARY(name, ...) FUNCTION(name, suri::name(x), std::name(x))
#define SURI_DETAIL_BINARY(name, ...) FUNCTION(name, suri::name(x, y), std::name(x, y))
#include <suri/kernel/detail/vector_math.inc>

/// Pairs of all special values, and then random ones of every magnitude.
template <class T>
struct Arguments {
  Arguments() {
    using Limits = std::numeric_limits<T>;
    const std::array<T, 14> special{0,
                                    0.5,
                                    1,
                                    2,
                                    3,
                                    88.5,
                                    103.5,
                                    104.5,
                                    745,
                                    Limits::denorm_min(),
                                    Limits::min(),
                                    Limits::max(),
                                    Limits::infinity(),
                                    Limits::quiet_NaN()};
    for (const T a : special) {
      for (const T b : special) {
        x.insert(x.end(), {a, a, -a, -a});
        y.insert(y.end(), {b, -b, b, -b});
      }
    }
    std::mt19937 random{1};  // NOLINT(*-msc*, *-random-generator-seed)
    std::uniform_real_distribution<T> unit{-1, 1};
    for (int i = 0; i < scaled(4000, 200); ++i) {
      const int widest = i % 4 == 0 ? Limits::max_exponent - 1 : i % 4 == 1 ? 10 : 2;
      x.push_back(std::ldexp(unit(random), static_cast<int>(unit(random) * static_cast<T>(widest))));
      y.push_back(8 * unit(random));
    }
  }

  std::vector<T> x;
  std::vector<T> y;
};

template <class T>
bool are_same(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class T>
bool is_within_4_ulp(T result, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto rounded = static_cast<T>(exact);
  if (!std::isfinite(rounded) || exact == 0) return are_same(result, rounded);
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::abs(result - exact) <= std::ldexp(4.0L, exponent - Limits::digits + 1);
}

struct Apply {
  template <class F, class T>
  SURI_FN void operator()(Index i, F function, View<const T> x, View<const T> y, View<T> out) const {
    out[i] = function(x[i], y[i]);
  }
};

/// Leaves out the first `skipped`, which moves the others to other lanes and into or out of the remainder.
template <class F, class T>
std::vector<T> in_kernel(const std::vector<T>& x, const std::vector<T>& y, Index skipped = 0) {
  const suri::Stream<suri::CpuApi> stream;
  std::vector<T> results(x.size());
  suri::for_each(stream, suri::Bounds<1>{{skipped}, {std::ssize(x)}}, Apply{}, F{},
                 View<const T>{x.data(), x.size()}, View<const T>{y.data(), y.size()},
                 View<T>{results.data(), results.size()});
  stream.synchronize();
  return results;
}

template <class T>
struct Function {
  const char* name;
  std::vector<T> (*kernel)(const std::vector<T>&, const std::vector<T>&, Index);
  T (*alone)(T, T);
  long double (*reference)(long double, long double);
};

template <class T>
void check_all() {
#define ENTRY(name) \
  {#name, in_kernel<Of_##name, T>, [](T x, T y) { return Of_##name{}(x, y); }, Of_##name::reference},
#define SURI_DETAIL_UNARY(name, ...) ENTRY(name)
#define SURI_DETAIL_BINARY(name, ...) ENTRY(name)
  const std::vector<Function<T>> functions{
#include <suri/kernel/detail/vector_math.inc>
  };
  const auto [x, y] = Arguments<T>{};
  for (const Function<T>& function : functions) {
    for (const Index skipped : {0, 5}) {
      const std::vector<T> results = function.kernel(x, y, skipped);
      for (auto i = static_cast<std::size_t>(skipped); i < x.size(); ++i) {
        const T alone = function.alone(x[i], y[i]);
        const long double exact = function.reference(x[i], y[i]);
        if (are_same(results[i], alone) && is_within_4_ulp(alone, exact)) continue;
        FAIL_CHECK(function.name << '(' << x[i] << ", " << y[i] << ") is " << results[i] << " in a kernel, "
                                 << alone << " alone, and " << exact << " exactly; " << sizeof(T)
                                 << " bytes");
      }
    }
  }
}

template <class T>
void check_plain_cases() {
  std::vector<T> near_peak;
  std::vector<T> near_zero;
  for (int i = -2000; i < 2000; ++i) {
    near_zero.push_back(static_cast<T>(i) * std::sqrt(std::numeric_limits<T>::epsilon()) / 512);
    near_peak.push_back(static_cast<T>(M_PI_2) + near_zero.back());
  }
  CHECK(std::ranges::max(in_kernel<Of_sin>(near_peak, near_peak)) == 1);
  CHECK(std::ranges::max(in_kernel<Of_cos>(near_zero, near_zero)) == 1);
  CHECK(in_kernel<Of_pow, T>({10, -3, 49, 2}, {2, 5, 0.5, -3}) == std::vector<T>{100, -243, 7, 0.125});
  CHECK(in_kernel<Of_log2, T>({1, 8, 0.25}, {0, 0, 0}) == std::vector<T>{0, 3, -2});
  CHECK(in_kernel<Of_exp2, T>({0, 3, -2}, {0, 0, 0}) == std::vector<T>{1, 8, 0.25});
}

TEST_CASE("math functions on the CPU are within 4 ulp, with the same bits anywhere in a loop") {
  check_all<float>();
  check_all<double>();
}

TEST_CASE("sines stay within 1, and whole powers are exact") {
  check_plain_cases<float>();
  check_plain_cases<double>();
}

TEST_CASE("math functions take and give the types of the standard's") {
  STATIC_CHECK(std::is_same_v<decltype(suri::exp(1)), double>);
  STATIC_CHECK(std::is_same_v<decltype(suri::exp(1.F)), float>);
  STATIC_CHECK(std::is_same_v<decltype(suri::expf(1.0)), float>);
  STATIC_CHECK(std::is_same_v<decltype(suri::pow(1.F, 2.0)), double>);
  STATIC_CHECK(std::is_same_v<decltype(suri::sincos(1).cos), double>);
  CHECK(suri::sincos(0).cos == 1);
  const volatile int two = 2;
  using namespace std;
  using namespace suri;
  CHECK(pow(two, 3) + pow(2.F, two) + exp2(two) + log2(4.F) + exp2f(1) + suri::exp2(1.0L) == 22);
}

}  // namespace
}  // namespace vector_math
