#pragma once

#include <atomic>
#include <exception>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <suri/detail/handles.hpp>
#include <utility>

namespace suri::detail {

/// The stream whose host function this thread is in, or null.
extern constinit thread_local const StreamHandle* running_on;

class InHostTask {
 public:
  explicit InHostTask(const StreamHandle& stream) noexcept : outer_{std::exchange(running_on, &stream)} {}
  InHostTask(const InHostTask&) = delete;
  InHostTask& operator=(const InHostTask&) = delete;
  ~InHostTask() { running_on = outer_; }

 private:
  const StreamHandle* outer_;
};

/// What host functions threw, until a synchronize of their stream throws it again.
class HostFailures {
 public:
  /// Keeps the exception being handled. If the stream has one already, reports it instead.
  void add_current(const StreamHandle& stream) noexcept;

  std::exception_ptr take(const StreamHandle& stream) noexcept {
    return any_.load(std::memory_order_acquire) ? extract(stream.device, &stream) : nullptr;
  }

  /// Passes the stream's exception to the error handler, as no one is left to catch it.
  void report(const StreamHandle& stream) noexcept;
  void rethrow_any(int device);

 private:
  /// Takes the exception of `stream`, or of any stream of the device if it is null.
  std::exception_ptr extract(int device, const StreamHandle* stream) noexcept;

  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::map<std::pair<int, void*>, std::exception_ptr> failures_;
};

/// The host functions of a graph, which run at each replay.
class GraphTasks {
 public:
  /// Where no launch is seen, what the functions throw goes to the error handler.
  explicit GraphTasks(bool reports) : reports_{reports} {}

  void enqueue(const StreamHandle& stream, std::unique_ptr<HostTask> task);

  /// Call after each launch: passes what the functions threw on to the stream.
  void forward_failure(const StreamHandle& stream, Site site);

  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }

 private:
  struct Entry {
    GraphTasks* owner;
    /// Names the runtime alone: a replay may be on any stream.
    StreamHandle stream;
    std::unique_ptr<HostTask> task;
  };

  static void replay(void* entry) noexcept;

  const bool reports_;
  std::mutex mutex_;
  std::list<Entry> entries_;
  std::exception_ptr failure_;
};

}  // namespace suri::detail
