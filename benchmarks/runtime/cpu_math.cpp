// Loops with math functions, against OpenMP loops that call libm for each element.
#include <algorithm>
#include <suri/cpu/api.hpp>
#include <suri/suri.hpp>
#include <vector>

#include "support/compare.hpp"

namespace bench {
namespace {

/// A compiler cannot vectorise a loop around it.
template <class T>
T opaque(T value) {
  asm volatile("" : "+g"(value));
  return value;
}

template <class T, bool IsVectorised>
void compare_function(const std::string& name, Target target, auto ours, auto standard) {
  constexpr Index size = 1 << 19;
  const std::string type = sizeof(T) == 4 ? "float" : "double";
  const std::string family = IsVectorised ? "math/" : "math-unvectorised/";
  compare<suri::CpuApi>(family + name + '-' + type + '/' + std::to_string(size), target, [=](Trial& trial) {
    const suri::Stream<suri::CpuApi> stream;
    std::vector<T> values(size);
    for (Index i = 0; i < size; ++i) values[i] = static_cast<T>(i * 7919 % 10007 + 1) / 2500;
    std::vector<T> expected(size);
    std::vector<T> results(size);
    const auto scalar_calls = [&] {
#pragma omp parallel for schedule(static)
      for (Index i = 0; i < size; ++i) expected[i] = standard(values[i]);
    };
    const auto body = [=](Index i, suri::View<T> x, suri::View<T> out) {
      out[i] = ours(x[IsVectorised ? i : opaque(i)]);
    };
    const auto kernel = [&] {
      suri::for_each(stream, size, body, suri::View{values.data(), size}, suri::View{results.data(), size});
    };
    trial.run({.baseline = scalar_calls, .suri = kernel, .synchronize = [&] { stream.synchronize(); }});
    const auto are_close = [](T a, T b) {
      return std::abs(a - b) <= 6 * std::numeric_limits<T>::epsilon() * std::abs(b);
    };
    require(std::ranges::equal(results, expected, are_close), "the results differ");
  });
}

template <class T>
void compare_functions() {
  const auto both = [](const std::string& name, auto ours, auto standard) {
    compare_function<T, true>(name, rate_at_least(4), ours, standard);
    compare_function<T, false>(name, rate_at_least(0), ours, standard);
  };
  both("exp", [](T x) { return suri::exp(x); }, [](T x) { return std::exp(x); });
  both("log", [](T x) { return suri::log(x); }, [](T x) { return std::log(x); });
  both("sin", [](T x) { return suri::sin(x); }, [](T x) { return std::sin(x); });
  both("pow", [](T x) { return suri::pow(x, x); }, [](T x) { return std::pow(x, x); });
  both("erf", [](T x) { return suri::erf(x); }, [](T x) { return std::erf(x); });
}

const Suite suite{[] {
  compare_functions<float>();
  compare_functions<double>();
}};

}  // namespace
}  // namespace bench
