// The types that reductions and scans compute in.
#pragma once

#include <limits>
#include <suri/detail/operation.hpp>
#include <suri/kernel/detail/slot.hpp>
#include <suri/kernel/operators.hpp>

namespace suri::detail {

/// How many parts a Tuple or an elementwise operator has. Each part follows the rules here by itself.
template <class T>
inline constexpr int part_count = 0;

template <class T>
concept AnyTuple = part_count<T> > 0;

/// Defined in tuple.hpp.
template <class... Types>
struct PartByPart;

template <class T>
using AtLeastFloat = std::conditional_t<is_float16<T>, float, T>;

template <class In, class First, class... Others>
auto common_of() {
  if constexpr (Same<In, First> && (... && Same<In, Others>)) {
    return std::type_identity<In>{};
  } else if constexpr (((AnyTuple<In> || AnyTuple<First>) || ... || AnyTuple<Others>)) {
    return PartByPart<In, First, Others...>::common();
  } else if constexpr (requires {
                         typename std::common_type_t<AtLeastFloat<In>, AtLeastFloat<First>,
                                                     AtLeastFloat<Others>...>;
                       }) {
    using T = std::common_type_t<AtLeastFloat<In>, AtLeastFloat<First>, AtLeastFloat<Others>...>;
    constexpr bool loses_sign = std::is_signed_v<In> && std::is_unsigned_v<T> && sizeof(T) <= 8;
    return std::type_identity<std::conditional_t<loses_sign, std::int64_t, T>>{};
  } else {
    return std::type_identity<First>{};
  }
}

/// The common type of an input and the other types of a call, widened to hold all of the input's values.
/// Where there is none, it is the first of the others.
template <class In, class... Others>
using Common = typename decltype(common_of<In, Others...>())::type;

template <class Op, class In, class... Others>
auto reduced_of() {
  using T = Common<In, Others...>;
  if constexpr (AnyTuple<Op> || AnyTuple<T>) {
    return PartByPart<Op, In, Others...>::reduced();
  } else if constexpr (Same<Op, Plus> && std::is_integral_v<T> && sizeof(T) <= 8) {
    constexpr bool is_unsigned = (std::is_unsigned_v<T> && sizeof(T) == 8) ||
                                 (std::is_unsigned_v<In> && ... && std::is_unsigned_v<Others>);
    return std::type_identity<std::conditional_t<is_unsigned, std::uint64_t, std::int64_t>>{};
  } else if constexpr (Same<Op, Maximum> && Integer<T> && std::is_unsigned_v<T> && sizeof...(Others) == 2 &&
                       (... && std::is_signed_v<Others>)) {
    // The start value and the output are signed, and a result of no values must keep a start such as -1.
    return std::type_identity<std::int64_t>{};
  } else {
    return std::type_identity<T>{};
  }
}

/// What a reduction gives: as Common, but a sum of integers has 64 bits.
template <class Op, class In, class... Others>
using Reduced = typename decltype(reduced_of<Op, In, Others...>())::type;

template <class Op, class In, class Result>
auto running_type_of() {
  if constexpr (AnyTuple<Result>) {
    return PartByPart<Op, In, Result>::running_type();
  } else if constexpr (Same<Result, float> && std::is_integral_v<In> && sizeof(In) >= 4) {
    return std::type_identity<std::conditional_t<SuppliedOperator<Op>, double, float>>{};
  } else {
    return std::type_identity<Accumulated<Op, Result>>{};
  }
}

/// What the values are combined in, before they are rounded to the result's type: the manual's running type.
template <class Op, class In, class Result>
using RunningType = typename decltype(running_type_of<Op, In, Result>())::type;

/// That of a scan or of segments. Their sums of integers wrap around as the output does.
template <class Op, class In, class... Others>
using ScanType =
    RunningType<Op, In,
                std::conditional_t<Same<Op, Plus>, Common<In, Others...>, Reduced<Op, In, Others...>>>;

/// Converts a start value. One that is out of range stays out of the way of a minimum or maximum, or is
/// refused if it would be the result, as it is if there are no other values.
template <class T, class Op, class Init>
Slot<T> start_as(const Init& init, [[maybe_unused]] bool is_alone = false) {
  Slot<T> start;
  start.value = static_cast<T>(init);
  if constexpr (Integer<T> && Integer<Init> && std::is_signed_v<T> != std::is_signed_v<Init> &&
                (Same<Op, Minimum> || Same<Op, Maximum>)) {
    if ((start.value < T{1}) == (init < Init{1})) return start;
    if (is_alone || std::is_signed_v<Init> == Same<Op, Minimum>) {
      detail::fail(ErrorKind::invalid_argument,
                   "the start value is outside the range of the input's type, which is %s",
                   std::is_signed_v<T> ? "signed" : "unsigned");
    }
    start.value = Same<Op, Minimum> ? std::numeric_limits<T>::max() : T{0};
  }
  return start;
}

template <AnyTuple T, class Op, class Init>
Slot<T> start_as(const Init& init, bool is_alone = false) {
  return PartByPart<Op, T>::start(init, is_alone);
}

template <class Op, class T>
concept FloatSum = Same<Op, Plus> && std::is_floating_point_v<T>;

/// Backends make NaNs with different bits, so a sum or product gives the same one for them all.
template <class Op, class T>
SURI_FN SURI_INLINE T with_one_nan(const T& value) {
  if constexpr (AnyTuple<T>) {
    return PartByPart<Op, T>::with_one_nan(value);
  } else if constexpr (std::is_floating_point_v<T> && (Same<Op, Plus> || Same<Op, Multiplies>)) {
    return detail::is_unordered(value) ? static_cast<T>(suri::bit_cast<float>(0x7fc0'0000U)) : value;
  } else {
    return value;
  }
}

/// Converts a result. Backends differ on a float that no integer holds, so it saturates, and a NaN gives 0.
template <class Out, class T>
SURI_FN SURI_INLINE Out result_as(const T& value) {
  if constexpr (AnyTuple<Out>) {
    return PartByPart<T, Out>::result(value);
  } else if constexpr (Integer<Out> && std::is_floating_point_v<T>) {
    constexpr Out least = std::numeric_limits<Out>::min();
    constexpr Out most = std::numeric_limits<Out>::max();
    if (value >= static_cast<T>(most)) return most;
    if (value > static_cast<T>(least)) return static_cast<Out>(value);
    return value <= static_cast<T>(least) ? least : Out{0};
  } else {
    return static_cast<Out>(value);
  }
}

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
  static_assert(fit, "reductions, scans and selections take values of up to 512 bytes");
  return fit;
}

template <class T, class Op, class In>
constexpr bool can_combine() {
  constexpr bool converts = requires(const In& input) { static_cast<T>(input); };
  constexpr bool combines = requires(const Op& op, const T& value) { static_cast<T>(op(value, value)); };
  static_assert(converts, "the input's values must convert to the type of the start value or output");
  static_assert(!converts || combines,
                "the operator must take two values and return one: a type that lacks the +, * or < of suri's "
                "needs an operator of its own, and a Tuple needs elementwise with one for each part");
  return converts && combines && values_fit<T>();
}

}  // namespace suri::detail
