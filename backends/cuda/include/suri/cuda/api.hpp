// CudaApi: CUDA's names, and where it differs from HIP.
#pragma once

#include <cuda_runtime_api.h>

#include <suri/base/api.hpp>

#define SURI_GPU(name) cuda##name
#define SURI_GPU_HOT(name) cuda_direct::name
#define SURI_GPU_API CudaApi

namespace suri {

/// The runtime's most frequent calls, with its signatures, made through the driver.
namespace cuda_direct {
// NOLINTBEGIN(readability-identifier-naming)
cudaError_t EventRecord(cudaEvent_t event, cudaStream_t stream) noexcept;
cudaError_t EventQuery(cudaEvent_t event) noexcept;
cudaError_t EventSynchronize(cudaEvent_t event) noexcept;
cudaError_t StreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* state) noexcept;
cudaError_t StreamQuery(cudaStream_t stream) noexcept;
cudaError_t StreamSynchronize(cudaStream_t stream) noexcept;
cudaError_t StreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) noexcept;
cudaError_t ThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) noexcept;
cudaError_t MemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                        cudaStream_t stream) noexcept;
cudaError_t MemsetD32Async(void* to, int word, std::size_t count, cudaStream_t stream) noexcept;
// NOLINTEND(readability-identifier-naming)
cudaError_t launch(const void* symbol, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                   cudaStream_t stream, bool overlaps) noexcept;
}  // namespace cuda_direct

struct CudaApi;
using GpuApi = CudaApi;

struct CudaVendor {
  using NativeProperties = cudaDeviceProp;
  using CheckYield = cudaError_t;

  static constexpr BackendId backend{"cuda"};
  static constexpr const char* name = "CUDA";
  static constexpr const char* setup_advice =
      "Check that nvidia-smi lists a GPU, that its driver is as new as the CUDA Toolkit and that "
      "CUDA_VISIBLE_DEVICES does not hide it, or build with SURI_BACKEND=cpu.";
  static constexpr bool events_outlive_streams = true;
  /// Up to this size, the driver stages an upload from pageable memory itself, without waiting for the
  /// stream.
  static constexpr Index self_staged_bytes = 24576;
  static constexpr GridLimits grid_limits{{INT32_MAX, 65535, 65535}, {1024, 1024, 64}, INT64_MAX};
  static constexpr cudaError_t error_out_of_memory = cudaErrorMemoryAllocation;

  static cudaError_t stream_destroy(cudaStream_t stream) noexcept { return cudaStreamDestroy(stream); }
  static cudaError_t stream_id(std::uint64_t* id, cudaStream_t stream) noexcept;
  static cudaError_t stream_add_callback(cudaStream_t stream, cudaStreamCallback_t callback,
                                         void* data) noexcept {
    return cudaStreamAddCallback(stream, callback, data, 0);
  }
  static cudaError_t capture_end(cudaGraphExec_t* graph, cudaStream_t stream) noexcept;
  static cudaError_t stream_device(int* device, cudaStream_t stream) noexcept;
  static cudaError_t capture_keep(cudaStream_t stream, void (*release)(void*), void* data) noexcept;
  static bool was_reset(int device) noexcept;
  /// Unlike cudaSetDevice, these restore the very context that the thread had, or none.
  static cudaError_t enter_context(std::intptr_t* saved, int device) noexcept;
  static cudaError_t leave_context(std::intptr_t saved) noexcept;
  static bool deallocate_waits(MemoryKind kind) noexcept;
  static cudaError_t locate(MemoryLocation* location, const void* pointer) noexcept;
  static void range_push(const char* label) noexcept;
  static void range_pop() noexcept;
  /// For code that HIP on NVIDIA shares.
  static cudaError_t from_cuda(cudaError_t status) noexcept { return status; }

 protected:
  /// Why the runtime that is loaded does not suit this build, or null. CUDA checks that itself.
  static const char* runtime_mismatch() noexcept { return nullptr; }
  /// Whether the status says that the program has no code for the device.
  static bool is_missing_code(cudaError_t status) noexcept;
  /// The CMake variable that lists architectures, and the device's entry for it.
  static constexpr const char* architectures_variable = "CMAKE_CUDA_ARCHITECTURES";
  static void name_architecture(char (&name)[32], const cudaDeviceProp& properties) noexcept;
  static bool is_device_fault(cudaError_t status) noexcept;
  static bool is_missing_driver(cudaError_t status) noexcept;
  /// Call before making anything on the current device.
  static cudaError_t watch_for_reset() noexcept;
  static cudaError_t allocate_on_device(void** pointer, std::size_t bytes) noexcept;
  static cudaError_t deallocate_on_device(void* pointer) noexcept;
  static cudaError_t allocate_pinned(void** pointer, std::size_t bytes) noexcept;
  static cudaError_t deallocate_pinned(void* pointer) noexcept;
  /// Fills one row on the device with a memset if its pattern allows, and says whether it did.
  static bool try_memset(cudaError_t* status, cudaStream_t stream, const BoxFill& fill) noexcept;
  static cudaError_t load_before_query(const void* /*kernel*/) noexcept { return cudaSuccess; }
  static cudaError_t shared_bytes(std::size_t* bytes, int device) noexcept;
  static constexpr auto launch = cuda_direct::launch;
};
using GpuVendor = CudaVendor;

}  // namespace suri

#include <suri/gpu/api.inc>
