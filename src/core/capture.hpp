#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unordered_set>
#include <vector>

#include "core/host_task.hpp"
#include "memory/allocation.hpp"

namespace suri::detail {

/// What recorded work needs to stay alive: while it is recorded, and then for the graph's life.
class Capture {
 public:
  explicit Capture(const StreamHandle& stream)
      : origin{.runtime = stream.runtime,
               .native = stream.native,
               .state = stream.state,
               .device = stream.device} {}
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { let_go(); }

  void hold(Allocation& allocation);
  void let_go() noexcept;

  /// Takes note of a temporary that was dropped, which later work on its stream may use again.
  void add_spare(Allocation& allocation);
  Allocation* take_spare(const Pool& pool, std::size_t bytes, const StreamHandle& stream);

  /// Notes work outside the graph that each launch must follow.
  void add_prerequisite(Point point);

  /// Read these only once the recording has ended.
  [[nodiscard]] const std::vector<Point>& prerequisites() const noexcept { return prerequisites_; }
  [[nodiscard]] const std::unordered_set<Allocation*>& held() const noexcept { return held_; }

  /// The stream and the thread that began it.
  const StreamHandle origin;
  const std::thread::id thread = std::this_thread::get_id();
  std::uint64_t id = 0;
  GraphTasks tasks;

 private:
  std::mutex mutex_;
  std::unordered_set<Allocation*> held_;
  std::vector<Allocation*> spare_;
  std::vector<Point> prerequisites_;
};

/// While it lives, suri's other threads neither query the stream nor record on it, so it may enter
/// a capture. A query would spoil the capture, and a record would become part of it.
class CaptureGate {
 public:
  explicit CaptureGate(const StreamHandle& stream);

 private:
  std::unique_lock<std::mutex> polls_;
  std::unique_lock<std::mutex> marks_;
};

/// The captures under way in a runtime.
class CaptureRegistry {
 public:
  [[nodiscard]] bool any() const noexcept { return count_.load(std::memory_order_acquire) > 0; }

  /// The capture that the stream is part of, or null. Only for a thread that enqueues on the stream:
  /// CUDA crashes if it is asked about a capture that another thread is ending.
  Capture* find(const StreamHandle& stream) { return any() ? look_up(stream) : nullptr; }

  /// For any thread: gives a dropped buffer to the capture that its own stream has been found in,
  /// which may use it in ways that suri did not see. Says whether there is one.
  bool hand_over(Allocation& allocation);

  /// No capture begins while the lock is held, so that a wait for a whole device spoils none.
  [[nodiscard]] std::shared_lock<std::shared_mutex> pause() { return std::shared_lock{beginning_}; }

  [[nodiscard]] bool is_under_way(std::uint64_t id);
  [[nodiscard]] bool any_on(int device);
  [[nodiscard]] bool is_recorded_by_this_thread();

  /// Begins the native capture.
  void begin(const StreamHandle& stream, Capture& capture);
  /// Call once the native capture has ended.
  void end(const Capture& capture) noexcept;

 private:
  Capture* look_up(const StreamHandle& stream);
  template <class Test>
  bool any_of(Test test);

  std::atomic<int> count_{0};
  std::shared_mutex beginning_;
  std::mutex mutex_;
  std::map<std::uint64_t, Capture*> by_id_;
  std::map<void*, Capture*> by_stream_;
};

}  // namespace suri::detail
