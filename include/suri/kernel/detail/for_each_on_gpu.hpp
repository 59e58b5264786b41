#pragma once

#include <suri/kernel/detail/for_each_job.hpp>
#include <suri/kernel/detail/view_pointers.hpp>

namespace suri::detail {

/// How many indices a thread of the unrolled kernel takes.
inline constexpr int for_each_unroll = 4;

/// Below this, unrolling would leave a large GPU short of threads.
inline constexpr Index least_unrolled_size = Index{1} << 20;

/// A narrower block would leave a warp's accesses scattered.
inline constexpr unsigned least_block_width = 32;

/// The grid's axes are the last dimension, the one before, and all the others together. `tile` may be null.
GridShape plan_rows(const Index* extents, const Index* tile, int rank, int threads, int unroll,
                    const GridLimits& limits);

template <class TApi, int Threads, int Unroll, int Rank>
GridShape plan_for_each(const Extents<Rank>& extents, const Index* tile = nullptr) {
  if (Rank > 1) return detail::plan_rows(&extents[0], tile, Rank, Threads, Unroll, TApi::grid_limits);
  return detail::linear_grid(suri::divide_up(extents[0], Index{Threads} * Unroll), Threads);
}

/// The dimension along which a thread of the unrolled kernel takes its indices.
template <int Rank>
inline constexpr int unrolled_dimension = Rank > 1 ? Rank - 2 : 0;

#if SURI_DEVICE_COMPILER

/// Calls `visit(index)` for the calling thread's indices. The grid's axes give them with no division up to
/// rank 3. They lie a block apart at rank 1, and otherwise in consecutive rows, so that a warp's accesses are
/// contiguous and a stencil can reuse its loads. The first `skipped` of each row are left out.
template <int Threads, int Unroll, bool IsRolled = false, int Rank, class F>
SURI_DEVICE void visit_indices(const GridOrigin& origin, const Extents<Rank>& extents, int skipped,
                               const F& visit) {
  const auto along = [&](int axis) {
    return block_index(origin, axis) * gpu::thread_count(axis) + gpu::thread_index(axis);
  };
  constexpr int unrolled = unrolled_dimension<Rank>;
  constexpr int step = Rank == 1 ? Threads : 1;
  Extents<Rank> index;
  if constexpr (Rank > 2) detail::set_index<Rank - 3>(index, extents, along(2));
  if constexpr (Rank > 1) index[Rank - 1] = along(0);
  const Index first =
      Rank == 1 ? block_index(origin, 0) * (Unroll * step) + gpu::thread_index() : along(1) * Unroll;
  const Index end = extents[unrolled];
  if (index[Rank - 1] >= extents[Rank - 1] || index[0] >= extents[0]) return;
  if (Rank > 1 && index[Rank - 1] < skipped) return;
  const auto visit_at = [&](Index i) {
    index[unrolled] = i;
    visit(index);
  };
  if (!IsRolled && first + (Unroll - 1) * step < end) {
    // As late as possible, so that the arithmetic above runs while the previous kernel does.
    if (Unroll == 1 && origin.overlaps) gpu::wait_for_grid_dependency();
    SURI_UNROLL
    for (int k = 0; k < Unroll; ++k) visit_at(first + k * step);
  } else if constexpr (Unroll > 1) {
    SURI_NO_UNROLL
    for (Index i = first; i < suri::min(end, first + Unroll * step); i += step) visit_at(i);
  }
}

template <int Threads, int Unroll, bool IsRolled, class Nest, class Call>
SURI_KERNEL(Threads)
for_each_kernel(const GridOrigin origin, const Nest nest, const int skipped, const Call call) {
  if (origin.overlaps) gpu::launch_dependents();
  detail::visit_indices<Threads, Unroll, IsRolled>(
      origin, nest.extents, skipped,
      [&](const Extents<Nest::rank>& at) { call.on_device_at(nest.index(at), Dimensions<Nest::rank>{}); });
}

/// nvcc honours `__restrict__` only on a kernel's own parameters, so the pointers of views and columns
/// are passed again one by one. It may then load for all of a thread's indices before any store. `IsNumbered`
/// is for too few rows to unroll across: the kernel then runs over the indices' 32-bit numbers.
template <int Threads, int Unroll, bool IsNumbered, class Nest, class Call, class... Void>
SURI_KERNEL(Threads)
unrolled_for_each_kernel(const GridOrigin origin, const Numbering<Nest::rank> numbers, const Nest nest,
                         const int skipped, const Call call, Void* __restrict__... pointers) {
  const ViewPointers<Call> table{{pointers...}};
  const Call restricted = table.put_in(call);
  const auto visit = [&](const Extents<Nest::rank>& at) {
    restricted.template on_device_at<true>(nest.index(at), Dimensions<Nest::rank>{});
  };
  if constexpr (IsNumbered) {
    detail::visit_indices<Threads, Unroll>(
        origin, Extents<1>{numbers.size()}, 0,
        [&](const Extents<1>& number) { visit(numbers.index_at_32(static_cast<std::uint32_t>(number[0]))); });
  } else {
    detail::visit_indices<Threads, Unroll>(origin, nest.extents, skipped, visit);
  }
}

/// Starts the rows at a multiple of the warp's width, where arrays tend to be aligned: a warp whose stores
/// straddle two cache lines is slower. Returns how many indices that adds to a row.
template <class Nest>
int align_rows(Nest& nest) {
  Index& first = nest.first[nest.fastest_dimension()];
  Index& width = nest.extents[Nest::rank - 1];
  const auto added = static_cast<int>(first & (least_block_width - 1));
  // One more warp pays only in a long row.
  const bool adds_warp =
      suri::divide_up(width + added, least_block_width) > suri::divide_up(width, least_block_width);
  if (Nest::rank == 1 || added > width / 8 || (adds_warp && width < 16 * Index{least_block_width})) return 0;
  first -= added;
  width += added;
  return added;
}

template <class Nest, class Call, class Code>
template <class TApi>
void ForEach<Nest, Call, Code>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  constexpr int rank = Nest::rank;
  constexpr int threads = Code::threads;
  constexpr int unroll = Code::unroll > 0 ? Code::unroll : for_each_unroll;
  const Index size = nest.extents.product();
  const bool unrolls = Code::unroll > 0 || size >= least_unrolled_size;
  const bool has_few_rows = rank > 1 && nest.extents[unrolled_dimension<rank>] < unroll;
  const Extents<rank> nested_tile = tile != nullptr ? nest.to_nest(*tile) : Extents<rank>{};
  const Index* block = tile != nullptr ? &nested_tile[0] : nullptr;
  Nest aligned = nest;
  const int skipped = detail::align_rows(aligned);

  if constexpr (!Code::is_compact) {
    constexpr bool may_number = rank > 1 && unroll > 1;
    const bool is_numbered = may_number && tile == nullptr &&
                             (has_few_rows || (rank > 3 && nest.extents[rank - 1] < least_block_width));
    if (unrolls && !(is_numbered && size > INT32_MAX) &&
        detail::are_free_of_aliases(enqueuer.operation(), call.parts().list)) {
      return ViewPointers<Call>::pass_to(call, [&]<class... Void>(Void*... pointers) {
        detail::enqueue_kernel(
            enqueuer,
            is_numbered ? unrolled_for_each_kernel<threads, unroll, may_number, Nest, Call, Void...>
                        : unrolled_for_each_kernel<threads, unroll, false, Nest, Call, Void...>,
            is_numbered ? detail::plan_for_each<TApi, threads, unroll>(Extents<1>{size})
                        : detail::plan_for_each<TApi, threads, unroll>(aligned.extents, block),
            Overlap::never, Numbering<rank>{nest.extents}, is_numbered ? nest : aligned, skipped, call,
            pointers...);
      });
    }
  }
  const auto enqueue = [&]<int Unroll>() {
    detail::enqueue_kernel(enqueuer,
                           for_each_kernel<threads, Unroll, (Code::is_compact && Unroll > 1), Nest, Call>,
                           detail::plan_for_each<TApi, threads, Unroll>(aligned.extents, block),
                           Unroll == 1 ? Overlap::in_graphs : Overlap::never, aligned, skipped, call);
  };
  if constexpr (Code::unroll > 0) {
    enqueue.template operator()<unroll>();
  } else if (Code::is_compact && unrolls) {
    enqueue.template operator()<Code::is_compact ? unroll : 1>();
  } else {
    enqueue.template operator()<1>();
  }
}

#endif

}  // namespace suri::detail
