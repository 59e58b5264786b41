// AMD's 16-bit floating-point types.
#pragma once

#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

using NativeHalf = __half;
using NativeBfloat16 = hip_bfloat16;

SURI_DEVICE float half_to_float(std::uint16_t bits) { return __half2float(__ushort_as_half(bits)); }

SURI_DEVICE std::uint16_t float_to_half(float value) {
#if SURI_DEVICE_PASS
  // Keeps the compiler from fusing the conversion with the arithmetic before it, which skips a rounding.
  asm("" : "+v"(value));
#endif
  if ((__float_as_uint(value) & 0x7fff'ffffU) > 0x7f80'0000U) return 0x7fff;
  return __half_as_ushort(__float2half_rn(value));
}

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
