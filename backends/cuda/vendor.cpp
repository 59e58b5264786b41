#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdio>
#include <suri/cuda/api.hpp>

#include "backends/cuda/user_object.hpp"
#include "backends/gpu/try.hpp"

namespace suri {

bool CudaVendor::is_device_fault(cudaError_t status) noexcept {
  switch (status) {
    case cudaErrorAssert:
    case cudaErrorCudartUnloading:
    case cudaErrorECCUncorrectable:
    case cudaErrorExternalDevice:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorLaunchTimeout:
    case cudaErrorMisalignedAddress:
    case cudaErrorMpsClientTerminated:
    case cudaErrorNvlinkUncorrectable:
#if CUDART_VERSION >= 12080
    case cudaErrorContained:
    case cudaErrorTensorMemoryLeak:
#endif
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

bool CudaVendor::is_missing_code(cudaError_t status) noexcept {
  return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
         status == cudaErrorUnsupportedPtxVersion || status == cudaErrorJitCompilationDisabled ||
         status == cudaErrorJitCompilerNotFound;
}

void CudaVendor::name_architecture(char (&name)[32], const cudaDeviceProp& properties) noexcept {
  static_cast<void>(std::snprintf(name, sizeof name, "%d%d", properties.major, properties.minor));
}

cudaError_t CudaVendor::stream_id(std::uint64_t* id, cudaStream_t stream) noexcept {
  unsigned long long native = 0;
  SURI_TRY(cudaStreamGetId(stream, &native));
  *id = native + 1;
  return cudaSuccess;
}

cudaError_t CudaVendor::allocate_pinned(void** pointer, std::size_t bytes) noexcept {
  return cudaHostAlloc(pointer, bytes, cudaHostAllocPortable | cudaHostAllocMapped);
}

cudaError_t CudaVendor::deallocate_pinned(void* pointer) noexcept { return cudaFreeHost(pointer); }

bool CudaVendor::try_memset(cudaError_t* status, cudaStream_t stream, const BoxFill& fill) noexcept {
  const bool is_uniform = std::all_of(fill.pattern, fill.pattern + fill.period,
                                      [&](std::byte b) { return b == fill.pattern[0]; });
  const auto bytes = static_cast<std::size_t>(fill.to.element_bytes);
  const auto byte_at = [&](int at) { return std::to_integer<unsigned>(fill.pattern[at]); };
  const unsigned low = byte_at(0) | byte_at(fill.period > 1 ? 1 : 0) << 8;
  const auto bits = static_cast<int>(low | (fill.period > 3 ? byte_at(2) | byte_at(3) << 8 : low) << 16);
  const bool has_whole_words = (reinterpret_cast<std::uintptr_t>(fill.to.data) | bytes) % 4 == 0;
  if (has_whole_words && (is_uniform || 4 % fill.period == 0)) {
    *status = cuda_direct::MemsetD32Async(fill.to.data, bits, bytes / 4, stream);
    return true;
  }
  if (is_uniform) *status = cudaMemsetAsync(fill.to.data, bits, bytes, stream);
  return is_uniform;
}

cudaError_t CudaVendor::shared_bytes(std::size_t* bytes, int device) noexcept {
  int with_opt_in = 0;
  SURI_TRY(cudaDeviceGetAttribute(&with_opt_in, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  *bytes = static_cast<std::size_t>(with_opt_in);
  return cudaSuccess;
}

cudaError_t CudaVendor::capture_keep(cudaStream_t stream, void (*release)(void*), void* data) noexcept {
  return keep_in_captured_graph(stream, release, data);
}

cudaError_t CudaVendor::capture_end(cudaGraphExec_t* graph, cudaStream_t stream) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  cudaGraph_t recorded = nullptr;
  SURI_TRY(cudaStreamEndCapture(stream, &recorded));
  cudaGraphExecUpdateResultInfo result{};
  if (graph != nullptr && *graph != nullptr &&
      cudaGraphExecUpdate(*graph, recorded, &result) != cudaSuccess) {
    // A failed update may have changed part of the graph.
    static_cast<void>(cudaGraphExecDestroy(*graph));
    static_cast<void>(cudaGetLastError());
    *graph = nullptr;
  }
  const cudaError_t made =
      graph != nullptr && *graph == nullptr ? cudaGraphInstantiateWithFlags(graph, recorded, 0) : cudaSuccess;
  const cudaError_t destroyed = cudaGraphDestroy(recorded);
  return made != cudaSuccess ? made : destroyed;
}

void CudaVendor::range_push(const char* label) noexcept { nvtxRangePushA(label); }
void CudaVendor::range_pop() noexcept { nvtxRangePop(); }

}  // namespace suri
