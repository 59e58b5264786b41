// Hands out tasks of unequal cost, one at a time, to a fixed number of workers.
#pragma once

#include <atomic>
#include <suri/base/config.hpp>

namespace suri::cpu {

/// Starts as zeros, and is zeros again once every worker has had its turn.
class Tickets {
 public:
  /// Each of the workers calls this once. It runs `task(ticket)` for tickets below `count` until none is
  /// left. Returns true to the last worker to end, which then sees the results of all tasks.
  template <class F>
  bool serve(Index count, int workers, const F& task) {
    for (Index ticket = 0; (ticket = std::atomic_ref{next_}.fetch_add(1, std::memory_order_relaxed)) < count;)
      task(ticket);
    if (std::atomic_ref{ended_}.fetch_add(1, std::memory_order_acq_rel) < workers - 1) return false;
    *this = {};
    return true;
  }

 private:
  Index next_;
  Index ended_;
};

}  // namespace suri::cpu
