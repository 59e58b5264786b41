// Operators for reductions and scans.
#pragma once

#include <suri/base/concepts.hpp>
#include <suri/base/is_float16.hpp>
#include <suri/gpu/compiler.hpp>
#include <suri/kernel/math.hpp>

namespace suri {

struct Plus {
  /// A GPU's compiler may not fuse this with a product that comes before, which would round differently.
  template <class T>
    requires requires(const T& a, const T& b) { a + b; }
  SURI_FN constexpr T operator()(const T& a, const T& b) const {
#if defined(__clang__)
#pragma clang fp contract(off)
#endif
#if SURI_DEVICE_PASS
    if constexpr (std::is_floating_point_v<T>) {
      if (!__builtin_is_constant_evaluated()) return gpu::add_unfused(a, b);
    }
#endif
    return static_cast<T>(a + b);
  }
};

struct Multiplies {
  template <class T>
    requires requires(const T& a, const T& b) { a* b; }
  SURI_FN constexpr T operator()(const T& a, const T& b) const {
    return static_cast<T>(a * b);
  }
};

namespace detail {

/// True only of a NaN.
template <class T>
SURI_FN constexpr bool is_unordered(const T& value) {
  if constexpr (std::is_convertible_v<T, float> && requires { value != value; }) {
    return value != value;  // NOLINT(misc-redundant-expression)
  } else {
    return false;
  }
}

}  // namespace detail

/// These two give a NaN if either operand is one, and the first of equals.
struct Minimum {
  template <class T>
    requires requires(const T& a, const T& b) { b < a; }
  SURI_FN constexpr T operator()(const T& a, const T& b) const {
    return b < a || detail::is_unordered(b) ? b : a;
  }
};

struct Maximum {
  template <class T>
    requires requires(const T& a, const T& b) { a < b; }
  SURI_FN constexpr T operator()(const T& a, const T& b) const {
    return a < b || detail::is_unordered(b) ? b : a;
  }
};

SURI_DETAIL_CONSTANT Plus plus{};
SURI_DETAIL_CONSTANT Multiplies multiplies{};
SURI_DETAIL_CONSTANT Minimum minimum{};
SURI_DETAIL_CONSTANT Maximum maximum{};

namespace detail {

template <class Op>
concept SuppliedOperator = Same<Op, Plus> || Same<Op, Multiplies> || Same<Op, Minimum> || Same<Op, Maximum>;

template <class Op, class T>
concept WidensToFloat = is_float16<T> && std::is_invocable_r_v<float, const Op&, float, float>;

/// What a series of T is combined in.
template <class Op, class T>
using Accumulated = std::conditional_t<WidensToFloat<Op, T>, float, T>;

/// Gives the same bits however its operands are ordered and grouped.
template <class Op, class T>
concept OrderFree = SuppliedOperator<Op> && std::is_integral_v<T>;

}  // namespace detail
}  // namespace suri
