// After a parallel region, OpenMP's threads spin for milliseconds, on the cores that suri's workers need. So
// while they do, the main thread runs the loops that it waits for on its OpenMP team, and the workers sleep.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <suri/base/launch.hpp>
#include <vector>

#include "backends/cpu/clock.hpp"

namespace suri::cpu {

class BorrowedTeam {
 public:
  explicit BorrowedTeam(int threads) : threads_{threads} {}

  [[nodiscard]] bool is_borrowed(Time now) const noexcept { return now < borrowed_until_.load(); }
  [[nodiscard]] bool is_borrowed_now() const noexcept {
    return borrowed_until_.load() != Time{} && is_borrowed(Clock::now());
  }

  /// Call before a loop starts. Now and then, the main thread looks whether its team is spinning.
  void borrow_if_spinning(Time now);
  /// For when a loop needs the workers after all.
  void give_back() noexcept { borrowed_until_ = Time{}; }

  /// Whether the team is this thread's, and not at work.
  [[nodiscard]] bool can_run() const noexcept;
  /// Calls `body(thread, threads)` on as many of the team's threads as there are compute threads.
  template <class F>
  void run(F body) {
    run([](void* data, int thread, int threads) { (*static_cast<F*>(data))(thread, threads); }, &body);
  }
  /// For a short loop, which the scheduler would take as long again to hand out as the region does.
  void run_in_fixed_shares(const HostLoop& loop);

 private:
  void run(void (*function)(void* data, int thread, int threads), void* data);
  [[nodiscard]] bool is_spinning();

  const int threads_;
  std::atomic<Time> borrowed_until_{};

  // The rest are the main thread's alone.
  Time borrowed_at_;
  Time next_look_;
  /// What `thread_count_stamp` gave at the last look.
  nlink_t thread_count_ = 0;
};

}  // namespace suri::cpu
