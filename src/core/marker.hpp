#pragma once

#include <deque>
#include <mutex>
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

  void add_ends(std::vector<Point>& points);

 private:
  class Marker;

  Runtime& runtime_;
  int device_;
  std::mutex mutex_;
  std::uint64_t marks_ = 0;
  /// Oldest first.
  std::deque<Marker*> markers_;
};

}  // namespace suri::detail
