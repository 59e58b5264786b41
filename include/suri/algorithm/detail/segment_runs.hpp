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

/// The runs in the longest tile of a CPU, and in every tile of a scan.
inline constexpr int tile_runs = 128;

/// The serial total of `count` values from `first` on.
template <class T, class Op, class F>
SURI_INLINE T total_of_run(Index first, Index count, const Op& op, const F& at) {
  return detail::fold_serially<T>(count, op,
                                  [&](Index i) { return detail::unfused(static_cast<T>(at(first + i))); });
}

/// Writes the total of each run of `at(0)` to `at(count - 1)`, and returns their number.
template <class T, class Op, class F, class Prefetch>
SURI_INLINE Index total_each_run(Index count, const Op& op, const F& at, const Prefetch& prefetch,
                                 Slot<T>* totals) {
  constexpr Index length = segment_run<T>;
  Index runs = 0;
  for (; (runs + 1) * length <= count; ++runs) {
    prefetch(runs * length);
    totals[runs].value = detail::total_of_run<T>(runs * length, length, op, at);
  }
  if (runs * length == count) return runs;
  totals[runs].value = detail::total_of_run<T>(runs * length, count - runs * length, op, at);
  return runs + 1;
}

/// The total of `at(0)` to `at(count - 1)`, which are from one value to a tile of them.
template <class T, class Op, class F, class Prefetch>
SURI_INLINE T total_of_runs(Index count, const Op& op, const F& at, const Prefetch& prefetch) {
  prefetch(count);
  if (count <= segment_run<T>) [[likely]]
    return detail::total_of_run<T>(0, count, op, at);
  if constexpr (OrderFree<Op, T>) {
    return detail::fold_integers<T>(count, op, at, prefetch);
  } else {
    Slot<T> totals[tile_runs];
    Index runs = detail::total_each_run<T>(count, op, at, prefetch, totals);
    for (; runs > 4; runs = (runs + 1) / 2) {
      for (Index i = 0; i < runs / 2; ++i)
        totals[i].value = static_cast<T>(op(totals[2 * i].value, totals[2 * i + 1].value));
      totals[runs / 2] = totals[runs - 1];
    }
    const auto left = static_cast<T>(op(totals[0].value, totals[1].value));
    if (runs == 2) return left;
    return static_cast<T>(
        op(left, runs == 3 ? totals[2].value : static_cast<T>(op(totals[2].value, totals[3].value))));
  }
}

#if SURI_DEVICE_COMPILER

/// Loads an element that will not be needed again, so that the cache keeps what the user's function looks up.
template <class T>
SURI_DEVICE Loaded<T, 1> load_once(const T* element) {
  if constexpr ((sizeof(T) == 4 || sizeof(T) == 8) && alignof(T) == sizeof(T)) {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    const Bits bits = gpu::load_evict_first(reinterpret_cast<const Bits*>(element));
    Loaded<T, 1> loaded;
    __builtin_memcpy(static_cast<void*>(&loaded), &bits, sizeof bits);
    return loaded;
  } else {
    return detail::load_pack<1>(element);
  }
}

template <class F, int... Position, class... Views, class Row>
SURI_DEVICE auto load_once(
    const ElementSourceOf<F, std::integer_sequence<int, Position...>, Views...>& /*source*/, const Row& row,
    int i) {
  return typename ElementSource<F, Views...>::template Packs<1>{
      {detail::load_once(detail::bound_at<Position>(row) + i)}...};
}

/// A warp's steps with their values, which pass through shared memory from coalesced loads to the lanes'
/// runs.
template <class T, class Offset, class Tag>
class SegmentRuns : public SegmentSteps<segment_run<T>, (sizeof(T) <= 256 ? 128 : 64), Offset, Tag> {
  static constexpr int length = segment_run<T>;

 public:
  static constexpr int threads = sizeof(T) <= 256 ? 128 : 64;
  using SegmentSteps<length, threads, Offset, Tag>::SegmentSteps;

  /// The step's value `round * warp.size + warp.lane`.
  [[nodiscard]] SURI_DEVICE T& of_round(int round) const {
    return stage()[padded(this->warp.lane) + round * padded(this->warp.size)].value;
  }

  /// Value `i` of the lane's run.
  [[nodiscard]] SURI_DEVICE T& of_run(int i) const {
    Slot<T>* before_gap = stage() + padded(this->run.first);
    return ((past_gap() >> i & 1) != 0 && length > 1 ? before_gap + 1 : before_gap)[i].value;
  }

  /// Loads the step's values, and gives the total of the segment or chunk up to the end of the lane's run.
  template <class Source, class Op>
  SURI_DEVICE Slot<T> total_through(const Source& source, const Op& op) {
    const GpuWarp& warp = this->warp;
    if constexpr (!Source::has_side_effects) {
      if (length > 1 && this->is_long() && this->count == length * warp.size) {
        // A whole step gets a copy of the code in which these are constants.
        this->count = length * warp.size;
        this->run = {0, warp.lane, warp.size, length * warp.lane, length};
        load<true>(source);
        return after_earlier_steps(scan_runs<true>(op), op);
      }
    }
    load<false>(source);
    const Slot<T> total = scan_runs<false>(op);
    return this->is_long() ? after_earlier_steps(total, op) : Slot<T>{total};
  }

  /// Call it before the first step. Where segments have very few elements, a step is mostly overhead, so each
  /// lane takes several, straight from memory. `write` is that of SegmentTotals.
  template <class Source, class Op, class Write>
  SURI_DEVICE void total_tiny_segments(const Source& source, const Op& op, const Write& write) {
    using Packs = typename Source::template Packs<1>;
    constexpr int rounds = 4;
    const GpuWarp& warp = this->warp;
    this->template take_tiny_segments<rounds>(
        [&](Index segment, Index first, const int* begins, const int* lengths) {
          const auto row = source.row(Extents<1>{first});
          Slot<T> totals[rounds];
          int longest = 0;
          SURI_UNROLL
          for (int k = 0; k < rounds; ++k)
            totals[k] = zeroed_slot<T>(), longest = suri::max(longest, lengths[k]);
          SURI_NO_UNROLL
          for (int i = 0; i < longest; ++i) {
            Slot<Packs> loaded[rounds];
            SURI_UNROLL
            for (int k = 0; k < rounds; ++k)
              loaded[k].value = source.load(row, i < lengths[k] ? begins[k] + i : 0);
            SURI_UNROLL
            for (int k = 0; k < rounds; ++k) {
              if (i >= lengths[k]) continue;
              const auto value = static_cast<T>(source.value(loaded[k].value, 0));
              totals[k].value = i == 0 ? T(value) : static_cast<T>(op(totals[k].value, value));
            }
          }
          SURI_UNROLL
          for (int k = 0; k < rounds; ++k) {
            if (lengths[k] >= 0) write(segment + k * warp.size + warp.lane, totals[k].value, lengths[k] == 0);
          }
        });
  }

 private:
  template <bool IsWhole, class Source>
  SURI_DEVICE void load(const Source& source) const {
    gpu::ThreadBlock::warp_barrier();
    if constexpr (Source::has_side_effects) {
      call_for_each(source.call);
    } else {
      load_each<IsWhole>(source);
    }
    gpu::ThreadBlock::warp_barrier();
  }

  template <bool IsWhole, class Op>
  SURI_DEVICE Slot<T> scan_runs(const Op& op) const {
    const auto& run = this->run;
    const GpuWarp& warp = this->warp;
    const Slot<T>* slots = stage() + padded(run.first);
    Slot<T> total = slots[0];
    // A bit for each slot of the run, and none for a gap. Tests of bits become predicates, several in one
    // instruction.
    unsigned in_run = (1U << run.length) - 1;
    if (!IsWhole) in_run += in_run & past_gap();
    SURI_UNROLL
    for (int i = 1; i < room; ++i) {
      if ((in_run >> i & 1) != 0) total.value = static_cast<T>(op(total.value, slots[i].value));
    }
    SURI_UNROLL
    for (int half = 1; half < warp.size; half *= 2) {
      if ((half == 1 || half == 4) && warp.ballot(half < run.count) == 0) break;
      const Slot<T> left = warp.shuffle(total, (warp.lane - run.number) + ((run.number & -half) - 1));
      if ((run.number & half) != 0) total.value = static_cast<T>(op(left.value, total.value));
    }
    return total;
  }

  /// Lane n keeps the total of the latest complete group of 2^n steps.
  template <class Op>
  SURI_DEVICE Slot<T> after_earlier_steps(Slot<T> total, const Op& op) {
    const GpuWarp& warp = this->warp;
    const auto step = static_cast<unsigned>(this->step);
    const auto follow_subtrees = [&](unsigned levels) {
      SURI_NO_UNROLL
      for (; levels != 0; levels &= levels - 1) {
        const Slot<T> left = warp.shuffle(subtree_, suri::countr_zero(levels));
        if (this->run.length > 0) total.value = static_cast<T>(op(left.value, total.value));
      }
    };
    follow_subtrees(step & ~(step + 1));
    const Slot<T> group = warp.shuffle(total, warp.size - 1);
    if (warp.lane == suri::countr_zero(~step)) subtree_ = group;
    follow_subtrees(step & (step + 1));
    return total;
  }

  static constexpr int line = 2 * length;
  /// For each lane: a run, and a share of the gaps.
  static constexpr int room = length > 1 ? length + 1 : 1;

  /// A gap after every two runs puts those of a segment in different banks.
  [[nodiscard]] SURI_DEVICE static int padded(int i) {
    return length > 1 ? i + static_cast<int>(static_cast<unsigned>(i) / line) : i;
  }

  /// A bit for each value of the lane's run that lies past a gap.
  [[nodiscard]] SURI_DEVICE unsigned past_gap() const {
    return ~0U << (line - 1 - (this->run.first & (line - 1))) << 1;
  }

  [[nodiscard]] SURI_DEVICE Slot<T>* stage() const {
    return gpu::ThreadBlock::shared<Slot<T>[threads * room], SegmentRuns>() +
           this->warp.index * this->warp.size * room;
  }

  /// Loading is separate from calling, so that many loads are in flight.
  template <bool IsWhole, class Source>
  SURI_DEVICE void load_each(const Source& source) const {
    using Packs = typename Source::template Packs<1>;
    constexpr int rounds = suri::clamp(static_cast<int>(std::bit_floor(64 / Source::bytes_read)), 1,
                                       IsWhole ? length : suri::min(length, 8));
    constexpr bool only_copies =
        Same<decltype(source.call.function), Identity> && Same<typename Source::Value, T>;
    const int size = this->warp.size;
    if (this->count == 0) return;
    const auto row = source.row(Extents<1>{this->first});
    int first = 0;
    SURI_NO_UNROLL
    do {
      const auto number_in = [&](int k) { return (first + k) * size + this->warp.lane; };
      const auto is_in_step = [&](int k) { return IsWhole || number_in(k) < this->count; };
      Slot<Packs> loaded[static_cast<std::size_t>(rounds)];
      Slot<T> values[static_cast<std::size_t>(rounds)];
      // Spare lanes repeat the last element. Under a guard, nvcc would work out each address anew.
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k)
        loaded[k].value =
            detail::load_once(source, row, IsWhole ? number_in(k) : suri::min(number_in(k), this->count - 1));
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) {
        values[k] = zeroed_slot<T>();
        if (only_copies || is_in_step(k)) values[k].value = static_cast<T>(source.value(loaded[k].value, 0));
      }
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) of_round(first + k) = values[k].value;
      first += rounds;
    } while (rounds < length && first * size < this->count);
  }

  /// Calls that stand under no condition can overlap their loads.
  template <class Call>
  SURI_DEVICE void call_for_each(const Call& call) const {
    constexpr int rounds = suri::min(length, 4);
    const int size = this->warp.size;
    const auto number_in = [&](int round) { return round * size + this->warp.lane; };
    const auto call_at = [&](int round, Index segment) __attribute__((always_inline)) {
      return static_cast<T>(OnDevice::call_at(call, Extents<2>{segment, this->first + number_in(round)}));
    };
    this->share_ends();
    int round = 0;
    SURI_NO_UNROLL
    for (; rounds > 1 && (round + rounds) * size <= this->count; round += rounds) {
      Index segments[static_cast<std::size_t>(rounds)];
      Slot<T> values[static_cast<std::size_t>(rounds)];
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) segments[k] = this->segment_at(number_in(round + k));
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) values[k].value = call_at(round + k, segments[k]);
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) of_round(round + k) = values[k].value;
    }
    SURI_NO_UNROLL
    for (; number_in(round) < this->count; ++round)
      of_round(round) = call_at(round, this->segment_at(number_in(round)));
  }

  Slot<T> subtree_ = zeroed_slot<T>();
};

#endif

}  // namespace suri::detail
