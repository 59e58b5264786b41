// What a GPU thread can do with its block and warp, under one name for both vendors.
#pragma once

#include <suri/base/error.hpp>
#include <suri/gpu/api.hpp>

#if SURI_DEVICE_COMPILER
#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "suri needs compute capability 7.0 (Volta) or later: take older ones out of CMAKE_CUDA_ARCHITECTURES"
#endif

#define SURI_DEVICE __device__ SURI_INLINE
#define SURI_KERNEL(max_threads) __global__ void __launch_bounds__(max_threads)
/// Also bounds the registers so that so many blocks fit a multiprocessor. On AMD, shared memory
/// runs out first.
#if defined(__HIP__)
#define SURI_RESIDENT_KERNEL(max_threads, blocks) SURI_KERNEL(max_threads)
#else
#define SURI_RESIDENT_KERNEL(max_threads, blocks) \
  __global__ void __launch_bounds__(max_threads, ::suri::gpu::resident_blocks<max_threads, blocks>)
#endif

namespace suri::gpu {

/// The threads that a multiprocessor holds, or fewer. The assembler warns of bounds that ask for more.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 700 || __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || \
    __CUDA_ARCH__ == 1000 || __CUDA_ARCH__ == 1030
inline constexpr int resident_threads = 2048;
#elif __CUDA_ARCH__ == 750
inline constexpr int resident_threads = 1024;
#else
inline constexpr int resident_threads = 1536;
#endif

template <int Threads, int Wanted>
inline constexpr int resident_blocks =
    Threads * Wanted <= resident_threads ? Wanted : resident_threads / Threads;

// AMD limits a grid's threads, not its blocks, along each axis.
#if defined(__HIP__)
inline constexpr bool counts_threads_in_32_bits = true;
inline constexpr int no_launch_bound = 1024;
#else
inline constexpr bool counts_threads_in_32_bits = false;
inline constexpr int no_launch_bound = 0;
#endif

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

/// Lets the next kernel of a graph start.
SURI_DEVICE void admit_successor() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Waits until the kernel before has ended. The assembler takes a read-only load for independent of the
/// wait, and would move it above. So the thread may leave on a clock value that never comes: the clock is
/// read in order, and a load that may never run cannot be made early.
SURI_DEVICE void await_predecessor() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile(
      "{ .reg .u64 now; .reg .pred never; griddepcontrol.wait; mov.u64 now, %%clock64;"
      " setp.eq.u64 never, now, %0; @never exit; }" ::"l"(~0ULL)
      : "memory");
#endif
}

/// A hint to sleep for about that long.
SURI_DEVICE void nap([[maybe_unused]] unsigned nanoseconds) {
#if defined(__CUDA_ARCH__)
  if (nanoseconds > 0) __nanosleep(nanoseconds);
#elif defined(__AMDGCN__)
  // In steps of 64 cycles.
  if (nanoseconds > 0) __builtin_amdgcn_s_sleep(16);
#endif
}

/// Starts a copy of 4, 8 or 16 aligned bytes from global to shared memory, past the registers if possible.
template <class Word>
SURI_DEVICE void start_copy_to_shared(const Word* from, Word* to) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const auto shared = static_cast<unsigned>(__cvta_generic_to_shared(to));
  if constexpr (sizeof(Word) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared), "l"(from), "n"(sizeof(Word))
                 : "memory");
  }
#else
  *to = *from;
#endif
}

SURI_DEVICE void finish_copies_to_shared() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

SURI_DEVICE std::byte* dynamic_shared() {
  extern __shared__ __attribute__((aligned(64))) std::byte suri_dynamic_shared[];
  return suri_dynamic_shared;
}

/// The threads of a one-dimensional block. A warp call names the `lanes` that take part: the first
/// so many, all of which must make the call.
struct Lanes {
  SURI_DEVICE static int thread() { return static_cast<int>(threadIdx.x); }
  SURI_DEVICE static void barrier() { __syncthreads(); }

  /// One uninitialised T in shared memory for each Tag.
  template <class T, class Tag>
  SURI_DEVICE static T& shared() {
    __shared__ __attribute__((aligned(alignof(T) < 16 ? 16 : alignof(T)))) std::byte storage[sizeof(T)];
    return *reinterpret_cast<T*>(storage);
  }

#if defined(__HIP__)
  /// ROCm's is a library routine with static shared memory, for which a block's launch would reserve too
  /// much.
  static constexpr bool has_voting_barrier = false;
  SURI_DEVICE static int warp_size() { return warpSize; }
  SURI_DEVICE static unsigned shuffle(unsigned word, int lane, int /*lanes*/) { return __shfl(word, lane); }
  SURI_DEVICE static unsigned shuffle_up(unsigned word, int by, int /*lanes*/) {
    return __shfl_up(word, static_cast<unsigned>(by));
  }
  SURI_DEVICE static std::uint64_t ballot(bool vote, int /*lanes*/) { return __ballot(vote); }
#else
  static constexpr bool has_voting_barrier = true;
  SURI_DEVICE static bool barrier_any(bool vote) { return __syncthreads_or(vote) != 0; }
  SURI_DEVICE static int warp_size() { return 32; }
  SURI_DEVICE static unsigned shuffle(unsigned word, int lane, int lanes) {
    return __shfl_sync(mask(lanes), word, lane);
  }
  SURI_DEVICE static unsigned shuffle_up(unsigned word, int by, int lanes) {
    return __shfl_up_sync(mask(lanes), word, static_cast<unsigned>(by));
  }
  SURI_DEVICE static std::uint64_t ballot(bool vote, int lanes) { return __ballot_sync(mask(lanes), vote); }

 private:
  SURI_DEVICE static unsigned mask(int lanes) { return ~0U >> (32 - lanes); }
#endif
};

}  // namespace suri::gpu

#endif
