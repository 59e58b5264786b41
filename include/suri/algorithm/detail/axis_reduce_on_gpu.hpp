// Chooses how the kernels of a reduction along axes share out the slices, and launches them.
#pragma once

#include <suri/algorithm/detail/axis_kernels.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

/// Whether every run is consecutive in memory, and aligned for a pack.
template <int Run, class In>
bool has_aligned_runs(const In* in, const AxisPlan& plan) {
  bool has = plan.slice.step() == 1 && detail::is_aligned(in, Pack<In, Run>::word_bytes) &&
             (plan.slice.rank == 1 || plan.slice.row_length() % Run == 0);
  for (int d = 0; d < max_view_rank; ++d) {
    has = has && plan.outputs.axes[d].strides[0] % Run == 0 &&
          (d == 0 || plan.slice.axes[d].strides[0] % Run == 0);
  }
  return has;
}

inline int log2_ceil(Index count) {
  return suri::countr_zero(static_cast<std::uint64_t>(detail::bit_ceil(count)));
}

/// Cuts slices into parts until the GPU has enough threads, and gives each block as many parts of as many
/// slices as leaves the fewest threads idle.
template <class Tile>
void split_long_slices(AxisSplit& split, const AxisPlan& plan, Index lanes, int compute_units) {
  constexpr Index lane_step = Tile::run * Tile::rounds;
  constexpr Index most_steps = Index{1} << Tile::step_bits;
  const Index size = plan.slice.size;
  const Index outputs = plan.outputs.size;
  // One block combines a slice's chunks.
  const auto most_in_block = [&] { return Tile::most_parts * most_steps * lanes * lane_step; };
  const auto is_too_long = [&] { return size > most_in_block() * most_in_block(); };
  lanes = suri::min(lanes, detail::bit_ceil(suri::divide_up(size, lane_step)));
  if (is_too_long()) lanes = min_warp_size;
  if (is_too_long())
    detail::fail(ErrorKind::invalid_argument, "a GPU cannot reduce slices of %ld elements", size);

  const Index step_size = lanes * lane_step;
  const Index steps = suri::divide_up(size, step_size);
  const Index wanted_parts = suri::divide_up(Index{2048} * compute_units, outputs * lanes);
  Index part_steps = detail::bit_ceil(suri::divide_up(steps, suri::min(wanted_parts, most_in_block())));
  // Combining chunks takes as long as a few steps.
  if (steps <= 4 * Tile::most_parts)
    part_steps = suri::max(part_steps, detail::bit_ceil(suri::divide_up(steps, Tile::most_parts)));
  split.span = suri::min(part_steps, most_steps) * step_size;
  split.lane_bits = detail::log2_ceil(lanes);

  const Index all_parts = suri::divide_up(size, split.span);
  double least_cost = 0;
  for (Index parts = Tile::most_parts; parts >= 1; parts /= 2) {
    const Index slices = Tile::threads / (lanes * parts);
    const Index chunks = suri::divide_up(all_parts, parts);
    // Reporting its chunk takes a block a little longer, and at least as long as a step.
    const double reporting = suri::max(0.1, static_cast<double>(step_size) / static_cast<double>(split.span));
    const double cost =
        static_cast<double>(chunks * suri::divide_up(outputs, slices)) * (chunks > 1 ? 1 + reporting : 1);
    if (parts < Tile::most_parts && (cost >= 0.98 * least_cost || chunks > 2 * parts * step_size)) continue;
    least_cost = cost;
    split.slice_bits = detail::log2_ceil(slices);
    split.chunks = chunks;
    split.totals_span = suri::max(detail::bit_ceil(suri::divide_up(chunks, parts)), step_size);
  }
}

template <Slices Kind, class TApi, class Job>
void enqueue_long_slices(Enqueuer<TApi>& enqueuer, const Job& job, AxisSplit split, Index lanes) {
  using Tile = AxisTiling<Job, Kind>;
  using T = typename Job::Value;
  detail::split_long_slices<Tile>(split, job.plan, lanes, enqueuer.operation().device().compute_units);
  const Index groups = suri::divide_up(job.plan.outputs.size, Index{1} << split.slice_bits);
  T* chunk_totals = nullptr;
  unsigned* ended = nullptr;
  if (split.chunks > 1) {
    chunk_totals = detail::scratch_for<T>(enqueuer, groups * split.chunks << split.slice_bits);
    ended = detail::scratch_for<unsigned>(enqueuer, groups, Scratch::zeroed);
  }
  detail::enqueue_kernel(enqueuer, long_slices_kernel<Job, Tile>,
                         GridShape{{groups, split.chunks, 1}, {Tile::threads, 1, 1}}, Overlap::in_graphs, job,
                         split, chunk_totals, ended);
}

template <class In, class F, class T, class Op, class Out>
template <class TApi>
void AxisReduction<In, F, T, Op, Out>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  using Tile = AxisTiling<AxisReduction, Slices::short_lines>;
  const Index size = plan.slice.size;
  const Index runs = suri::divide_up(size, Tile::run);
  const bool is_line = plan.slice.rank == 1;
  const bool is_along = plan.runs_along_slices() && (is_line || plan.slice.row_length() >= 8);
  // Along a slice, many lanes pay for their shuffles only if it is long. Across slices, lanes share one only
  // if a row of outputs cannot fill a warp.
  const Index lanes = !is_along
                          ? suri::max<Index>(min_warp_size / detail::bit_ceil(plan.outputs.row_length()), 1)
                      : size >= 2048 ? min_warp_size
                      : size >= 512  ? 8
                      : size >= 48   ? 4
                                     : 2;
  AxisSplit split{};
  split.has_packs = detail::has_aligned_runs<Tile::run>(in, plan);
  if (is_line && runs <= (is_along ? 8 : 4)) {
    split.lane_bits = detail::log2_ceil(runs);
    split.slice_bits = detail::log2_ceil(Tile::threads) - split.lane_bits;
    const Index blocks = suri::divide_up(plan.outputs.size, Index{Tile::rounds} << split.slice_bits);
    return detail::enqueue_kernel(enqueuer, short_slices_kernel<AxisReduction, Tile>,
                                  detail::linear_grid(blocks, Tile::threads), Overlap::in_graphs, *this,
                                  split);
  }

  if (is_line) {
    detail::enqueue_long_slices<Slices::long_lines>(enqueuer, *this, split, lanes);
  } else {
    detail::enqueue_long_slices<Slices::of_rows>(enqueuer, *this, split, lanes);
  }
}

}  // namespace suri::detail

#endif
