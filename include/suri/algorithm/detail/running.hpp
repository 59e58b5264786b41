// The types that reductions and scans compute in.
#pragma once

#include <suri/kernel/detail/slot.hpp>
#include <suri/kernel/operators.hpp>

namespace suri::detail {

template <class First, class... Others>
struct CommonOrFirst : std::type_identity<First> {};

template <class First, class... Others>
  requires requires { typename std::common_type<First, Others...>::type; }
struct CommonOrFirst<First, Others...> : std::common_type<First, Others...> {};

/// The common type, or the first where there is none.
template <class... T>
using Running = typename CommonOrFirst<T...>::type;

/// Signed if any of the types is, and if it can hold them all.
template <class... T>
using WideInteger = std::conditional_t<(std::conjunction_v<std::is_unsigned<T>...> ||
                                        std::is_unsigned_v<Running<std::int64_t, T...>>),
                                       std::uint64_t, std::int64_t>;

/// As Running, but a sum of integers has 64 bits.
template <class Op, class... T>
using Total =
    std::conditional_t<Same<Op, Plus> && (... && std::is_integral_v<T>), WideInteger<T...>, Running<T...>>;

template <class Op, class T>
concept FloatSum = Same<Op, Plus> && std::is_floating_point_v<T>;

/// For the totals of blocks: in double, rounding does not grow with their number.
template <class Op, class T>
using Carried = std::conditional_t<Same<Op, Plus> && Same<T, float>, double, T>;

/// For the sum of up to `max_run` values: small integers need no 64 bits there.
template <class Op, class Value, class T>
using RunTotal = std::conditional_t<
    Same<Op, Plus> && std::is_integral_v<Value> && sizeof(Value) <= 2 && std::is_integral_v<T>, int, T>;
inline constexpr Index max_run = 1 << 14;

/// The most bytes that an element or running value of a reduction or scan may have.
inline constexpr std::size_t max_value_bytes = 512;

template <class... T>
constexpr bool values_fit() {
  constexpr bool fit = (... && (sizeof(T) <= max_value_bytes));
  static_assert(fit, "reductions, scans and copy_if take values of up to 512 bytes");
  return fit;
}

#if SURI_DEVICE_COMPILER

/// A total that starts with no value, since an operator need have no identity.
template <class T, class Op>
struct Accumulator {
  SURI_DEVICE void add(const T& value) {
    total.value = has_value ? T(op(total.value, value)) : value;
    has_value = true;
  }

  const Op& op;
  Slot<T> total{};
  bool has_value = false;
};

#endif

}  // namespace suri::detail
