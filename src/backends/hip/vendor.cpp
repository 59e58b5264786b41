#include <algorithm>
#include <suri/backends/hip/api.hpp>

#if defined(__HIP_PLATFORM_NVIDIA__)
#include <nvtx3/nvToolsExt.h>
#else
#include <roctracer/roctx.h>
#endif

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

// HIP cannot tell a stream from a dead one at the same address.
hipError_t HipVendor::stream_id(std::uint64_t* id, hipStream_t /*stream*/) noexcept {
  *id = 0;
  return hipSuccess;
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

hipError_t HipVendor::update_graph(hipGraphExec_t executable, hipGraph_t graph) noexcept {
  hipGraphNode_t culprit = nullptr;
  hipGraphExecUpdateResult result{};
  return hipGraphExecUpdate(executable, graph, &culprit, &result);
}

#if defined(__HIP_PLATFORM_NVIDIA__)

hipError_t HipVendor::shared_bytes(std::size_t* bytes, int device) noexcept {
  int with_opt_in = 0;
  SURI_TRY(hipCUDAErrorTohipError(
      cudaDeviceGetAttribute(&with_opt_in, cudaDevAttrMaxSharedMemoryPerBlockOptin, device)));
  *bytes = std::max<std::size_t>(*bytes, with_opt_in);
  return hipSuccess;
}

// HIP's own call would need the driver's library at link time. The caller then uses a kernel.
hipError_t HipVendor::fill_words(void* /*to*/, int /*word*/, std::size_t /*count*/,
                                 hipStream_t /*stream*/) noexcept {
  return hipErrorNotSupported;
}

void HipVendor::range_push(const char* label) noexcept { nvtxRangePushA(label); }
void HipVendor::range_pop() noexcept { nvtxRangePop(); }

#else

// AMD's GPUs need no opt-in: the ordinary limit is the whole.
hipError_t HipVendor::shared_bytes(std::size_t* /*bytes*/, int /*device*/) noexcept { return hipSuccess; }

hipError_t HipVendor::fill_words(void* to, int word, std::size_t count, hipStream_t stream) noexcept {
  return hipMemsetD32Async(to, word, count, stream);
}

void HipVendor::range_push(const char* label) noexcept { roctxRangePushA(label); }
void HipVendor::range_pop() noexcept { roctxRangePop(); }

#endif

}  // namespace suri
