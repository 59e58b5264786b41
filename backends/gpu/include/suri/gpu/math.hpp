// Functions for which the vendors have instructions of their own.
#pragma once

#include <suri/gpu/intrinsics.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::gpu {

SURI_DEVICE float rsqrt(float x) { return ::rsqrtf(x); }
SURI_DEVICE double rsqrt(double x) { return ::rsqrt(x); }
SURI_DEVICE void sincos(float x, float* sin, float* cos) { ::sincosf(x, sin, cos); }
SURI_DEVICE void sincos(double x, double* sin, double* cos) { ::sincos(x, sin, cos); }
SURI_DEVICE float add_unfused(float a, float b) { return __fadd_rn(a, b); }
SURI_DEVICE double add_unfused(double a, double b) { return __dadd_rn(a, b); }
SURI_DEVICE float multiply_unfused(float a, float b) { return __fmul_rn(a, b); }
SURI_DEVICE double multiply_unfused(double a, double b) { return __dmul_rn(a, b); }
/// The low word of `high:low >> bits`, for fewer than 32 bits.
SURI_DEVICE std::uint32_t shift_right(std::uint32_t high, std::uint32_t low, unsigned bits) {
  return __funnelshift_r(low, high, bits);
}
SURI_DEVICE int popcount(std::uint64_t x) { return static_cast<int>(__popcll(x)); }
SURI_DEVICE int countl_zero(std::uint64_t x) { return __clzll(static_cast<long long>(x)); }

}  // namespace suri::gpu

#endif
