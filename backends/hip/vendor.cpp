// What HipApi does alike on AMD and on NVIDIA.
#include <suri/hip/api.hpp>

#include "backends/gpu/try.hpp"

namespace suri {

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
