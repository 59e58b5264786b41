#pragma once

#include <suri/algorithm/detail/fold_on_gpu.hpp>
#include <suri/algorithm/detail/reduction.hpp>
#include <suri/base/numbering.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

inline constexpr int reduce_threads = 256;

/// How many items a thread loads at once: a power of two up to `most`, which takes up to 128 bytes.
constexpr int rounds_for(std::size_t item_bytes, int most) {
  int rounds = 1;
  while (rounds < most && 2 * static_cast<std::size_t>(rounds) * item_bytes <= 128) rounds *= 2;
  return rounds;
}

/// Whether a job runs only suri's own cheap code, and may be unrolled freely.
template <class Job>
inline constexpr bool is_cheap =
    BuiltIn<decltype(std::declval<Job>().source.call.function)> && BuiltIn<decltype(Job::op)>;

// A reader cuts a source into `items`. Its `load` gives a warp the values of one step of `total_of_warp`. A
// block takes up to `most_span` items, unless that makes very many blocks.

/// For views with no gaps. An item is a pack of elements, and the last may be short.
template <class Job>
struct PackReader {
  using Source = decltype(Job::source);
  using Run = typename Job::Run;
  static constexpr int length = detail::pack_length(Source::widest_element);
  static constexpr int rounds = suri::min(
      detail::rounds_for(length * Source::bytes_read, is_cheap<Job> ? 8 : 4), rounds_for(sizeof(Run), 8));
  static constexpr int resident_blocks = 3;
  static constexpr Index most_span = 32768 / suri::min(length, 4);

  explicit PackReader(const Source& source)
      : items{suri::divide_up(source.size, length)}, are_aligned{source.template are_aligned<length>()} {}

  SURI_DEVICE void load(const Job& job, const GpuWarp& warp, Index first, int valid,
                        Slot<Run>* values) const {
    const auto rest = static_cast<int>(job.source.size & (length - 1));
    const bool ends_short = rest > 0 && first + valid == items;
    // Written so that, in a whole step, the compiler keeps a test only for the last round.
    const auto is_whole = [&](int k) {
      const int number = k * warp.size + warp.lane;
      return number < valid - 1 || (number < valid && !ends_short);
    };
    Slot<typename Source::template Packs<length>> loaded[static_cast<std::size_t>(rounds)];
    if (are_aligned) {
      load_packs<Alignment::of_packs>(job, first + warp.lane, warp.size, is_whole, loaded);
    } else {
      load_packs<Alignment::of_elements>(job, first + warp.lane, warp.size, is_whole, loaded);
    }
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      if (!is_whole(k)) continue;
      values[k].value = detail::fold_unrolled<length, Run>(
          job.op, [&](int i) { return job.source.template value<length>(loaded[k].value, i); });
    }
    if constexpr (length > 1) {
      if (!ends_short) return;
      Slot<Run> elements[1] = {zeroed_slot<Run>()};
      if (warp.lane < rest) {
        elements[0].value =
            static_cast<Run>(job.source.row({}).template at<OnDevice>(job.source.size - rest + warp.lane));
      }
      const Run total = detail::fold_rounds<1>(warp, elements, rest, job.op);
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) {
        if (k * warp.size + warp.lane == valid - 1) values[k].value = total;
      }
    }
  }

  template <Alignment Known, class IsWhole, class Packs>
  SURI_DEVICE static void load_packs(const Job& job, Index first, int stride, const IsWhole& is_whole,
                                     Packs* loaded) {
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      if (is_whole(k))
        loaded[k].value = job.source.template load<length, Known>((first + k * stride) * length);
    }
  }

  Index items;
  bool are_aligned;
};

/// For indices, and for views with gaps or other strides. An item is one value.
template <class Job>
struct IndexReader {
  using Source = decltype(Job::source);
  using Run = typename Job::Run;
  static constexpr int rank = Source::rank;
  static constexpr int resident_blocks = 4;
  static constexpr Index most_span = 32768;
  static constexpr int rounds = [] {
    if constexpr (Source::has_side_effects) {
      return rounds_for(sizeof(Run), 8);
    } else {
      return detail::rounds_for(suri::max(Source::bytes_read, sizeof(Run)), is_cheap<Job> ? 16 : 8);
    }
  }();

  /// A warp loads fewer values at once, so it crosses the end of a longer row at most once. Such a row can
  /// count as this long, which keeps `rows_before` exact.
  static constexpr Index most_columns = 4096;

  explicit IndexReader(const Source& source)
      : items{source.size},
        indices{source.shape()},
        columns{static_cast<int>(suri::clamp<Index>(width(), 1, most_columns))},
        rows_per_column{static_cast<unsigned>((1 << 30) / columns + 1)} {}

  [[nodiscard]] SURI_FN Index width() const { return indices.extents()[rank - 1]; }

  SURI_DEVICE void load(const Job& job, const GpuWarp& warp, Index first, int valid,
                        Slot<Run>* values) const {
    const auto start = indices.index_at(first);
    if constexpr (Source::has_side_effects && rank > 1) {
      if (2 * width() >= rounds * warp.size) return call_by_rows(job, warp, start, valid, values);
    }
    const auto column = static_cast<int>(suri::max<Index>(0, columns - (width() - start[rank - 1])));
    bool is_one_plane = true;
    if constexpr (rank > 2)
      is_one_plane = (indices.extents()[rank - 2] - start[rank - 2]) * width() - start[rank - 1] >= valid;
    // Finding an index takes longer than loading an element. While the values lie in one plane, one
    // multiplication gives the number of row ends between the first value and this one.
    const auto rows_before = [&](int number) {
      return static_cast<unsigned>(
          std::uint64_t{4U * static_cast<unsigned>(column + number)} * rows_per_column >> 32);
    };
    const auto for_each_round = [&](const auto& visit) __attribute__((always_inline)) {
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) {
        if (k * warp.size + warp.lane < valid) visit(k, k * warp.size + warp.lane);
      }
    };
    if constexpr (Source::has_side_effects) {
      const auto origin = job.source.in_bounds(start);
      for_each_round([&](int k, int number) {
        auto index = origin;
        index[rank - 1] += number;
        if constexpr (rank > 1) {
          index[rank - 2] += rows_before(number);
          index[rank - 1] -= rows_before(number) * width();
        }
        if (!is_one_plane) index = job.source.in_bounds(indices.index_at(first + number));
        values[k].value = static_cast<Run>(OnDevice::call_at(job.source.call, index));
      });
    } else {
      Slot<typename Source::template Packs<1>> loaded[static_cast<std::size_t>(rounds)];
      if (is_one_plane) {
        const auto row = job.source.row(start);
        for_each_round([&](int k, int number) {
          loaded[k].value = job.source.load(job.source.past_gaps(row, rows_before(number)), number);
        });
      } else {
        for_each_round([&](int k, int number) {
          loaded[k].value = job.source.load(job.source.row(indices.index_at(first + number)), 0);
        });
      }
      for_each_round([&](int k, int /*number*/) {
        values[k].value = static_cast<Run>(job.source.value(loaded[k].value, 0));
      });
    }
  }

  /// For a step that touches few rows. Within each, the indices differ by constants.
  SURI_DEVICE void call_by_rows(const Job& job, const GpuWarp& warp, Extents<rank> start, int valid,
                                Slot<Run>* values) const {
    SURI_NO_UNROLL
    for (int done = 0; done < valid;) {
      const Index left_in_row = width() - start[rank - 1];
      const int length = left_in_row < valid - done ? static_cast<int>(left_in_row) : valid - done;
      auto origin = job.source.in_bounds(start);
      origin[rank - 1] += warp.lane - done;
      SURI_UNROLL
      for (int k = 0; k < rounds; ++k) {
        auto index = origin;
        index[rank - 1] += k * warp.size;
        if (static_cast<unsigned>(k * warp.size + warp.lane - done) < static_cast<unsigned>(length))
          values[k].value = static_cast<Run>(OnDevice::call_at(job.source.call, index));
      }
      done += length;
      start[rank - 1] = 0;
      detail::increment<rank - 2>(start, indices.extents());
    }
  }

  Index items;
  Numbering<rank> indices;
  int columns;
  /// 1 / columns with 30 bits of fraction, rounded up, which divides such small numbers exactly.
  unsigned rows_per_column;
};

template <class Job>
concept TakesParts = requires(const Job& job) { job.sink.place->parts; };

template <class T>
using TotalSlot = TaggedSlot<T, Scope::device>;

/// For the last block: combines the totals of all blocks, and leaves their slots empty again. A tagged slot
/// costs one round trip to memory, where a counter and fences cost four. `span` is as for `total_of_block`.
template <class T, class Op>
SURI_DEVICE T total_of_grid(const GpuWarp& warp, const Op& op, const T& own, TotalSlot<T>* slots, int others,
                            int span) {
  constexpr int rounds = rounds_for(sizeof(TotalSlot<T>), 4);
  const auto load = [&](Index first, int valid, Slot<T>* values) {
    typename TotalSlot<T>::Reading readings[static_cast<std::size_t>(rounds)];
    const auto block_of = [&](int k) { return static_cast<int>(first) + k * warp.size + warp.lane; };
    const int end = suri::min(static_cast<int>(first) + valid, others);
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      if (block_of(k) < end) readings[k] = slots[block_of(k)].read();
    }
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      values[k].value = own;
      if (block_of(k) >= end) continue;
      while (readings[k].tag == 0) readings[k] = slots[block_of(k)].read();
      slots[block_of(k)].clear();
      values[k] = readings[k].content;
    }
  };
  gpu::ThreadBlock::barrier();
  return detail::total_of_block<reduce_threads, rounds, false, T, T>(warp, 0, others + 1, span, op, load);
}

/// Each block takes `span` items. `slots` is null if there is one block, or if the sink takes parts.
template <class Job, class Reader>
SURI_RESIDENT_KERNEL(reduce_threads,
                     (is_cheap<Job> && sizeof(typename Job::Value) <= 32 ? Reader::resident_blocks : 0))
reduce_kernel(const GridOrigin origin, const Job job, const Reader reader, const Index span,
              TotalSlot<typename Job::Value>* slots, const int totals_span) {
  using T = typename Job::Value;
  // The sink's own fence covers only the block that calls it.
  constexpr bool must_fence = decltype(job.sink)::is_polled && decltype(job.source)::has_side_effects;
  detail::wait_for_grid_dependency(origin);
  const GpuWarp warp{reduce_threads};
  const bool is_first_thread = gpu::ThreadBlock::thread() == 0;
  const auto block = static_cast<int>(gpu::block_index());
  const auto others = static_cast<int>(gpu::block_count()) - 1;
  if (job.source.size == 0) return is_first_thread ? job.sink(job.start.init.value) : void();

  using Run = typename Job::Run;
  constexpr bool has_whole_steps = is_cheap<Job> && sizeof(T) <= 8;
  T total = detail::total_of_block<reduce_threads, Reader::rounds, has_whole_steps, Run, T>(
      warp, block * span, suri::min((block + 1) * span, reader.items), span, job.op,
      [&](Index first, int valid, Slot<Run>* values) { reader.load(job, warp, first, valid, values); });
  const bool collects = block == others && slots != nullptr;
  if (collects) total = detail::total_of_grid(warp, job.op, total, slots, others, totals_span);
  if (!is_first_thread) return;
  if (collects || others == 0) {
    job.sink(job.start.before(total, job.op));
  } else if (slots != nullptr) {
    if constexpr (must_fence) suri::fence<Scope::system>();
    slots[block].post(1, total);
  } else if constexpr (TakesParts<Job>) {
    job.sink.place->parts[block].post(total);
  }
}

/// Tells the sink to expect that many parts, if it can take them.
template <class Job>
bool expects_parts([[maybe_unused]] const Job& job, [[maybe_unused]] Index count) {
  if constexpr (TakesParts<Job>) {
    if (count > job.sink.place->most_parts) return false;
    job.sink.place->count = static_cast<int>(count);
    job.sink.place->start = job.start;
  }
  return TakesParts<Job>;
}

template <class Reader, class TApi, class Job>
void enqueue_reduce(Enqueuer<TApi>& enqueuer, const Job& job) {
  using Total = TotalSlot<typename Job::Value>;
  const Reader reader{job.source};
  // A user's function may be heavy, and is spread over more threads.
  const Index least_span = reduce_threads * (is_cheap<Job> ? suri::min(Reader::rounds, 4) : 1);
  const auto span_for = [&](Index blocks_per_unit) {
    return detail::bit_ceil(
        suri::divide_up(reader.items, blocks_per_unit * enqueuer.operation().device().compute_units));
  };
  // Short spans balance the load, but the last block has one more total to combine for each block.
  const Index span = suri::max(suri::clamp<Index>(span_for(8), least_span, Reader::most_span), span_for(48));
  const Index blocks = suri::max<Index>(1, suri::divide_up(reader.items, span));
  Total* slots = blocks == 1 || detail::expects_parts(job, blocks)
                     ? nullptr
                     : detail::scratch_for<Total>(enqueuer, blocks, Scratch::zeroed);
  const auto totals_span = static_cast<int>(detail::bit_ceil(suri::max<Index>(blocks, reduce_threads)));
  detail::enqueue_kernel(enqueuer, reduce_kernel<Job, Reader>, detail::linear_grid(blocks, reduce_threads),
                         Overlap::in_graphs, job, reader, span, slots, totals_span);
}

template <class Source, class T, class Op, class Sink>
template <class TApi>
void Reduction<Source, T, Op, Sink>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  if constexpr (Source::has_side_effects) {
    detail::enqueue_reduce<IndexReader<Reduction>>(enqueuer, *this);
  } else if constexpr (!Source::is_row_major) {
    detail::enqueue_reduce<IndexReader<Reduction>>(enqueuer, *this);
  } else {
    if constexpr (Source::rank > 1) {
      if (!source.is_flat) return detail::enqueue_reduce<IndexReader<Reduction>>(enqueuer, *this);
    }
    detail::enqueue_reduce<PackReader<Reduction>>(enqueuer, *this);
  }
}

}  // namespace suri::detail

#endif
