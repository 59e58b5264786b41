// Flags in pinned memory that streams write and wait for. Unlike a host callback, a write does not
// stall its stream.
#include <suri/gpu/atomics.hpp>
#include <suri/gpu/intrinsics.hpp>

#include "backends/gpu/try.hpp"

namespace suri {
namespace {

using Atomics = gpu::Atomics<Scope::system>;

/// It never lowers the flag, since a capture that began on a lent stream just before it would replay it.
__global__ void write_flag(std::uint64_t* flag, std::uint64_t value) {
  if (Atomics::load(flag, relaxed) < value) Atomics::store(flag, value, release);
}

__global__ void await_flag(std::uint64_t* flag, std::uint64_t least) {
  while (Atomics::load(flag, relaxed) < least) gpu::nanosleep(1000);
  Atomics::fence(acquire);
}

GpuApi::Status launch_on_flag(GpuApi::NativeStream stream, void (*kernel)(std::uint64_t*, std::uint64_t),
                              std::uint64_t* flag, std::uint64_t value) {
  void* arguments[] = {static_cast<void*>(&flag), &value};
  return GpuApi::launch_kernel(
      stream, {reinterpret_cast<const void*>(kernel), arguments, {1, 1, 1}, {1, 1, 1}, 0, false});
}

}  // namespace

GpuApi::Status GpuApi::load_flag_kernels() noexcept {
  KernelLimits limits{};
  SURI_TRY(kernel_limits(&limits, reinterpret_cast<const void*>(write_flag)));
  return kernel_limits(&limits, reinterpret_cast<const void*>(await_flag));
}

GpuApi::Status GpuApi::stream_write_value(NativeStream stream, std::uint64_t* flag,
                                          std::uint64_t value) noexcept {
  return launch_on_flag(stream, write_flag, flag, value);
}

GpuApi::Status GpuApi::stream_wait_value(NativeStream stream, std::uint64_t* flag,
                                         std::uint64_t least) noexcept {
  return launch_on_flag(stream, await_flag, flag, least);
}

}  // namespace suri
