// A for_each whose number of indices is read on the device, when the loop runs.
#pragma once

#include <suri/kernel/detail/for_each_on_cpu.hpp>
#include <suri/kernel/detail/view_pointers.hpp>

namespace suri {

template <class Count>
struct CountIn {
  View<const Count> count;
  Index most;
  Site site;
};

/// Stands in the place of a loop's extents. The loop runs up to the one integer of `count`, as earlier work
/// on the stream leaves it, but no further than `most`. A negative count is 0.
template <detail::HasView Memory>
  requires detail::Integer<typename std::remove_cvref_t<Memory>::value_type>
auto count_in(Memory&& count, Index most = INT64_MAX, Site site = Site::here()) {
  if (count.size() != 1)
    detail::fail(ErrorKind::invalid_argument, "a loop's count is one element, but its place has %ld",
                 count.size());
  if (most < 0)
    detail::fail(ErrorKind::invalid_argument, "the limit %ld of a loop's count is negative", most);
  return CountIn<typename std::remove_cvref_t<Memory>::value_type>{count.view().flat(), most, site};
}

namespace detail {

template <class Count>
struct LoopCount {
  [[nodiscard]] SURI_FN SURI_INLINE Index read() const {
    const Count value = *count;
    return value < Count{1} ? 0
                            : static_cast<Index>(suri::min(static_cast<std::uint64_t>(value),
                                                           static_cast<std::uint64_t>(most)));
  }

  const Count* count;
  Index most;
};

/// Its items are equal parts of the count.
template <class Count, class Loop>
struct CountedLoop {
  void operator()(Index begin, Index end) const {
    const Index size = count.read();
    const auto start_of = [&](Index part) { return size / parts * part + size % parts * part / parts; };
    Loop sized = loop;
    sized.nest.extents[0] = size;
    sized(start_of(begin), start_of(end));
  }

  LoopCount<Count> count;
  Index parts;
  Loop loop;
};

#if SURI_DEVICE_COMPILER
template <int Threads, class Count, class Call>
SURI_KERNEL(Threads)
counted_kernel(const GridOrigin origin, const LoopCount<Count> count, const Index step, const Call call) {
  detail::wait_for_grid_dependency(origin);
  const Index size = count.read();
  for (Index i = detail::block_index(origin, 0) * Threads + gpu::thread_index(); i < size; i += step)
    call.on_device_at(Extents<1>{i}, Dimensions<1>{});
}
#endif

template <class Count, class Call, int Threads>
struct CountedForEach {
  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
    using Nest = LoopNest<1, NestOrder::forward>;
    const Index parts =
        suri::min<Index>(domain.most, Index{1024} * enqueuer.operation().device().compute_units);
    const CountedLoop<Count, ForEachLoop<Nest, Call, false>> loop{
        snapshot(enqueuer), parts, {Nest{Bounds<1>{}}, call}};
    detail::enqueue_loop(enqueuer, parts, 1, loop);
  }

#if SURI_DEVICE_COMPILER
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
    // Enough to fill the GPU twice. Each block costs a little time even if the count is 0.
    const Index blocks = suri::min(suri::divide_up(domain.most, Threads),
                                   Index{enqueuer.operation().device().compute_units} * 4096 / Threads);
    const bool stays =
        domain.count.kind() == MemoryKind::device &&
        !detail::may_write(enqueuer.operation(), call.parts().list, Access::handle(domain.count));
    detail::enqueue_kernel(enqueuer, counted_kernel<Threads, Count, Call>,
                           detail::linear_grid(blocks, Threads), Overlap::in_graphs,
                           stays ? LoopCount<Count>{domain.count.data(), domain.most} : snapshot(enqueuer),
                           blocks * Threads, call);
  }
#endif

  /// The body may change the count, as when it appends to its own work list, and all threads must see one
  /// value.
  template <class TApi>
  LoopCount<Count> snapshot(Enqueuer<TApi>& enqueuer) const {
    auto* copy = detail::scratch_for<Count>(enqueuer, 1);
    const auto stream = enqueuer.stream();
    SURI_CHECK(TApi::copy(stream, domain.count.data(), copy, sizeof(Count)));
    return {copy, domain.most};
  }

  const CountIn<Count>& domain;
  const Call& call;
};

}  // namespace detail
}  // namespace suri
