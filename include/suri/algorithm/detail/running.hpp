// The types that reductions and scans compute in.
#pragma once

#include <suri/kernel/detail/slot.hpp>
#include <suri/kernel/math.hpp>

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

enum class Cache { first = 3, second = 1 };

/// A core's own prefetcher stops at each page, which starves a loop that streams. The second cache
/// can have more lines under way than the first.
template <int Bytes, Cache Into = Cache::second>
SURI_INLINE void prefetch_ahead(const void* element) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(element) + Bytes;
  __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0,
                     static_cast<int>(Into));  // NOLINT(*-int-to-ptr)
  // GCC drops calls of a function that only prefetches.
  asm volatile("");
}

/// Sums up to `max_run` 32-bit integers into 64 bits without widening each, which is slow in vectors:
/// the sum of their upper halves does not overflow, and tells how often the plain sum did.
template <class T, class F, class Prefetch>
SURI_INLINE T sum_words(Index count, const F& at, const Prefetch& prefetch) {
  constexpr int lane_count = 32;
  std::uint32_t wrapped[lane_count]{};
  int upper[lane_count]{};
  Index i = 0;
  for (; i + lane_count <= count; i += lane_count) {
    prefetch(i);
    prefetch(i + lane_count / 2);
    SURI_INDEPENDENT_LOOP
    for (int lane = 0; lane < lane_count; ++lane) {
      const auto word = at(i + lane);
      wrapped[lane] += static_cast<std::uint32_t>(word);
      upper[lane] += static_cast<int>(word >> 16);
    }
  }
  Index total = 0;
  for (int lane = 0; lane < lane_count; ++lane) {
    const Index high = Index{upper[lane]} * 65536;
    total += high + (wrapped[lane] - static_cast<std::uint32_t>(high));
  }
  for (; i < count; ++i) total += at(i);
  return static_cast<T>(total);
}

/// In halves, so that short rows do not wait for a long chain.
template <int Count, class T, class Op>
SURI_INLINE T fold_lanes(T* lanes, const Op& op) {
  if constexpr (Count == 1) {
    return lanes[0];
  } else {
    for (int lane = 0; lane < Count / 2; ++lane) lanes[lane] = op(lanes[lane], lanes[lane + Count / 2]);
    return fold_lanes<Count / 2>(lanes, op);
  }
}

/// Folds `at(0)` to `at(count - 1)`, with `count` at least 1. Unless the order is to be kept, numbers
/// go to separate lanes, which a compiler can vectorise and which keeps rounding small.
template <class T, bool KeepsOrder, class Op, class F, class Prefetch>
SURI_INLINE T fold_on_host(Index count, const Op& op, const F& at, const Prefetch& prefetch) {
  using Value = std::decay_t<decltype(at(0))>;
  if constexpr (Same<Op, Plus> && Integer<T> && sizeof(T) == 8 && Integer<Value> && sizeof(Value) == 4) {
    if (count >= 256) return sum_words<T>(count, at, prefetch);
  }
  Index i = 1;
  T total = static_cast<T>(at(0));
  if constexpr (std::is_arithmetic_v<T> &&
                (!KeepsOrder || Same<Op, Plus> ||
                 (std::is_integral_v<T> && (Same<Op, Minimum> || Same<Op, Maximum>)))) {
    constexpr int lane_count = 128 / suri::max<int>(sizeof(T), 4);
    if (count >= lane_count) {
      T lanes[lane_count];
      lanes[0] = total;
      for (; i < lane_count; ++i) lanes[i] = static_cast<T>(at(i));
      for (; i + lane_count <= count; i += lane_count) {
        prefetch(i);
        prefetch(i + lane_count / 2);
        SURI_INDEPENDENT_LOOP
        for (int lane = 0; lane < lane_count; ++lane)
          lanes[lane] = op(lanes[lane], static_cast<T>(at(i + lane)));
      }
      SURI_INDEPENDENT_LOOP
      for (int lane = 0; lane < count - i; ++lane)
        lanes[lane] = op(lanes[lane], static_cast<T>(at(i + lane)));
      return fold_lanes<lane_count>(lanes, op);
    }
  }
  for (; i < count; ++i) total = op(total, static_cast<T>(at(i)));
  return total;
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
