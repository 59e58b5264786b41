// Collectives of threads that really run side by side, written over the primitives of a `ThreadBlock`.
// They combine values in the order of pairwise.hpp, at any warp size.
#pragma once

#include <suri/kernel/detail/pairwise.hpp>
#include <suri/kernel/operators.hpp>

namespace suri::detail {

inline constexpr int max_block_threads = 1024;
inline constexpr int min_warp_size = 32;

/// The calling thread's place in its warp, in a block of `threads`.
template <class ThreadBlock>
struct Warp {
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE explicit Warp(int threads)
      : size{ThreadBlock::warp_size()},
        index{static_cast<int>(static_cast<unsigned>(ThreadBlock::thread()) / static_cast<unsigned>(size))},
        lane{static_cast<int>(static_cast<unsigned>(ThreadBlock::thread()) % static_cast<unsigned>(size))},
        lanes{threads % size == 0 ? size : suri::min(size, threads - index * size)},
        count{(threads + size - 1) / size} {}

  SURI_CALLS_ANY
  template <class T>
  SURI_FN SURI_INLINE T shuffle(const T& value, int from) const {
    return by_words(value, [&](unsigned word) { return ThreadBlock::shuffle(word, from, lanes); });
  }

  /// The first `by` lanes keep their own value.
  SURI_CALLS_ANY
  template <class T>
  SURI_FN SURI_INLINE T shuffle_up(const T& value, int by) const {
    return by_words(value, [&](unsigned word) { return ThreadBlock::shuffle_up(word, by, lanes); });
  }

  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN SURI_INLINE std::uint64_t ballot(bool vote) const {
    return ThreadBlock::ballot(vote, lanes);
  }

  /// Scans the lanes before `valid`. The operator sees no other lane's value.
  SURI_CALLS_ANY
  template <class T, class Op>
  SURI_FN SURI_INLINE T inclusive_scan(T value, const Op& op, int valid = max_block_threads) const {
    SURI_UNROLL
    for (int half = 1; half < size; half *= 2) {
      const bool is_upper = (lane & half) != 0;
      // The last lane of the other half. A short warp may lack the upper one.
      const T before = shuffle(value, is_upper || lanes == size ? (lane ^ half) | (half - 1) : lane);
      if (is_upper && lane < valid) value = static_cast<T>(op(before, value));
    }
    return value;
  }

  /// Gives the last lane of a whole warp its total, with no tests. The others get totals that mean nothing,
  /// so the operator must be safe on any values.
  SURI_CALLS_ANY
  template <class T, class Op>
  SURI_FN SURI_INLINE T total_in_last_lane(T value, const Op& op) const {
    SURI_UNROLL
    for (int half = 1; half < size; half *= 2) value = op(shuffle_up(value, half), value);
    return value;
  }

  int size;
  int index;
  int lane;
  /// Fewer than `size` in the last warp of some blocks.
  int lanes;
  /// The warps in the block.
  int count;

 private:
  SURI_CALLS_ANY
  template <class T, class F>
  SURI_FN SURI_INLINE static T by_words(T value, F move) {
    unsigned words[(sizeof(T) + 3) / 4]{};
    __builtin_memcpy(words, &value, sizeof value);
    SURI_UNROLL
    for (unsigned& word : words) word = move(word);
    __builtin_memcpy(static_cast<void*>(&value), words, sizeof value);
    return value;
  }
};

template <class T>
struct Scanned {
  /// Of all values before this thread's. It means nothing in thread 0.
  T before;
  /// With this thread's own.
  T through;
  T total;
};

/// The shared memory that `scan_threads` needs.
template <class T, int MaxThreads>
struct WarpTotals {
  static constexpr int count = (MaxThreads + min_warp_size - 1) / min_warp_size;
  Slot<T> at[count];
};

/// Returns the total of the `Count` warps from `first` on, leaving out those from `valid` on. It also
/// combines the totals of those before warp `own` into `through`, from the left, the nearest first.
SURI_CALLS_ANY
template <int Count, class T, class Op>
SURI_FN SURI_INLINE T join_warps(const Slot<T>* totals, int first, int valid, const Op& op, int own,
                                 T& through) {
  if constexpr (Count == 1) {
    return totals[first].value;
  } else {
    const int middle = first + Count / 2;
    const T left = detail::join_warps<Count / 2>(totals, first, valid, op, own, through);
    if (middle >= valid) return left;
    const T right = detail::join_warps<Count / 2>(totals, middle, valid, op, own, through);
    if (own >= middle && own < first + Count) through = static_cast<T>(op(left, through));
    return static_cast<T>(op(left, right));
  }
}

/// Scans the values of the first `valid` threads of the block, of which there must be one. All threads
/// call it. A barrier must come before `totals` is used again. With `OnlyTotal`, the rest of the result means
/// nothing.
SURI_CALLS_ANY
template <bool OnlyTotal = false, class ThreadBlock, int MaxThreads, class T, class Op>
SURI_FN SURI_INLINE Scanned<T> scan_threads(const Warp<ThreadBlock>& warp, WarpTotals<T, MaxThreads>& totals,
                                            const T& value, const Op& op, int valid) {
  constexpr bool is_sum = Same<Op, Plus> && std::is_arithmetic_v<T>;
  const bool is_whole = valid == warp.count * warp.size;
  // Not clamped to the warp's size: ptxas 13.0 miscompiles min(a - b, c) where `a` turns out to be a
  // constant.
  const int valid_lanes = is_whole ? warp.size : valid - warp.index * warp.size;
  const int valid_warps = (valid + warp.size - 1) / warp.size;
  T in_warp = value;
  constexpr bool is_extremum = (Same<Op, Minimum> || Same<Op, Maximum>) && std::is_arithmetic_v<T>;
  if constexpr (OnlyTotal && (is_extremum || (is_sum && std::is_floating_point_v<T>))) {
    in_warp = is_whole ? warp.total_in_last_lane(value, op) : warp.inclusive_scan(value, op, valid_lanes);
  } else {
    in_warp = warp.inclusive_scan(value, op, valid_lanes);
  }
  if (warp.lane == valid_lanes - 1 || (warp.lane == warp.size - 1 && warp.lane < valid_lanes))
    totals.at[warp.index].value = in_warp;
  ThreadBlock::barrier();

  // What comes before a warp's first lane ends in the warp before. A sum saves that load: it starts from
  // negative zero, which changes no bit.
  const int earlier_warp = !is_sum && warp.lane == 0 ? warp.index - 1 : warp.index;
  const bool has_before = earlier_warp >= 0 && warp.lane < valid_lanes;
  Scanned<T> scanned{warp.shuffle_up(in_warp, 1), in_warp, in_warp};
  if constexpr (is_sum) {
    if (warp.lane == 0) scanned.before = static_cast<T>(-T{});
  } else if (has_before && warp.lane == 0) {
    scanned.before = totals.at[earlier_warp].value;
  }
  constexpr int most_warps = WarpTotals<T, MaxThreads>::count;
  if constexpr (most_warps <= 8 && sizeof(T) <= 16) {
    // The usual block, whose loads can all be in flight at once.
    const int count = suri::min(valid_warps, most_warps);
    // A copy of 32-bit numbers takes two wide loads. With one of bytes, nvcc 13.0 gives wrong sums.
    std::conditional_t<std::is_arithmetic_v<T> && sizeof(T) == 4, WarpTotals<T, MaxThreads>,
                       const WarpTotals<T, MaxThreads>&>
        all = totals;
    scanned.total =
        detail::join_warps<8>(all.at, 0, count, op, has_before ? earlier_warp : 0, scanned.before);
    detail::join_warps<8>(all.at, 0, count, op, warp.lane < valid_lanes ? warp.index : 0, scanned.through);
  } else {
    // The first warp leaves the total of each left subtree in the place of that subtree's last warp.
    const int last = valid_warps - 1;
    Slot<T> subtree;
    subtree.value = totals.at[suri::min(warp.lane, last)].value;
    ThreadBlock::barrier();
    if (warp.index == 0) {
      SURI_NO_UNROLL
      for (int half = 1; half < valid_warps; half *= 2) {
        const T left = warp.shuffle_up(subtree.value, half);
        if (((warp.lane + 1) & (2 * half - 1)) == 0 && warp.lane < last)
          subtree.value = static_cast<T>(op(left, subtree.value));
      }
      if (warp.lane < last) totals.at[warp.lane].value = subtree.value;
    }
    ThreadBlock::barrier();
    const auto put_after_warps = [&](int count, T& sum) {
      for (; count > 0; count &= count - 1) sum = static_cast<T>(op(totals.at[count - 1].value, sum));
    };
    if (has_before) put_after_warps(earlier_warp, scanned.before);
    if (warp.lane < valid_lanes) put_after_warps(warp.index, scanned.through);
    scanned.total = totals.at[last].value;
    put_after_warps(last, scanned.total);
  }
  return scanned;
}

}  // namespace suri::detail
