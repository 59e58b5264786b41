// NVIDIA's 16-bit floating-point types.
#pragma once

#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && !defined(__HIP__)

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

using NativeHalf = __half;
using NativeBfloat16 = __nv_bfloat16;

SURI_DEVICE float half_to_float(std::uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
SURI_DEVICE std::uint16_t float_to_half(float value) { return __half_as_ushort(__float2half_rn(value)); }

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
