// Launches kernels that are written in CUDA or HIP.
#pragma once

#include <suri/kernel/launch.hpp>

namespace suri {

/// The sizes of a native launch, in the vendors' order: x first.
struct NativeGrid {
  struct Size {
    Size(detail::Integer auto... sizes)  // NOLINT(*-explicit-*)
      requires(sizeof...(sizes) >= 1 && sizeof...(sizes) <= 3)
        : at{static_cast<Index>(sizes)...} {
      for (int axis = sizeof...(sizes); axis < 3; ++axis) at[axis] = 1;
    }
    template <class Dim3>
      requires requires(Dim3 size) { size.z; }
    Size(const Dim3& size) : at{size.x, size.y, size.z} {}  // NOLINT(*-explicit-*)

    Index at[3];
  };

  NativeGrid(Size grid, Size block, std::size_t dynamic_bytes = 0, Site caller = Site::here())
      : blocks{grid}, threads{block}, shared_bytes{dynamic_bytes}, site{caller} {}

  Size blocks;
  Size threads;
  std::size_t shared_bytes;
  Site site;
};

namespace detail {

/// Throws an Error that names the limit. Returns whether there is any block to run.
bool require_native_grid_fits(const NativeGrid& grid, BlockLimits limits, const GridLimits& grid_limits);

template <class Parameter, class Argument>
Parameter to_parameter(const Argument& argument) {
  if constexpr (is_view<Argument> && std::is_pointer_v<Parameter>) {
    return argument.data();
  } else {
    return argument;
  }
}

/// `call` takes the enqueuer, and makes the launch.
template <class Call>
struct NativeLaunch {
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
    call.on_host(enqueuer);
  }

  const Call& call;
};

}  // namespace detail

#if SURI_DEVICE_COMPILER

/// Launches a `__global__` function. A buffer or view may stand for a pointer parameter, and is
/// then kept alive like any argument.
template <RuntimeApi TApi, class... Parameters, class... Args>
  requires(TApi::is_gpu && sizeof...(Parameters) == sizeof...(Args))
void launch_native(const StreamBase<TApi>& stream, const NativeGrid& grid, void (*kernel)(Parameters...),
                   Args&&... args) {
  using namespace detail;
  if constexpr (can_launch<TApi, decltype(kernel), Parameters...>()) {
    Submission submission{stream, "launch_native", grid.site};
    const auto* address = reinterpret_cast<const void*>(kernel);
    const BlockLimits limits =
        detail::kernel_limits(submission.operation(), TApi::backend, address, prepare_kernel<TApi>);
    if (!detail::require_native_grid_fits(grid, limits, TApi::grid_limits)) return;
    const auto enqueue = [&](Enqueuer<TApi>& enqueuer, const Parameters&... parameters) {
      void* arguments[] = {const_cast<void*>(static_cast<const void*>(&parameters))..., nullptr};
      KernelLaunch launch{address, arguments, {}, {}, grid.shared_bytes, false};
      for (int axis = 0; axis < 3; ++axis) {
        launch.grid[axis] = static_cast<unsigned>(grid.blocks.at[axis]);
        launch.block[axis] = static_cast<unsigned>(grid.threads.at[axis]);
      }
      const auto native = enqueuer.stream();
      SURI_CHECK(TApi::launch_kernel(native, launch));
    };
    const auto call = detail::bind(
        [&](Enqueuer<TApi>& enqueuer, const ArgumentOf<Args>&... arguments) {
          enqueue(enqueuer, detail::to_parameter<Parameters>(arguments)...);
        },
        args...);
    const auto parts = call.parts();
    // The first part is the lambda, which stays on the host.
    submission.submit(NativeLaunch<decltype(call)>{call}, std::span{parts.list + 1, sizeof...(Args)});
  }
}

#endif

}  // namespace suri
