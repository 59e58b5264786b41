// The part of device code's vocabulary that CUDA and HIP spell alike: indices, barriers and shared memory.
#pragma once

#include <suri/base/config.hpp>

#if SURI_DEVICE_COMPILER
#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif

#define SURI_DEVICE __device__ SURI_INLINE
#define SURI_KERNEL(max_threads) __global__ void __launch_bounds__(max_threads)

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// Axis 0 is the fastest.
SURI_DEVICE unsigned thread_index(int axis = 0) {
  return axis == 0 ? threadIdx.x : axis == 1 ? threadIdx.y : threadIdx.z;
}
SURI_DEVICE unsigned thread_count(int axis = 0) {
  return axis == 0 ? blockDim.x : axis == 1 ? blockDim.y : blockDim.z;
}
SURI_DEVICE unsigned block_index(int axis = 0) {
  return axis == 0 ? blockIdx.x : axis == 1 ? blockIdx.y : blockIdx.z;
}
SURI_DEVICE unsigned block_count(int axis = 0) {
  return axis == 0 ? gridDim.x : axis == 1 ? gridDim.y : gridDim.z;
}

SURI_DEVICE std::byte* dynamic_shared() {
  extern __shared__ __attribute__((aligned(64))) std::byte suri_dynamic_shared[];
  return suri_dynamic_shared;
}

/// A one-dimensional block. Each vendor adds its warp functions.
struct ThreadBlockBase {
  SURI_DEVICE static int thread() { return static_cast<int>(threadIdx.x); }
  SURI_DEVICE static void barrier() { __syncthreads(); }

  /// One uninitialised T in shared memory for each Tag.
  template <class T, class Tag>
  SURI_DEVICE static T& shared() {
    __shared__ __attribute__((aligned(alignof(T) < 16 ? 16 : alignof(T)))) std::byte storage[sizeof(T)];
    return *reinterpret_cast<T*>(storage);
  }

  /// Adds `Bytes` to the kernel's static shared size, once for each list of Tags.
  template <std::size_t Bytes, class... Tags>
  SURI_DEVICE static void reserve_static_shared() {
    __shared__ char array[Bytes];
    // With a known index, the compiler could shrink the array to one element.
    volatile char& touched = array[threadIdx.x % Bytes];
    touched = touched;
  }
};

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
