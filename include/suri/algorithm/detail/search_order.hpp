#pragma once

#include <suri/kernel/detail/key_order.hpp>
#include <suri/kernel/operators.hpp>

namespace suri::detail {

template <class T>
concept SortedFloat = Same<T, float> || Same<T, double> || is_float16<T>;

/// A sort's default order, extended to numbers of two types. They compare by their exact values.
struct SearchOrder {
  template <class A, class B>
  static constexpr bool are_numbers = (Integer<A> || SortedFloat<A>) && (Integer<B> || SortedFloat<B>);

  SURI_CALLS_ANY
  template <class A, class B>
    requires(are_numbers<A, B> || requires(const A& a, const B& b) { static_cast<bool>(a < b); })
  SURI_FN SURI_INLINE bool operator()(const A& a, const B& b) const {
    if constexpr (Same<A, B>) {
      return Ascending{}(a, b);
    } else if constexpr (!are_numbers<A, B>) {
      return static_cast<bool>(a < b);
    } else if constexpr (Integer<A> && Integer<B>) {
      using Bits = std::make_unsigned_t<decltype(a + b)>;
      if (is_negative(a) != is_negative(b)) return is_negative(a);
      return static_cast<Bits>(a) < static_cast<Bits>(b);
    } else {
      if (nan_side(a) != nan_side(b)) return nan_side(a) < nan_side(b);
      const auto x = static_cast<double>(a);
      const auto y = static_cast<double>(b);
      return x != y ? x < y : rounded_off(a) < rounded_off(b);
    }
  }

 private:
  template <class T>
  SURI_FN static bool is_negative([[maybe_unused]] T value) {
    if constexpr (std::is_signed_v<T>) {
      return value < 0;
    } else {
      return false;
    }
  }

  /// -1 or 1 for a NaN that sorts first or last, and else 0. A conversion may lose a NaN's sign.
  template <class T>
  SURI_FN static int nan_side([[maybe_unused]] const T& value) {
    if constexpr (SortedFloat<T>) {
      if (detail::is_unordered(value)) return Ascending{}(value, static_cast<T>(0.0F)) ? -1 : 1;
    }
    return 0;
  }

  /// What the value has more than the nearest double.
  template <class T>
  SURI_FN static double rounded_off([[maybe_unused]] const T& value) {
    if constexpr (Integer<T> && sizeof(T) > 4) {
      // A double holds each part exactly.
      const T low = value & T{0xffff};
      return (static_cast<double>(value - low) - static_cast<double>(value)) + static_cast<double>(low);
    } else {
      return 0;
    }
  }
};

}  // namespace suri::detail
