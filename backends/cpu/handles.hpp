// What the CPU backend's native handles point to.
#pragma once

#include <mutex>

#include "backends/cpu/queue.hpp"

namespace suri::cpu {

struct Recorder;

/// How many tasks of each captured stream come before a point.
using CaptureClock = std::map<const Stream*, std::size_t>;

struct Stream {
  Queue queue;
  std::atomic<int> device{0};
  /// 0 once destroyed.
  std::atomic<std::uint64_t> id{0};
  std::atomic<bool> is_capturing{false};
  /// Guarded by the capture mutex.
  std::shared_ptr<Recorder> recorder;
};

struct Event {
  struct Record {
    Position position;
    Timestamp time;
    /// Set if the record was captured.
    std::shared_ptr<Recorder> recorder;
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
  /// Let go once the graph and its launches are gone.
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
/// Spoils the capture, and returns the error of the call that did.
Status spoil_capture(Stream& stream);
Status spoil_capture(Recorder& recorder);

}  // namespace suri::cpu
