// The order in which a segment's values are combined: serially in runs from its start, and then the runs'
// totals in the order of pairwise.hpp. So the bits depend on the segment's values alone.
#pragma once

#include <bit>
#include <suri/algorithm/detail/segment_steps.hpp>
#include <suri/algorithm/detail/source.hpp>

namespace suri::detail {

template <class T>
inline constexpr int segment_run =
    static_cast<int>(std::bit_floor(suri::clamp<std::size_t>(64 / sizeof(T), 1, 16)));

/// The longest tile of a CPU, and that of every scan.
inline constexpr int tile_runs = 128;

/// Writes the total of each run of `at(0)` to `at(count - 1)`, and returns their number.
template <class T, class Op, class F>
SURI_INLINE int total_each_run(int count, const Op& op, const F& at, Slot<T>* totals) {
  constexpr int length = segment_run<T>;
  const int whole = count / length;
  for (int run = 0; run < whole; ++run)
    totals[run].value = detail::fold_serially<T>(length, op, [&](Index i) { return at(run * length + i); });
  if (count % length == 0) return whole;
  totals[whole].value =
      detail::fold_serially<T>(count % length, op, [&](Index i) { return at(whole * length + i); });
  return whole + 1;
}

/// The total of `at(0)` to `at(count - 1)`, which are from one value to a tile of them.
template <class T, class Op, class F>
SURI_INLINE T total_of_runs(Index count, const Op& op, const F& at) {
  if (OrderFree<Op, T> || count <= segment_run<T>) return detail::fold_serially<T>(count, op, at);
  Slot<T> totals[tile_runs];
  for (int runs = detail::total_each_run<T>(static_cast<int>(count), op, at, totals); runs > 1;
       runs = (runs + 1) / 2) {
    for (int i = 0; i < runs / 2; ++i)
      totals[i].value = static_cast<T>(op(totals[2 * i].value, totals[2 * i + 1].value));
    totals[runs / 2] = totals[runs - 1];
  }
  return totals[0].value;
}

#if SURI_DEVICE_COMPILER

/// A warp's steps with their values, which pass through shared memory from coalesced loads to the lanes'
/// runs.
template <class T, class Tag>
class SegmentRuns : public SegmentSteps<segment_run<T>, (sizeof(T) <= 256 ? 128 : 64), Tag> {
  static constexpr int length = segment_run<T>;

 public:
  static constexpr int threads = sizeof(T) <= 256 ? 128 : 64;
  using SegmentSteps<length, threads, Tag>::SegmentSteps;

  /// The step's value `i`.
  [[nodiscard]] SURI_DEVICE T& at(int i) const {
    auto& stage = gpu::ThreadBlock::shared<Slot<T>[padded(threads * length)], SegmentRuns>();
    return stage[this->warp.index * padded(this->warp.size * length) + padded(i)].value;
  }

  template <class Source>
  SURI_DEVICE void load(const Source& source) const {
    gpu::ThreadBlock::warp_barrier();
    if constexpr (Source::has_side_effects) {
      call_for_each(source.call);
    } else {
      load_each(source);
    }
    gpu::ThreadBlock::warp_barrier();
  }

  /// The total of the segment or chunk up to the end of the lane's run. Call it once in each step.
  template <class Op>
  SURI_DEVICE Slot<T> total_through(const Op& op) {
    const auto& run = this->run;
    const GpuWarp& warp = this->warp;
    const bool is_busy = run.length > 0;
    auto total = zeroed_slot<T>();
    if (is_busy) total.value = at(run.first);
    SURI_UNROLL
    for (int i = 1; i < length; ++i) {
      if (i < run.length) total.value = static_cast<T>(op(total.value, at(run.first + i)));
    }
    SURI_NO_UNROLL
    for (int half = 1; warp.ballot(half < run.count) != 0; half *= 2) {
      const bool is_upper = is_busy && (run.number & half) != 0;
      const Slot<T> left = warp.shuffle(total, warp.lane - (is_upper ? (run.number & (half - 1)) + 1 : 0));
      if (is_upper) total.value = static_cast<T>(op(left.value, total.value));
    }
    if (!this->is_long) return total;
    // Lane n keeps the total of the latest complete group of 2^n steps.
    const auto step = static_cast<unsigned>(this->step);
    const int own_level = suri::countr_zero(~step);
    SURI_NO_UNROLL
    for (unsigned levels = step | 1U << own_level; levels != 0; levels &= levels - 1) {
      const int level = suri::countr_zero(levels);
      const Slot<T> other = warp.shuffle(level == own_level ? Slot<T>{total} : Slot<T>{subtree_},
                                         level == own_level ? warp.size - 1 : level);
      if (level == own_level) {
        if (warp.lane == level) subtree_ = other;
      } else if (is_busy) {
        total.value = static_cast<T>(op(other.value, total.value));
      }
    }
    return total;
  }

 private:
  /// A gap in every 128 bytes keeps the runs' values in different banks.
  SURI_FN static constexpr int padded(int i) {
    return length > 1 ? i + static_cast<int>(static_cast<unsigned>(i) / (2 * length)) : i;
  }

  /// Loading is separate from calling, so that many loads are in flight.
  template <class Source>
  SURI_DEVICE void load_each(const Source& source) const {
    constexpr int rounds = suri::clamp(static_cast<int>(std::bit_floor(128 / Source::bytes_read)), 1, length);
    const int size = this->warp.size;
    const auto row = source.row(Extents<1>{this->first + this->warp.lane});
    const int left = this->count - this->warp.lane;
    SURI_NO_UNROLL
    for (int done = 0; done < length * size; done += rounds * size) {
      Slot<typename Source::template Packs<1>> loaded[static_cast<std::size_t>(rounds)];
      Slot<T> values[static_cast<std::size_t>(rounds)];
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) {
        if (done + k * size < left) loaded[k].value = source.load(row, done + k * size);
      }
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) {
        if (done + k * size < left) values[k].value = static_cast<T>(source.value(loaded[k].value, 0));
      }
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) {
        if (done + k * size < left) at(done + k * size + this->warp.lane) = values[k].value;
      }
    }
  }

  /// Calls that stand under no condition can overlap their loads.
  template <class Call>
  SURI_DEVICE void call_for_each(const Call& call) const {
    constexpr int rounds = suri::min(length, 4);
    const int size = this->warp.size;
    int i = this->warp.lane;
    const auto call_at = [&](int number, Index segment) __attribute__((always_inline)) {
      return static_cast<T>(OnDevice::call_at(call, Extents<2>{segment, this->first + number}));
    };
    SURI_NO_UNROLL
    for (; rounds > 1 && i - this->warp.lane + rounds * size <= this->count; i += rounds * size) {
      Index segments[static_cast<std::size_t>(rounds)];
      Slot<T> values[static_cast<std::size_t>(rounds)];
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) segments[k] = this->segment_at(i + k * size);
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) values[k].value = call_at(i + k * size, segments[k]);
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) at(i + k * size) = values[k].value;
    }
    SURI_NO_UNROLL
    for (; i < this->count; i += size) at(i) = call_at(i, this->segment_at(i));
  }

  Slot<T> subtree_ = zeroed_slot<T>();
};

#endif

}  // namespace suri::detail
