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
class alignas(detail::cache_line) Queue {
 public:
  /// Returns the position after the task.
  Position push(Task task);

  [[nodiscard]] Position end() noexcept { return {this, pushed_.load(std::memory_order_acquire)}; }

  /// Runs the queue's loops while it waits.
  void work_until(std::uint64_t count);
  void sleep_until(std::uint64_t count);

  std::atomic<Priority> priority{Priority::normal};

 private:
  friend Position;

  static void finish_and_continue(void* queue);
  /// Starts the front task, and returns whether it is over at once.
  bool begin(const Task& task);
  bool begin_one(const std::shared_ptr<const HostLoop>& loop);
  bool begin_one(const HostCall& call);
  bool begin_one(const Position& position);
  static bool begin_one(const Timestamp& timestamp);

  /// Removes the front task. Returns the next, or null.
  const Task* finish(std::vector<Queue*>& resumed);

  detail::SpinLock lock_;
  std::deque<Task> tasks_;
  std::atomic<std::uint64_t> pushed_{0};
  /// Queues that wait for this one, by the count that they wait for.
  std::multimap<std::uint64_t, Queue*> dependents_;
  /// Sleeping threads want to be woken when this many tasks are finished.
  std::uint64_t wake_at_ = UINT64_MAX;
  std::condition_variable_any progressed_;

  alignas(detail::cache_line) std::atomic<std::uint64_t> finished_{0};
  std::atomic<RunId> running_{no_run};
};

inline bool Position::is_reached() const noexcept {
  return queue == nullptr || queue->finished_.load(std::memory_order_acquire) >= count;
}

/// Whether this thread is running a queue's host function.
bool is_in_host_call() noexcept;

}  // namespace suri::cpu
