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

}  // namespace suri::gpu

#endif
