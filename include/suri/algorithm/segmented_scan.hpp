// Scans that start afresh in each segment. The output may be the input. Elements before the first offset and
// from the last on are left alone.
//
// A result is the total of what precedes its run, combined with the serial total within the run. The totals
// of the chunks of long segments come from a pass before.
#pragma once

#include <suri/algorithm/detail/segment_totals.hpp>

namespace suri {
namespace detail {

/// A total of what may be no values at all, since an operator need have no identity.
template <class T>
struct Prefix {
  SURI_CALLS_ANY
  template <class Op>
  [[nodiscard]] SURI_FN SURI_INLINE Prefix then(const Slot<T>& next, const Op& op) const {
    Prefix longer{next, true};
    if (exists) longer.total.value = static_cast<T>(op(total.value, next.value));
    return longer;
  }

  Slot<T> total;
  bool exists;
};

template <bool Exclusive, class In, class Offset, class Out, class T, class Op>
struct SegmentedScan {
  using Value = T;
  using OffsetType = Offset;
  using Result = Out;
  using Totals = SegmentTotals<ElementSource<Identity, View<const In>>, Offset, Out, T, Op>;

  /// What precedes each segment: the start value of an exclusive scan.
  [[nodiscard]] SURI_FN Prefix<T> start() const { return {totals.start.init, Exclusive}; }

  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN SURI_INLINE Prefix<T> before(const Chunk& chunk, Index tile) const {
    return chunk.number > 0 ? start().then(totals.tree.before(chunk, tile, totals.op), totals.op) : start();
  }

  /// Calls `put(i, result)` after it has read `at(i)`. The run must have a value.
  SURI_CALLS_ANY
  template <class At, class Put>
  SURI_FN SURI_INLINE void scan_run(const Prefix<T>& prefix, int length, const At& at, const Put& put) const {
    const auto after_prefix = [&](const T& total) {
      return prefix.exists ? static_cast<T>(totals.op(prefix.total.value, total)) : total;
    };
    auto serial = static_cast<T>(at(0));
    put(0, detail::with_one_nan<Op>(Exclusive ? prefix.total.value : after_prefix(serial)));
    SURI_UNROLL
    for (int i = 1; i < segment_run<T> && i < length; ++i) {
      const auto through = static_cast<T>(totals.op(serial, static_cast<T>(at(i))));
      put(i, detail::with_one_nan<Op>(after_prefix(Exclusive ? serial : through)));
      serial = through;
    }
  }

  Totals totals;
  Out* out;
};

template <class Job>
struct SegmentedScanLoop {
  using T = typename Job::Value;

  [[gnu::flatten]] void operator()(Index tile, Index end_tile) const {
    const Job local = job;
    if (!local.totals.tiles.are_valid()) return;
    for (; tile < end_tile; ++tile) {
      local.totals.tiles.visit(
          tile, [&](Index /*segment*/, Index begin, Index end) { scan(local, local.start(), begin, end); },
          [&](const Chunk& chunk) { scan(local, local.before(chunk, tile), chunk.begin, chunk.end); });
    }
  }

  static void scan(const Job& local, const Prefix<T>& start, Index begin, Index end) {
    constexpr int length = segment_run<T>;
    const auto& op = local.totals.op;
    const auto* in = local.totals.source.first().data() + begin;
    const auto count = static_cast<int>(end - begin);
    auto* out = local.out + begin;
    const auto scan_run = [&](const Prefix<T>& prefix, int first, int size) {
      local.scan_run(
          prefix, size, [&](int i) -> const auto& { return in[first + i]; },
          [&](int i, const T& result) { out[first + i] = detail::result_as<typename Job::Result>(result); });
    };
    if (count <= length) return count > 0 ? scan_run(start, 0, count) : void();
    Slot<T> through[tile_runs];
    const Index runs = detail::total_each_run<T>(
        count, op, [&](Index i) { return in[i]; }, [&](Index i) { detail::prefetch_ahead<4096>(in + i); },
        through);
    detail::scan_pairwise(through, static_cast<int>(runs), op);
    scan_run(start, 0, length);
    // Whole runs get a loop of their own, which has no test but its end.
    int first = length;
    for (; first + length < count; first += length) {
      detail::prefetch_ahead<2048>(out + first);
      scan_run(start.then(through[first / length - 1], op), first, length);
    }
    scan_run(start.then(through[first / length - 1], op), first, count - first);
  }

  Job job;
};

#if SURI_DEVICE_COMPILER

template <class Job>
SURI_KERNEL(RunsOf<Job>::threads)
segmented_scan_kernel(const GridOrigin origin, const Job job) {
  using T = typename Job::Value;
  detail::wait_for_grid_dependency(origin);
  const auto& tiles = job.totals.tiles;
  Prefix<T> start = job.start();
  Slot<T> earlier_steps = start.total;
  for (RunsOf<Job> steps{origin, tiles}; steps.next();) {
    const GpuWarp& warp = steps.warp;
    const Slot<T> through = steps.total_through(job.totals.source, job.totals.op);
    if (steps.step <= 0)
      start = steps.cut_side == 0 ? job.before(tiles.cut_at(steps.tile(), 0), steps.tile()) : job.start();
    // The first lane gets the last one's total, and keeps it for the next step.
    const Slot<T> left = warp.shuffle(through, (warp.lane - 1) & (warp.size - 1));
    if (steps.run.length > 0) {
      const bool is_first = steps.step <= 0 && steps.run.number == 0;
      job.scan_run(
          is_first ? start
                   : start.then(warp.lane == 0 ? Slot<T>{earlier_steps} : Slot<T>{left}, job.totals.op),
          steps.run.length, [&](int i) -> const T& { return steps.of_run(i); },
          [&](int i, const T& result) { steps.of_run(i) = result; });
    }
    earlier_steps = left;
    gpu::ThreadBlock::warp_barrier();
    SURI_UNROLL_BY(4)
    for (int round = 0, i = warp.lane; i < steps.count; ++round, i += warp.size)
      job.out[steps.first + i] = detail::result_as<typename Job::Result>(steps.of_round(round));
  }
}

#endif

template <class TApi, class Job>
void enqueue_segmented_scan(Enqueuer<TApi>& enqueuer, const Job& job) {
  const auto& tiles = job.totals.tiles;
  tiles.enqueue(enqueuer);
  if (job.totals.source.size > tiles.span()) job.totals.enqueue(enqueuer);
  if constexpr (TApi::is_gpu) {
#if SURI_DEVICE_COMPILER
    detail::enqueue_kernel(enqueuer, segmented_scan_kernel<Job>,
                           detail::grid_of_tiles<RunsOf<Job>::threads>(enqueuer, tiles.tiles()),
                           Overlap::in_graphs, job);
#endif
  } else {
    detail::enqueue_loop(enqueuer, tiles.tiles(), 1, SegmentedScanLoop<Job>{job});
  }
}

template <bool Exclusive, class T, class TApi, class In, class Offsets, class Out, class Op>
void scan_segments(const StreamBase<TApi>& stream, Site site, Schedule schedule, const In& in,
                   const Offsets& offsets, const TileTable& prepared, const Out& out, const Slot<T>& init,
                   const Op& op) {
  using Job = SegmentedScan<Exclusive, typename In::value_type, typename Offsets::value_type,
                            typename Out::value_type, T, Op>;
  if constexpr (can_launch<TApi, Op, T>() && can_combine<T, Op, typename In::value_type>()) {
    const char* name = Exclusive ? "segmented_exclusive_scan" : "segmented_inclusive_scan";
    const auto check = [&] {
      detail::require_same_shape(Access::handle(in), Access::handle(out));
      detail::require_apart(Access::handle(in), Access::handle(out), true);
      detail::require_apart(Access::handle(offsets), Access::handle(out), false);
    };
    detail::check_operands(stream, name, site, check, in, offsets, out);
    Packed packed_in{stream, in, site};
    Packed packed_offsets{stream, offsets, site};
    Packed packed_out{stream, out, site};
    const auto from = packed_in.flat();
    const auto bounds = packed_offsets.flat();
    const auto to = packed_out.flat();
    const auto enqueue = [&](Enqueuer<TApi>& enqueuer) {
      constexpr Index span = tile_runs * segment_run<T>;
      const auto tiles = detail::balanced_tiles(enqueuer, bounds, prepared, from.size(), span, span);
      const ChunkTotals<T> tree{enqueuer, tiles.tiles(), true};
      const typename Job::Totals totals{{Identity{}, from}, tiles, tree, nullptr, op, {init, false}};
      detail::enqueue_segmented_scan(enqueuer, Job{totals, to.data()});
    };
    if (Submission submission{stream, name, site, schedule}; !offsets.empty()) {
      submission.submit(JobOf{enqueue}, detail::bind(op, from, bounds, to).parts().list,
                        StartValue<T>{init.value}, prepared);
    }
    packed_out.write_back();
  }
}

}  // namespace detail

/// `out[i] = in[offsets[s]] op ... op in[i]`, for each element i of each segment s.
template <RuntimeApi TApi, detail::Input In, detail::OffsetsInput Offsets, detail::Output Out,
          std::copy_constructible Op = Plus, detail::AnyOptions O = detail::NoOptions>
void segmented_inclusive_scan(const StreamBase<TApi>& stream, In&& in, Offsets&& offsets, Out&& out,
                              const Op& op = {}, const O& options = {}, Site site = Site::here()) {
  using T = detail::ScanType<detail::OperatorOr<Plus, Op>, detail::ValueOf<In>, detail::ValueOf<Out>>;
  detail::scan_segments<false, T>(stream, site, detail::options_among(op, options).run.schedule,
                                  detail::input_view(in), detail::input_view(offsets),
                                  detail::TileTable::of(offsets), detail::view_of(out),
                                  detail::zeroed_slot<T>(), detail::operator_or<Plus>(op));
}

/// `out[i] = init op in[offsets[s]] op ... op in[i - 1]`
template <RuntimeApi TApi, detail::Input In, detail::OffsetsInput Offsets, detail::Output Out,
          std::copy_constructible Init, std::copy_constructible Op = Plus,
          detail::AnyOptions O = detail::NoOptions>
void segmented_exclusive_scan(const StreamBase<TApi>& stream, In&& in, Offsets&& offsets, Out&& out,
                              const Init& init, const Op& op = {}, const O& options = {},
                              Site site = Site::here()) {
  static_assert(!detail::BuiltIn<Init>, "an exclusive scan takes its start value before its operator");
  using Combine = detail::OperatorOr<Plus, Op>;
  using T = detail::ScanType<Combine, detail::ValueOf<In>, detail::ValueOf<Out>, Init>;
  detail::scan_segments<true, T>(stream, site, detail::options_among(op, options).run.schedule,
                                 detail::input_view(in), detail::input_view(offsets),
                                 detail::TileTable::of(offsets), detail::view_of(out),
                                 detail::start_as<T, Combine>(init), detail::operator_or<Plus>(op));
}

}  // namespace suri
