// HipApi: HIP's names, and where it differs from CUDA.
#pragma once

#if defined(__HIP_PLATFORM_NVIDIA__)
#include <suri/backends/hip/on_cuda13.hpp>
#endif
#include <hip/hip_runtime_api.h>

#include <suri/api.hpp>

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

  static constexpr const char* name = "HIP";
  static constexpr const char* setup_advice =
      "Check that rocminfo lists a GPU, that you may open /dev/kfd and that HIP_VISIBLE_DEVICES "
      "does not hide the GPU, or build with SURI_BACKEND=cpu.";
  /// A query of an event reads the stream that it was recorded on.
  static constexpr bool events_outlive_streams = false;
  static constexpr Index self_staged_bytes = 0;
  static constexpr hipError_t error_out_of_memory = hipErrorOutOfMemory;

  static hipError_t stream_id(std::uint64_t* id, hipStream_t stream) noexcept;
  static hipError_t locate(MemoryLocation* location, const void* pointer) noexcept;
  static void range_push(const char* label) noexcept;
  static void range_pop() noexcept;

 protected:
  static bool is_device_fault(hipError_t status) noexcept;
  static bool is_missing_driver(hipError_t status) noexcept;
  static hipError_t allocate_pinned(void** pointer, std::size_t bytes) noexcept;
  static hipError_t deallocate_pinned(void* pointer) noexcept;
  static hipError_t fill_words(void* to, int word, std::size_t count, hipStream_t stream) noexcept;
  static hipError_t shared_bytes(std::size_t* bytes, int device) noexcept;
  static hipError_t update_graph(hipGraphExec_t executable, hipGraph_t graph) noexcept;
  static hipError_t launch(const void* kernel, dim3 grid, dim3 block, void** arguments,
                           std::size_t shared_bytes, hipStream_t stream, bool /*overlaps*/) noexcept {
    return hipLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
  }
};
using GpuVendor = HipVendor;

}  // namespace suri

#include <suri/backends/gpu/api.hpp>
