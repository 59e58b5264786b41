#pragma once

#include <array>
#include <mutex>

#include "base/message.hpp"
#include "base/spin_lock.hpp"
#include "runtime/progress_events.hpp"
#include "runtime/work_counter.hpp"

namespace suri::detail {

/// What suri knows of a stream that it owns. It passes from owner to owner through the pool.
class alignas(cache_line) StreamState final : public WorkCounter {
 public:
  StreamState(Runtime& runtime, int device, Priority priority)
      : WorkCounter{runtime, device}, priority{priority} {}

  bool poll(std::uint64_t tick) override;
  void enqueue_wait_on(void* stream, std::uint64_t tick) override;
  bool can_poll(std::uint64_t tick) override;

  /// The point after all work on the stream, even what suri did not see.
  Point end_of_all_work() noexcept { return is_exposed.load(std::memory_order_relaxed) ? advance() : end(); }

  /// Sets `is_exposed`.
  void expect_unseen_work();
  /// Call with `mutex` held before the stream may begin to capture: no progress event can be recorded then.
  void record_before_capture();

  /// Makes `successor` the native stream. It may be null if the stream is idle. Call with `mutex` held.
  void replace_native(void* successor);

  /// The stream must be idle.
  void set_execution(Execution execution);

  void set_last_label(const char* label, int size) noexcept;
  void append_last_label(Message& message) noexcept;

  const Priority priority;
  std::atomic<void*> native{nullptr};
  /// The user's own code may enqueue on it or capture it.
  std::atomic<bool> is_exposed{false};
  std::atomic<bool> has_shown_handle{false};
  /// Records and waits are not counted, which would cost them time, but may keep the stream busy.
  std::atomic<bool> has_events{false};
  std::atomic<bool> is_adopted{false};
  std::atomic<int> owners{0};
  /// Events whose last record was on this adopted stream, which must outlive them.
  std::atomic<int> dependent_events{0};
  /// Keeps progress events and queries apart from the start of a capture.
  std::mutex mutex;
  StreamState* next_in_pool = nullptr;

 private:
  // These need the mutex.
  bool is_capturing();
  void poll_progress();
  bool record_progress();
  [[nodiscard]] bool has_record_for(std::uint64_t tick) const noexcept;

  Execution execution_ = Execution::asynchronous;
  ProgressEvents progress_;
  /// Serves for the progress events during a capture, where events cannot be used then.
  Point mark_;
  std::uint64_t marked_tick_ = 0;

  SpinLock label_lock_;
  std::array<char, 96> last_label_{};
};

/// The stream's state, or null if the stream is borrowed or has been released.
inline StreamState* owned_state(const StreamHandle& stream) noexcept {
  StreamState* state = stream.state;
  return state != nullptr && state->native.load(std::memory_order_relaxed) == stream.native ? state : nullptr;
}

}  // namespace suri::detail
