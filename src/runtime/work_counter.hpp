// How pools know that work is done without recording an event for each piece of it.
#pragma once

#include <array>
#include <atomic>
#include <suri/detail/handles.hpp>

#include "runtime/waited_points.hpp"

namespace suri::detail {

class BlockCache;

/// Counts the work enqueued on a stream, and how much of it is known to be done. WorkCounters are
/// recycled but never destroyed, and their counts only grow, so an old Point stays meaningful.
class WorkCounter {
 public:
  WorkCounter(Runtime& runtime, int device) : runtime{runtime}, device{device} {}
  WorkCounter(const WorkCounter&) = delete;
  WorkCounter& operator=(const WorkCounter&) = delete;
  virtual ~WorkCounter() = default;

  /// The point after all work counted so far.
  [[nodiscard]] Point end() noexcept { return {this, issued_.load(std::memory_order_acquire)}; }

  /// Counts work that has just been enqueued.
  Point advance() noexcept { return {this, issued_.fetch_add(1, std::memory_order_acq_rel) + 1}; }

  [[nodiscard]] bool has_passed(std::uint64_t tick) const noexcept {
    return passed_.load(std::memory_order_acquire) >= tick;
  }

  void note_passed(std::uint64_t tick) noexcept {
    std::uint64_t known = passed_.load(std::memory_order_relaxed);
    while (known < tick && !passed_.compare_exchange_weak(known, tick, std::memory_order_acq_rel)) {
    }
  }

  /// Like has_passed(), but asks the runtime if need be. It never blocks.
  virtual bool poll(std::uint64_t tick) = 0;

  /// Makes a native stream of the same runtime wait until `tick` has passed.
  virtual void enqueue_wait_on(void* stream, std::uint64_t tick) = 0;

  /// Whether polling could ever show that `tick` has passed, without the user's help.
  virtual bool can_poll(std::uint64_t tick) = 0;

  Runtime& runtime;
  const int device;
  /// Device memory that was dropped on an owned or lent stream: any blocks, and those that hold zeros.
  std::array<std::atomic<BlockCache*>, 2> caches{};
  WaitedPoints waited_for;

 private:
  std::atomic<std::uint64_t> issued_{0};
  std::atomic<std::uint64_t> passed_{0};
};

inline bool has_passed(Point point) noexcept {
  return point.counter == nullptr || point.counter->has_passed(point.tick);
}

inline bool poll(Point point) { return has_passed(point) || point.counter->poll(point.tick); }

inline void note_passed(Point point) noexcept {
  if (point.counter != nullptr) point.counter->note_passed(point.tick);
}

/// Blocks the calling thread. For a point that cannot be polled, it waits for the whole device.
void await(Point point);

}  // namespace suri::detail
