// Launches a block kernel with a bound on its registers. Left alone, the assembler spends them on unrolled
// loads, and too few blocks fit a multiprocessor to hide a merge's latency.
#pragma once

#include <suri/kernel/launch.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

/// How many blocks of a kernel that names its `registers` fit a multiprocessor.
template <int Threads, class Kernel>
inline constexpr int blocks_that_fit = suri::clamp(65536 / (Threads * Kernel::registers), 1, 8);

template <int Threads, class Kernel>
SURI_RESIDENT_KERNEL(Threads, (blocks_that_fit<Threads, Kernel>))
resident_kernel(const GridOrigin origin, const BlockSetup<1> setup, const Kernel kernel) {
  detail::wait_for_grid_dependency(origin);
  Block<1, Threads> block{setup, Extents<1>{detail::block_index(origin, 0)}, nullptr};
  kernel(block);
}

/// A function of a grid with no dynamic shared memory, and a kernel.
template <class TApi>
struct ResidentLaunch {
  template <int Threads, class Kernel>
  void operator()(const Grid<1, Threads>& grid, const Kernel& kernel) const {
    const auto entry = resident_kernel<Threads, Kernel>;
    const Operation& operation = enqueuer.operation();
    const int stack_bytes =
        detail::kernel_limits(operation, TApi::backend, reinterpret_cast<const void*>(entry),
                              prepare_block_kernel<TApi>)
            .stack_bytes;
    GridShape shape = detail::shape_of(grid);
    shape.shared_bytes = static_cast<std::size_t>(stack_bytes);
    detail::enqueue_kernel(enqueuer, entry, shape, Overlap::within_call,
                           BlockLaunch{grid, kernel}.setup(operation, stack_bytes), kernel);
  }

  Enqueuer<TApi>& enqueuer;
};

}  // namespace suri::detail

#endif
