#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "backends/cpu/scheduler.hpp"
#include "base/spin_lock.hpp"

namespace suri::cpu {

class Queue;

/// The point after a queue's first `count` tasks.
struct Position {
  [[nodiscard]] bool is_reached() const noexcept;

  Queue* queue = nullptr;
  std::uint64_t count = 0;
};

using Timestamp = std::shared_ptr<std::atomic<std::int64_t>>;
/// Told whether the backend has failed.
using HostCall = std::function<void(Status)>;
/// A loop to run, a function to call, a position to wait for, or a time to take.
using Task = std::variant<std::shared_ptr<const HostLoop>, HostCall, Position, Timestamp>;

/// Tasks that run in order. A queue has no thread: whoever ends one task starts the next. Queues
/// are never destroyed, so a position stays valid.
///
/// A loop that would not gain from the workers is deferred: it is left for the thread that waits for the
/// queue, and no other hears of it. It goes to the scheduler after all if something else depends on it, or if
/// nobody comes.
class alignas(detail::cache_line) Queue {
 public:
  /// Returns the position after the task.
  Position push(Task task);

  /// Runs the loop on this thread, unless the queue is busy. Tasks that arrive meanwhile wait for it.
  bool try_run_now(const HostLoop& loop);

  [[nodiscard]] Position end() noexcept { return {this, pushed_.load(std::memory_order_acquire)}; }

  /// Runs the queue's loops while it waits.
  void work_until(std::uint64_t count);
  void sleep_until(std::uint64_t count);

  /// Hands the deferred loop to the scheduler, if there is one that no thread has begun. Never blocks.
  void start_deferred();

  enum class Poll { idle, busy, started };
  /// For the deferral watch: starts what has been deferred since the last poll or longer.
  Poll poll_deferred();

  std::atomic<Priority> priority{Priority::normal};

 private:
  friend Position;

  /// Ends the front task and starts those that follow. Returns whether it has deferred one.
  bool finish_and_continue(bool may_defer);
  /// The same, for a thread that may run kernels.
  void finish_and_run_deferred();
  /// Starts the front task, and returns whether it is over at once.
  bool begin(const Task& task);
  bool begin_one(const std::shared_ptr<const HostLoop>& loop);
  bool begin_one(const HostCall& call);
  bool begin_one(const Position& position);
  static bool begin_one(const Timestamp& timestamp);

  void start_from(const HostLoop& loop, Index first, bool is_awaited);

  void defer(const HostLoop& loop);
  /// Runs the deferred loop and those after it, if they come before `count`. Returns whether there was one.
  bool run_deferred(std::uint64_t count);
  /// For the thread that has left `rest` in `deferred_`. Returns whether the loop has ended.
  bool run_taken(std::uint64_t rest);
  bool take_and_start(std::uint64_t seen, bool is_awaited);
  /// For both the head and the rest of a loop that was split. Returns whether the other has ended.
  bool end_part() noexcept;

  /// Thread 0 gives up after a while with nothing to do, and its team when it is dismissed.
  void help_until(std::uint64_t count, int thread, const std::atomic<bool>& is_dismissed);

  /// Removes the front task. Returns the next, or null.
  const Task* finish(std::vector<Queue*>& resumed);

  detail::SpinLock lock_;
  std::deque<Task> tasks_;
  /// The front task is that of `try_run_now`, which is not in `tasks_`.
  bool is_running_now_ = false;
  std::atomic<std::uint64_t> pushed_{0};
  /// Queues that wait for this one, by the count that they wait for.
  std::multimap<std::uint64_t, Queue*> dependents_;
  /// Sleeping threads want to be woken when this many tasks are finished.
  std::uint64_t wake_at_ = UINT64_MAX;
  std::condition_variable_any progressed_;

  alignas(detail::cache_line) std::atomic<std::uint64_t> finished_{0};
  std::atomic<RunId> running_{no_run};
  /// Which loop is deferred and what is left of it, or 0.
  std::atomic<std::uint64_t> deferred_{0};
  const HostLoop* deferred_loop_ = nullptr;
  std::atomic<unsigned> ended_parts_{0};
  std::atomic<bool> is_watched_{false};
  // The deferral watch's own.
  std::uint64_t finished_at_last_poll_ = 0;
  std::uint64_t deferred_at_last_poll_ = 0;
};

inline bool Position::is_reached() const noexcept {
  return queue == nullptr || queue->finished_.load(std::memory_order_acquire) >= count;
}

/// Whether this thread is running a queue's host function.
bool is_in_host_call() noexcept;

}  // namespace suri::cpu
