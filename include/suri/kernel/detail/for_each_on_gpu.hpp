#pragma once

#include <suri/kernel/detail/for_each_job.hpp>
#include <suri/kernel/detail/view_pointers.hpp>

namespace suri::detail {

/// How many indices a thread of the unrolled kernel takes.
inline constexpr int for_each_unroll = 4;

/// Below this, unrolling would leave a large GPU short of threads.
/// Rows gain earlier, as they share the work of finding an index.
template <int Rank>
inline constexpr Index least_unrolled_size = Index{1} << (Rank == 1 ? 20 : 19);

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

/// How a kernel's threads find their indices, beside the nest's extents.
template <int Rank>
struct GridMap {
  static constexpr int outer_rank = suri::max(Rank - 2, 1);

  GridMap(const Extents<Rank>& extents, int skipped_columns)
      : outer{leading(extents, Dimensions<outer_rank>{})}, skipped{skipped_columns} {}

  /// The dimensions along the grid's third axis.
  Numbering<outer_rank> outer;
  /// So many indices at the start of each row are left out.
  int skipped;

 private:
  template <int... D>
  static Extents<outer_rank> leading(const Extents<Rank>& extents, std::integer_sequence<int, D...> /*all*/) {
    return {extents[D]...};
  }
};

#if SURI_DEVICE_COMPILER

/// Calls `visit(index)` for `Unroll` values of dimension `D`, from `first` on, as far as they are below
/// `end`.
template <int D, int Unroll, int Step, bool IsRolled, int Rank, class Number, class F>
SURI_DEVICE void visit_along(Extents<Rank> index, Number first, Number end, const F& visit) {
  const auto visit_at = [&](Number i) {
    index[D] = i;
    visit(index);
  };
  if (!IsRolled && first + (Unroll - 1) * Step < end) {
    SURI_UNROLL
    for (int k = 0; k < Unroll; ++k) visit_at(first + k * Step);
  } else if constexpr (Unroll > 1) {
    SURI_NO_UNROLL
    for (Number i = first; i < suri::min(end, first + Unroll * Step); i += Step) visit_at(i);
  }
}

/// Calls `visit(index)` for the calling thread's indices, which it finds in the type `Number`. They lie a
/// block apart at rank 1, and otherwise in consecutive rows, so that a warp's accesses are contiguous and a
/// stencil can reuse its loads.
template <int Threads, int Unroll, bool IsRolled = false, class Number = Index, int Rank, class F>
SURI_DEVICE void visit_indices(const GridOrigin& origin, const Extents<Rank>& extents,
                               const GridMap<Rank>& map, const F& visit) {
  const auto block = [&](int axis) { return static_cast<Number>(block_index(origin, axis)); };
  const auto along = [&](int axis) {
    return block(axis) * gpu::thread_count(axis) + gpu::thread_index(axis);
  };
  const auto extent = [&](int d) { return static_cast<Number>(extents[d]); };
  Extents<Rank> index;
  if constexpr (Rank == 1) {
    const Number first = block(0) * (Unroll * Threads) + gpu::thread_index();
    detail::visit_along<0, Unroll, Threads, IsRolled>(index, first, extent(0), visit);
  } else {
    if constexpr (Rank > 2) {
      if (along(2) >= static_cast<Number>(map.outer.size())) return;
      const auto outer = Same<Number, Index> ? map.outer.index_at(along(2))
                                             : map.outer.index_at_32(static_cast<std::uint32_t>(along(2)));
      SURI_UNROLL
      for (int d = 0; d < Rank - 2; ++d) index[d] = outer[d];
    }
    if (along(0) >= extent(Rank - 1) || along(0) < static_cast<Number>(map.skipped)) return;
    index[Rank - 1] = along(0);
    detail::visit_along<Rank - 2, Unroll, 1, IsRolled>(index, along(1) * Unroll, extent(Rank - 2), visit);
  }
}

/// Never launched. It asks the compiler whether the body is light: short, and with no loop of its own. Only
/// around such a body does it unroll a loop unasked, and only then can it drop the mark.
template <class Nest, class Call>
SURI_KERNEL(for_each_threads)
weighing_kernel(const GridOrigin /*origin*/, const Nest nest, const unsigned rounds, const Call call) {
  Extents<Nest::rank> at;
  SURI_UNROLL
  for (int d = 0; d < Nest::rank; ++d) at[d] = gpu::thread_index();
  for (unsigned k = 0; k < (gpu::unrolls_open_loops ? rounds : 1) * for_each_unroll; ++k) {
    const unsigned two_or_three = 2 + k % 2;
    if (two_or_three * two_or_three == 5) gpu::ThreadBlock::reserve_static_shared<1, Nest>();
    at[suri::max(Nest::rank - 2, 0)] = k;
    call.on_device_at(nest.index(at), Dimensions<Nest::rank>{});
  }
}

/// The kernel for any loop.
template <int Threads, int Unroll, bool IsRolled, class Nest, class Call>
SURI_KERNEL(Threads)
for_each_kernel(const GridOrigin origin, const Nest nest, const GridMap<Nest::rank> map, const Call call) {
  if (origin.overlaps) gpu::launch_dependents();
  detail::visit_indices<Threads, Unroll, IsRolled>(
      origin, nest.extents, map, [&](const Extents<Nest::rank>& at) {
        // As late as possible, so that the arithmetic of the index runs while the previous kernel does.
        if (Unroll == 1 && origin.overlaps) gpu::wait_for_grid_dependency();
        call.on_device_at(nest.index(at), Dimensions<Nest::rank>{});
      });
}

/// One index for each thread, in 32 bits, as a hand-written kernel has it. At rank 1 it is one launch.
template <int Threads, class Nest, class Call, class... Void>
SURI_KERNEL(Threads)
restricted_for_each_kernel(const GridOrigin origin, const Nest nest, const GridMap<Nest::rank> map,
                           const Call call, Void* __restrict__... pointers) {
  const ViewPointers<Call> table{{pointers...}};
  const Call restricted = table.put_in(call);
  detail::visit_indices<Threads, 1, false, unsigned>(
      Nest::rank == 1 ? GridOrigin{} : origin, nest.extents, map, [&](const Extents<Nest::rank>& at) {
        Extents<Nest::rank> index = nest.index(at);
        SURI_UNROLL
        for (int d = 0; d < Nest::rank; ++d) index[d] = static_cast<int>(index[d]);
        restricted.template on_device_at<true>(index, Dimensions<Nest::rank>{});
      });
}

/// With restricted pointers, it may load for all of a thread's indices before any store.
template <int Threads, int Unroll, class Nest, class Call, class... Void>
SURI_KERNEL(Threads)
unrolled_for_each_kernel(const GridOrigin origin, const Nest nest, const GridMap<Nest::rank> map,
                         const Call call, Void* __restrict__... pointers) {
  const ViewPointers<Call> table{{pointers...}};
  const Call restricted = table.put_in(call);
  detail::visit_indices<Threads, Unroll>(origin, nest.extents, map, [&](const Extents<Nest::rank>& at) {
    restricted.template on_device_at<true>(nest.index(at), Dimensions<Nest::rank>{});
  });
}

/// From this rank on, it costs too much to find each index from its number.
inline constexpr int least_rank_of_slabs = 4;

/// The same for rows too few or too short for a grid: it runs over the indices' 32-bit numbers. At a high
/// rank, a number stands for `Unroll` values of the first index.
template <int Threads, int Unroll, class Nest, class Call, class... Void>
SURI_KERNEL(Threads)
numbered_for_each_kernel(const GridOrigin origin, const Nest nest, const Numbering<Nest::rank> numbers,
                         const Call call, Void* __restrict__... pointers) {
  const ViewPointers<Call> table{{pointers...}};
  const Call restricted = table.put_in(call);
  const auto visit = [&](const Extents<Nest::rank>& at) {
    restricted.template on_device_at<true>(nest.index(at), Dimensions<Nest::rank>{});
  };
  const auto block = static_cast<unsigned>(block_index(origin, 0));
  const auto size = static_cast<unsigned>(numbers.size());
  if constexpr (Nest::rank >= least_rank_of_slabs) {
    const unsigned number = block * Threads + gpu::thread_index();
    if (number >= size) return;
    const Extents<Nest::rank> at = numbers.index_at_32(number);
    detail::visit_along<0, Unroll, 1, false>(at, static_cast<unsigned>(at[0]) * Unroll,
                                             static_cast<unsigned>(nest.extents[0]), visit);
  } else {
    detail::visit_along<0, Unroll, Threads, false>(
        Extents<1>{}, block * (Unroll * Threads) + gpu::thread_index(), size,
        [&](const Extents<1>& number) { visit(numbers.index_at_32(static_cast<std::uint32_t>(number[0]))); });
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

/// Picks one of the kernels for a loop, and enqueues it. g++ cannot convert the name of a kernel with a pack
/// of restricted pointers to a pointer type, so a unary plus takes its address.
template <class TApi, class Nest, class Call, class Code>
class GpuLoop {
 public:
  GpuLoop(Enqueuer<TApi>& enqueuer, const ForEach<Nest, Call, Code>& loop)
      : enqueuer_{enqueuer},
        loop_{loop},
        size_{loop.nest.extents.product()},
        aligned_{loop.nest},
        skipped_{detail::align_rows(aligned_)} {}

  void enqueue() const {
    if constexpr (!Code::is_compact) {
      const auto try_with = [this](auto*... pointers) { return this->try_restricted(pointers...); };
      if (ViewPointers<Call>::pass_to(loop_.call, try_with)) return;
    }
    if constexpr (Code::unroll == 0 && Code::is_compact) {
      if (suits_unrolling()) return enqueue_general<unroll>();
    }
    enqueue_general<suri::max(Code::unroll, 1)>();
  }

 private:
  static constexpr int rank = Nest::rank;
  static constexpr int threads = Code::threads;
  static constexpr int unroll = Code::unroll > 0 ? Code::unroll : for_each_unroll;

  /// A loop has no use for static shared memory, so that can mark a kernel. `Tag` tells the kernels apart.
  template <int Tag, class... Parameters>
  static bool is_marked(void (*kernel)(Parameters...)) {
    static const bool has_mark = [kernel] {
      KernelLimits limits{};
      SURI_CHECK(TApi::kernel_limits(&limits, reinterpret_cast<const void*>(kernel)));
      return limits.static_shared_bytes > 0;
    }();
    return has_mark;
  }

  /// A heavy body would only get fewer and longer blocks, which balance badly.
  [[nodiscard]] bool suits_unrolling() const {
    return size_ >= least_unrolled_size<rank> && !is_marked<0>(weighing_kernel<Nest, Call>);
  }

  template <int Unroll>
  [[nodiscard]] GridShape grid() const {
    const Extents<rank> tile = loop_.tile != nullptr ? aligned_.to_nest(*loop_.tile) : Extents<rank>{};
    return detail::plan_for_each<TApi, threads, Unroll>(aligned_.extents,
                                                        loop_.tile != nullptr ? &tile[0] : nullptr);
  }

  [[nodiscard]] GridMap<rank> map() const { return {aligned_.extents, skipped_}; }

  [[nodiscard]] bool fits_32_bits(const GridShape& shape) const {
    for (int d = 0; d < rank; ++d) {
      const Index first = aligned_.first[d];
      if (first < INT32_MIN || first + aligned_.extents[aligned_.level_of(d)] > INT32_MAX) return false;
    }
    for (int axis = 0; axis < 3; ++axis) {
      if (shape.blocks[axis] > UINT32_MAX / shape.threads[axis]) return false;
    }
    return rank > 1 || detail::is_one_launch(shape, TApi::grid_limits);
  }

  /// Fences and ordered atomics do not hold for restricted pointers, so they mark their kernels.
  template <class... Void>
  bool try_restricted(Void*... pointers) const {
    // The pointers of many columns would slow the launch of a short loop.
    if (sizeof...(Void) > 16 && size_ < Index{1} << 19) return false;
    if (!detail::are_free_of_aliases(enqueuer_.operation(), loop_.call.parts().list, size_)) return false;
    if constexpr (Code::unroll > 1) {
      return !is_marked<unroll>(+unrolled_for_each_kernel<threads, unroll, Nest, Call, Void...>) &&
             try_unrolled(pointers...);
    } else {
      const auto single = +restricted_for_each_kernel<threads, Nest, Call, Void...>;
      if (is_marked<1>(single)) return false;
      if constexpr (Code::unroll == 0) {
        if (suits_unrolling() && try_unrolled(pointers...)) return true;
      }
      const GridShape shape = grid<1>();
      if (!fits_32_bits(shape) || detail::overlaps_in_graph(enqueuer_.operation(), shape)) return false;
      detail::enqueue_kernel(enqueuer_, single, shape, Overlap::never, aligned_, map(), loop_.call,
                             pointers...);
      return true;
    }
  }

  template <class... Void>
  bool try_unrolled(Void*... pointers) const {
    if constexpr (rank > 1) {
      const Extents<rank>& extents = loop_.nest.extents;
      const bool suits_slabs =
          rank >= least_rank_of_slabs && extents[0] >= unroll && extents[rank - 1] < 2 * least_block_width;
      if (loop_.tile == nullptr && (extents[rank - 2] < unroll || suits_slabs))
        return try_numbered(pointers...);
    }
    detail::enqueue_kernel(enqueuer_, +unrolled_for_each_kernel<threads, unroll, Nest, Call, Void...>,
                           grid<unroll>(), Overlap::never, aligned_, map(), loop_.call, pointers...);
    return true;
  }

  template <class... Void>
  bool try_numbered(Void*... pointers) const {
    if (size_ > INT32_MAX) return false;
    constexpr bool has_slabs = rank >= least_rank_of_slabs;
    Extents<rank> numbered = loop_.nest.extents;
    if (has_slabs) numbered[0] = suri::divide_up(numbered[0], unroll);
    detail::enqueue_kernel(
        enqueuer_, +numbered_for_each_kernel<threads, unroll, Nest, Call, Void...>,
        detail::plan_for_each<TApi, threads, (has_slabs ? 1 : unroll)>(Extents<1>{numbered.product()}),
        Overlap::never, loop_.nest, Numbering<rank>{numbered}, loop_.call, pointers...);
    return true;
  }

  template <int Unroll>
  void enqueue_general() const {
    detail::enqueue_kernel(
        enqueuer_, for_each_kernel<threads, Unroll, (Code::is_compact && Unroll > 1), Nest, Call>,
        grid<Unroll>(), Unroll == 1 ? Overlap::in_graphs : Overlap::never, aligned_, map(), loop_.call);
  }

  Enqueuer<TApi>& enqueuer_;
  const ForEach<Nest, Call, Code>& loop_;
  Index size_;
  Nest aligned_;
  int skipped_;
};

template <class Nest, class Call, class Code>
template <class TApi>
void ForEach<Nest, Call, Code>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  GpuLoop<TApi, Nest, Call, Code>{enqueuer, *this}.enqueue();
}

#endif

}  // namespace suri::detail
