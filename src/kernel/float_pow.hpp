// pow for floats, as 2^(y log2 x) in doubles. libmvec's looks up tables lane by lane, and takes as long as
// four calls of libm's, even for one number.
#pragma once

#include <numbers>

namespace suri::vector_math {

/// `D` is a vector of doubles. Each x must be positive and finite, and each y finite. The relative error is
/// below 2^-27, so a result that a float can hold is exact once it is rounded to one.
template <class D>
[[gnu::always_inline, gnu::target("avx2")]] inline D pow_for_floats(D x, D y) {
  using Bits [[gnu::vector_size(sizeof(D))]] = unsigned long long;
  constexpr int fraction_bits = 52;
  // A sum with this is rounded to a whole number, which then lies in its low bits.
  constexpr double rounder = 0x1.8p52;
  constexpr auto bits_of = [](double value) { return __builtin_bit_cast(unsigned long long, value); };

  // x = m 2^e, with m from sqrt(1/2) to sqrt(2).
  const Bits biased = (Bits(x) + (bits_of(1) - bits_of(std::numbers::sqrt2 / 2))) >> fraction_bits;
  const D m = D(Bits(x) - (biased << fraction_bits) + bits_of(1));
  const D e = D(biased | bits_of(rounder)) - (rounder + 1023);

  // log m = 2 atanh s, by its Taylor series. Both series are summed in pairs, which shortens the chain.
  const D s = (m - 1) / (m + 1);
  const D s2 = s * s;
  const D s4 = s2 * s2;
  const D series = (1 + s2 * (1. / 3)) + s4 * ((1. / 5 + s2 * (1. / 7)) + s4 * (1. / 9 + s2 * (1. / 11)));
  D power = y * (e + s * (2 * std::numbers::log2e) * series);

  // Past these, every float is 0 or infinite.
  const D limit = D{} + 200;
  power = power < limit ? power : limit;
  power = power > -limit ? power : -limit;
  const D whole = power + rounder;
  const D t = (power - (whole - rounder)) * std::numbers::ln2;
  const D t2 = t * t;
  const D low = (1 + t) + t2 * (1. / 2 + t * (1. / 6));
  const D high = (1. / 24 + t * (1. / 120)) + t2 * ((1. / 720 + t * (1. / 5040)) + t2 * (1. / 40320));
  return D(Bits(low + t2 * t2 * high) + (Bits(whole) << fraction_bits));
}

}  // namespace suri::vector_math
