// The vendors' 16-bit floating-point types and conversions. float_to_half rounds to nearest even, and gives
// 0x7fff for every NaN.
#pragma once

#include <suri/base/config.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)
#include <suri/hip/half.hpp>
#elif SURI_DEVICE_COMPILER
#include <suri/cuda/half.hpp>
#endif
