#pragma once

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/cpu/clock.hpp"
#include "base/spin_lock.hpp"

namespace suri::cpu {

/// Counts the program's threads that have lately waited for a stream. Each of them has a core to fill.
class alignas(detail::cache_line) ActiveCallers {
 public:
  /// Writes to shared memory only once in each period.
  void note_this_thread(Time now) noexcept {
    thread_local std::uint32_t counted_in = 0;
    const std::uint32_t period = period_at(now);
    if (std::exchange(counted_in, period) == period) return;
    for (Counts seen = counts_.load(std::memory_order_relaxed);;) {
      Counts next = seen.in(period);
      ++next.current;
      if (counts_.compare_exchange_weak(seen, next, std::memory_order_relaxed)) return;
    }
  }

  [[nodiscard]] int count(Time now) const noexcept {
    return counts_.load(std::memory_order_relaxed).in(period_at(now)).most();
  }

  /// As of the last wait.
  [[nodiscard]] int last_count() const noexcept { return counts_.load(std::memory_order_relaxed).most(); }

 private:
  struct alignas(8) Counts {
    [[nodiscard]] Counts in(std::uint32_t later) const noexcept {
      // A thread may have read the clock just before the period changed.
      if (later == period || later + 1 == period) return *this;
      return {later, 0, later == period + 1 ? current : std::uint16_t{0}};
    }
    [[nodiscard]] int most() const noexcept { return std::max<int>({current, previous, 1}); }

    std::uint32_t period;
    std::uint16_t current;
    std::uint16_t previous;
  };

  static std::uint32_t period_at(Time now) noexcept {
    return static_cast<std::uint32_t>(now.time_since_epoch() / std::chrono::milliseconds{2});
  }

  std::atomic<Counts> counts_{};
};

}  // namespace suri::cpu
