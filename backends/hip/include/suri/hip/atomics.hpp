// Atomic operations on AMD GPUs.
#pragma once

#include <suri/base/memory_order.hpp>
#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)

// The builtin takes only constants, and no template parameter.
#define SURI_DETAIL_FENCE(order)                \
  if constexpr (S == Scope::block)              \
    __builtin_amdgcn_fence(order, "workgroup"); \
  else if constexpr (S == Scope::device)        \
    __builtin_amdgcn_fence(order, "agent");     \
  else                                          \
    __builtin_amdgcn_fence(order, "")

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// The compiler loads through restricted pointers from the scalar cache, which no fence refreshes. So the
/// host must know which kernels have one, and this gives them a byte of static shared memory.
SURI_DEVICE void mark_as_ordered() {
#if SURI_DEVICE_PASS
  __shared__ char marker;
  asm volatile("" ::"v"(&marker));
#endif
}

template <Scope S>
struct Atomics {
  SURI_DEVICE static void fence(MemoryOrder order) {
    if (order.value != relaxed) mark_as_ordered();
    if (order.value == seq_cst) {
      SURI_DETAIL_FENCE(seq_cst);
    } else if (order.value == acq_rel) {
      SURI_DETAIL_FENCE(acq_rel);
    } else if (order.value == release) {
      SURI_DETAIL_FENCE(release);
    } else if (order.value != relaxed) {
      SURI_DETAIL_FENCE(acquire);
    }
  }

  template <class T>
  SURI_DEVICE static T load(const T* at, MemoryOrder order) {
    return __hip_atomic_load(at, for_builtin(order.for_load()), scope);
  }

  template <class T>
  SURI_DEVICE static void store(T* at, T value, MemoryOrder order) {
    __hip_atomic_store(at, value, for_builtin(order.for_store()), scope);
  }

  template <class T>
  SURI_DEVICE static T compare_exchange(T* at, T expected, T value, MemoryOrder order) {
    __hip_atomic_compare_exchange_strong(at, &expected, value, for_builtin(order.value),
                                         for_builtin(order.for_load()), scope);
    return expected;
  }

  /// PCIe carries only exchanges and integer additions. Other instructions are undefined on pinned and
  /// managed memory, and compilers differ in whether they avoid them, so those updates compare and swap.
  template <detail::Update U, class T>
  SURI_DEVICE static T update(T* at, T value, MemoryOrder order) {
    constexpr bool works_over_pcie =
        U == detail::Update::exchange || (U == detail::Update::add && std::is_integral_v<T>);
    if (works_over_pcie || (has_remote_atomics && S != Scope::system) || is_shared(at))
      return native_update<U>(at, value, for_builtin(order.value));
    using Bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    auto* bits = reinterpret_cast<Bits*>(at);
    for (Bits seen = load(bits, relaxed);;) {
      const T old = __builtin_bit_cast(T, seen);
      const Bits found =
          compare_exchange(bits, seen, __builtin_bit_cast(Bits, detail::updated<U>(old, value)), order);
      if (found == seen) return old;
      seen = found;
    }
  }

 private:
  static constexpr int scope = S == Scope::block    ? __HIP_MEMORY_SCOPE_WORKGROUP
                               : S == Scope::device ? __HIP_MEMORY_SCOPE_AGENT
                                                    : __HIP_MEMORY_SCOPE_SYSTEM;

  // These GPUs do all their atomics on any memory, except at system scope.
#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx1200__) || defined(__gfx1201__)
  static constexpr bool has_remote_atomics = true;
#else
  static constexpr bool has_remote_atomics = false;
#endif

  /// Older versions of Clang apply acquire and release to the operand's address space alone, so that a flag
  /// in shared memory would not publish data in global memory. seq_cst orders both in every version.
  SURI_DEVICE static int for_builtin(int order) {
    if (order != relaxed) mark_as_ordered();
    return __clang_major__ >= 21 || order == relaxed ? order : seq_cst;
  }

  SURI_DEVICE static bool is_shared([[maybe_unused]] const void* at) {
#if SURI_DEVICE_PASS
    return __builtin_amdgcn_is_shared(at);
#else
    return false;
#endif
  }

  template <detail::Update U, class T>
  SURI_DEVICE static T native_update(T* at, T value, int order) {
    using detail::Update;
    if constexpr (U == Update::exchange) return __hip_atomic_exchange(at, value, order, scope);
    if constexpr (U == Update::add) return __hip_atomic_fetch_add(at, value, order, scope);
    if constexpr (U == Update::min) return __hip_atomic_fetch_min(at, value, order, scope);
    if constexpr (U == Update::max) return __hip_atomic_fetch_max(at, value, order, scope);
    if constexpr (U == Update::bit_and) return __hip_atomic_fetch_and(at, value, order, scope);
    if constexpr (U == Update::bit_or) return __hip_atomic_fetch_or(at, value, order, scope);
    if constexpr (U == Update::bit_xor) return __hip_atomic_fetch_xor(at, value, order, scope);
  }
};

SURI_DEVICE bool is_warp_converged() { return __ballot(1) == ~0ULL >> (64 - warpSize); }

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#undef SURI_DETAIL_FENCE

#endif
