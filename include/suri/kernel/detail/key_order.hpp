// The orders of keys that need no comparison from the caller. For floats they are total.
#pragma once

#include <suri/base/concepts.hpp>
#include <suri/base/is_float16.hpp>
#include <suri/kernel/math.hpp>

namespace suri::detail {

/// Floats go: NaNs with the sign bit, -inf, the numbers with -0 and +0 as equals, +inf, other NaNs.
struct Ascending {
  template <class T>
    requires requires(const T& key) { static_cast<bool>(key < key); }
  SURI_FN bool operator()(const T& a, const T& b) const {
    if constexpr (Same<T, float>) {
      return rank<std::int32_t>(a) < rank<std::int32_t>(b);
    } else if constexpr (Same<T, double>) {
      return rank<std::int64_t>(a) < rank<std::int64_t>(b);
    } else if constexpr (is_float16<T>) {
      return rank<std::int16_t>(a) < rank<std::int16_t>(b);
    } else {
      return static_cast<bool>(a < b);
    }
  }

  /// Turns sign and magnitude into a signed integer, which makes the zeros equal.
  template <class Bits, class T>
  SURI_FN static Bits rank(const T& value) {
    constexpr auto sign = static_cast<Bits>(~std::uint64_t{0} << (8 * sizeof(Bits) - 1));
    const auto bits = suri::bit_cast<Bits>(value);
    return bits < 0 ? static_cast<Bits>(sign - bits) : bits;
  }
};

struct Descending {
  template <class T>
  SURI_FN bool operator()(const T& a, const T& b) const {
    return Ascending{}(b, a);
  }
};

/// Each failure is one short message, and the caller then compiles nothing more.
template <class Key, class Less>
SURI_FN constexpr bool can_compare() {
  constexpr bool compares = std::is_invocable_r_v<bool, const Less&, const Key&, const Key&>;
  static_assert(compares || Same<Less, Ascending>, "a sort's comparison takes two keys, and returns a bool");
  static_assert(compares || !Same<Less, Ascending>,
                "these keys have no operator<: give the sort a comparison");
  return compares;
}

}  // namespace suri::detail
