// How a warp and a block combine consecutive values in the order of pairwise.hpp.
#pragma once

#include <suri/kernel/detail/warp.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

using GpuWarp = Warp<gpu::ThreadBlock>;

/// The total of the first `valid` values, for all lanes of a whole warp. `values[k]` is number
/// `k * warp.size + lane`. Partner lanes each take half of the rounds, which saves most of the shuffles.
template <int Rounds, class T, class Op>
SURI_DEVICE T fold_rounds(const GpuWarp& warp, Slot<T> (&values)[static_cast<std::size_t>(Rounds)], int valid,
                          const Op& op) {
  // Two lanes `distance` apart swap one value. The lower then combines both lanes' `low`, and the upper both
  // lanes' `high`.
  const auto join = [&](const Slot<T>& low, const Slot<T>& high, int distance, int first_of_right) {
    const bool is_upper = (warp.lane & distance) != 0;
    const Slot<T> other = warp.shuffle(is_upper ? Slot<T>{low} : Slot<T>{high}, warp.lane ^ distance);
    Slot<T> left = is_upper ? Slot<T>{other} : Slot<T>{low};
    const Slot<T> right = is_upper ? Slot<T>{high} : Slot<T>{other};
    if (first_of_right < valid) left.value = static_cast<T>(op(left.value, right.value));
    return left;
  };
  const auto first_lane_of_right = [&](int distance) { return (warp.lane & -distance) | distance; };

  SURI_UNROLL
  for (int distance = 1; distance < Rounds; distance *= 2) {
    SURI_UNROLL
    for (int k = 0; k < Rounds / 2; ++k) {
      const int round = 2 * distance * k + (warp.lane & (2 * distance - 1));
      if (2 * distance * k < Rounds)
        values[k] = join(values[2 * k], values[2 * k + 1], distance,
                         round * warp.size + first_lane_of_right(distance));
    }
  }
  Slot<T> total = values[0];
  const int round = warp.lane & (Rounds - 1);
  SURI_UNROLL
  for (int distance = Rounds; distance < warp.size; distance *= 2)
    total = join(total, total, distance, round * warp.size + first_lane_of_right(distance));
  SURI_UNROLL
  for (int distance = 1; distance < Rounds; distance *= 2)
    total = join(total, total, distance, (first_lane_of_right(distance) & (Rounds - 1)) * warp.size);
  return total.value;
}

/// The total of the values from `first` to `end`, for all lanes. `load(first, valid, values)` sets those of
/// one step as `fold_rounds` takes them. With `HasWholeSteps`, full steps get a copy of the code with
/// no bounds checks.
template <int Rounds, bool HasWholeSteps, class Run, class T, class Op, class Load>
SURI_DEVICE T total_of_warp(const GpuWarp& warp, Index first, Index end, const Op& op, const Load& load) {
  const int step_size = Rounds * warp.size;
  // Lane n keeps the total of the latest complete group of 2^n steps, as PairwiseTotal does in an array.
  auto subtree = zeroed_slot<T>();
  SURI_NO_UNROLL
  for (unsigned step = 0;; ++step, first += step_size) {
    const bool is_last = end - first <= step_size;
    const int valid = is_last ? static_cast<int>(end - first) : step_size;
    const auto total_of_step = [&](int count) __attribute__((always_inline)) {
      Slot<Run> values[static_cast<std::size_t>(Rounds)];
      SURI_UNROLL
      for (Slot<Run>& value : values) value = zeroed_slot<Run>();
      load(first, count, values);
      return static_cast<T>(detail::fold_rounds<Rounds>(warp, values, count, op));
    };
    T total = HasWholeSteps && valid == step_size ? total_of_step(step_size) : total_of_step(valid);
    SURI_NO_UNROLL
    for (unsigned levels = is_last ? step : step & ~(step + 1); levels != 0; levels &= levels - 1)
      total = static_cast<T>(op(warp.shuffle(subtree, suri::countr_zero(levels)).value, total));
    if (is_last) return total;
    if (warp.lane == suri::countr_zero(~step)) subtree.value = total;
  }
}

/// The same for all threads of a block. `span` is a power of two that covers the values and the threads.
/// A barrier must come before the next call.
template <int Threads, int Rounds, bool HasWholeSteps, class Run, class T, class Op, class Load>
SURI_DEVICE T total_of_block(const GpuWarp& warp, Index first, Index end, Index span, const Op& op,
                             const Load& load) {
  auto& totals = gpu::ThreadBlock::shared<WarpTotals<T, Threads>, Op>();
  const Index warp_span = span / warp.count;
  const Index own_first = first + warp.index * warp_span;
  if (own_first < end) {
    const T total = detail::total_of_warp<Rounds, HasWholeSteps, Run, T>(
        warp, own_first, suri::min(own_first + warp_span, end), op, load);
    if (warp.lane == 0) totals.at[warp.index].value = total;
  }
  gpu::ThreadBlock::barrier();
  const int valid =
      suri::popcount(warp.ballot(warp.lane < warp.count && warp.lane * warp_span < end - first));
  Slot<T> values[1] = {totals.at[suri::min(warp.lane, valid - 1)]};
  return detail::fold_rounds<1>(warp, values, valid, op);
}

}  // namespace suri::detail

#endif
