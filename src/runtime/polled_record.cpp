#include "runtime/polled_record.hpp"

#include <algorithm>

#include "runtime/runtime.hpp"

namespace suri::detail {

PolledRecord::PolledRecord(const EventHandle& event) : event_{event} {
  if (is_exposed(event)) return;
  const std::scoped_lock lock{*event.state};
  before_ = {event.state->counter, event.state->tick};
  after_ = event.state->origin.after;
}

template <class F>
bool PolledRecord::use_native(F use) const {
  EventState* state = event_.state;
  if (state == nullptr) return use(event_.foreign), true;
  const std::scoped_lock lock{*state};
  const bool is_known = after_.counter != nullptr;
  const auto [stream, owner, after] = state->origin;
  if (is_known && (after != after_ || owner == nullptr)) return false;
  std::unique_lock<std::mutex> no_capture_begins;
  if (owner != nullptr) {
    no_capture_begins = std::unique_lock{owner->mutex};
    if (owner->native == stream ? event_.runtime->api.stream_is_capturing(stream) : is_known) return false;
  }
  use(state->native);
  return true;
}

bool PolledRecord::is_done() const {
  Runtime& runtime = *event_.runtime;
  bool is_done = false;
  if (!use_native([&](void* native) { is_done = runtime.api.event_is_done(native); })) {
    is_done = after_.counter != nullptr && poll(after_);
    runtime.device(event_.device).borrowed.throw_if_faulted();
  }
  if (is_done) note_passed(before_);
  return is_done;
}

void PolledRecord::wait(Wait how) const {
  using namespace std::chrono_literals;
  auto sleep_time = 10us;
  for (Backoff backoff; !is_done(); sleep_time = std::min(sleep_time + sleep_time / 4, 500us)) {
    // This thread's own capture may be what keeps the record from being seen.
    if (after_.counter == nullptr && event_.runtime->captures.is_recorded_by_this_thread())
      fail(ErrorKind::invalid_state, "the host cannot wait in a capture");
    how == Wait::sleep ? std::this_thread::sleep_for(sleep_time) : backoff.pause();
  }
}

void PolledRecord::enqueue_wait_on(void* stream) const {
  const auto wait = [&](void* native) { event_.runtime->api.stream_wait_event(stream, native); };
  if (!use_native(wait) && !has_passed(after_)) after_.counter->enqueue_wait_on(stream, after_.tick);
}

}  // namespace suri::detail
