// What the compiler is and which pass it is in. The build sets SURI_BACKEND_CUDA or
// SURI_BACKEND_HIP, and SURI_CHECKED.
#pragma once

#if __cplusplus < 202002L
#error "suri needs C++20: link suri::suri, and list each .cu file that includes suri in suri_kernel_sources"
#endif

#include <boost/predef/compiler/clang.h>
#include <boost/predef/compiler/nvcc.h>
#include <boost/predef/language/cuda.h>

#include <cstddef>
#include <cstdint>

#if defined(SURI_BACKEND_CUDA) || defined(SURI_BACKEND_HIP)
#define SURI_HAS_GPU 1
#else
#define SURI_HAS_GPU 0
#endif

/// A different identifier for each backend. Code that is compiled once for each goes in a namespace of this
/// name, so that the copies can be loaded into one process.
#if defined(SURI_BACKEND_CUDA)
#define SURI_BACKEND_NAMESPACE backend_cuda
#elif defined(SURI_BACKEND_HIP)
#define SURI_BACKEND_NAMESPACE backend_hip
#else
#define SURI_BACKEND_NAMESPACE backend_cpu
#endif

// Boost.Predef has no macro for HIP up to version 1.81.
#if SURI_HAS_GPU && (BOOST_LANG_CUDA || defined(__HIP__))
#define SURI_DEVICE_COMPILER 1
#define SURI_FN __attribute__((host)) __attribute__((device))
#else
#define SURI_DEVICE_COMPILER 0
#define SURI_FN
#endif

#if SURI_DEVICE_COMPILER && (defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__))
#define SURI_DEVICE_PASS 1
#else
#define SURI_DEVICE_PASS 0
#endif

/// Declares a table at namespace scope that kernels, host code and constant expressions can all read:
/// `SURI_CONSTANT int steps[2][3] = {...};`. Each file has its own copy, so plugins cannot clash.
#if SURI_DEVICE_PASS && BOOST_COMP_NVCC
// Not __constant__, which holds 64 KiB in all and serialises a warp whose threads read different elements.
#define SURI_CONSTANT [[maybe_unused]] __attribute__((device)) constexpr
#else
// Clang gives the device a copy of each constexpr variable that it uses.
#define SURI_CONSTANT [[maybe_unused]] constexpr
#endif

// For deduction guides that kernels use. Clang needs the mark before version 22, and deprecates it from then
// on.
#if BOOST_COMP_CLANG && __clang_major__ < 22
#define SURI_DETAIL_GUIDE SURI_FN
#else
#define SURI_DETAIL_GUIDE
#endif

#define SURI_INLINE inline __attribute__((always_inline))

// SURI_INDEPENDENT_LOOP: no iteration of the next loop depends on another, so it may be vectorised.
#if SURI_DEVICE_PASS
#define SURI_UNROLL _Pragma("unroll")
#define SURI_NO_UNROLL _Pragma("unroll 1")
#define SURI_INDEPENDENT_LOOP
#elif BOOST_COMP_CLANG
// Clang's hint is an order, and warns about each loop that it cannot vectorise. It vectorises
// behind its own run-time checks without one.
#define SURI_UNROLL
#define SURI_NO_UNROLL
#define SURI_INDEPENDENT_LOOP
#else
#define SURI_UNROLL
#define SURI_NO_UNROLL
#define SURI_INDEPENDENT_LOOP _Pragma("GCC ivdep")
#endif

/// Unrolls the next loop up to `count` times, with every compiler.
#define SURI_PRAGMA(text) _Pragma(#text)
#if SURI_DEVICE_PASS || BOOST_COMP_CLANG
#define SURI_UNROLL_BY(count) SURI_PRAGMA(unroll count)
#elif BOOST_COMP_NVCC
// nvcc's host pass warns about GCC's pragma.
#define SURI_UNROLL_BY(count)
#else
#define SURI_UNROLL_BY(count) SURI_PRAGMA(GCC unroll count)
#endif

// Lets a SURI_FN template call a host-only function when only the host instantiates it.
#if BOOST_COMP_NVCC && SURI_DEVICE_COMPILER
#define SURI_CALLS_ANY _Pragma("nv_exec_check_disable")
#else
#define SURI_CALLS_ANY
#endif

namespace suri {

using Index = std::int64_t;

/// A place in the caller's source, for messages.
struct Site {
  const char* file;
  int line;

  SURI_FN static constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// Asks for an owner that holds nothing.
struct NoInit {
  explicit NoInit() = default;
};
inline constexpr NoInit no_init{};

}  // namespace suri
