// HipApi on NVIDIA GPUs.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdio>
#include <suri/backends/hip/api.hpp>

#include "backends/cuda/user_object.hpp"
#include "backends/gpu/try.hpp"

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

// These need the driver's own calls, which only CudaApi makes.
hipError_t HipVendor::stream_device(int* /*device*/, hipStream_t /*stream*/) noexcept { return hipSuccess; }
hipError_t HipVendor::watch_for_reset() noexcept { return hipSuccess; }
bool HipVendor::was_reset(int /*device*/) noexcept { return false; }

hipError_t HipVendor::capture_end(hipGraphExec_t* graph, hipStream_t stream) noexcept {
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
