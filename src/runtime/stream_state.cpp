#include "runtime/stream_state.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "runtime/runtime.hpp"

namespace suri::detail {

void await(Point point) {
  while (!poll(point)) {
    if (!point.counter->can_poll(point.tick)) return point.counter->runtime.drain(point.counter->device);
    std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
}

bool StreamState::is_capturing() { return native != nullptr && runtime.api.stream_is_capturing(native); }

bool StreamState::has_record_for(std::uint64_t tick) const noexcept {
  return runtime.api.traits.events_outlive_streams ? progress_.covering(tick) != nullptr
                                                   : tick <= marked_tick_;
}

bool StreamState::can_poll(std::uint64_t tick) {
  const std::scoped_lock lock{mutex};
  const DeviceScope scope{runtime, device};
  return has_passed(tick) || has_record_for(tick) || !is_capturing();
}

/// Says whether it could.
bool StreamState::record_progress() {
  if (is_exposed) return progress_.record_unless_captured(runtime.api, native, end().tick);
  progress_.record(runtime.api, native, end().tick);
  return true;
}

void StreamState::poll_progress() {
  if (runtime.api.traits.events_outlive_streams || !is_capturing()) {
    note_passed(progress_.poll(runtime.api));
  } else if (!has_passed(marked_tick_) && detail::poll(mark_)) {
    note_passed(marked_tick_);
  }
}

bool StreamState::poll(std::uint64_t tick) {
  const std::scoped_lock lock{mutex};
  const DeviceScope scope{runtime, device};
  const std::uint64_t last = end().tick;
  if (native == nullptr) note_passed(last);
  if (has_passed(tick)) return true;
  poll_progress();
  if (has_passed(tick) || is_capturing()) return has_passed(tick);

  // A query would invalidate a capture that the user begins just then.
  if (!is_exposed && runtime.api.stream_is_done(native)) {
    note_passed(last);
  } else if (progress_.covering(last) == nullptr && record_progress() && is_exposed) {
    for (Backoff backoff; !has_passed(last) && !backoff.pause_past(ProgressEvents::idle_latency);)
      poll_progress();
  }
  return has_passed(tick);
}

void StreamState::enqueue_wait_on(void* stream, std::uint64_t tick) {
  if (poll(tick)) return;
  std::unique_lock lock{mutex};
  if (has_passed(tick)) return;
  if (runtime.api.traits.events_outlive_streams || !is_capturing()) {
    // The poll has left one, unless the user began a capture unseen.
    if (void* record = progress_.covering(tick)) return runtime.api.stream_wait_event(stream, record);
  } else if (tick <= marked_tick_) {
    return mark_.counter->enqueue_wait_on(stream, mark_.tick);
  }
  lock.unlock();
  await({this, tick});
}

void StreamState::expect_unseen_work() {
  if (is_exposed) return;
  if (running_host_task(runtime) != nullptr) return static_cast<void>(is_exposed = true);
  const DeviceScope scope{runtime, device};
  // No query may be under way, since a capture can begin at any time from now on.
  const std::scoped_lock lock{mutex};
  if (!runtime.api.traits.events_outlive_streams) record_before_capture();
  is_exposed = true;
}

void StreamState::record_before_capture() {
  if (is_exposed && is_capturing()) return;
  const std::uint64_t tick = end_of_all_work().tick;
  if (has_passed(tick) || has_record_for(tick) || is_capturing()) return;
  if (runtime.api.traits.events_outlive_streams) return static_cast<void>(record_progress());
  mark_ = runtime.device(device).borrowed.find(native)->mark(native);
  marked_tick_ = tick;
}

void StreamState::replace_native(void* successor) {
  if (const std::uint64_t last = end().tick; successor != nullptr && runtime.api.stream_is_done(native)) {
    // On ROCm, a record would leave the idle stream busy for a while.
    note_passed(last);
  } else if (successor != nullptr) {
    progress_.clear();
    progress_.record(runtime.api, native, last);
    runtime.api.stream_wait_event(successor, progress_.covering(last));
    advance();
  }
  native = successor;
  // They were recorded on the old stream, and must not be queried once that is gone.
  progress_.clear();
  is_exposed = false;
  is_adopted = false;
  execution_ = Execution::asynchronous;
}

void StreamState::set_execution(Execution execution) {
  if (execution == execution_) return;
  runtime.api.stream_set_execution(native, execution);
  execution_ = execution;
}

void StreamState::set_last_label(const char* label, int size) noexcept {
  const std::scoped_lock lock{label_lock_};
  *std::copy_n(label, std::min<std::size_t>(size, last_label_.size() - 1), last_label_.begin()) = '\0';
}

void StreamState::append_last_label(Message& message) noexcept {
  const std::scoped_lock lock{label_lock_};
  if (last_label_[0] != '\0')
    message.append("\n  the last labelled work on this stream was \"%s\"", last_label_.data());
}

}  // namespace suri::detail
