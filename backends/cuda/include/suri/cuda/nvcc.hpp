// Where nvcc differs from an ordinary C++ compiler. suri/gpu/compiler.hpp explains each name.
#pragma once

#include <suri/base/config.hpp>

#if SURI_DEVICE_COMPILER && BOOST_COMP_NVCC

#if SURI_DEVICE_PASS
#define SURI_DETAIL_CONSTANT [[maybe_unused]] __device__ constexpr
#else
#define SURI_DETAIL_CONSTANT inline constexpr
#endif

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

inline constexpr bool wraps_lambdas = true;
template <class T>
inline constexpr bool is_wrapped_lambda = __nv_is_extended_host_device_lambda_closure_type(T);
template <class T>
inline constexpr bool is_device_lambda = __nv_is_extended_device_lambda_closure_type(T);
inline constexpr bool unrolls_open_loops = true;

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#endif
