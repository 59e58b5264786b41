#include "core/marker.hpp"

#include <algorithm>

#include "core/runtime.hpp"

namespace suri::detail {

/// A timeline with at most one tick outstanding. Where an event cannot outlive its stream, a
/// callback stands in for the event.
class MarkerPool::Marker final : public Timeline, private Driver::Callback {
 public:
  Marker(Runtime& runtime, int device)
      : Timeline{runtime, device},
        Callback{[](Callback* self, const FailedCall* /*failure*/) noexcept {
          detail::note_passed(static_cast<Marker&>(*self).end());
        }},
        event_{runtime.driver.traits.events_outlive_streams ? runtime.driver.event_create(EventKind::plain)
                                                            : nullptr} {}

  Point mark(void* stream, std::uint64_t order) {
    const std::scoped_lock lock{mutex_};
    borrowed_order = order;
    const Point point = advance();
    try {
      if (event_ != nullptr) {
        borrowed_id = runtime.driver.stream_id(stream);
        runtime.driver.event_record(event_, stream);
      } else {
        runtime.driver.stream_add_callback(stream, this);
      }
    } catch (...) {
      note_passed(point.tick);
      throw;
    }
    return point;
  }

  bool poll(std::uint64_t tick) override {
    const std::scoped_lock lock{mutex_};
    if (!has_passed(tick) && event_ != nullptr && runtime.driver.event_is_done(event_)) note_passed(tick);
    return has_passed(tick);
  }

  void hold_back(void* stream, std::uint64_t tick) override {
    if (event_ == nullptr) return await({this, tick});
    const std::scoped_lock lock{mutex_};
    if (!has_passed(tick)) runtime.driver.stream_wait_event(stream, event_);
  }

 private:
  std::mutex mutex_;
  void* const event_;
};

Point MarkerPool::mark(void* stream) {
  const std::scoped_lock lock{mutex_};
  if (runtime_.driver.stream_is_capturing(stream)) return {};
  // Each try moves the oldest marker to the back, so that one held stream does not block the rest.
  for (std::size_t tries = std::min<std::size_t>(markers_.size(), 2); tries > 0; --tries) {
    markers_.push_back(markers_.front());
    markers_.pop_front();
    if (poll(markers_.back()->end())) return markers_.back()->mark(stream, ++marks_);
  }
  return markers_.emplace_back(new Marker{runtime_, device_})->mark(stream, ++marks_);
}

void MarkerPool::add_ends(std::vector<Point>& points) {
  const std::scoped_lock lock{mutex_};
  for (Marker* marker : markers_) points.push_back(marker->end());
}

}  // namespace suri::detail
