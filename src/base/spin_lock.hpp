#pragma once

#include <oneapi/tbb/spin_mutex.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>

namespace suri::detail {

/// For sections of a few instructions. It costs half of what an uncontended std::mutex does.
using SpinLock = tbb::spin_mutex;

/// Keeps what different threads write from sharing a cache line, or a prefetched pair of them.
inline constexpr std::size_t cache_line = 128;

/// A busy wait that gives up the core now and then, in case the awaited thread needs it.
class Backoff {
 public:
  void pause() noexcept {
    if (++rounds_ % rounds_per_yield == 0) return std::this_thread::yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }

  /// Pauses, and returns whether the wait has lasted longer than `timeout`.
  bool pause_past(std::chrono::nanoseconds timeout) noexcept {
    pause();
    if (rounds_ % rounds_per_yield != 0) return false;
    const auto now = std::chrono::steady_clock::now();
    if (rounds_ == rounds_per_yield) since_ = now;
    return now - since_ > timeout;
  }

 private:
  static constexpr unsigned rounds_per_yield = 64;
  unsigned rounds_ = 0;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace suri::detail
