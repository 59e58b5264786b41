// Atomic operations in device code. Each is a relaxed operation between fences.
#pragma once

#include <suri/base/memory_order.hpp>
#include <suri/gpu/intrinsics.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::gpu {

#if defined(__HIP__)

template <Scope S>
struct Relaxed {
  static constexpr int scope = S == Scope::block    ? __HIP_MEMORY_SCOPE_WORKGROUP
                               : S == Scope::device ? __HIP_MEMORY_SCOPE_AGENT
                                                    : __HIP_MEMORY_SCOPE_SYSTEM;

  template <class T>
  SURI_DEVICE static T load(const T* at) {
    return __hip_atomic_load(at, __ATOMIC_RELAXED, scope);
  }
  template <class T>
  SURI_DEVICE static void store(T* at, T value) {
    __hip_atomic_store(at, value, __ATOMIC_RELAXED, scope);
  }
  template <class T>
  SURI_DEVICE static T compare_exchange(T* at, T expected, T value) {
    __hip_atomic_compare_exchange_strong(at, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope);
    return expected;
  }

  /// PCIe carries only exchanges and integer additions. Other instructions are undefined on pinned and
  /// managed memory, and compilers differ in whether they avoid them, so here they compare and swap.
  template <detail::Update U, class T>
  SURI_DEVICE static T update(T* at, T value) {
    constexpr bool crosses_bus =
        U == detail::Update::exchange || (U == detail::Update::add && std::is_integral_v<T>);
    if (crosses_bus || (has_remote_atomics && S != Scope::system) || is_shared(at))
      return native_update<U>(at, value);
    using Bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    auto* bits = reinterpret_cast<Bits*>(at);
    for (Bits seen = load(bits);;) {
      const T old = __builtin_bit_cast(T, seen);
      const Bits found =
          compare_exchange(bits, seen, __builtin_bit_cast(Bits, detail::updated<U>(old, value)));
      if (found == seen) return old;
      seen = found;
    }
  }

 private:
  // These GPUs do all their atomics on any memory, short of system scope.
#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx1200__) || defined(__gfx1201__)
  static constexpr bool has_remote_atomics = true;
#else
  static constexpr bool has_remote_atomics = false;
#endif

  SURI_DEVICE static bool is_shared([[maybe_unused]] const void* at) {
#if defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_is_shared(at);
#else
    return false;
#endif
  }

  template <detail::Update U, class T>
  SURI_DEVICE static T native_update(T* at, T value) {
    using detail::Update;
    if constexpr (U == Update::exchange) return __hip_atomic_exchange(at, value, __ATOMIC_RELAXED, scope);
    if constexpr (U == Update::add) return __hip_atomic_fetch_add(at, value, __ATOMIC_RELAXED, scope);
    if constexpr (U == Update::min) return __hip_atomic_fetch_min(at, value, __ATOMIC_RELAXED, scope);
    if constexpr (U == Update::max) return __hip_atomic_fetch_max(at, value, __ATOMIC_RELAXED, scope);
    if constexpr (U == Update::bit_and) return __hip_atomic_fetch_and(at, value, __ATOMIC_RELAXED, scope);
    if constexpr (U == Update::bit_or) return __hip_atomic_fetch_or(at, value, __ATOMIC_RELAXED, scope);
    if constexpr (U == Update::bit_xor) return __hip_atomic_fetch_xor(at, value, __ATOMIC_RELAXED, scope);
  }
};

#else

#define SURI_DETAIL_SCOPED(function, ...)               \
  (S == Scope::block    ? function##_block(__VA_ARGS__) \
   : S == Scope::device ? function(__VA_ARGS__)         \
                        : function##_system(__VA_ARGS__))

template <Scope S>
struct Relaxed {
  // Volatile accesses have system scope, which costs more only where many threads poll.
  template <class T>
  SURI_DEVICE static T load(const T* at) {
    if constexpr (S == Scope::device && sizeof(T) == 8) {
      T value;
      asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");
      return value;
    } else {
      return *static_cast<const volatile T*>(at);
    }
  }
  template <class T>
  SURI_DEVICE static void store(T* at, T value) {
    if constexpr (S == Scope::device && sizeof(T) == 8) {
      asm volatile("st.relaxed.gpu.b64 [%0], %1;" ::"l"(at), "l"(value) : "memory");
    } else {
      *static_cast<volatile T*>(at) = value;
    }
  }
  template <class T>
  SURI_DEVICE static T compare_exchange(T* at, T expected, T value) {
    return SURI_DETAIL_SCOPED(atomicCAS, at, expected, value);
  }

  template <detail::Update U, class T>
  SURI_DEVICE static T update(T* at, T value) {
    using detail::Update;
    if constexpr (U == Update::exchange) {
      return SURI_DETAIL_SCOPED(atomicExch, at, value);
    } else if constexpr (U == Update::add) {
      return SURI_DETAIL_SCOPED(atomicAdd, at, value);
    } else if constexpr (U == Update::min) {
      return SURI_DETAIL_SCOPED(atomicMin, at, value);
    } else if constexpr (U == Update::max) {
      return SURI_DETAIL_SCOPED(atomicMax, at, value);
    } else if constexpr (U == Update::bit_and) {
      return SURI_DETAIL_SCOPED(atomicAnd, at, value);
    } else if constexpr (U == Update::bit_or) {
      return SURI_DETAIL_SCOPED(atomicOr, at, value);
    } else {
      return SURI_DETAIL_SCOPED(atomicXor, at, value);
    }
  }
};

#undef SURI_DETAIL_SCOPED

#endif

/// T is `unsigned` or `unsigned long long`, their signed kin for min and max, or a float for add.
template <Scope S>
struct Atomics {
  /// Whether `update` can add this value. The hardware flushes subnormal floats, which changes a
  /// sum only if the addend is tiny too.
  template <class T>
  SURI_DEVICE static bool can_add(T value) {
    return sizeof(T) == 8 || !(value < T(0x1p-100) && value > T(-0x1p-100));
  }

  SURI_DEVICE static void fence(MemoryOrder order) {
    if (order.value == __ATOMIC_RELAXED) return;
    if constexpr (S == Scope::block) __threadfence_block();
    if constexpr (S == Scope::device) __threadfence();
    if constexpr (S == Scope::system) __threadfence_system();
  }

  template <class T>
  SURI_DEVICE static T load(const T* at, MemoryOrder order) {
    return fenced(order, [&] { return Relaxed<S>::load(at); });
  }

  template <class T>
  SURI_DEVICE static void store(T* at, T value, MemoryOrder order) {
    fence(order);
    Relaxed<S>::store(at, value);
  }

  /// Returns the value found.
  template <class T>
  SURI_DEVICE static T compare_exchange(T* at, T expected, T value, MemoryOrder order) {
    return fenced(order, [&] { return Relaxed<S>::compare_exchange(at, expected, value); });
  }

  template <detail::Update U, class T>
  SURI_DEVICE static T update(T* at, T value, MemoryOrder order) {
    return fenced(order, [&] { return Relaxed<S>::template update<U>(at, value); });
  }

 private:
  template <class F>
  SURI_DEVICE static auto fenced(MemoryOrder order, F operation) {
    if (order.releases()) fence(order);
    const auto result = operation();
    if (order.acquires()) fence(order);
    return result;
  }
};

}  // namespace suri::gpu

#endif
