// AMD's block and wavefront intrinsics.
#pragma once

#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)

/// `blocks` is ignored: on AMD, shared memory limits occupancy before registers do.
#define SURI_RESIDENT_KERNEL(max_threads, blocks) SURI_KERNEL(max_threads)

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// The value for __launch_bounds__ that sets no bound.
inline constexpr int no_launch_bound = 1024;

/// A plain load. AMD's hint would affect the L2 cache too.
template <class Bits>
SURI_DEVICE Bits load_evict_first(const Bits* from) {
  Bits bits;
  __builtin_memcpy(&bits, from, sizeof bits);
  return bits;
}

// AMD has no instruction for it.
SURI_DEVICE void prefetch_row_ends(const void* /*begin*/, const void* /*end*/) {}

// AMD has no programmatic dependent launch.
SURI_DEVICE void launch_dependents() {}
SURI_DEVICE void wait_for_grid_dependency() {}

/// Backs off in a polling loop. s_sleep takes only a constant, in units of 64 cycles.
SURI_DEVICE void nanosleep([[maybe_unused]] unsigned nanoseconds) {
#if SURI_DEVICE_PASS
  if (nanoseconds > 0) __builtin_amdgcn_s_sleep(16);
#endif
}

// The copy is synchronous.
template <class Word>
SURI_DEVICE void start_copy_to_shared(const Word* from, Word* to) {
  *to = *from;
}
SURI_DEVICE void finish_copies_to_shared() {}

struct ThreadBlock : ThreadBlockBase {
  /// ROCm's __syncthreads_or has static shared memory. A block launch sizes its dynamic shared memory from
  /// the kernel's static size, and would reserve too much.
  static constexpr bool has_voting_barrier = false;
  SURI_DEVICE static int warp_size() { return warpSize; }
  /// Orders the shared memory accesses of a whole warp. Its lanes run in lockstep, so this binds only the
  /// compiler.
  SURI_DEVICE static void warp_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
    __builtin_amdgcn_wave_barrier();
  }
  SURI_DEVICE static unsigned shuffle(unsigned word, int lane, int /*lanes*/) { return __shfl(word, lane); }
  SURI_DEVICE static unsigned shuffle_up(unsigned word, int by, int /*lanes*/) {
    return __shfl_up(word, static_cast<unsigned>(by));
  }
  SURI_DEVICE static std::uint64_t ballot(bool vote, int /*lanes*/) { return __ballot(vote); }
};

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
