// Arithmetic that AMD's compiler may not contract into an FMA. ROCm's __fadd_rn and __fmul_rn allow that.
#pragma once

#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

template <class T>
SURI_DEVICE T add_unfused(T a, T b) {
#pragma clang fp contract(off)
  return a + b;
}

template <class T>
SURI_DEVICE T multiply_unfused(T a, T b) {
#pragma clang fp contract(off)
  return a * b;
}

SURI_DEVICE float divide_rounded(float a, float b) { return __fdiv_rn(a, b); }

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
