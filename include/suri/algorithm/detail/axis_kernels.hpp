// On a GPU, 2^k adjacent lanes share a slice: many if its elements are adjacent, and one if the next slice's
// are. Each lane loads several runs of consecutive elements at once. They are of as many slices if slices
// are short, and of one if they are long. Long ones are also cut into parts for a block's warps, and into
// chunks for several blocks, of which the last to end combines them.
#pragma once

#include <suri/algorithm/detail/axis_plan.hpp>
#include <suri/algorithm/detail/fold_on_gpu.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

/// A slice of one axis is a line.
enum class Slices { short_lines, long_lines, of_rows };

template <class Job, Slices Kind>
struct AxisTiling {
  static constexpr std::size_t bytes = suri::max(sizeof(typename Job::Input), sizeof(typename Job::Value));
  static constexpr bool is_line = Kind != Slices::of_rows;
  static constexpr int threads = sizeof(typename Job::Value) <= 128 ? 256 : 64;
  static constexpr int most_parts = threads / min_warp_size;
  /// The elements of a run, and the runs that a lane loads at once.
  static constexpr int run = bytes <= 8 ? 4 : bytes <= 32 ? 2 : 1;
  static constexpr int rounds = run;
  static constexpr int resident_blocks =
      bytes <= 4 && BuiltIn<decltype(Job::function)> && BuiltIn<decltype(Job::op)> ? 4 : 0;
  /// A part takes up to 2^step_bits steps, and keeps as many subtrees.
  static constexpr int step_bits = run == 4 ? 7 : run == 2 ? 9 : 12;
};

/// How a block's threads are spent. All counts are powers of two.
struct AxisSplit {
  /// The logarithms of the lanes of a slice, and of the slices of a block.
  int lane_bits;
  int slice_bits;
  /// The elements of a part, and the chunks' totals of a part.
  Index span;
  Index totals_span;
  Index chunks;
  /// Whether each run may be loaded as one pack.
  bool has_packs;
};

/// The calling thread's place in an AxisSplit.
struct AxisThread {
  SURI_DEVICE explicit AxisThread(const AxisSplit& split)
      : lanes{1 << split.lane_bits},
        lane{gpu::ThreadBlock::thread() & (lanes - 1)},
        slice{gpu::ThreadBlock::thread() >> split.lane_bits & ((1 << split.slice_bits) - 1)},
        part{gpu::ThreadBlock::thread() >> (split.lane_bits + split.slice_bits)} {}

  int lanes;
  int lane;
  int slice;
  int part;
};

// A reader's `load` sets the first `count` elements of the run that it stands at, and `skip` moves it along
// its slice.

template <class In>
struct LineReader {
  template <int Run>
  SURI_DEVICE void load(int count, Pack<In, Run>& run) const {
    const In* from = start;
    if (has_packs && count >= Run) {
      const auto pack = detail::load_aligned<Run>(from);
      SURI_UNROLL
      for (int k = 0; k < Run; ++k) run[k] = pack[k];
    } else {
      SURI_UNROLL
      for (int k = 0; k < Run; ++k, from += step) {
        if (k < count) run[k] = *from;
      }
    }
  }

  SURI_DEVICE void skip(Index count) { start += count * step; }

  const In* start;
  Index step;
  bool has_packs;
};

/// For a slice of several axes.
template <class In>
struct RowsReader {
  template <int Run>
  SURI_DEVICE void load(int count, Pack<In, Run>& run) const {
    if (place.left_in_row >= Run)
      return LineReader<In>{start + place.offsets[0], slice.step(), has_packs}.load(count, run);
    RowsReader next = *this;
    SURI_UNROLL
    for (int k = 0; k < Run; ++k) {
      if (k > 0) next.skip(1);
      if (k < count) run[k] = start[next.place.offsets[0]];
    }
  }

  SURI_DEVICE void skip(Index count) {
    number += count;
    place.offsets[0] += count * slice.step();
    place.left_in_row -= count;
    if (place.left_in_row <= 0) place = slice.place_of(number);
  }

  const In* start;
  const NumberedAxes<1>& slice;
  bool has_packs;
  Index number = 0;
  NumberedAxes<1>::Place place{{}, slice.row_length()};
};

/// Gives a slice's first lane the total of each round. `load(round, count, run)` loads this lane's run of
/// it, and `size_of(round, before)` is how many elements follow the first `before` of the round.
template <class Tile, class In, class T, class F, class Op, class Load, class Size>
SURI_DEVICE void total_rounds(const AxisThread& own, const F& function, const Op& op, const Load& load,
                              const Size& size_of, Slot<T>* totals) {
  const auto left_in = [&](int round) { return size_of(round, own.lane * Tile::run); };
  Pack<In, Tile::run> runs[Tile::rounds];
  SURI_UNROLL
  for (int k = 0; k < Tile::rounds; ++k) load(k, left_in(k), runs[k]);
  SURI_UNROLL
  for (int k = 0; k < Tile::rounds; ++k) {
    totals[k] = zeroed_slot<T>();
    if (left_in(k) > 0)
      totals[k].value = detail::fold_unrolled_until<Tile::run, T>(
          left_in(k), op, [&](int i) { return function(runs[k][i]); });
  }
  const GpuWarp warp{Tile::threads};
  SURI_NO_UNROLL
  for (int distance = 1; distance < own.lanes; distance *= 2) {
    const bool is_left = (own.lane & (2 * distance - 1)) == 0;
    SURI_UNROLL
    for (int k = 0; k < Tile::rounds; ++k) {
      const Slot<T> right = warp.shuffle(totals[k], warp.lane ^ distance);
      if (is_left && left_in(k) > distance * Tile::run)
        totals[k].value = static_cast<T>(op(totals[k].value, right.value));
    }
  }
}

/// For slices of one axis that fit one round.
template <class Job, class Tile>
SURI_RESIDENT_KERNEL(Tile::threads, Tile::resident_blocks)
short_slices_kernel(const GridOrigin origin, const Job job, const AxisSplit split) {
  using In = typename Job::Input;
  detail::wait_for_grid_dependency(origin);
  const AxisThread own{split};
  const auto& outputs = job.plan.outputs;
  const auto size = static_cast<int>(job.plan.slice.size);
  const Index first = (detail::block_index(origin, 0) * Tile::rounds << split.slice_bits) + own.slice;
  const auto output_of = [&](int round) { return first + (round << split.slice_bits); };
  Index from[Tile::rounds];
  Index to[Tile::rounds];
  const auto locate = [&](const auto& place_of) {
    SURI_UNROLL
    for (int k = 0; k < Tile::rounds; ++k) {
      const auto place = place_of(suri::min(output_of(k), outputs.size - 1));
      from[k] = place.offsets[0];
      to[k] = place.offsets[1];
    }
  };
  if (outputs.rank == 1) {
    locate([&](Index n) { return NumberedAxes<2>::Place{{n * outputs.step(0), n * outputs.step(1)}, 0}; });
  } else {
    locate([&](Index n) { return outputs.place_of(n); });
  }
  Slot<typename Job::Value> totals[Tile::rounds];
  detail::total_rounds<Tile, In>(
      own, job.function, job.op,
      [&](int round, int count, auto& run) {
        LineReader<In> reader{job.in + from[round], job.plan.slice.step(), split.has_packs};
        reader.skip(own.lane * Tile::run);
        reader.load(count, run);
      },
      [&](int /*round*/, int before) { return size - before; }, totals);
  SURI_UNROLL
  for (int k = 0; k < Tile::rounds; ++k) {
    if (own.lane == 0 && output_of(k) < outputs.size)
      size == 0 ? job.store_empty(to[k]) : job.store(to[k], totals[k].value);
  }
}

/// Gives a slice's first lane the total of its next `size` elements. With `HasWholeSteps`, full
/// steps get a copy of the code with no bounds checks.
template <class Tile, class T, bool HasWholeSteps, template <class> class Reader, class In, class F, class Op>
SURI_DEVICE Slot<T> total_of_part(const AxisThread& own, Reader<In> reader, int size, const F& function,
                                  const Op& op) {
  reader.skip(own.lane * Tile::run);
  const int round_size = own.lanes * Tile::run;
  const int step_size = Tile::rounds * round_size;
  const auto total_of_step = [&](const auto& size_of) __attribute__((always_inline)) {
    Slot<T> totals[Tile::rounds];
    detail::total_rounds<Tile, In>(
        own, function, op,
        [&](int /*round*/, int count, auto& run) {
          reader.load(count, run);
          reader.skip(round_size);
        },
        size_of, totals);
    int rounds = 0;
    SURI_UNROLL
    for (int k = 0; k < Tile::rounds; ++k) rounds += size_of(k, 0) > 0 ? 1 : 0;
    if (own.lane == 0)
      totals[0].value =
          detail::fold_unrolled_until<Tile::rounds, T>(rounds, op, [&](int k) { return totals[k].value; });
    return totals[0];
  };
  // As in PairwiseTotal, but with constant subscripts, which keep them in registers.
  Slot<T> subtrees[Tile::step_bits];
  SURI_UNROLL
  for (Slot<T>& subtree : subtrees) subtree = zeroed_slot<T>();
  SURI_NO_UNROLL
  for (unsigned step = 0;; ++step, size -= step_size) {
    Slot<T> total =
        HasWholeSteps && size >= step_size
            ? total_of_step([](int /*round*/, int /*before*/) { return INT32_MAX; })
            : total_of_step([&](int round, int before) { return size - round * round_size - before; });
    const bool is_last = size <= step_size;
    const unsigned complete = own.lane != 0 ? 0 : is_last ? step : step & ~(step + 1);
    SURI_UNROLL
    for (int level = 0; level < Tile::step_bits; ++level) {
      if ((complete >> level & 1) != 0) total.value = static_cast<T>(op(subtrees[level].value, total.value));
      if ((step >> level & 1) == 0) subtrees[level] = total;
    }
    if (is_last) return total;
  }
}

/// The same for the first lane of the first part, with each part taking `span` elements. A barrier must
/// come before the next call.
template <class Tile, class T, bool HasWholeSteps, class Reader, class F, class Op>
SURI_DEVICE Slot<T> total_of_chunk(const AxisThread& own, const AxisSplit& split, Reader reader, Index first,
                                   Index end, Index span, const F& function, const Op& op) {
  auto total = zeroed_slot<T>();
  const Index own_first = first + own.part * span;
  // A 64-lane warp holds two parts, and its shuffles stay within each.
  if (own_first < end) {
    reader.skip(own_first);
    const auto size = static_cast<int>(end - own_first < span ? end - own_first : span);
    total = detail::total_of_part<Tile, T, HasWholeSteps>(own, reader, size, function, op);
  }
  const int parts = Tile::threads >> (split.lane_bits + split.slice_bits);
  if (parts == 1) return total;
  auto& totals = gpu::ThreadBlock::shared<Pack<T, Tile::threads>, Tile>().slots;
  if (own.lane == 0) totals[(own.part << split.slice_bits) + own.slice] = total;
  gpu::ThreadBlock::barrier();
  if (own.lane != 0 || own.part != 0) return total;
  int valid = 0;
  SURI_UNROLL
  for (int part = 0; part < Tile::most_parts; ++part)
    valid += part < parts && part * span < end - first ? 1 : 0;
  total.value = detail::fold_unrolled_until<Tile::most_parts, T>(
      valid, op, [&](int part) { return totals[(part << split.slice_bits) + own.slice].value; });
  return total;
}

/// Axis 0 of the grid counts groups of slices, and axis 1 chunks. If there are several, `chunk_totals` has
/// room for each group's, and `ended` a zero for each group.
template <class Job, class Tile>
SURI_RESIDENT_KERNEL(Tile::threads, Tile::resident_blocks)
long_slices_kernel(const GridOrigin origin, const Job job, const AxisSplit split,
                   typename Job::Value* chunk_totals, unsigned* ended) {
  using In = typename Job::Input;
  using T = typename Job::Value;
  detail::wait_for_grid_dependency(origin);
  const AxisThread own{split};
  const auto& outputs = job.plan.outputs;
  const auto& slice = job.plan.slice;
  const Index group = detail::block_index(origin, 0);
  const Index chunk = detail::block_index(origin, 1);
  const Index output = (group << split.slice_bits) + own.slice;
  // Spare threads repeat the last slice, which saves a test at each load.
  const auto place = outputs.place_of(suri::min(output, outputs.size - 1));
  const auto reader = [&] {
    if constexpr (Tile::is_line) {
      return LineReader<In>{job.in + place.offsets[0], slice.step(), split.has_packs};
    } else {
      return RowsReader<In>{job.in + place.offsets[0], slice, split.has_packs};
    }
  }();
  const Index first = chunk * (Tile::threads >> (split.lane_bits + split.slice_bits)) * split.span;
  Slot<T> total = detail::total_of_chunk<Tile, T, (Tile::is_line && Tile::run == 4)>(
      own, split, reader, first, slice.size, split.span, job.function, job.op);
  const bool holds_total = own.lane == 0 && own.part == 0;
  if (split.chunks > 1) {
    T* own_totals = chunk_totals + (group * split.chunks << split.slice_bits) + own.slice;
    if (holds_total) own_totals[chunk << split.slice_bits] = total.value;
    bool& is_last = gpu::ThreadBlock::shared<bool, Tile>();
    gpu::ThreadBlock::barrier();
    if (gpu::ThreadBlock::thread() == 0) {
      const AtomicRef count{ended[group]};
      is_last = count.fetch_add(1, release) + Index{1} == split.chunks;
      // Only here, since acquiring empties the L1 cache under the other blocks.
      if (is_last) suri::fence(acquire), count.store(0, relaxed);
    }
    gpu::ThreadBlock::barrier();
    if (!is_last) return;
    total = detail::total_of_chunk<Tile, T, false>(
        own, split, LineReader<T>{own_totals, Index{1} << split.slice_bits, false}, 0, split.chunks,
        split.totals_span, Identity{}, job.op);
  }
  if (holds_total && output < outputs.size) job.store(outputs.place_of(output).offsets[1], total.value);
}

}  // namespace suri::detail

#endif
