// What the CPU backend's native handles point to.
#pragma once

#include <mutex>

#include "backends/cpu/queue.hpp"

namespace suri::cpu {

struct Capture;

/// How many tasks of each captured stream come before a point.
using CaptureClock = std::map<const Stream*, std::size_t>;

struct Stream {
  /// Runs the loop on this thread, if the stream's work may run there and it need not wait.
  bool try_run_on_caller(const HostLoop& loop) {
    return execution.load(std::memory_order_relaxed) == Execution::on_caller && queue.try_run_now(loop);
  }

  Queue queue;
  std::atomic<int> device{0};
  /// 0 once destroyed.
  std::atomic<std::uint64_t> id{0};
  std::atomic<Execution> execution{Execution::asynchronous};
  std::atomic<bool> is_capturing{false};
  /// Guarded by the capture mutex.
  std::shared_ptr<Capture> capture;
};

struct Event {
  struct Record {
    Position position;
    Timestamp time;
    /// Set if the record was captured.
    std::shared_ptr<Capture> capture;
    std::shared_ptr<const CaptureClock> clock;
  };

  Record read() {
    const std::scoped_lock guard{lock};
    return record;
  }
  void write(Record latest) {
    const std::scoped_lock guard{lock};
    std::swap(record, latest);
  }

  EventKind kind;
  int device;
  detail::SpinLock lock{};
  Record record{};
};

struct Graph {
  std::mutex mutex;
  /// In the order of recording, which respects every dependency.
  std::vector<Task> tasks;
  Position last_launch;
  /// What `capture_keep` was given. Released once the graph is destroyed and its launches are done.
  std::vector<std::shared_ptr<void>> kept;
};

/// The stream, or the current device's default stream for null.
Stream& resolve(Stream* stream);

/// Success, or why this thread cannot call the backend.
Status callable() noexcept;

Status submit(Stream* stream, Task task);

// For streams that are capturing, and records that were captured.
Status capture_task(Stream& stream, Task task);
Status capture_record(Event& event, Stream& stream);
Status capture_wait(Stream& stream, const Event::Record& record);
/// For a call that is not permitted in a capture: invalidates the capture, and returns that call's error.
Status invalidate_capture(Stream& stream);
Status invalidate_capture(Capture& capture);

}  // namespace suri::cpu
