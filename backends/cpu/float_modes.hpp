#pragma once

#include <cfenv>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace suri::cpu {

/// A thread's rounding mode, flush-to-zero and traps.
class FloatModes {
 public:
  /// Those of the calling thread.
  FloatModes() noexcept { fegetmode(&modes_); }

  void apply() const noexcept { fesetmode(&modes_); }

#if defined(__x86_64__)
  /// Far cheaper than `apply`.
  [[nodiscard]] bool are_surely_current() const noexcept { return sse_modes() == sse_modes_; }

 private:
  /// The low six bits are the flags of exceptions.
  static unsigned sse_modes() noexcept { return _mm_getcsr() >> 6; }

  unsigned sse_modes_ = sse_modes();
#else
  [[nodiscard]] bool are_surely_current() const noexcept { return false; }

 private:
#endif
  femode_t modes_{};
};

}  // namespace suri::cpu
