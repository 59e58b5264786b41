// Atomic operations on NVIDIA GPUs, in the PTX memory model:
//
//            acquire       release       acq_rel        seq_cst
//   load     ld.acquire                                 fence.sc; ld.acquire
//   store                  st.release                   fence.sc; st.relaxed
//   update   atom.acquire  atom.release  atom.acq_rel   fence.sc; atom.acquire
//   fence    fence.acq_rel for all three                fence.sc
//
// Relaxed operations use CUDA's intrinsics and volatile accesses, which the compiler can optimise.
#pragma once

#include <suri/base/memory_order.hpp>
#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && !defined(__HIP__)

// An asm statement takes only a string literal, so macros put the instructions together.

/// The instruction `head.scope tail`, for the scope S. The rest are the statement's operands.
#define SURI_DETAIL_PTX(head, tail, ...)        \
  mark_as_ordered();                            \
  if constexpr (S == Scope::block)              \
    asm volatile(head ".cta" tail __VA_ARGS__); \
  else if constexpr (S == Scope::device)        \
    asm volatile(head ".gpu" tail __VA_ARGS__); \
  else                                          \
    asm volatile(head ".sys" tail __VA_ARGS__)

/// The `atom` instruction for `order`, which is not relaxed.
#define SURI_DETAIL_ATOM(...)                     \
  if (order.value == release) {                   \
    SURI_DETAIL_PTX("atom.release", __VA_ARGS__); \
  } else if (order.value == acq_rel) {            \
    SURI_DETAIL_PTX("atom.acq_rel", __VA_ARGS__); \
  } else {                                        \
    SURI_DETAIL_PTX("atom.acquire", __VA_ARGS__); \
  }

/// `old = operation(*at, bits)`, at the width of T.
#define SURI_DETAIL_UPDATE(operation)                                                            \
  if constexpr (sizeof(T) == 4) {                                                                \
    SURI_DETAIL_ATOM(operation "32 %0, [%1], %2;", : "=r"(old) : "l"(at), "r"(bits) : "memory"); \
  } else                                                                                         \
    SURI_DETAIL_ATOM(operation "64 %0, [%1], %2;", : "=l"(old) : "l"(at), "l"(bits) : "memory")

/// Clang's _block functions never become shared-memory instructions, so it gets those of device scope.
#define SURI_DETAIL_INTRINSIC(function, ...)                                    \
  (S == Scope::system                          ? function##_system(__VA_ARGS__) \
   : S == Scope::block && BOOST_COMP_NVCC != 0 ? function##_block(__VA_ARGS__)  \
                                               : function(__VA_ARGS__))

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// The compiler moves the accesses of restricted pointers across any fence, so the host must know which
/// kernels have one. This gives them a byte of static shared memory, and no instruction.
SURI_DEVICE void mark_as_ordered() {
  __shared__ char marker;
  asm volatile("" ::"l"(&marker));
}

template <Scope S>
struct Atomics {
  SURI_DEVICE static void fence(MemoryOrder order) {
    if (order.value == seq_cst) {
      SURI_DETAIL_PTX("fence.sc", ";", : : : "memory");
    } else if (order.value != relaxed) {
      SURI_DETAIL_PTX("fence.acq_rel", ";", : : : "memory");
    }
  }

  template <class T>
  SURI_DEVICE static T load(const T* at, MemoryOrder order) {
    if (!order.acquires()) return load_relaxed(at);
    if (order.value == seq_cst) fence(seq_cst);
    T value;
    if constexpr (sizeof(T) == 2) {
      SURI_DETAIL_PTX("ld.acquire", ".b16 %0, [%1];", : "=h"(value) : "l"(at) : "memory");
    } else if constexpr (sizeof(T) == 4) {
      SURI_DETAIL_PTX("ld.acquire", ".b32 %0, [%1];", : "=r"(value) : "l"(at) : "memory");
    } else {
      SURI_DETAIL_PTX("ld.acquire", ".b64 %0, [%1];", : "=l"(value) : "l"(at) : "memory");
    }
    return value;
  }

  template <class T>
  SURI_DEVICE static void store(T* at, T value, MemoryOrder order) {
    if (order.value == seq_cst) fence(seq_cst);
    if (order.for_store() != release) {
      store_relaxed(at, value);
    } else if constexpr (sizeof(T) == 2) {
      SURI_DETAIL_PTX("st.release", ".b16 [%0], %1;", : : "l"(at), "h"(value) : "memory");
    } else if constexpr (sizeof(T) == 4) {
      SURI_DETAIL_PTX("st.release", ".b32 [%0], %1;", : : "l"(at), "r"(value) : "memory");
    } else {
      SURI_DETAIL_PTX("st.release", ".b64 [%0], %1;", : : "l"(at), "l"(value) : "memory");
    }
  }

  template <class T>
  SURI_DEVICE static T compare_exchange(T* at, T expected, T value, MemoryOrder order) {
    if (order.value == relaxed) return SURI_DETAIL_INTRINSIC(atomicCAS, at, expected, value);
    if (order.value == seq_cst) fence(seq_cst);
    T old;
    if constexpr (sizeof(T) == 4) {
      SURI_DETAIL_ATOM(".cas.b32 %0, [%1], %2, %3;", : "=r"(old) : "l"(at), "r"(expected),
                       "r"(value) : "memory");
    } else {
      SURI_DETAIL_ATOM(".cas.b64 %0, [%1], %2, %3;", : "=l"(old) : "l"(at), "l"(expected),
                       "l"(value) : "memory");
    }
    return old;
  }

  /// CUDA has no intrinsic of this width for a scope.
  SURI_DEVICE static unsigned short compare_exchange(unsigned short* at, unsigned short expected,
                                                     unsigned short value, MemoryOrder order) {
    if (order.value == seq_cst) fence(seq_cst);
    unsigned short old;
    if (order.value == relaxed) {
      SURI_DETAIL_PTX("atom.relaxed", ".cas.b16 %0, [%1], %2, %3;", : "=h"(old) : "l"(at), "h"(expected),
                      "h"(value) : "memory");
    } else {
      SURI_DETAIL_ATOM(".cas.b16 %0, [%1], %2, %3;", : "=h"(old) : "l"(at), "h"(expected),
                       "h"(value) : "memory");
    }
    return old;
  }

  template <detail::Update U, class T>
  SURI_DEVICE static T update(T* at, T value, MemoryOrder order) {
    using detail::Update;
    if (order.value == relaxed) return update_relaxed<U>(at, value);
    if (order.value == seq_cst) fence(seq_cst);
    // PTX takes a float operand from an untyped register too.
    using Bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
    const auto bits = __builtin_bit_cast(Bits, value);
    Bits old;
    if constexpr (U == Update::exchange) {
      SURI_DETAIL_UPDATE(".exch.b");
    } else if constexpr (U == Update::add && std::is_floating_point_v<T>) {
      SURI_DETAIL_UPDATE(".add.f");
    } else if constexpr (U == Update::add) {
      SURI_DETAIL_UPDATE(".add.u");
    } else if constexpr (U == Update::min && std::is_signed_v<T>) {
      SURI_DETAIL_UPDATE(".min.s");
    } else if constexpr (U == Update::min) {
      SURI_DETAIL_UPDATE(".min.u");
    } else if constexpr (U == Update::max && std::is_signed_v<T>) {
      SURI_DETAIL_UPDATE(".max.s");
    } else if constexpr (U == Update::max) {
      SURI_DETAIL_UPDATE(".max.u");
    } else if constexpr (U == Update::bit_and) {
      SURI_DETAIL_UPDATE(".and.b");
    } else if constexpr (U == Update::bit_or) {
      SURI_DETAIL_UPDATE(".or.b");
    } else {
      SURI_DETAIL_UPDATE(".xor.b");
    }
    return __builtin_bit_cast(T, old);
  }

 private:
  // A volatile access is a relaxed one at system scope. That scope costs more only where many threads poll,
  // as the scans do on 64-bit words.
  template <class T>
  SURI_DEVICE static T load_relaxed(const T* at) {
    if constexpr (S == Scope::device && sizeof(T) == 8) {
      T value;
      asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(value) : "l"(at) : "memory");
      return value;
    } else {
      return *static_cast<const volatile T*>(at);
    }
  }

  template <class T>
  SURI_DEVICE static void store_relaxed(T* at, T value) {
    if constexpr (S == Scope::device && sizeof(T) == 8) {
      asm volatile("st.relaxed.gpu.b64 [%0], %1;" ::"l"(at), "l"(value) : "memory");
    } else {
      *static_cast<volatile T*>(at) = value;
    }
  }

  template <detail::Update U, class T>
  SURI_DEVICE static T update_relaxed(T* at, T value) {
    using detail::Update;
    if constexpr (U == Update::exchange) {
      return SURI_DETAIL_INTRINSIC(atomicExch, at, value);
    } else if constexpr (U == Update::add) {
      return SURI_DETAIL_INTRINSIC(atomicAdd, at, value);
    } else if constexpr (U == Update::min) {
      return SURI_DETAIL_INTRINSIC(atomicMin, at, value);
    } else if constexpr (U == Update::max) {
      return SURI_DETAIL_INTRINSIC(atomicMax, at, value);
    } else if constexpr (U == Update::bit_and) {
      return SURI_DETAIL_INTRINSIC(atomicAnd, at, value);
    } else if constexpr (U == Update::bit_or) {
      return SURI_DETAIL_INTRINSIC(atomicOr, at, value);
    } else {
      return SURI_DETAIL_INTRINSIC(atomicXor, at, value);
    }
  }
};

SURI_DEVICE bool is_warp_converged() { return __activemask() == ~0U; }

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#undef SURI_DETAIL_PTX
#undef SURI_DETAIL_ATOM
#undef SURI_DETAIL_UPDATE
#undef SURI_DETAIL_INTRINSIC

#endif
