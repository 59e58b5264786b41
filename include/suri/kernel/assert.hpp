// printf and assert for kernels.
#pragma once

#include <cstdio>
#include <suri/gpu/intrinsics.hpp>
#include <suri/gpu/trap.hpp>

/// A GPU's output appears by the next synchronize.
#define SURI_PRINTF(...) static_cast<void>(::printf(__VA_ARGS__))

/// Fails the kernel unless the condition holds, also with NDEBUG. That is a device fault: the next
/// synchronize throws a sticky Error.
#define SURI_ASSERT(...) \
  ((__VA_ARGS__) ? static_cast<void>(0) : ::suri::detail::fail_assertion(#__VA_ARGS__, __FILE__, __LINE__))

namespace suri {

/// Fails the kernel.
[[noreturn]] SURI_FN inline void trap() {
  SURI_THROW_OR_TRAP(detail::fail(ErrorKind::device_fault, "suri::trap() was called"));
  __builtin_unreachable();
}

namespace detail {

[[noreturn]] SURI_FN inline void fail_assertion(const char* condition, const char* file, int line) {
#if SURI_DEVICE_PASS
  SURI_PRINTF("the assertion %s failed at %s:%d\n", condition, file, line);
  trap();
#else
  fail(ErrorKind::device_fault, "the assertion %s failed at %s:%d", condition, file, line);
#endif
}

}  // namespace detail
}  // namespace suri
