// What HipApi does alike on AMD and on NVIDIA.
#include <array>
#include <atomic>
#include <mutex>
#include <suri/hip/api.hpp>

#include "backends/gpu/max_devices.hpp"
#include "backends/gpu/try.hpp"
#include "backends/hip/reset_sentinel.hpp"

namespace suri {
namespace {

struct ResetWatch {
  HipResetSentinel sentinel;
  std::atomic<bool> has_sentinel{false};
};

constinit std::array<ResetWatch, gpu::max_devices> reset_watches{};

}  // namespace

hipError_t HipVendor::watch_for_reset() noexcept {
  int device = 0;
  SURI_TRY(hipGetDevice(&device));
  ResetWatch& watch = reset_watches[device];
  if (watch.has_sentinel) return hipSuccess;
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  if (watch.has_sentinel) return hipSuccess;
  SURI_TRY(watch.sentinel.create());
  watch.has_sentinel = true;
  return hipSuccess;
}

bool HipVendor::was_reset(int device) noexcept {
  return reset_watches[device].has_sentinel && reset_watches[device].sentinel.is_destroyed();
}

bool HipVendor::is_device_fault(hipError_t status) noexcept {
  return status == hipErrorAssert || status == hipErrorECCNotCorrectable ||
         status == hipErrorIllegalAddress || status == hipErrorLaunchFailure ||
         status == hipErrorLaunchTimeOut || status == hipErrorDeinitialized;
}

bool HipVendor::is_missing_driver(hipError_t status) noexcept {
  return status == hipErrorNoDevice || status == hipErrorInsufficientDriver;
}

hipError_t HipVendor::locate(MemoryLocation* location, const void* pointer) noexcept {
  hipPointerAttribute_t attributes{};
  const hipError_t status = hipPointerGetAttributes(&attributes, pointer);
  *location = {MemoryKind::ordinary, attributes.device};
  // Before ROCm 6, ordinary memory is an error.
  if (status == hipErrorInvalidValue) return static_cast<void>(hipGetLastError()), hipSuccess;
  if (attributes.type == hipMemoryTypeHost) location->kind = MemoryKind::pinned;
  if (attributes.type == hipMemoryTypeDevice) location->kind = MemoryKind::device;
  if (attributes.type == hipMemoryTypeManaged || attributes.isManaged != 0)
    location->kind = MemoryKind::managed;
  return status;
}

// Without Coherent, the host would see a kernel's writes only once the kernel has ended.
hipError_t HipVendor::allocate_pinned(void** pointer, std::size_t bytes) noexcept {
  return hipHostMalloc(pointer, bytes, hipHostMallocPortable | hipHostMallocMapped | hipHostMallocCoherent);
}

hipError_t HipVendor::deallocate_pinned(void* pointer) noexcept { return hipHostFree(pointer); }

}  // namespace suri
