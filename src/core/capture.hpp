#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "core/host_task.hpp"
#include "memory/allocation.hpp"

namespace suri::detail {

/// What recorded work needs to stay alive: while it is recorded, and then for the graph's life.
class Capture {
 public:
  Capture() = default;
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { let_go(); }

  /// Call with the stream's mutex held, once it is part of the native capture.
  void add_stream(StreamState& stream);
  /// Call once the native capture has ended.
  void dismiss_streams() noexcept;

  void hold(Allocation& allocation);
  void let_go() noexcept;

  /// Takes note of a temporary that was dropped, which later work on its stream may use again.
  void add_spare(Allocation& allocation);
  Allocation* take_spare(const Pool& pool, std::size_t bytes, const StreamHandle& stream);

  /// Read it only once the recording has ended.
  [[nodiscard]] const std::unordered_set<Allocation*>& held() const noexcept { return held_; }

  GraphTasks tasks;

 private:
  std::mutex mutex_;
  std::unordered_set<Allocation*> held_;
  std::vector<Allocation*> spare_;
  std::vector<StreamState*> streams_;
};

/// The captures under way in a runtime.
class CaptureRegistry {
 public:
  [[nodiscard]] bool any() const noexcept { return count_.load(std::memory_order_acquire) > 0; }

  /// The capture that the stream is part of, or null.
  Capture* find(const StreamHandle& stream) { return any() ? look_up(stream) : nullptr; }

  /// Begins the native capture, and returns its identity.
  std::uint64_t begin(const StreamHandle& stream, Capture& capture);
  /// Call once the native capture has ended.
  void end(std::uint64_t id) noexcept;

 private:
  Capture* look_up(const StreamHandle& stream);

  std::atomic<int> count_{0};
  std::mutex mutex_;
  std::map<std::uint64_t, Capture*> captures_;
};

}  // namespace suri::detail
