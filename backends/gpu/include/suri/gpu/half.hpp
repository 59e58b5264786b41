// The vendors' 16-bit floating-point types, and their conversion instructions.
#pragma once

#include <suri/kernel/math.hpp>

#if SURI_DEVICE_COMPILER

#if defined(__HIP__)
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#else
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace suri::gpu {

using NativeHalf = __half;
#if defined(__HIP__)
using NativeBfloat16 = hip_bfloat16;
#else
using NativeBfloat16 = __nv_bfloat16;
#endif

SURI_DEVICE float half_to_float(std::uint16_t bits) { return __half2float(__ushort_as_half(bits)); }

/// Rounds to nearest even, and gives 0x7fff for every NaN.
SURI_DEVICE std::uint16_t float_to_half(float value) {
#if defined(__HIP__) && SURI_DEVICE_PASS
  // Keeps the compiler from fusing the conversion with the arithmetic before it, which skips a rounding.
  asm("" : "+v"(value));
  if ((__float_as_uint(value) & 0x7fff'ffffU) > 0x7f80'0000U) return 0x7fff;
#endif
  return __half_as_ushort(__float2half_rn(value));
}

/// Correctly rounded under nvcc's --use_fast_math too.
SURI_DEVICE float divide_rounded(float a, float b) { return __fdiv_rn(a, b); }

}  // namespace suri::gpu

#endif
