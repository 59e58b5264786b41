// CudaApi: CUDA's names, and where it differs from HIP.
#pragma once

#include <cuda_runtime_api.h>

#include <suri/api.hpp>

#define SURI_GPU(name) cuda##name
#define SURI_GPU_API CudaApi

namespace suri {

struct CudaApi;
using GpuApi = CudaApi;

struct CudaVendor {
  using NativeProperties = cudaDeviceProp;
  using CheckYield = cudaError_t;

  static constexpr const char* name = "CUDA";
  static constexpr const char* setup_advice =
      "Check that nvidia-smi lists a GPU, that its driver is as new as the CUDA Toolkit and that "
      "CUDA_VISIBLE_DEVICES does not hide it, or build with SURI_BACKEND=cpu.";
  static constexpr bool events_outlive_streams = true;
  static constexpr cudaError_t error_out_of_memory = cudaErrorMemoryAllocation;

  static cudaError_t stream_id(std::uint64_t* id, cudaStream_t stream) noexcept;
  static cudaError_t locate(MemoryLocation* location, const void* pointer) noexcept;
  static void range_push(const char* label) noexcept;
  static void range_pop() noexcept;

 protected:
  static bool is_device_fault(cudaError_t status) noexcept;
  static bool is_missing_driver(cudaError_t status) noexcept;
  static cudaError_t allocate_pinned(void** pointer, std::size_t bytes) noexcept;
  static cudaError_t deallocate_pinned(void* pointer) noexcept;
  static cudaError_t shared_bytes(std::size_t* bytes, int device) noexcept;
  static cudaError_t update_graph(cudaGraphExec_t executable, cudaGraph_t graph) noexcept;
  static cudaError_t launch_overlapped(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                       std::size_t shared_bytes, cudaStream_t stream) noexcept;
};
using GpuVendor = CudaVendor;

}  // namespace suri

#include <suri/backends/gpu/api.hpp>
