#pragma once

#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "core/timeline.hpp"

namespace suri::detail {

/// Points in borrowed streams of one device. Such a stream may be destroyed at any time, so each
/// point is recorded at once and the stream is not touched again.
class MarkerPool {
 public:
  MarkerPool(Runtime& runtime, int device) : runtime_{runtime}, device_{device} {}

  /// The point after all work now on the stream, or an empty one if it is capturing. The device must
  /// be current.
  Point mark(void* stream);

  /// No stream is marked while the lock is held.
  [[nodiscard]] std::unique_lock<std::mutex> pause() { return std::unique_lock{mutex_}; }

  /// A flag that is never written does not tell of a device fault, so whoever polls one calls this.
  void throw_if_faulted();

  void add_ends(std::vector<Point>& points);

 private:
  class Marker;

  std::uint64_t* new_flag();

  Runtime& runtime_;
  int device_;
  std::mutex mutex_;
  std::uint64_t marks_ = 0;
  /// Oldest first.
  std::deque<Marker*> markers_;
  std::span<std::uint64_t> spare_flags_;
  /// An event that is never recorded.
  std::atomic<void*> probe_{nullptr};
};

}  // namespace suri::detail
