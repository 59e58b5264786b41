// Owning and recording events.
#include <utility>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto acquire = std::memory_order_acquire;
constexpr auto release = std::memory_order_release;

void* native_of(const EventHandle& event) noexcept {
  return event.state != nullptr ? event.state->native.load(acquire) : event.foreign;
}

void require_native(const void* native) {
  if (native == nullptr) fail(ErrorKind::invalid_argument, "a null native handle is not an event");
}

void keep_stream(EventState& state, StreamState* stream) noexcept {
  if (stream != nullptr) ++stream->dependent_events;
  if (StreamState* before = std::exchange(state.kept_stream, stream)) --before->dependent_events;
}

void destroy_native(Runtime& runtime, void* native) noexcept {
  runtime.clean_up([&runtime, native] { return runtime.api.event_destroy(native), true; });
}

void renew_native(Runtime& runtime, EventState& state) {
  destroy_native(runtime, state.native.exchange(runtime.api.event_create(state.kind)));
  state.is_stale = state.was_captured = false;
}

/// Where events do not outlive streams, finds a point that passes after the record just made.
EventState::RecordOrigin origin_of_record(const StreamHandle& stream) {
  StreamState* owner = owned_state(stream);
  // A stream whose handle the user has may be destroyed or captured unseen, so it is marked at once.
  const bool is_private = owner != nullptr && !owner->is_exposed;
  return {stream.native, owner,
          is_private ? owner->advance()
                     : stream.runtime->device(stream.device).borrowed.find(stream)->mark(stream.native)};
}

}  // namespace

EventState* acquire_event_state(Runtime& runtime, int device, EventKind kind) {
  require_callable(runtime);
  EventState* state = runtime.device(device).events.take(kind);
  if (state == nullptr) {
    auto made = std::make_unique<EventState>();
    const DeviceScope scope{runtime, device};
    made->native = runtime.api.event_create(kind);
    made->kind = kind;
    made->shard = this_thread_shard();
    state = made.release();
  }
  return state;
}

EventHandle adopt_event(Runtime& runtime, void* native, int device) {
  require_native(native);
  return {
      .runtime = &runtime,
      .state = new EventState{.native = native, .is_recorded = true, .is_exposed = true, .is_adopted = true},
      .device = device};
}

EventHandle borrow_event(Runtime& runtime, void* native, int device) {
  require_native(native);
  return {.runtime = &runtime, .foreign = native, .device = device};
}

void drop_event(const EventHandle& event) noexcept {
  EventState* state = event.state;
  if (state == nullptr || is_forked_child.load(relaxed)) return;
  notify(
      event, [&](Observer& observer) { observer.on_event_drop(state->native); }, Observers::Topic::lifetime);
  const bool kept_a_stream = state->kept_stream != nullptr;
  keep_stream(*state, nullptr);
  if (state->is_adopted) {
    destroy_native(*event.runtime, state->native);
    delete state;
  } else {
    state->is_stale = state->is_stale || state->is_recorded.load(relaxed);
    state->is_recorded.store(false, relaxed);
    state->is_exposed.store(false, relaxed);
    state->capture_id.store(0, relaxed);
    state->origin = {};
    state->is_internal = false;
    event.runtime->device(event.device).events.give_back(*state);
  }
  if (kept_a_stream) event.runtime->retry_cleanups();
}

void* release_event(const EventHandle& event) {
  void* native = expose(event);
  if (event.state != nullptr) keep_stream(*event.state, nullptr);
  delete event.state;
  return native;
}

void* expose(const EventHandle& event) {
  EventState* state = event.state;
  if (state == nullptr || state->is_exposed) return native_of(event);
  require_not_forked();
  if (event.runtime->api.was_reset(event.device)) fail_after_reset(event.device);
  const std::scoped_lock lock{*state};
  if (state->is_stale) {
    // The user would see the last owner's record.
    const DeviceScope scope{*event.runtime, event.device};
    renew_native(*event.runtime, *state);
  }
  state->is_recorded = true;
  state->is_exposed = true;
  return state->native;
}

bool is_same_event(const EventHandle& a, const EventHandle& b) noexcept {
  return native_of(a) == native_of(b);
}

void require_timable(const EventHandle& start, const EventHandle& end) {
  for (const EventHandle* event : {&start, &end}) {
    require(*event);
    const EventState* state = event->state;
    if (state == nullptr || state->is_adopted) continue;
    if (!state->is_recorded) fail(ErrorKind::invalid_state, "an event that was never recorded has no time");
    if (state->kind != EventKind::timed)
      fail(ErrorKind::invalid_argument, "an Event takes no time; use TimedEvent");
  }
  if (start.device != end.device) {
    fail(ErrorKind::invalid_argument, "events of devices %d and %d share no clock", start.device, end.device);
  }
}

Recording::Recording(const EventHandle& event, const StreamHandle& stream)
    : event_{event}, stream_{stream}, scope_{require(stream), stream.device} {
  require(event);
  if (event.device != stream.device) {
    fail(ErrorKind::invalid_argument, "an event of device %d cannot be recorded on a stream of device %d",
         event.device, stream.device);
  }
  Runtime& runtime = *stream.runtime;
  const MemberTable& traits = runtime.api.traits;
  StreamState* state = owned_state(stream);
  capture_ = runtime.captures.find(stream);
  if (WorkCounter* counter = known_counter(stream); counter != nullptr && capture_ == nullptr) {
    point_ = counter->end();
    if (state != nullptr) state->has_events.store(true, relaxed);
  }
  if (EventState* own = event.state) {
    if (capture_ == nullptr && !own->is_internal) input_mark_ = runtime.input_errors.mark(stream);
    std::unique_lock lock{*own};
    // ROCm before 6.4.1 can carry an event's nodes from one capture into the next.
    if (capture_ != nullptr && own->was_captured && traits.has_fragile_graphs && !own->is_exposed)
      renew_native(runtime, *own);
    static_cast<void>(lock.release());
  }
  native = native_of(event);
}

Recording::~Recording() {
  if (event_.state != nullptr) event_.state->unlock();
  // After the unlock, since an observer may use the event.
  if (is_done_)
    notify(event_,
           [&](Observer& observer) { observer.on_record(observed(event_), observed(stream_), capture_); });
}

void Recording::done() {
  is_done_ = true;
  EventState* state = event_.state;
  if (state == nullptr) return;
  if (capture_ != nullptr) {
    state->origin = {stream_.native};
    state->was_captured = true;
  } else if (!stream_.runtime->api.traits.events_outlive_streams) {
    state->origin = origin_of_record(stream_);
  }
  state->capture_id.store(capture_ != nullptr ? capture_->id : 0, relaxed);
  state->input_mark = input_mark_;
  state->counter.store(point_.counter, release);
  state->tick.store(point_.tick, release);
  state->is_recorded.store(true, release);
  state->is_stale = false;
  StreamState* stream = stream_.state;
  const bool keeps = stream != nullptr && stream->is_adopted.load(relaxed) && !state->is_internal;
  keep_stream(*state, keeps ? stream : nullptr);
}

void PooledEvent::record(const StreamHandle& stream) const {
  Recording recording{handle_, stream};
  handle_.runtime->api.event_record(recording.native, stream.native);
  recording.done();
}

}  // namespace suri::detail
