// The threads that run all streams' loops.
#pragma once

#include <atomic>
#include <suri/cpu/api.hpp>

namespace suri::cpu {

/// Names one run of a loop, so that a waiting thread helps with that run and no later one.
using Ticket = std::uint64_t;

struct Job {
  const HostLoop* loop;
  Priority priority;
  /// Receives the run's ticket before any item starts.
  std::atomic<Ticket>* ticket;
  /// Called by the thread that ends the last item.
  void (*finished)(void* owner);
  void* owner;
};

/// Call on a user's thread before the first loop, so that oneTBB never starts while exit() runs.
void hire_crew();

/// Returns at once. The loop must live until `finished` is called.
void start(const Job& job);

/// For a caller that waits: runs what is left of the ticket's items, and says if there were any.
bool help(Ticket ticket);

/// Whether this thread is running a loop's items.
bool is_in_kernel() noexcept;

}  // namespace suri::cpu
