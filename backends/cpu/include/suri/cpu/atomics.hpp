// Atomic operations in host code, with the interface of gpu::Atomics.
#pragma once

#include <suri/base/memory_order.hpp>

namespace suri::cpu {

/// One thread runs a whole block, so at block scope an update needs no locked instruction. Its load
/// and store stay atomic, which keeps a compiler from vectorising colliding updates.
template <Scope S>
struct Atomics {
  static void fence(MemoryOrder order) {
#pragma GCC diagnostic push
#if !BOOST_COMP_CLANG && !BOOST_COMP_NVCC
#pragma GCC diagnostic ignored "-Wtsan"
#endif
    S == Scope::block ? __atomic_signal_fence(order.value) : __atomic_thread_fence(order.value);
#pragma GCC diagnostic pop
  }

  template <class T>
  SURI_INLINE static T load(const T* at, MemoryOrder order) {
    return __atomic_load_n(at, S == Scope::block ? __ATOMIC_RELAXED : order.for_load());
  }

  template <class T>
  SURI_INLINE static void store(T* at, T value, MemoryOrder order) {
    __atomic_store_n(at, value, S == Scope::block ? __ATOMIC_RELAXED : order.for_store());
  }

  template <class T>
  SURI_INLINE static T compare_exchange(T* at, T expected, T value, MemoryOrder order) {
    if constexpr (S == Scope::block) {
      const T found = load(at, order);
      if (found == expected) store(at, value, order);
      return found;
    } else {
      __atomic_compare_exchange_n(at, &expected, value, false, order.value, order.for_load());
      return expected;
    }
  }

  template <detail::Update U, class T>
  SURI_INLINE static T update(T* at, T value, MemoryOrder order) {
    using detail::Update;
    if constexpr (S == Scope::block || U == Update::min || U == Update::max) {
      T found = load(at, relaxed);
      for (T expected = found;; expected = found) {
        if constexpr (S == Scope::block) return store(at, detail::updated<U>(found, value), order), found;
        found = compare_exchange(at, expected, detail::updated<U>(expected, value), order);
        if (found == expected) return found;
      }
    } else if constexpr (U == Update::exchange) {
      return __atomic_exchange_n(at, value, order.value);
    } else if constexpr (U == Update::add) {
      return __atomic_fetch_add(at, value, order.value);
    } else if constexpr (U == Update::bit_and) {
      return __atomic_fetch_and(at, value, order.value);
    } else if constexpr (U == Update::bit_or) {
      return __atomic_fetch_or(at, value, order.value);
    } else {
      return __atomic_fetch_xor(at, value, order.value);
    }
  }
};

}  // namespace suri::cpu
