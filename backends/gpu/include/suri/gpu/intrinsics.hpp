// Block and warp intrinsics, under the same names for both vendors. HIP on NVIDIA has CUDA's.
//
// A warp function's `lanes` says that the first so many lanes take part. All of them must make the call.
#pragma once

#include <suri/base/error.hpp>
#include <suri/gpu/api.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)
#include <suri/hip/intrinsics.hpp>
#elif SURI_DEVICE_COMPILER
#include <suri/cuda/intrinsics.hpp>
#endif
