// What portable code must know about the compiler. Only nvcc departs from these defaults.
#pragma once

#include <suri/base/config.hpp>

#if SURI_DEVICE_COMPILER && BOOST_COMP_NVCC
#include <suri/cuda/nvcc.hpp>
#else

/// Declares a constant at namespace scope to which kernels can bind a reference.
#define SURI_DETAIL_CONSTANT inline constexpr

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// Whether host code sees a wrapper in place of a SURI_FN lambda. A wrapper hides the captures.
inline constexpr bool wraps_lambdas = false;
template <class T>
inline constexpr bool is_wrapped_lambda = false;
/// A lambda that exists only on the device, whose signature host code cannot see.
template <class T>
inline constexpr bool is_device_lambda = false;
/// Whether it unrolls a short innermost loop of unknown length, unasked.
inline constexpr bool unrolls_open_loops = false;

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
