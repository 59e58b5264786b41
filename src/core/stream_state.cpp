#include "core/stream_state.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/runtime.hpp"

namespace suri::detail {

void await(Point point) {
  while (!poll(point)) std::this_thread::sleep_for(std::chrono::microseconds{50});
}

bool StreamState::is_capturing() { return runtime.driver.stream_is_capturing(native); }

bool StreamState::can_be_awaited() {
  const std::scoped_lock lock{mutex};
  return native == nullptr || !is_capturing();
}

void StreamState::record_fence() {
  if (fence_ == nullptr) fence_ = runtime.driver.event_create(EventKind::plain);
  const std::uint64_t tick = end().tick;
  runtime.driver.event_record(fence_, native);
  fence_tick_ = tick;
}

bool StreamState::poll(std::uint64_t tick) {
  const std::scoped_lock lock{mutex};
  const DeviceScope scope{runtime, device};
  const std::uint64_t last = end().tick;
  if (native == nullptr) note_passed(last);
  if (has_passed(tick)) return true;
  if (is_capturing()) {
    if (!has_passed(marked_tick_) && detail::poll(mark_)) note_passed(marked_tick_);
    return has_passed(tick);
  }

  if (!has_passed(fence_tick_) && runtime.driver.event_is_done(fence_)) note_passed(fence_tick_);
  if (has_passed(tick)) return true;
  if (runtime.driver.stream_is_done(native)) {
    note_passed(last);
  } else if (has_passed(fence_tick_)) {
    // A stream that is never idle shows its progress only through an event.
    record_fence();
  }
  return has_passed(tick);
}

void StreamState::hold_back(void* stream, std::uint64_t tick) {
  if (poll(tick)) return;
  const std::scoped_lock lock{mutex};
  const bool is_captured = native != nullptr && is_capturing();
  if (is_captured && !runtime.driver.traits.events_outlive_streams) {
    if (!detail::has_passed(mark_)) mark_.timeline->hold_back(stream, mark_.tick);
    return;
  }
  if (fence_tick_ < tick && native != nullptr && !is_captured) {
    const DeviceScope scope{runtime, device};
    record_fence();
  }
  if (!has_passed(fence_tick_)) runtime.driver.stream_wait_event(stream, fence_);
}

void StreamState::fence_before_capture() {
  const std::uint64_t tick = end().tick;
  if (has_passed(tick) || is_capturing()) return;
  if (runtime.driver.traits.events_outlive_streams) return record_fence();
  mark_ = runtime.device(device).markers.mark(native);
  marked_tick_ = tick;
}

void StreamState::replace_native(void* successor) {
  if (const std::uint64_t last = end().tick; successor != nullptr && runtime.driver.stream_is_done(native)) {
    // On ROCm, a record would leave the idle stream busy for a while.
    note_passed(last);
  } else if (successor != nullptr) {
    record_fence();
    runtime.driver.stream_wait_event(successor, fence_);
    advance();
  }
  native = successor;
  // The fence was last recorded on the old stream, and must not be queried once that is gone.
  fence_tick_ = 0;
  is_exposed = false;
  is_adopted = false;
}

void StreamState::note_waited_for(Point point) noexcept {
  if (point.timeline == nullptr) return;
  const std::scoped_lock lock{notes_lock_};
  auto* same = std::ranges::find(waited_for_, point.timeline, &Point::timeline);
  if (same == waited_for_.end()) {
    waited_for_[next_waited_++ % waited_for_.size()] = point;
  } else {
    same->tick = std::max(same->tick, point.tick);
  }
}

bool StreamState::has_waited_for(Point point) noexcept {
  const std::scoped_lock lock{notes_lock_};
  return std::ranges::any_of(waited_for_, [&](Point waited) {
    return waited.timeline == point.timeline && waited.tick >= point.tick;
  });
}

void StreamState::set_last_label(const char* label, int size) noexcept {
  const std::scoped_lock lock{notes_lock_};
  *std::copy_n(label, std::min<std::size_t>(size, last_label_.size() - 1), last_label_.begin()) = '\0';
}

void StreamState::append_last_label(Message& message) noexcept {
  const std::scoped_lock lock{notes_lock_};
  if (last_label_[0] != '\0')
    message.append("\n  the last labelled work on this stream was \"%s\"", last_label_.data());
}

}  // namespace suri::detail
