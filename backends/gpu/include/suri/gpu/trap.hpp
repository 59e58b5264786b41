#pragma once

#include <suri/base/config.hpp>

#if defined(SURI_CHECKED) && SURI_DEVICE_COMPILER
// For printf in kernels.
#include <cstdio>
#if defined(__HIP__)
#include <hip/hip_runtime.h>
#endif
#endif

/// Runs a statement that throws. Device code cannot throw, so there it faults the kernel.
#if SURI_DEVICE_PASS && defined(__CUDA_ARCH__)
#define SURI_THROW_OR_TRAP(...) __trap()
#elif SURI_DEVICE_PASS
#define SURI_THROW_OR_TRAP(...) __builtin_trap()
#else
#define SURI_THROW_OR_TRAP(...) __VA_ARGS__
#endif
