// The expressions in which Complex is compared with std::complex.
#pragma once

#include <array>
#include <complex>
#include <suri/base/config.hpp>
#include <vector>

// clang-format off
#define EACH_FUNCTION(X) X(abs(z)) X(arg(z)) X(conj(z)) X(proj(z)) X(exp(z)) X(log(z)) X(log10(z)) X(sqrt(z)) \
  X(sin(z)) X(cos(z)) X(tan(z)) X(sinh(z)) X(cosh(z)) X(tanh(z)) X(asin(z)) X(acos(z)) X(atan(z)) X(asinh(z)) \
  X(acosh(z)) X(atanh(z))
#define EACH_OPERATOR(X) X(z * w) X(z / w) X(z + w) X(z - w) X(z + real(w)) X(real(w) - z) X(z * imag(w)) \
  X(z / real(w)) X(Z{z} += real(w)) X(Z{z} *= real(w))
#define EACH_POWER(X) X(pow(z, w)) X(pow(z, real(w))) X(pow(real(z), w)) X(pow(z, 3)) X(pow(z, -2)) X(norm(z))
// clang-format on
#define NAME(expression) #expression,
#define VALUE(expression) Z(expression),

// Argument-dependent lookup makes each expression std's or suri's.
#define EXPRESSIONS(Name, EACH)                                                   \
  struct Name {                                                                   \
    static constexpr std::array names{EACH(NAME)};                                \
    template <class Z>                                                            \
    SURI_FN std::array<Z, names.size()> operator()(std::array<Z, 2> pair) const { \
      [[maybe_unused]] const auto [z, w] = pair;                                  \
      return {EACH(VALUE)};                                                       \
    }                                                                             \
  }
EXPRESSIONS(Functions, EACH_FUNCTION);
EXPRESSIONS(Operators, EACH_OPERATOR);
EXPRESSIONS(Powers, EACH_POWER);
#undef NAME

template <class Expressions, class T>
std::vector<std::complex<T>> standard_results(std::complex<T> z, std::complex<T> w);
