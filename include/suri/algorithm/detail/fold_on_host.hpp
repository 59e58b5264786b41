// The loops with which one core reads a run of integers at the speed of memory.
#pragma once

#include <suri/algorithm/detail/running_type.hpp>
#include <suri/kernel/detail/pairwise.hpp>

namespace suri::detail {

enum class Cache { l1 = 3, l2 = 1 };

/// The hardware's prefetcher stops at each page boundary, which starves a streaming loop. L2 can have more
/// lines in flight than L1.
template <int Bytes, Cache Into = Cache::l2>
SURI_INLINE void prefetch_ahead(const void* element) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(element) + Bytes;
  // NOLINTNEXTLINE(*-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, static_cast<int>(Into));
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

/// As a tree, since a serial fold's latency would dominate a short row.
template <int Count, class T, class Op>
SURI_INLINE T fold_lanes(T* lanes, const Op& op) {
  if constexpr (Count == 1) {
    return lanes[0];
  } else {
    for (int lane = 0; lane < Count / 2; ++lane) lanes[lane] = op(lanes[lane], lanes[lane + Count / 2]);
    return detail::fold_lanes<Count / 2>(lanes, op);
  }
}

/// Folds `at(0)` to `at(count - 1)`, with `count` at least 1, in lanes that a compiler can vectorise.
template <class T, OrderFree<T> Op, class F, class Prefetch>
SURI_INLINE T fold_integers(Index count, const Op& op, const F& at, const Prefetch& prefetch) {
  using Value = std::decay_t<decltype(at(0))>;
  if constexpr (Same<Op, Plus> && sizeof(T) == 8 && Integer<Value> && sizeof(Value) == 4) {
    if (count >= 256) return detail::sum_words<T>(count, at, prefetch);
  }
  constexpr int lane_count = 128 / suri::max<int>(sizeof(T), 4);
  if (count < lane_count) return detail::fold_serially<T>(count, op, at);
  T lanes[lane_count];
  Index i = 0;
  for (; i < lane_count; ++i) lanes[i] = static_cast<T>(at(i));
  for (; i + lane_count <= count; i += lane_count) {
    prefetch(i);
    prefetch(i + lane_count / 2);
    SURI_INDEPENDENT_LOOP
    for (int lane = 0; lane < lane_count; ++lane) lanes[lane] = op(lanes[lane], static_cast<T>(at(i + lane)));
  }
  SURI_INDEPENDENT_LOOP
  for (int lane = 0; lane < count - i; ++lane) lanes[lane] = op(lanes[lane], static_cast<T>(at(i + lane)));
  return detail::fold_lanes<lane_count>(lanes, op);
}

}  // namespace suri::detail
