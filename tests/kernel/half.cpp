// 16-bit floats. This file is also built with fast math, so it compares bits and never numbers.
#include <bit>
#include <cfenv>
#include <cfloat>
#include <suri/kernel/half.hpp>
#if defined(__SSE__) && !SURI_DEVICE_PASS
#include <xmmintrin.h>
#endif

#include "on_device.hpp"

using suri::Bfloat16;
using suri::Half;

namespace {

using Bits = std::vector<std::uint16_t>;
using HalfLimits = std::numeric_limits<Half>;
using BfloatLimits = std::numeric_limits<const Bfloat16>;

static_assert(HalfLimits::max() == 65'504 && HalfLimits::lowest() == -65'504 &&
              HalfLimits::min() == 0x1p-14F);
static_assert(HalfLimits::denorm_min() == 0x1p-24F && HalfLimits::epsilon() == 0x1p-10F);
static_assert(HalfLimits::digits10 == 3 && HalfLimits::max_digits10 == 5 && HalfLimits::min_exponent == -13 &&
              HalfLimits::min_exponent10 == -4 && HalfLimits::max_exponent == 16 &&
              HalfLimits::max_exponent10 == 4);
static_assert(BfloatLimits::max() == 0x1.fep127F && BfloatLimits::epsilon() == 0x1p-7F &&
              BfloatLimits::round_error() == 0.5F);
static_assert(BfloatLimits::digits10 == 2 && BfloatLimits::max_digits10 == 4 &&
              BfloatLimits::min_exponent == -125 && BfloatLimits::min_exponent10 == -37 &&
              BfloatLimits::max_exponent10 == 38);
static_assert((Half{1} / Half{3.0}).bits() == 0x3555 && !std::is_convertible_v<float, Half>);
static_assert(std::is_trivial_v<Half>);

/// The positive number with these bits, by the format's definition. Infinity's give the next power of two.
template <class T>
double value_of(int bits) {
  using Limits = std::numeric_limits<T>;
  const int one = 1 << (Limits::digits - 1);
  const int exponent = bits / one;
  return std::ldexp(bits % one + (exponent > 0 ? one : 0),
                    std::max(exponent, 1) - 1 + Limits::min_exponent - Limits::digits);
}

/// By integer arithmetic, since a cast may flush a subnormal. The float must hold the number exactly.
std::uint32_t float_bits_of(double value) {
  return value < 0x1p-126 ? static_cast<std::uint32_t>(std::ldexp(value, 149))
                          : std::bit_cast<std::uint32_t>(static_cast<float>(value));
}

template <class Source>
struct Table {
  std::vector<Source> inputs;
  Bits expected;

  void add(Source input, int bits) {
    inputs.push_back(input);
    expected.push_back(static_cast<std::uint16_t>(bits));
  }
};

/// The numbers just below, at and just above each middle between two neighbours.
template <class T, class Source>
Table<Source> ties() {
  Table<Source> table;
  const int step = scaled(2, 1) == 2 ? 1 : 31;
  for (int low = std::numeric_limits<T>::max().bits(); low >= 0; low -= step) {
    const double middle = (value_of<T>(low) + value_of<T>(low + 1)) / 2;
    for (const int side : {-1, 0, 1}) {
      const int bits = low + (side == 0 ? low % 2 : (side + 1) / 2);
      if constexpr (std::is_integral_v<Source>) {
        if (middle < 4096 || middle >= std::ldexp(1, std::numeric_limits<Source>::digits)) continue;
        const Source input = static_cast<Source>(middle) + static_cast<Source>(side);
        table.add(input, bits);
        if (std::is_signed_v<Source>) table.add(0 - input, bits | 0x8000);
      } else if constexpr (std::is_same_v<Source, float>) {
        table.add(std::bit_cast<float>(float_bits_of(middle) + side), bits);
        table.add(std::bit_cast<float>((float_bits_of(middle) + side) | 1U << 31), bits | 0x8000);
      } else {
        const Source input = std::nextafter(Source{middle}, Source{middle * (1 + side)});
        table.add(input, bits);
        table.add(-input, bits | 0x8000);
      }
    }
  }
  table.add(0, 0);
  return table;
}

/// Calls `check()` in each floating-point mode of this thread.
template <class F>
void in_every_mode(F check) {
  std::fenv_t before;
  std::fegetenv(&before);
  for (const int rounding : {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(rounding);
    check();
#if defined(__SSE__) && !SURI_DEVICE_PASS
    constexpr unsigned flush_to_zero_and_denormals_are_zero = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_to_zero_and_denormals_are_zero);
    check();
#endif
    std::fesetenv(&before);
  }
}

template <class T>
struct Narrow {
  template <class Source>
  SURI_FN std::uint16_t operator()(Source value) const {
    return T{value}.bits();
  }
};

template <class T, class Source>
void check_narrowing(const Table<Source>& table) {
  in_every_mode([&] {
    Bits results;
    for (const Source input : table.inputs) results.push_back(T{input}.bits());
    CHECK((results == table.expected));
  });
  if constexpr (sizeof(Source) <= 8) CHECK((on_device(table.inputs, Narrow<T>{}) == table.expected));
}

template <class T, class... Source>
void check_ties() {
  (check_narrowing<T>(ties<T, Source>()), ...);
}

template <class T>
void check_ends() {
  const int infinity = std::numeric_limits<T>::max().bits() + 1;
  Table<float> floats;
  Table<double> doubles;
  const auto add = [&](std::uint32_t as_float, std::uint64_t as_double, int bits) {
    floats.add(std::bit_cast<float>(as_float), bits);
    doubles.add(std::bit_cast<double>(as_double), bits);
  };
  add(1, 1, 0);
  add(0x8000'0001, 0x8000'0000'0000'0001, 0x8000);
  add(0x7f7f'ffff, 0x7fef'ffff'ffff'ffff, infinity);
#if !__FINITE_MATH_ONLY__
  add(0xff80'0000, 0xfff0'0000'0000'0000, infinity | 0x8000);
  add(0x7f80'0001, 0x7ff0'0000'0000'0001, 0x7fff);
  add(0xffc1'0000, 0xfff8'1000'0000'0000, 0x7fff);
#endif
  check_narrowing<T>(floats);
  check_narrowing<T>(doubles);
}

struct Widened {
  std::uint32_t as_float;
  std::uint64_t as_double;
  bool operator==(const Widened&) const = default;
};

template <class T>
struct Widen {
  SURI_FN Widened operator()(std::uint16_t bits) const {
    const T value = T::from_bits(bits);
    return {suri::bit_cast<std::uint32_t>(float{value}),
            suri::bit_cast<std::uint64_t>(static_cast<double>(value))};
  }
};

template <class T>
void check_widening() {
  using Limits = std::numeric_limits<T>;
  Bits inputs;
  std::vector<Widened> expected;
  const int last = __FINITE_MATH_ONLY__ ? Limits::max().bits() : 0x7fff;
  for (int bits = 0; bits <= last; bits += scaled(2, 1) == 2 ? 1 : 31) {
    const int payload = bits - Limits::max().bits() - 1;
    const Widened positive =
        payload < 0
            ? Widened{float_bits_of(value_of<T>(bits)), std::bit_cast<std::uint64_t>(value_of<T>(bits))}
            : Widened{0x7f80'0000U | payload << (24 - Limits::digits),
                      0x7ff0'0000'0000'0000U | std::int64_t{payload} << (53 - Limits::digits)};
    inputs.insert(inputs.end(),
                  {static_cast<std::uint16_t>(bits), static_cast<std::uint16_t>(bits | 0x8000)});
    expected.insert(expected.end(),
                    {positive, {positive.as_float | 1U << 31, positive.as_double | 1ULL << 63}});
  }
  in_every_mode([&] { CHECK(std::ranges::equal(inputs, expected, {}, Widen<T>{})); });
  CHECK((on_device(inputs, Widen<T>{}) == expected));
}

/// The bits in which the type's arithmetic differs from that of doubles, rounded after each step.
template <class T>
struct ArithmeticErrors {
  SURI_FN int operator()(Index i) const {
    const auto operand = [&](Index factor) {
      const Index binades = 8 << (std::numeric_limits<T>::digits - 1);
      return T::from_bits(static_cast<std::uint16_t>(T{0.125F}.bits() + i * factor % 65'521 % binades));
    };
    const T a = operand(7919);
    const T b = operand(104'729);
    const auto x = static_cast<double>(a);
    const auto y = static_cast<double>(b);
    return ((a + b).bits() ^ T{x + y}.bits()) | ((a / b).bits() ^ T{x / y}.bits()) |
           ((a * b - a).bits() ^ T{static_cast<double>(T{x * y}) - x}.bits());
  }
};

}  // namespace

DEVICE_TEST("16-bit floats round once to even, from every type and in every mode") {
  check_ties<Half, float, double, long double, int, std::uint64_t>();
  check_ties<Bfloat16, float, double, long double, int, unsigned, std::int64_t, std::uint64_t>();
  check_ends<Half>();
  check_ends<Bfloat16>();
  check_narrowing<Bfloat16>(Table<std::int64_t>{{INT64_MIN, INT64_MAX}, {0xdf00, 0x5f00}});
  check_narrowing<Half>(Table<long double>{{LDBL_MAX, -LDBL_MIN}, {0x7c00, 0x8000}});
}

DEVICE_TEST("16-bit floats widen exactly in every mode") {
  check_widening<Half>();
  check_widening<Bfloat16>();
}

DEVICE_TEST("16-bit arithmetic rounds each step correctly") {
  CHECK(all_equal(on_device(scaled(60'000, 2000), ArithmeticErrors<Half>{}), 0));
  CHECK(all_equal(on_device(scaled(60'000, 2000), ArithmeticErrors<Bfloat16>{}), 0));
}

#if !__FINITE_MATH_ONLY__
DEVICE_TEST("kernels have the limits of 16-bit floats") {
  const auto bits = on_device(6, [] SURI_FN(Index i) {
    const std::uint16_t values[] = {HalfLimits::lowest().bits(),        HalfLimits::infinity().bits(),
                                    HalfLimits::quiet_NaN().bits(),     BfloatLimits::signaling_NaN().bits(),
                                    Bfloat16{HalfLimits::max()}.bits(), Half{BfloatLimits::max()}.bits()};
    return values[i];
  });
  CHECK(bits == Bits{0xfbff, 0x7c00, 0x7e00, 0x7fa0, 0x4780, 0x7c00});
}
#endif
