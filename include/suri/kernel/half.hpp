// 16-bit floating-point numbers.
#pragma once

#include <suri/gpu/half.hpp>
#include <suri/kernel/detail/float_bits.hpp>
#include <suri/kernel/math.hpp>

namespace suri {

/// A conversion rounds once, to nearest even, and gives the same bits on every backend and in every
/// floating-point mode. Arithmetic is done in float, which for + - * / gives the correctly rounded result.
template <int FractionBits>
class Float16 {
  using Format = detail::FloatFormat<std::uint16_t, FractionBits>;

 public:
  Float16() = default;
  SURI_FN constexpr explicit Float16(float value) noexcept : bits_{rounded(value)} {}

  template <class T>
    requires(std::is_arithmetic_v<T> && !detail::ExtendedFloat<T>)
  SURI_FN constexpr explicit Float16(T value) noexcept : bits_{rounded(value)} {}

  template <detail::ExtendedFloat T>
  constexpr explicit Float16(T value) noexcept : bits_{rounded(detail::round_to_odd(value))} {}

  SURI_FN constexpr operator float() const noexcept {  // NOLINT(*-explicit-*)
#if SURI_DEVICE_PASS
    // The vendors' instructions differ in what they make of a NaN.
    if (FractionBits == 10 && !__builtin_is_constant_evaluated() && (bits_ & 0x7fff) <= Format::infinity) {
      return gpu::half_to_float(bits_);
    }
#endif
    return detail::widen_float<float, Format>(bits_);
  }

  /// Not through float, where a subnormal Bfloat16 is subnormal too and may be flushed to zero.
  template <std::same_as<double> T>
  SURI_FN constexpr explicit operator T() const noexcept {
    return detail::widen_float<double, Format>(bits_);
  }
  template <detail::ExtendedFloat T>
  constexpr explicit operator T() const noexcept {
    return detail::widen_float<double, Format>(bits_);
  }

  SURI_FN static constexpr Float16 from_bits(std::uint16_t bits) noexcept {
    Float16 result{};
    result.bits_ = bits;
    return result;
  }
  [[nodiscard]] SURI_FN constexpr std::uint16_t bits() const noexcept { return bits_; }

#if SURI_DEVICE_COMPILER
  /// `__half`, `__nv_bfloat16` or `hip_bfloat16`, which have the same layout.
  using Native = std::conditional_t<FractionBits == 10, gpu::NativeHalf, gpu::NativeBfloat16>;
  // NOLINTNEXTLINE(*-explicit-*)
  SURI_FN Float16(Native value) noexcept { __builtin_memcpy(&bits_, &value, sizeof bits_); }
  [[nodiscard]] SURI_FN Native native() const noexcept { return suri::bit_cast<Native>(bits_); }
#endif

  SURI_FN friend constexpr Float16 operator-(Float16 a) {
    return from_bits(static_cast<std::uint16_t>(a.bits_ ^ Format::sign));
  }
  SURI_FN friend constexpr Float16 operator+(Float16 a, Float16 b) { return Float16{float{a} + float{b}}; }
  SURI_FN friend constexpr Float16 operator-(Float16 a, Float16 b) { return Float16{float{a} - float{b}}; }
  SURI_FN friend constexpr Float16 operator*(Float16 a, Float16 b) { return Float16{float{a} * float{b}}; }
  SURI_FN friend constexpr Float16 operator/(Float16 a, Float16 b) {
#if SURI_DEVICE_PASS
    if (!__builtin_is_constant_evaluated()) return Float16{gpu::divide_rounded(a, b)};
#endif
    return Float16{float{a} / float{b}};
  }
  SURI_FN constexpr Float16& operator+=(Float16 other) { return *this = *this + other; }
  SURI_FN constexpr Float16& operator-=(Float16 other) { return *this = *this - other; }
  SURI_FN constexpr Float16& operator*=(Float16 other) { return *this = *this * other; }
  SURI_FN constexpr Float16& operator/=(Float16 other) { return *this = *this / other; }

 private:
  SURI_FN static constexpr std::uint16_t rounded(float value) noexcept {
#if SURI_DEVICE_PASS
    if (FractionBits == 10 && !__builtin_is_constant_evaluated()) return gpu::float_to_half(value);
#endif
    return detail::narrow_float<Format>(value);
  }

  template <class T>
  SURI_FN static constexpr std::uint16_t rounded(T value) noexcept {
    if constexpr (std::is_floating_point_v<T>) {
      return detail::narrow_float<Format>(static_cast<double>(value));
    } else if constexpr (sizeof(T) <= 2 || (std::is_same_v<T, int> && FractionBits == 10)) {
      // A float holds these exactly, unless the result overflows anyway.
      return rounded(static_cast<float>(value));
    } else {
      return detail::narrow_float<Format>(detail::round_to_odd(value));
    }
  }

  std::uint16_t bits_;
};

/// IEEE 754 binary16.
using Half = Float16<10>;
using Bfloat16 = Float16<7>;

}  // namespace suri

template <int FractionBits>
class std::numeric_limits<suri::Float16<FractionBits>> {  // NOLINT(*-std-namespace-modification)
  using T = suri::Float16<FractionBits>;
  using Format = suri::detail::FloatFormat<std::uint16_t, FractionBits>;

  SURI_FN static constexpr T power_of_two(int exponent) noexcept {
    return T::from_bits(static_cast<std::uint16_t>((Format::bias + exponent) << FractionBits));
  }

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool is_exact = false;
  static constexpr bool is_bounded = true;
  static constexpr bool is_modulo = false;
  static constexpr bool is_iec559 = FractionBits == 10;
  static constexpr bool has_infinity = true;
  static constexpr bool has_quiet_NaN = true;
  static constexpr bool has_signaling_NaN = true;
  static constexpr auto has_denorm = numeric_limits<float>::has_denorm;
  static constexpr bool has_denorm_loss = false;
  static constexpr bool traps = false;
  static constexpr bool tinyness_before = false;
  static constexpr float_round_style round_style = round_to_nearest;

  static constexpr int radix = 2;
  static constexpr int digits = FractionBits + 1;
  static constexpr int min_exponent = 2 - Format::bias;
  static constexpr int max_exponent = Format::bias + 1;
  // log10(2) is 0.30103.
  static constexpr int digits10 = FractionBits * 30'103 / 100'000;
  static constexpr int max_digits10 = digits * 30'103 / 100'000 + 2;
  static constexpr int min_exponent10 = (min_exponent - 1) * 30'103 / 100'000;
  static constexpr int max_exponent10 = max_exponent * 30'103 / 100'000;

  SURI_FN static constexpr T min() noexcept { return T::from_bits(Format::least_normal); }
  SURI_FN static constexpr T max() noexcept { return T::from_bits(Format::infinity - 1); }
  SURI_FN static constexpr T lowest() noexcept { return -max(); }
  SURI_FN static constexpr T denorm_min() noexcept { return T::from_bits(1); }
  SURI_FN static constexpr T epsilon() noexcept { return power_of_two(-FractionBits); }
  SURI_FN static constexpr T round_error() noexcept { return power_of_two(-1); }
  SURI_FN static constexpr T infinity() noexcept { return T::from_bits(Format::infinity); }
  SURI_FN static constexpr T quiet_NaN() noexcept {
    return T::from_bits(Format::infinity | Format::least_normal / 2);
  }
  SURI_FN static constexpr T signaling_NaN() noexcept {
    return T::from_bits(Format::infinity | Format::least_normal / 4);
  }
};
