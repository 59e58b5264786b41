// Conversions of 16-bit floats in integer arithmetic, which no floating-point mode or flag can change.
#pragma once

#include <limits>
#include <suri/kernel/math.hpp>

namespace suri::detail {

/// A binary interchange format in the manner of IEEE 754.
template <class Word, int FractionBits>
struct FloatFormat {
  using Bits = Word;
  static constexpr int fraction_bits = FractionBits;
  static constexpr int width = 8 * sizeof(Bits);
  static constexpr int bias = (1 << (width - 2 - fraction_bits)) - 1;
  static constexpr Bits sign = Bits{1} << (width - 1);
  static constexpr Bits least_normal = Bits{1} << fraction_bits;
  static constexpr Bits infinity = sign - least_normal;
};

template <class T>
using FormatOf = FloatFormat<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>,
                             std::numeric_limits<T>::digits - 1>;

/// Such as long double, which device code lacks.
template <class T>
concept ExtendedFloat =
    std::is_same_v<T, long double> || (std::is_floating_point_v<T> && sizeof(T) > sizeof(double));

/// The only NaN that NVIDIA's conversion instructions give.
inline constexpr std::uint16_t canonical_nan16 = 0x7fff;

/// A float or double, rounded to nearest even in the 16-bit format `To`.
template <class To, class T>
SURI_FN constexpr std::uint16_t narrow_float(T value) noexcept {
  using From = FormatOf<T>;
  using Bits = typename From::Bits;
  constexpr int rebias = From::bias - To::bias;
  const auto bits = suri::bit_cast<Bits>(value);
  const Bits magnitude = bits & ~From::sign;
  const int exponent = static_cast<int>(magnitude >> From::fraction_bits) - rebias;

  Bits unrounded = magnitude - Bits{rebias} * From::least_normal;
  int shift = From::fraction_bits - To::fraction_bits;
  if (rebias != 0 && exponent < 1) {
    // A subnormal result stores the leading one, and keeps fewer bits.
    unrounded = From::least_normal | (magnitude & (From::least_normal - 1));
    shift = suri::min(shift + 1 - exponent, From::fraction_bits + 2);
  }
  const Bits rounded = (unrounded + (Bits{1} << (shift - 1)) - 1 + (unrounded >> shift & 1U)) >> shift;
  const Bits result = (bits & From::sign) >> (From::width - 16) | suri::min<Bits>(rounded, To::infinity);
  return static_cast<std::uint16_t>(magnitude > From::infinity ? Bits{canonical_nan16} : result);
}

/// The bits of the 16-bit format `From` as a float or double. A NaN keeps its sign and payload.
template <class T, class From>
SURI_FN constexpr T widen_float(std::uint16_t bits) noexcept {
  using To = FormatOf<T>;
  using Bits = typename To::Bits;
  constexpr int rebias = To::bias - From::bias;
  const Bits sign = Bits{bits} << (To::width - 16) & To::sign;
  const int magnitude = bits & 0x7fff;
  Bits result = static_cast<Bits>(magnitude) << (To::fraction_bits - From::fraction_bits);
  if constexpr (rebias != 0) {
    // The product is exact, and neither it nor a factor is subnormal.
    const auto unit = suri::bit_cast<T>(Bits{rebias + 1 - From::fraction_bits} * To::least_normal);
    const auto subnormal = suri::bit_cast<Bits>(static_cast<T>(magnitude) * unit);
    result = magnitude >= From::infinity ? result | To::infinity : result + Bits{rebias} * To::least_normal;
    result = magnitude < From::least_normal ? subnormal : result;
  }
  return suri::bit_cast<T>(sign | result);
}

/// Rounds to odd: what does not fit sets the last bit that is kept. Rounding that again to a narrower type
/// gives what rounding once would.
template <std::integral T>
SURI_FN constexpr double round_to_odd(T value) noexcept {
  std::int64_t scale = 1;
  if constexpr (sizeof(T) > 4) {
    constexpr T limit = T{1} << 52;
    // A shift rounds down, so setting the last bit rounds to odd for either sign.
    if (value >= limit || (std::is_signed_v<T> && value < T{0} - limit)) {
      constexpr int step = 12;
      const T kept = value >> step | ((value & ((T{1} << step) - 1)) != 0 ? 1 : 0);
      if constexpr (sizeof(T) > 8) return detail::round_to_odd(kept) * (1 << step);
      value = kept;
      scale <<= step;
    }
  }
  return static_cast<double>(static_cast<std::int64_t>(value)) * static_cast<double>(scale);
}

template <ExtendedFloat T>
constexpr double round_to_odd(T value) noexcept {
#if SURI_DEVICE_PASS
  // Here it is a double.
  return static_cast<double>(value);
#else
  // Fast math would take the cast's own result for exact, so the comparisons are with an even neighbour.
  const auto bits = suri::bit_cast<std::uint64_t>(static_cast<double>(value)) & ~std::uint64_t{1};
  const auto even = suri::bit_cast<double>(bits);
  if (value == even) return even;
  return suri::bit_cast<double>((value < 0 ? even < value : even > value) ? bits - 1 : bits + 1);
#endif
}

}  // namespace suri::detail
