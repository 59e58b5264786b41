// Collectives of threads that really run side by side, written over the primitives of a `Lanes`.
#pragma once

#include <suri/kernel/detail/slot.hpp>
#include <suri/kernel/math.hpp>

namespace suri::detail {

inline constexpr int max_block_threads = 1024;
inline constexpr int min_warp_size = 32;

/// The calling thread's place in its warp, in a block of `threads`.
template <class Lanes>
struct Warp {
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE explicit Warp(int threads)
      : size{Lanes::warp_size()},
        index{static_cast<int>(static_cast<unsigned>(Lanes::thread()) / size)},
        lane{static_cast<int>(static_cast<unsigned>(Lanes::thread()) % size)},
        lanes{threads % size == 0 ? size : suri::min(size, threads - index * size)},
        count{(threads + size - 1) / size} {}

  SURI_CALLS_ANY
  template <class T>
  SURI_FN SURI_INLINE T shuffle(const T& value, int from) const {
    return by_words(value, [&](unsigned word) { return Lanes::shuffle(word, from, lanes); });
  }

  /// The first `by` lanes keep their own value.
  SURI_CALLS_ANY
  template <class T>
  SURI_FN SURI_INLINE T shuffle_up(const T& value, int by) const {
    return by_words(value, [&](unsigned word) { return Lanes::shuffle_up(word, by, lanes); });
  }

  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN SURI_INLINE std::uint64_t ballot(bool vote) const {
    return Lanes::ballot(vote, lanes);
  }

  /// Scans the lanes before `valid`. The operator sees no other lane's value.
  SURI_CALLS_ANY
  template <class T, class Op>
  SURI_FN SURI_INLINE T inclusive_scan(T value, const Op& op, int valid = max_block_threads) const {
    SURI_UNROLL
    for (int by = 1; by < size; by *= 2) {
      const T before = shuffle_up(value, by);
      if (lane >= by && lane < valid) value = op(before, value);
    }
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
  T total;
};

/// Scans, in order, the values of the first `valid` threads of the block, of which there must be
/// one. All threads call it. A barrier must come before the next call for the same T.
SURI_CALLS_ANY
template <class Lanes, int MaxThreads, class T, class Op>
SURI_FN SURI_INLINE Scanned<T> scan_threads(const Warp<Lanes>& warp, const T& value, const Op& op,
                                            int valid) {
  constexpr int max_warps = (MaxThreads + min_warp_size - 1) / min_warp_size;
  auto& totals = Lanes::template shared<Slot<T>[max_warps], Scanned<T>>();
  const int valid_lanes = suri::min(valid - warp.index * warp.size, warp.lanes);
  const T through = warp.inclusive_scan(value, op, valid_lanes);
  T before = warp.shuffle_up(through, 1);
  if (warp.lane == valid_lanes - 1) totals[warp.index].value = through;
  Lanes::barrier();

  T total = totals[0].value;
  T earlier_warps = total;
  const auto add_warp = [&](int other) {
    if (other == warp.index) earlier_warps = total;
    total = op(total, totals[other].value);
  };
  if (sizeof(T) <= 8 && max_warps <= 8 && valid == max_warps * warp.size) {
    // The usual block, whose loads can all be under way at once.
    SURI_UNROLL
    for (int other = 1; other < max_warps; ++other) add_warp(other);
  } else {
    for (int other = 1; other * warp.size < valid; ++other) add_warp(other);
  }
  if (warp.index > 0 && warp.lane < valid_lanes)
    before = warp.lane == 0 ? earlier_warps : T(op(earlier_warps, before));
  return {before, total};
}

}  // namespace suri::detail
