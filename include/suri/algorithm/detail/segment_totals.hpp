// The kernels that find the total of each segment.
#pragma once

#include <suri/algorithm/detail/chunk_totals.hpp>
#include <suri/algorithm/detail/reduction.hpp>
#include <suri/algorithm/detail/segment_runs.hpp>

namespace suri::detail {

/// With no `out`, it only fills the tree of the cut segments, for a scan.
template <class Source, class Offset, class Out, class T, class Op>
struct SegmentTotals {
  using Value = T;

  template <class TApi>
  void enqueue(Enqueuer<TApi>& enqueuer) const;

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void write(Index segment, const T& total, bool is_empty) const {
    out[segment] = detail::result_as<Out>(is_empty ? T(start.init.value) : start.before(total, op));
  }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void post(const Chunk& chunk, Index tile, Slot<T> total) const {
    if (tree.post(chunk, tile, total, op) && out != nullptr) write(chunk.segment, total.value, false);
  }

  Source source;
  SegmentTiles<Offset> tiles;
  ChunkTotals<T> tree;
  Out* out;
  Op op;
  Start<T> start;
};

template <class Job>
struct SegmentTotalsLoop {
  using T = typename Job::Value;
  using Source = decltype(Job::source);
  static constexpr int most_span = tile_runs * segment_run<T>;

  [[gnu::flatten]] void operator()(Index tile, Index end_tile) const {
    const Job local = job;
    if (!local.tiles.are_valid()) return;
    for (; tile < end_tile; ++tile) {
      if constexpr (Same<decltype(local.source.call.function), Identity> && !Source::has_side_effects) {
        const auto* in = local.source.first().data();
        run_tile(local, tile, [&](Index /*segment*/, Index begin, Index end) {
          for (Index i = begin; i < end; i += 4 * Source::values_per_line)
            detail::prefetch_ahead<4096>(in + i);
          return detail::total_of_runs<T>(end - begin, local.op,
                                          [&](Index i) -> const auto& { return in[begin + i]; });
        });
      } else {
        run_with_function(local, tile);
      }
    }
  }

  /// A function's values pass through memory, so that no product is fused with the sum. Those of elements are
  /// found in one loop for the whole tile, whose loads no mispredicted end of a segment holds up.
  static void run_with_function(const Job& local, Index tile) {
    Slot<T> values[static_cast<std::size_t>(2 * most_span)];
    const auto find_values = [&](Index count, const auto& at) {
      SURI_INDEPENDENT_LOOP
      for (Index i = 0; i < count; ++i) values[i].value = static_cast<T>(at(i));
      asm("" : "+m"(values));
    };
    Index first = 0;
    if constexpr (!Source::has_side_effects) {
      first = local.tiles.first_element(tile);
      const auto row = local.source.row(Extents<1>{first});
      find_values(local.tiles.first_element(tile + 1) - first,
                  [&](Index i) { return row.template at<OnHost>(i); });
    }
    run_tile(local, tile, [&]([[maybe_unused]] Index segment, Index begin, Index end) {
      if constexpr (Source::has_side_effects) {
        first = begin;
        find_values(end - begin, [&](Index i) {
          return OnHost::call_at(local.source.call, Extents<2>{segment, begin + i});
        });
      }
      const Slot<T>* own = values + (begin - first);
      return detail::total_of_runs<T>(end - begin, local.op,
                                      [&](Index i) -> const T& { return own[i].value; });
    });
  }

  template <class TotalOf>
  static void run_tile(const Job& local, Index tile, const TotalOf& total_of) {
    const auto whole = [&](Index segment, Index begin, Index end) {
      if (local.out != nullptr)
        local.write(segment, begin == end ? local.start.init.value : total_of(segment, begin, end),
                    begin == end);
    };
    local.tiles.visit(tile, whole, [&](const Chunk& chunk) {
      Slot<T> total;
      total.value = total_of(chunk.segment, chunk.begin, chunk.end);
      local.post(chunk, tile, total);
    });
  }

  Job job;
};

#if SURI_DEVICE_COMPILER

template <class Job>
using RunsOf = SegmentRuns<typename Job::Value, Job>;

template <class Job>
SURI_RESIDENT_KERNEL(RunsOf<Job>::threads, 0)
segment_totals_kernel(const GridOrigin origin, const Job job) {
  detail::wait_for_grid_dependency(origin);
  for (RunsOf<Job> steps{origin, job.tiles, job.out == nullptr}; steps.next(job.tiles);) {
    steps.load(job.source);
    const auto total = steps.total_through(job.op);
    if (!steps.is_last() || steps.run.number != steps.run.count - 1) continue;
    if (steps.is_long) {
      job.post(job.tiles.chunk_of(steps.segment, steps.tile), steps.tile, total);
    } else {
      job.write(steps.segment + steps.run.segment, total.value, steps.run.length == 0);
    }
  }
}

#endif

template <class Source, class Offset, class Out, class T, class Op>
template <class TApi>
void SegmentTotals<Source, Offset, Out, T, Op>::enqueue(Enqueuer<TApi>& enqueuer) const {
  if constexpr (TApi::is_gpu) {
#if SURI_DEVICE_COMPILER
    detail::enqueue_kernel(enqueuer, segment_totals_kernel<SegmentTotals>,
                           detail::grid_of_tiles<RunsOf<SegmentTotals>::threads>(enqueuer, tiles.tiles()),
                           Overlap::in_graphs, *this);
#endif
  } else {
    detail::enqueue_loop(enqueuer, tiles.tiles(), 1, SegmentTotalsLoop<SegmentTotals>{*this});
  }
}

}  // namespace suri::detail
