// HipApi on NVIDIA GPUs.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <suri/hip/api.hpp>

#include "backends/cuda/user_object.hpp"
#include "backends/gpu/try.hpp"
#include "backends/hip/reset_sentinel.hpp"

namespace suri {

const char* HipVendor::runtime_mismatch() noexcept { return nullptr; }

bool HipVendor::is_missing_code(hipError_t status) noexcept {
  return status == hipErrorNoBinaryForGpu || status == hipErrorInvalidDeviceFunction;
}

void HipVendor::name_architecture(char (&name)[32], const hipDeviceProp_t& properties) noexcept {
  static_cast<void>(std::snprintf(name, sizeof name, "%d%d", properties.major, properties.minor));
}

hipError_t HipVendor::stream_destroy(hipStream_t stream) noexcept { return hipStreamDestroy(stream); }

hipError_t HipVendor::stream_id(std::uint64_t* id, hipStream_t stream) noexcept {
  unsigned long long native = 0;
  SURI_TRY(hipCUDAErrorTohipError(cudaStreamGetId(stream, &native)));
  *id = native + 1;
  return hipSuccess;
}

hipError_t HipVendor::stream_add_callback(hipStream_t stream,
                                          void (*callback)(hipStream_t, hipError_t, void*),
                                          void* data) noexcept {
  return hipStreamAddCallback(stream, callback, data, 0);
}

hipError_t HipVendor::capture_keep(hipStream_t stream, void (*release)(void*), void* data) noexcept {
  return hipCUDAErrorTohipError(keep_in_captured_graph(stream, release, data));
}

// This needs the driver's own calls, which only CudaApi makes.
hipError_t HipVendor::stream_device(int* /*device*/, hipStream_t /*stream*/) noexcept { return hipSuccess; }

// A reset unpins the host memory that was registered with the device. The page is never freed.
hipError_t HipResetSentinel::create() noexcept {
  constexpr std::size_t page_bytes = 4096;
  if (memory == nullptr) memory = std::aligned_alloc(page_bytes, page_bytes);
  if (memory == nullptr) return hipErrorOutOfMemory;
  return hipHostRegister(memory, page_bytes, hipHostRegisterDefault);
}

bool HipResetSentinel::is_destroyed() const noexcept {
  cudaPointerAttributes attributes{};
  return cudaPointerGetAttributes(&attributes, memory) == cudaSuccess &&
         attributes.type == cudaMemoryTypeUnregistered;
}

hipError_t HipVendor::capture_end(hipGraphExec_t* graph, hipStream_t stream) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  hipGraph_t recorded = nullptr;
  SURI_TRY(hipStreamEndCapture(stream, &recorded));
  const hipError_t made = graph != nullptr ? hipGraphInstantiateWithFlags(graph, recorded, 0) : hipSuccess;
  const hipError_t destroyed = hipGraphDestroy(recorded);
  return made != hipSuccess ? made : destroyed;
}

hipError_t HipVendor::shared_bytes(std::size_t* bytes, int device) noexcept {
  int with_opt_in = 0;
  SURI_TRY(hipCUDAErrorTohipError(
      cudaDeviceGetAttribute(&with_opt_in, cudaDevAttrMaxSharedMemoryPerBlockOptin, device)));
  *bytes = std::max<std::size_t>(*bytes, with_opt_in);
  return hipSuccess;
}

void HipVendor::range_push(const char* label) noexcept { nvtxRangePushA(label); }
void HipVendor::range_pop() noexcept { nvtxRangePop(); }

}  // namespace suri
