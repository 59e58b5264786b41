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
  using OffsetType = Offset;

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

  [[gnu::flatten]] void operator()(Index tile, Index end_tile) const {
    const Job local = job;
    if (!local.tiles.are_valid()) return;
    const auto whole = [&](Index segment, Index begin, Index end) {
      if (local.out == nullptr) return;
      if (begin == end) return local.write(segment, local.start.init.value, true);
      local.write(segment, total_of(local, segment, begin, end), false);
    };
    for (; tile < end_tile; ++tile) {
      local.tiles.visit(tile, whole, [&](const Chunk& chunk) {
        Slot<T> total;
        total.value = total_of(local, chunk.segment, chunk.begin, chunk.end);
        local.post(chunk, tile, total);
      });
    }
  }

  static T total_of(const Job& local, [[maybe_unused]] Index segment, Index begin, Index end) {
    if constexpr (decltype(Job::source)::has_side_effects) {
      const auto at = [&](Index i) {
        return OnHost::call_at(local.source.call, Extents<2>{segment, begin + i});
      };
      return detail::total_of_runs<T>(end - begin, local.op, at, [](Index /*i*/) {});
    } else {
      const auto row = local.source.row(Extents<1>{begin});
      return detail::total_of_runs<T>(
          end - begin, local.op, [&](Index i) { return row.template at<OnHost>(i); },
          [&](Index i) { row.template prefetch<4096, Cache::l2>(i); });
    }
  }

  Job job;
};

#if SURI_DEVICE_COMPILER

template <class Job>
using RunsOf = SegmentRuns<typename Job::Value, typename Job::OffsetType, Job>;

/// Small elements need many warps to keep memory busy. A function of indices may be heavy, and gets no bound.
template <class Job>
constexpr int resident_segment_blocks() {
  using Source = decltype(Job::source);
  if constexpr (Source::has_side_effects) {
    return 0;
  } else {
    constexpr std::size_t bytes = suri::max(Source::bytes_read, 2 * sizeof(typename Job::Value));
    return bytes <= 8 ? 10 : bytes <= 16 ? 8 : 0;
  }
}

template <class Job>
SURI_RESIDENT_KERNEL(RunsOf<Job>::threads, resident_segment_blocks<Job>())
segment_totals_kernel(const GridOrigin origin, const Job job) {
  detail::wait_for_grid_dependency(origin);
  struct CutTotals {
    Slot<typename Job::Value> of_side[2];
  };
  RunsOf<Job> steps{origin, job.tiles, job.out == nullptr};
  // Posting them within the loop would take its registers.
  auto& cut_totals =
      gpu::ThreadBlock::shared<CutTotals[RunsOf<Job>::threads / min_warp_size], Job>()[steps.warp.index];
  if (!steps.has_work()) return;
  // Only small elements leave a lane the registers for several segments. And only shared memory keeps a
  // user's function from being fused with a user's operator.
  if constexpr (resident_segment_blocks<Job>() > 0 &&
                (BuiltIn<decltype(job.op)> || BuiltIn<decltype(job.source.call.function)>)) {
    steps.total_tiny_segments(job.source, job.op, [&](Index segment, const auto& total, bool is_empty) {
      job.write(segment, total, is_empty);
    });
  }
  while (steps.next()) {
    const auto total = steps.total_through(job.source, job.op);
    if (!steps.has_last_run()) continue;
    if (steps.cut_side >= 0) {
      cut_totals.of_side[steps.cut_side] = total;
    } else {
      job.write(steps.segment + steps.run.segment, total.value, steps.run.length == 0);
    }
  }
  gpu::ThreadBlock::warp_barrier();
  if (steps.warp.lane >= 2) return;
  const Chunk chunk = job.tiles.cut_at(steps.tile(), steps.warp.lane);
  if (chunk.count > 0) job.post(chunk, steps.tile(), cut_totals.of_side[steps.warp.lane]);
}

#endif

template <class Source, class Offset, class Out, class T, class Op>
template <class TApi>
void SegmentTotals<Source, Offset, Out, T, Op>::enqueue(Enqueuer<TApi>& enqueuer) const {
  if constexpr (TApi::is_gpu) {
#if SURI_DEVICE_COMPILER
    detail::enqueue_kernel(enqueuer, segment_totals_kernel<SegmentTotals>,
                           detail::grid_of_tiles<RunsOf<SegmentTotals>::threads>(enqueuer, tiles.tiles()),
                           Overlap::within_call, *this);
#endif
  } else {
    detail::enqueue_loop(enqueuer, tiles.tiles(), 1, SegmentTotalsLoop<SegmentTotals>{*this});
  }
}

}  // namespace suri::detail
