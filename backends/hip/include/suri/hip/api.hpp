// HipApi: HIP's names, and where it differs from CUDA.
#pragma once

#if defined(__HIP_PLATFORM_NVIDIA__)
#include <suri/hip/on_cuda13.hpp>
#endif
#include <hip/hip_runtime_api.h>

#include <suri/base/api.hpp>

#if defined(__HIP_PLATFORM_NVIDIA__)
// HIP 5 lacks this on NVIDIA.
#define hipThreadExchangeStreamCaptureMode(mode) \
  hipCUDAErrorTohipError(cudaThreadExchangeStreamCaptureMode(mode))
#endif

#define SURI_GPU(name) hip##name
#define SURI_GPU_HOT(name) hip##name
#define SURI_GPU_API HipApi

namespace suri {

struct HipApi;
using GpuApi = HipApi;

struct HipVendor {
  using NativeProperties = hipDeviceProp_t;
  /// hipError_t is [[nodiscard]], so a check that returned it by value could not stand alone.
  using CheckYield = const hipError_t&;

  static constexpr BackendId backend{"hip"};
  static constexpr const char* name = "HIP";
  static constexpr const char* setup_advice =
#if defined(__HIP_PLATFORM_NVIDIA__)
      "Check that nvidia-smi lists a GPU and that CUDA_VISIBLE_DEVICES does not hide it, or build with "
      "SURI_BACKEND=cpu.";
#else
      "Check that rocminfo lists a GPU, that you may open /dev/kfd and that HIP_VISIBLE_DEVICES "
      "does not hide the GPU, or build with SURI_BACKEND=cpu.";
#endif
  /// hipEventQuery reads the stream that the event was recorded on, even if that was destroyed.
  static constexpr bool events_outlive_streams = false;
  static constexpr bool has_fragile_graphs = true;
  static constexpr Index self_staged_bytes = 0;
  /// ROCm counts the threads along an axis in 32 bits. The rest are NVIDIA's, so that a grid fits both.
  static constexpr GridLimits grid_limits{{INT32_MAX, 65535, 65535}, {1024, 1024, 64}, UINT32_MAX};
  static constexpr hipError_t error_out_of_memory = hipErrorOutOfMemory;

  static hipError_t stream_destroy(hipStream_t stream) noexcept;
  static hipError_t stream_id(std::uint64_t* id, hipStream_t stream) noexcept;
  static hipError_t stream_add_callback(hipStream_t stream, void (*callback)(hipStream_t, hipError_t, void*),
                                        void* data) noexcept;
  /// Makes a new graph in any case.
  static hipError_t capture_end(hipGraphExec_t* graph, hipStream_t stream) noexcept;
  static hipError_t stream_device(int* device, hipStream_t stream) noexcept;
  static hipError_t capture_keep(hipStream_t stream, void (*release)(void*), void* data) noexcept;
  static bool was_reset(int device) noexcept;
  static hipError_t locate(MemoryLocation* location, const void* pointer) noexcept;
  static void range_push(const char* label) noexcept;
  static void range_pop() noexcept;
#if defined(__HIP_PLATFORM_NVIDIA__)
  static hipError_t from_cuda(cudaError_t status) noexcept { return hipCUDAErrorTohipError(status); }
#endif

 protected:
  static const char* runtime_mismatch() noexcept;
  static bool is_missing_code(hipError_t status) noexcept;
#if defined(__HIP_PLATFORM_NVIDIA__)
  static constexpr const char* architectures_variable = "CMAKE_CUDA_ARCHITECTURES";
#else
  static constexpr const char* architectures_variable = "CMAKE_HIP_ARCHITECTURES";
#endif
  static void name_architecture(char (&name)[32], const hipDeviceProp_t& properties) noexcept;
  static bool is_device_fault(hipError_t status) noexcept;
  static bool is_missing_driver(hipError_t status) noexcept;
  static hipError_t watch_for_reset() noexcept;
  static hipError_t allocate_on_device(void** pointer, std::size_t bytes) noexcept {
    return hipMalloc(pointer, bytes);
  }
  static hipError_t deallocate_on_device(void* pointer) noexcept { return hipFree(pointer); }
  static hipError_t allocate_pinned(void** pointer, std::size_t bytes) noexcept;
  static hipError_t deallocate_pinned(void* pointer) noexcept;
  /// Never: a captured memset can replay a stale pattern before ROCm 7.2, and is a kernel anyway.
  static bool try_memset(hipError_t* /*status*/, hipStream_t /*stream*/, const BoxFill& /*fill*/) noexcept {
    return false;
  }
  /// hipFuncGetAttributes loads the kernel's file without the lock that a launch holds. This call takes it.
  static hipError_t load_before_query([[maybe_unused]] const void* kernel) noexcept {
#if defined(__HIP_PLATFORM_NVIDIA__)
    return hipSuccess;
#else
    int blocks = 0;
    return hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 1, 0);
#endif
  }
  static hipError_t shared_bytes(std::size_t* bytes, int device) noexcept;
  static hipError_t launch(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes, hipStream_t stream, bool /*overlaps*/) noexcept {
    return hipLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
  }
};
using GpuVendor = HipVendor;

}  // namespace suri

#include <suri/gpu/api.inc>
