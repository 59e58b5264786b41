#pragma once

#include <algorithm>
#include <array>
#include <suri/detail/handles.hpp>

#include "base/spin_lock.hpp"

namespace suri::detail {

/// The latest few points of other streams that a stream waits for, so that it need not wait for them again.
class WaitedPoints {
 public:
  void add(Point point) noexcept {
    const std::scoped_lock lock{lock_};
    auto* same = std::ranges::find(points_, point.counter, &Point::counter);
    if (same == points_.end()) {
      points_[next_++ % points_.size()] = point;
    } else {
      same->tick = std::max(same->tick, point.tick);
    }
  }

  [[nodiscard]] bool covers(Point point) noexcept {
    const std::scoped_lock lock{lock_};
    return std::ranges::any_of(
        points_, [&](Point waited) { return waited.counter == point.counter && waited.tick >= point.tick; });
  }

  void clear() noexcept {
    const std::scoped_lock lock{lock_};
    points_ = {};
  }

 private:
  SpinLock lock_;
  std::array<Point, 4> points_{};
  unsigned next_ = 0;
};

}  // namespace suri::detail
