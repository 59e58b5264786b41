#include <nvtx3/nvToolsExt.h>

#include <suri/backends/cuda/api.hpp>

#include "backends/gpu/try.hpp"

namespace suri {

bool CudaVendor::is_device_fault(cudaError_t status) noexcept {
  switch (status) {
    case cudaErrorAssert:
    case cudaErrorCudartUnloading:
    case cudaErrorECCUncorrectable:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
      return true;
    default:
      return false;
  }
}

bool CudaVendor::is_missing_driver(cudaError_t status) noexcept {
  return status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver ||
         status == cudaErrorStubLibrary || status == cudaErrorSystemDriverMismatch ||
         status == cudaErrorCompatNotSupportedOnDevice;
}

cudaError_t CudaVendor::stream_id(std::uint64_t* id, cudaStream_t stream) noexcept {
  unsigned long long native = 0;
  SURI_TRY(cudaStreamGetId(stream, &native));
  *id = native + 1;
  return cudaSuccess;
}

cudaError_t CudaVendor::locate(MemoryLocation* location, const void* pointer) noexcept {
  cudaPointerAttributes attributes{};
  SURI_TRY(cudaPointerGetAttributes(&attributes, pointer));
  *location = {MemoryKind::ordinary, attributes.device};
  if (attributes.type == cudaMemoryTypeHost) location->kind = MemoryKind::pinned;
  if (attributes.type == cudaMemoryTypeDevice) location->kind = MemoryKind::device;
  if (attributes.type == cudaMemoryTypeManaged) location->kind = MemoryKind::managed;
  return cudaSuccess;
}

cudaError_t CudaVendor::allocate_pinned(void** pointer, std::size_t bytes) noexcept {
  return cudaHostAlloc(pointer, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
}

cudaError_t CudaVendor::deallocate_pinned(void* pointer) noexcept { return cudaFreeHost(pointer); }

cudaError_t CudaVendor::shared_bytes(std::size_t* bytes, int device) noexcept {
  int with_opt_in = 0;
  SURI_TRY(cudaDeviceGetAttribute(&with_opt_in, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  *bytes = static_cast<std::size_t>(with_opt_in);
  return cudaSuccess;
}

cudaError_t CudaVendor::update_graph(cudaGraphExec_t executable, cudaGraph_t graph) noexcept {
  cudaGraphExecUpdateResultInfo result{};
  return cudaGraphExecUpdate(executable, graph, &result);
}

void CudaVendor::range_push(const char* label) noexcept { nvtxRangePushA(label); }
void CudaVendor::range_pop() noexcept { nvtxRangePop(); }

}  // namespace suri
