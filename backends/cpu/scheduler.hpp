// Spreads the loops of all streams over the compute threads.
#pragma once

#include <atomic>
#include <suri/cpu/api.hpp>

#include "backends/cpu/clock.hpp"
#include "backends/cpu/items.hpp"

namespace suri::cpu {

/// Names one run of a loop, so that a waiting thread helps with that run and no later one.
using RunId = std::uint64_t;
inline constexpr RunId no_run = 0;

struct Job {
  const HostLoop* loop;
  /// The items before this one are not part of the job.
  Index first;
  Priority priority;
  /// False for the copies that a caller waits for, which a kernel's failure must not cut short.
  bool stops_at_fault;
  /// Receives the run's id before any item starts.
  std::atomic<RunId>* run;
  /// Called by the thread that ends the last item.
  void (*finished)(void* owner);
  void* owner;
};

/// Call on a user's thread before `start`. The first loop may start on one of suri's threads while exit()
/// runs, which is too late to initialise oneTBB.
void prepare_scheduler();

/// Returns at once. The loop must live until `finished` is called. Unless it `is_awaited`, a short loop wakes
/// only one worker.
void start(const Job& job, bool is_awaited);

/// Whether the loop should be left to the thread that waits for it, since it is too short for the workers or
/// the cores are taken.
bool is_best_deferred(const HostLoop& loop);
/// Whether this thread should `run_on_team` a deferred loop, and not run it alone.
bool is_for_team(const HostLoop& loop);
void run_on_team(const HostLoop& loop);
/// Tells what a deferred loop took on this thread alone.
void note_serial_run(const HostLoop& loop, Time began, Time ended);

/// Call when this thread begins to wait for a stream.
void note_caller(Time now);

/// For a caller that waits, as thread 0, and its team: runs what is left of that run's items, and says if
/// there were any.
bool help(RunId run, int thread);

/// For a caller that waits: calls the function as thread 0, and on its OpenMP team if that stands in for the
/// workers.
void run_with_team(void (*function)(void* data, int thread), void* data);

/// Runs a loop that cannot throw on this thread, with one worker for each further chunk, and returns when it
/// is done. It starts no other thread, so a program that only stages a GPU's copies pays for no more.
void run_and_wait(const HostLoop& loop);

}  // namespace suri::cpu
