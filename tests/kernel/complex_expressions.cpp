// For the host compiler: in a CUDA or HIP file, Clang gives std::complex simpler functions than the C
// library's.
#include "complex_expressions.hpp"

template <class Expressions, class T>
std::vector<std::complex<T>> standard_results(std::complex<T> z, std::complex<T> w) {
  const auto results = Expressions{}(std::array{z, w});
  return {results.begin(), results.end()};
}

using Float = std::complex<float>;
using Double = std::complex<double>;
template std::vector<Float> standard_results<Functions>(Float, Float);
template std::vector<Double> standard_results<Functions>(Double, Double);
template std::vector<Float> standard_results<Operators>(Float, Float);
template std::vector<Double> standard_results<Operators>(Double, Double);
template std::vector<Float> standard_results<Powers>(Float, Float);
template std::vector<Double> standard_results<Powers>(Double, Double);
