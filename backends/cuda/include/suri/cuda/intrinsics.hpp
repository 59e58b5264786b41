// NVIDIA's block and warp intrinsics.
#pragma once

#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && !defined(__HIP__)

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#error "suri needs compute capability 7.0 (Volta) or later: take older ones out of CMAKE_CUDA_ARCHITECTURES"
#endif

/// Also limits the registers, so that `blocks` blocks fit a multiprocessor at once.
#define SURI_RESIDENT_KERNEL(max_threads, blocks) \
  __global__ void __launch_bounds__(max_threads, ::suri::gpu::resident_blocks<max_threads, blocks>)

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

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

/// The value for __launch_bounds__ that sets no bound.
inline constexpr int no_launch_bound = 0;

/// Loads from global memory, and lets the L1 cache drop the line before any other.
template <class Bits>
SURI_DEVICE Bits load_evict_first(const Bits* from) {
  Bits bits;
  const std::size_t address = __cvta_generic_to_global(from);
  if constexpr (sizeof(Bits) == 4) {
    asm volatile("ld.global.L1::evict_first.b32 %0, [%1];" : "=r"(bits) : "l"(address));
  } else {
    asm volatile("ld.global.L1::evict_first.b64 %0, [%1];" : "=l"(bits) : "l"(address));
  }
  return bits;
}

/// Call before a row's bytes are written. The L2 cache must read the rest of a sector that is written in
/// part, and stalls if it has to do so when it evicts the sector.
SURI_DEVICE void prefetch_row_ends(const void* begin, const void* end) {
  constexpr std::uintptr_t sector_bytes = 32;
  const auto prefetch_if_cut = [](const void* edge) {
    if (reinterpret_cast<std::uintptr_t>(edge) % sector_bytes != 0)
      asm volatile("prefetch.L2 [%0];" ::"l"(edge));
  };
  prefetch_if_cut(begin);
  prefetch_if_cut(end);
}

/// Programmatic dependent launch: lets the next kernel start before this one ends.
SURI_DEVICE void launch_dependents() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Programmatic dependent launch: waits until the previous kernel has ended and its writes are visible.
///
/// ptxas moves read-only loads (ld.global.nc) above a bare griddepcontrol.wait, where they read stale data.
/// It cannot move a load above an exit, so the wait is followed by an exit that is never taken. That tests
/// the clock, because a read of the clock stays in order with the wait.
SURI_DEVICE void wait_for_grid_dependency() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile(
      "{ .reg .u64 now; .reg .pred never; griddepcontrol.wait; mov.u64 now, %%clock64;"
      " setp.eq.u64 never, now, %0; @never exit; }" ::"l"(~0ULL)
      : "memory");
#endif
}

/// Backs off in a polling loop for about that long.
SURI_DEVICE void nanosleep([[maybe_unused]] unsigned nanoseconds) {
#if defined(__CUDA_ARCH__)
  if (nanoseconds > 0) __nanosleep(nanoseconds);
#endif
}

/// Starts a copy of 4, 8 or 16 aligned bytes from global to shared memory, with cp.async where there is one.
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

struct ThreadBlock : ThreadBlockBase {
  static constexpr bool has_voting_barrier = true;
  SURI_DEVICE static bool barrier_any(bool vote) { return __syncthreads_or(vote) != 0; }
  SURI_DEVICE static int warp_size() { return 32; }
  /// Orders the shared memory accesses of a whole warp.
  SURI_DEVICE static void warp_barrier() { __syncwarp(); }
  SURI_DEVICE static unsigned shuffle(unsigned word, int lane, int lanes) {
    return __shfl_sync(mask(lanes), word, lane);
  }
  SURI_DEVICE static unsigned shuffle_up(unsigned word, int by, int lanes) {
    return __shfl_up_sync(mask(lanes), word, static_cast<unsigned>(by));
  }
  SURI_DEVICE static std::uint64_t ballot(bool vote, int lanes) { return __ballot_sync(mask(lanes), vote); }

 private:
  SURI_DEVICE static unsigned mask(int lanes) { return ~0U >> (32 - lanes); }
};

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
