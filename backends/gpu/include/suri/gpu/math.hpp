// Math functions for which GPUs have instructions.
#pragma once

#include <suri/gpu/thread_block.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)
#include <suri/hip/math.hpp>
#elif SURI_DEVICE_COMPILER
#include <suri/cuda/math.hpp>
#endif

#if SURI_DEVICE_COMPILER

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

SURI_DEVICE float rsqrt(float x) { return ::rsqrtf(x); }
SURI_DEVICE double rsqrt(double x) { return ::rsqrt(x); }
SURI_DEVICE void sincos(float x, float* sin, float* cos) { ::sincosf(x, sin, cos); }
SURI_DEVICE void sincos(double x, double* sin, double* cos) { ::sincos(x, sin, cos); }
/// The low word of `high:low >> bits`, for fewer than 32 bits.
SURI_DEVICE std::uint32_t shift_right(std::uint32_t high, std::uint32_t low, unsigned bits) {
  return __funnelshift_r(low, high, bits);
}
SURI_DEVICE int popcount(std::uint64_t x) { return static_cast<int>(__popcll(x)); }
SURI_DEVICE int countl_zero(std::uint64_t x) { return __clzll(static_cast<long long>(x)); }

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
