#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unordered_set>
#include <vector>

#include "runtime/host_task.hpp"
#include "runtime/input_errors.hpp"
#include "runtime/pools/allocation.hpp"

namespace suri::detail {

/// What recorded work needs to stay alive: while it is recorded, and then for the graph's life.
class Capture {
 public:
  Capture(const StreamHandle& stream, bool is_foreign)
      : origin{.runtime = stream.runtime,
               .native = stream.native,
               .state = stream.state,
               .device = stream.device},
        is_foreign{is_foreign} {}
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { release_hold(); }

  void hold(Allocation& allocation);
  void release_hold() noexcept;

  /// Scratch memory serves later calls on the same stream again. A buffer's never does, since it may be kept.
  void add_spare(Allocation& allocation);
  Allocation* take_spare(std::size_t bytes, bool holds_zeros, const StreamHandle& stream);

  /// Notes work outside the graph that each launch must follow.
  void add_prerequisite(Point point);

  /// Read these only once the recording has ended.
  [[nodiscard]] const std::vector<Point>& prerequisites() const noexcept { return prerequisites_; }
  [[nodiscard]] const std::unordered_set<Allocation*>& held() const noexcept { return held_; }

  /// The stream and the thread that began it, unless it is foreign.
  const StreamHandle origin;
  /// The user began it natively, so suri sees neither its end nor its launches.
  const bool is_foreign;
  const std::thread::id thread = std::this_thread::get_id();
  std::uint64_t id = 0;
  GraphTasks tasks{is_foreign};
  GraphChecks input_checks;

 private:
  std::mutex mutex_;
  std::unordered_set<Allocation*> held_;
  std::vector<Allocation*> spare_;
  std::vector<Point> prerequisites_;
};

/// While it lives, suri's other threads neither query the stream nor record on it, so it may enter
/// a capture. A query would invalidate the capture, and a record would become part of it.
class CaptureGate {
 public:
  explicit CaptureGate(const StreamHandle& stream);

 private:
  std::unique_lock<std::mutex> polls_;
  std::unique_lock<std::mutex> marks_;
};

/// suri's captures that are under way in a runtime, and the user's own whose graphs are alive.
class CaptureRegistry {
 public:
  /// Counts suri's own.
  [[nodiscard]] bool any() const noexcept { return count_.load(std::memory_order_acquire) > 0; }

  /// The capture that the stream is part of, or null. Only for a thread that enqueues on the stream:
  /// CUDA crashes if it is asked about a capture that another thread is ending.
  Capture* find(const StreamHandle& stream);

  /// For any thread: gives a dropped buffer to the capture that its own stream has been found in,
  /// which may use it in ways that suri did not see. Says whether there is one.
  bool hand_over(Allocation& allocation);

  /// No capture begins while the lock is held, so that a wait for a whole device invalidates none.
  [[nodiscard]] std::shared_lock<std::shared_mutex> pause() { return std::shared_lock{beginning_}; }

  [[nodiscard]] bool is_under_way(std::uint64_t id);
  [[nodiscard]] bool is_foreign(std::uint64_t id);
  [[nodiscard]] bool any_on(int device);
  [[nodiscard]] bool includes(void* stream);
  [[nodiscard]] bool is_recorded_by_this_thread();

  /// Begins the native capture.
  void begin(const StreamHandle& stream, Capture& capture);
  /// Call once the native capture has ended.
  void end(const Capture& capture) noexcept;

 private:
  Capture* adopt(const StreamHandle& stream, std::uint64_t id);
  /// Of suri's own.
  template <class Test>
  bool any_of(Test test);

  std::atomic<int> count_{0};
  std::shared_mutex beginning_;
  std::mutex mutex_;
  std::map<std::uint64_t, Capture*> by_id_;
  std::map<void*, Capture*> by_stream_;
};

}  // namespace suri::detail
