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

  /// The point after all work now on the stream. The device must be current.
  Point mark(void* stream);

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
