// 16-bit floating-point numbers. In device code they convert through the vendors' types.
#pragma once

#include <suri/backends/gpu/half.hpp>

namespace suri {

/// Arithmetic is done in float and rounded to nearest even, which for + - * / gives the correctly
/// rounded result, and so the same on every backend.
template <int FractionBits>
class Float16 {
  static constexpr int bias = (1 << (14 - FractionBits)) - 1;
  static constexpr int dropped_bits = 23 - FractionBits;
  static constexpr unsigned infinity = 0x7fffU >> FractionBits << FractionBits;

 public:
  Float16() = default;
  SURI_FN explicit Float16(float value) noexcept : bits_{rounded(value)} {}

  /// Other numbers are rounded to float first.
  template <class T>
    requires std::is_arithmetic_v<T>
  SURI_FN explicit Float16(T value) noexcept : Float16{static_cast<float>(value)} {}

  SURI_FN operator float() const noexcept {  // NOLINT(*-explicit-*)
#if SURI_DEVICE_PASS
    return static_cast<float>(native());
#else
    const unsigned magnitude = bits_ & 0x7fffU;
    // Placed in a float's field, the exponent is off by the difference of the biases.
    const float finite =
        bit_cast<float>(magnitude << dropped_bits) * bit_cast<float>(unsigned{254 - bias} << 23);
    const unsigned widened =
        magnitude >= infinity ? 0x7f80'0000U | magnitude << dropped_bits : bit_cast<unsigned>(finite);
    return bit_cast<float>(widened | (bits_ & 0x8000U) << 16);
#endif
  }

  SURI_FN static Float16 from_bits(std::uint16_t bits) noexcept { return bit_cast<Float16>(bits); }
  [[nodiscard]] SURI_FN std::uint16_t bits() const noexcept { return bits_; }

#if SURI_DEVICE_COMPILER
  /// `__half`, `__nv_bfloat16` or `hip_bfloat16`, which have the same layout.
  using Native = std::conditional_t<FractionBits == 10, gpu::NativeHalf, gpu::NativeBfloat16>;
  SURI_FN Float16(Native value) noexcept {
    __builtin_memcpy(&bits_, &value, sizeof bits_);
  }  // NOLINT(*-explicit-*)
  [[nodiscard]] SURI_FN Native native() const noexcept { return bit_cast<Native>(bits_); }
#endif

  SURI_FN friend Float16 operator-(Float16 a) { return from_bits(a.bits_ ^ 0x8000U); }
  SURI_FN friend Float16 operator+(Float16 a, Float16 b) { return Float16{float{a} + float{b}}; }
  SURI_FN friend Float16 operator-(Float16 a, Float16 b) { return Float16{float{a} - float{b}}; }
  SURI_FN friend Float16 operator*(Float16 a, Float16 b) { return Float16{float{a} * float{b}}; }
  SURI_FN friend Float16 operator/(Float16 a, Float16 b) { return Float16{float{a} / float{b}}; }
  SURI_FN Float16& operator+=(Float16 other) { return *this = *this + other; }
  SURI_FN Float16& operator-=(Float16 other) { return *this = *this - other; }
  SURI_FN Float16& operator*=(Float16 other) { return *this = *this * other; }
  SURI_FN Float16& operator/=(Float16 other) { return *this = *this / other; }

 private:
  SURI_FN static std::uint16_t rounded(float value) noexcept {
#if SURI_DEVICE_PASS
    return Float16{Native(value)}.bits_;
#else
    constexpr unsigned rebias = unsigned{127 - bias} << 23;
    const unsigned sign = bit_cast<unsigned>(value) >> 16 & 0x8000U;
    const unsigned magnitude = bit_cast<unsigned>(value) & 0x7fff'ffffU;
    if (magnitude > 0x7f80'0000U) return 0x7fff;
    if (magnitude < rebias + (1U << 23) && bias != 127) {
      // Adding this number leaves a subnormal's bits, rounded, at the bottom of the sum.
      constexpr unsigned aligner = rebias + (unsigned{dropped_bits + 1} << 23);
      return static_cast<std::uint16_t>(
          sign | (bit_cast<unsigned>(std::abs(value) + bit_cast<float>(aligner)) - aligner));
    }
    const unsigned to_even = (1U << (dropped_bits - 1)) - 1 + (magnitude >> dropped_bits & 1U);
    return static_cast<std::uint16_t>(sign |
                                      suri::min((magnitude - rebias + to_even) >> dropped_bits, infinity));
#endif
  }

  std::uint16_t bits_;
};

/// IEEE 754 binary16.
using Half = Float16<10>;
using Bfloat16 = Float16<7>;

}  // namespace suri
