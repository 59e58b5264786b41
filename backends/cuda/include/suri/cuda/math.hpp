// Arithmetic that NVIDIA's compilers may not contract into an FMA or approximate.
#pragma once

#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && !defined(__HIP__)

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

SURI_DEVICE float add_unfused(float a, float b) { return __fadd_rn(a, b); }
SURI_DEVICE double add_unfused(double a, double b) { return __dadd_rn(a, b); }
SURI_DEVICE float multiply_unfused(float a, float b) { return __fmul_rn(a, b); }
SURI_DEVICE double multiply_unfused(double a, double b) { return __dmul_rn(a, b); }
/// Correctly rounded under nvcc's --use_fast_math too.
SURI_DEVICE float divide_rounded(float a, float b) { return __fdiv_rn(a, b); }

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
