// Times each operation of a runtime on its device, for the timeline.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <suri/detail/operation.hpp>
#include <vector>

#include "observers/timeline/trace_file.hpp"

namespace suri::detail {

/// It never waits long for a stream, and no failure of its own reaches the program as an exception.
class Tracer {
 public:
  Tracer(Runtime& runtime, TraceFile& file);

  /// These bracket an operation's native calls, on one thread.
  void begin(const Operation& operation) noexcept;
  void end(const Operation& operation, bool is_refused) noexcept;

  /// Call before the user may destroy a stream that was suri's.
  void forget_stream(const StreamHandle& stream) noexcept;

 private:
  class Timestamp;
  struct ClockReference;
  struct PendingSpan;

  struct DeviceClock {
    int group = 0;
    /// Only references are recorded on it.
    void* stream = nullptr;
    std::shared_ptr<const ClockReference> reference;
    std::unique_ptr<Timestamp> next_reference;
    std::vector<void*> free_events;
  };

  struct Queue {
    TraceFile::Row row;
    TraceFile::Time written_until;
    std::deque<std::unique_ptr<PendingSpan>> pending;
  };

  static void finish_all() noexcept;
  template <class F>
  void run_locked(F step) noexcept;

  // These need the mutex.
  std::shared_ptr<const ClockReference> reference_of(int device);
  void write_finished(Queue& queue);
  void write_finished();
  /// Whether no more than `most` are pending, after a short wait at the longest.
  bool drains_to(std::size_t most, std::chrono::nanoseconds timeout);

  Runtime& runtime_;
  TraceFile& file_;
  Tracer* next_ = nullptr;

  std::mutex mutex_;
  std::vector<DeviceClock> devices_;
  std::map<std::pair<int, void*>, Queue> queues_;
  /// The operations that have begun and not ended.
  std::map<const Operation*, std::unique_ptr<PendingSpan>> open_;
  std::size_t pending_ = 0;
  std::size_t left_out_ = 0;
  TraceFile::Time last_write_;
  bool is_stalled_ = false;
  bool is_over_ = false;
};

}  // namespace suri::detail
