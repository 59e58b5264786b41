#pragma once

#include <suri/kernel/submission.hpp>

namespace suri {
namespace detail {

/// The extents of a for_each, and where it was called: no default argument can follow a pack.
template <int Rank>
struct Domain {
  Domain(Extents<Rank> sizes, Site caller = Site::here())
      : extents{sizes}, site{caller} {}               // NOLINT(*-explicit-*)
  Domain(Integer auto x, Site caller = Site::here())  // NOLINT(*-explicit-*)
    requires(Rank == 1)
      : extents{x}, site{caller} {}
  Domain(Integer auto y, Integer auto x, Site caller = Site::here())
    requires(Rank == 2)
      : extents{y, x}, site{caller} {}
  Domain(Integer auto z, Integer auto y, Integer auto x, Site caller = Site::here())
    requires(Rank == 3)
      : extents{z, y, x}, site{caller} {}

  Extents<Rank> extents;
  Site site;
};

struct TooManyExtents {
  template <int Rank>
    requires(Rank > max_loop_rank)
  TooManyExtents(Extents<Rank> /*extents*/) {}  // NOLINT(*-explicit-*)
  template <Integer... Sizes>
    requires(sizeof...(Sizes) > max_loop_rank)
  TooManyExtents(Sizes... /*sizes*/) {}  // NOLINT(*-explicit-*)
};

template <int Rank, class Call>
struct ForEachLoop {
  /// Where the indices of a row fit 32 bits, a compiler that knows it can vectorise far more.
  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    extents[Rank - 1] <= INT32_MAX ? run<int>(begin, end) : run<Index>(begin, end);
  }

  template <class Counter>
  void run(Index begin, Index end) const {
    // A copy that no store in the loop can alias, so its members stay in registers.
    const Call local = call;
    const Extents<Rank> size = extents;
    detail::for_each_row<WholeRows::own_loop>(size, begin, end, [&](Extents<Rank> index, Index count) {
      const auto first = static_cast<Counter>(index[Rank - 1]);
      const auto last = static_cast<Counter>(index[Rank - 1] + count);
      SURI_INDEPENDENT_LOOP
      for (Counter x = first; x < last; ++x) {
        index[Rank - 1] = x;
        local.on_host_at(index, Dimensions<Rank>{});
      }
    });
  }

  Extents<Rank> extents;
  Call call;
};

template <int Rank, class Call>
struct ForEach {
  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
    const Index count = extents.product();
    detail::enqueue_loop(enqueuer, count, detail::grain_for(count), ForEachLoop<Rank, Call>{extents, call});
  }
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  const Extents<Rank>& extents;
  const Call& call;
};

inline constexpr int for_each_threads = 256;
/// How many indices a thread of the unrolled kernel takes.
inline constexpr int for_each_unroll = 4;

/// Below this, unrolling would leave a large GPU short of threads.
inline constexpr Index least_unrolled_size = Index{1} << 20;

/// The grid's axes are the last dimension, the one before, and all the others together.
GridShape plan_rows(const Index* extents, int rank, int unroll, const GridLimits& limits);

template <class TApi, int Unroll, int Rank>
GridShape plan_for_each(const Extents<Rank>& extents) {
  if (Rank > 1) return detail::plan_rows(&extents[0], Rank, Unroll, TApi::grid_limits);
  return detail::linear_grid(suri::divide_up(extents[0], Index{for_each_threads} * Unroll), for_each_threads);
}

/// The dimension along which a thread of the unrolled kernel takes its indices.
template <int Rank>
inline constexpr int unrolled_dimension = Rank > 1 ? Rank - 2 : 0;

/// Whether no view argument can be reached through another argument, a capture, or a pointer loaded from
/// either.
bool are_free_of_aliases(const Operation& operation, std::span<const KernelPart> parts);

#if SURI_DEVICE_COMPILER

/// Calls `visit(index)` for the calling thread's indices. The grid's axes give them with no division up to
/// rank 3. They lie a block apart at rank 1, and otherwise in consecutive rows, so that a warp's accesses are
/// contiguous and a stencil can reuse its loads.
template <int Unroll, int Rank, class F>
SURI_DEVICE void visit_indices(const GridOrigin& origin, const Extents<Rank>& extents, const F& visit) {
  const auto along = [&](int axis) {
    return block_index(origin, axis) * gpu::thread_count(axis) + gpu::thread_index(axis);
  };
  constexpr int unrolled = unrolled_dimension<Rank>;
  constexpr int step = Rank == 1 ? for_each_threads : 1;
  Extents<Rank> index;
  if constexpr (Rank > 2) detail::set_index<Rank - 3>(index, extents, along(2));
  if constexpr (Rank > 1) index[Rank - 1] = along(0);
  const Index first =
      Rank == 1 ? block_index(origin, 0) * (Unroll * step) + gpu::thread_index() : along(1) * Unroll;
  const Index end = extents[unrolled];
  if (index[Rank - 1] >= extents[Rank - 1] || index[0] >= extents[0]) return;
  const auto visit_at = [&](Index i) {
    index[unrolled] = i;
    visit(index);
  };
  if (first + (Unroll - 1) * step < end) {
    // As late as possible, so that the arithmetic above runs while the previous kernel does.
    if (Unroll == 1 && origin.overlaps) gpu::wait_for_grid_dependency();
    SURI_UNROLL
    for (int k = 0; k < Unroll; ++k) visit_at(first + k * step);
  } else if constexpr (Unroll > 1) {
    SURI_NO_UNROLL
    for (Index i = first; i < end; i += step) visit_at(i);
  }
}

template <int Rank, class Call>
SURI_KERNEL(for_each_threads)
for_each_kernel(const GridOrigin origin, const Extents<Rank> extents, const Call call) {
  if (origin.overlaps) gpu::launch_dependents();
  detail::visit_indices<1>(origin, extents,
                           [&](const Extents<Rank>& index) { call.on_device_at(index, Dimensions<Rank>{}); });
}

/// The pointers of the views among a call's first arguments.
struct ViewPointers {
  static constexpr int count = 8;
  void* at[count];
};

template <class F, int... Position, class... Args>
ViewPointers pointers_of(const CallOf<F, std::integer_sequence<int, Position...>, Args...>& call) {
  ViewPointers pointers{};
  [[maybe_unused]] const auto note = [&]<int At, class T>(const BoundArgument<At, T>& argument) {
    if constexpr (is_view<T> && At < ViewPointers::count) {
      pointers.at[At] = const_cast<typename T::value_type*>(argument.value.data());
    }
  };
  (note(static_cast<const BoundArgument<Position, Args>&>(call)), ...);
  return pointers;
}

template <int Position, class T>
SURI_DEVICE T with_pointer(const BoundArgument<Position, T>& argument,
                           [[maybe_unused]] const ViewPointers& pointers) {
  if constexpr (is_view<T> && Position < ViewPointers::count) {
    const T& view = argument.value;
    return Access::make<T>(Access::handle(view), static_cast<typename T::Element*>(pointers.at[Position]),
                           view.extents(), view.strides());
  } else {
    return argument.value;
  }
}

template <class F, int... Position, class... Args>
SURI_DEVICE auto with_pointers(const CallOf<F, std::integer_sequence<int, Position...>, Args...>& call,
                               [[maybe_unused]] const ViewPointers& pointers) {
  return Call<F, Args...>{{detail::with_pointer<Position, Args>(call, pointers)}..., call.function};
}

/// nvcc honours `__restrict__` only on a kernel's own parameters, and not on a pack, so the views' pointers
/// are passed again one by one. It may then load for all of a thread's indices before any store. `IsNumbered`
/// is for too few rows to unroll across: the kernel then runs over the indices' 32-bit numbers.
template <bool IsNumbered, int Rank, class Call>
SURI_KERNEL(for_each_threads)
unrolled_for_each_kernel(const GridOrigin origin, const Numbering<Rank> indices, const Call call,
                         void* __restrict__ p0, void* __restrict__ p1, void* __restrict__ p2,
                         void* __restrict__ p3, void* __restrict__ p4, void* __restrict__ p5,
                         void* __restrict__ p6, void* __restrict__ p7) {
  const auto restricted = detail::with_pointers(call, {{p0, p1, p2, p3, p4, p5, p6, p7}});
  const auto visit = [&](const Extents<Rank>& index) { restricted.on_device_at(index, Dimensions<Rank>{}); };
  if constexpr (IsNumbered) {
    detail::visit_indices<for_each_unroll>(origin, Extents<1>{indices.size()}, [&](const Extents<1>& number) {
      visit(indices.index_at_32(static_cast<std::uint32_t>(number[0])));
    });
  } else {
    detail::visit_indices<for_each_unroll>(origin, indices.extents(), visit);
  }
}

template <int Rank, class Call>
template <class TApi>
void ForEach<Rank, Call>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  const Index size = extents.product();
  const bool has_few_rows = Rank > 1 && extents[unrolled_dimension<Rank>] < for_each_unroll;
  if (size < least_unrolled_size || (has_few_rows && size > INT32_MAX) ||
      !detail::are_free_of_aliases(enqueuer.operation(), call.parts().list)) {
    return detail::enqueue_kernel(enqueuer, for_each_kernel<Rank, Call>,
                                  detail::plan_for_each<TApi, 1>(extents), Overlap::in_graphs, extents, call);
  }
  const auto [p] = detail::pointers_of(call);
  detail::enqueue_kernel(enqueuer,
                         has_few_rows ? unrolled_for_each_kernel<(Rank > 1), Rank, Call>
                                      : unrolled_for_each_kernel<false, Rank, Call>,
                         has_few_rows ? detail::plan_for_each<TApi, for_each_unroll>(Extents<1>{size})
                                      : detail::plan_for_each<TApi, for_each_unroll>(extents),
                         Overlap::never, Numbering<Rank>{extents}, call, p[0], p[1], p[2], p[3], p[4], p[5],
                         p[6], p[7]);
}

#endif

template <class TApi, int Rank, class F, class... Args>
void run_for_each(const StreamBase<TApi>& stream, const Domain<Rank>& domain, const F& function,
                  Args&... args) {
  if constexpr (takes_indices<F, Rank, ArgumentOf<Args>...>() && can_launch<TApi, F, ArgumentOf<Args>...>()) {
    Submission submission{stream, "for_each", domain.site};
    auto call = detail::bind(function, args...);
    if (detail::checked_size(&domain.extents[0], Rank) == 0) return;
    submission.submit(ForEach<Rank, decltype(call)>{domain.extents, call}, call.launched_parts().list);
  }
}

}  // namespace detail

/// Calls `function(i..., args...)` for every index, in any order and at the same time. Buffers
/// among the arguments arrive as views. A call must not read what another writes, save by atomics.
template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<1> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<2> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, std::copy_constructible F, class... Args>
void for_each(const StreamBase<TApi>& stream, detail::Domain<3> extents, const F& function, Args&&... args) {
  detail::run_for_each(stream, extents, function, args...);
}

template <RuntimeApi TApi, class F, class... Args>
void for_each(const StreamBase<TApi>& /*stream*/, detail::TooManyExtents /*extents*/, const F& /*function*/,
              Args&&... /*args*/) {
  static_assert(sizeof(F) == 0, "for_each has 1 to 3 dimensions: loop over the others in the function");
}

}  // namespace suri
