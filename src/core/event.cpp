#include <utility>

#include "checked/checker.hpp"
#include "core/runtime.hpp"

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
  runtime.clean_up([&runtime, native] { return runtime.driver.event_destroy(native), true; });
}

/// The native event if it has been recorded, and where, if suri knows.
void* read_record(const EventHandle& event, Point& point, unsigned& version) noexcept {
  const EventState* state = event.state;
  if (state == nullptr) return event.foreign;
  version = state->version.load(acquire);
  if (!state->is_recorded.load(acquire)) return nullptr;
  point = {state->timeline.load(acquire), state->tick.load(acquire)};
  return state->native.load(acquire);
}

/// Whether the native call since read_record() saw the record that was read.
bool record_stood(const EventHandle& event, unsigned version) noexcept {
  const EventState* state = event.state;
  return state != nullptr && version % 2 == 0 && state->version.load(acquire) == version &&
         !state->is_exposed;
}

/// The checker, if it is to be told what is done with the event.
Checker* checker_of(const EventHandle& event) noexcept {
  Checker* checker = event.runtime->checker;
  return checker == nullptr || (event.state != nullptr && event.state->is_internal) ? nullptr : checker;
}

bool is_exposed(const EventHandle& event) noexcept {
  return event.state == nullptr || event.state->is_exposed;
}

}  // namespace

EventState* acquire_event_state(Runtime& runtime, int device, EventKind kind) {
  require_callable(runtime);
  EventState* state = runtime.device(device).events.take(kind);
  if (state == nullptr) {
    auto made = std::make_unique<EventState>();
    const DeviceScope scope{runtime, device};
    made->native = runtime.driver.event_create(kind);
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
  if (Checker* checker = event.runtime->checker) checker->forget_event(state->native);
  const bool kept_a_stream = state->kept_stream != nullptr;
  keep_stream(*state, nullptr);
  if (state->is_adopted) {
    destroy_native(*event.runtime, state->native);
    delete state;
  } else {
    state->is_stale = state->is_stale || state->is_recorded.load(relaxed);
    state->is_recorded.store(false, relaxed);
    state->is_exposed.store(false, relaxed);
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
  const std::scoped_lock lock{*state};
  if (state->is_stale) {
    // The user would see the last owner's record.
    const DeviceScope scope{*event.runtime, event.device};
    destroy_native(*event.runtime, state->native.exchange(event.runtime->driver.event_create(state->kind)));
    state->is_stale = false;
  }
  state->is_recorded = true;
  state->is_exposed = true;
  return state->native;
}

bool is_same_event(const EventHandle& a, const EventHandle& b) noexcept {
  return native_of(a) == native_of(b);
}

void wait_sleeping(const EventHandle& event) {
  // Only an event made for it lets a thread sleep, so a spare stream passes the record on to one.
  const HostWaitsForEvent wait{event};
  Runtime& runtime = *event.runtime;
  if (wait.native == nullptr || runtime.driver.event_is_done(wait.native)) return;
  const DeviceScope scope{runtime, event.device};
  const SpareStream relay{runtime, event.device};
  relay.handle.state->is_exposed = true;
  runtime.driver.stream_wait_event(relay.handle.native, wait.native);
  synchronize_sleeping(relay.handle);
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

HostWaitsForEvent::HostWaitsForEvent(const EventHandle& event) : event_{event} {
  require_callable(require(event));
  native = read_record(event, recorded_at_, version_);
}

void HostWaitsForEvent::observed() const {
  if (Checker* checker = checker_of(event_)) checker->note_host_wait(native, is_exposed(event_));
}

void HostWaitsForEvent::done() const {
  observed();
  if (!has_passed(recorded_at_) && record_stood(event_, version_)) note_passed(recorded_at_);
}

StreamWaitsForEvent::StreamWaitsForEvent(const StreamHandle& stream, const EventHandle& event)
    : stream_{stream}, event_{event}, scope_{require(stream), stream.device} {
  require(event);
  native = read_record(event, recorded_at_, version_);
  // This wait may draw the stream into a capture.
  if (stream.runtime->captures.any()) gate_ = new CaptureGate{stream};
}

StreamWaitsForEvent::~StreamWaitsForEvent() { delete gate_; }

void StreamWaitsForEvent::done() const {
  if (Checker* checker = checker_of(event_)) checker->note_stream_wait(stream_, native, is_exposed(event_));
  // So that a capture knows each stream that has joined it.
  if (gate_ != nullptr) stream_.runtime->captures.find(stream_);
  StreamState* state = owned_state(stream_);
  if (state == nullptr) return;
  state->has_events.store(true, relaxed);
  if (!has_passed(recorded_at_) && record_stood(event_, version_)) state->note_waited_for(recorded_at_);
}

Recording::Recording(const EventHandle& event, const StreamHandle& stream)
    : event_{event}, stream_{stream}, scope_{require(stream), stream.device} {
  require(event);
  if (event.device != stream.device) {
    fail(ErrorKind::invalid_argument, "an event of device %d cannot be recorded on a stream of device %d",
         event.device, stream.device);
  }
  StreamState* state = owned_state(stream);
  capture_ = stream.runtime->captures.find(stream);
  if (state != nullptr && capture_ == nullptr) {
    point_ = state->end();
    state->has_events.store(true, relaxed);
  }
  if (event.state != nullptr) event.state->lock();
  native = native_of(event);
}

Recording::~Recording() {
  if (event_.state != nullptr) event_.state->unlock();
}

void Recording::done() const {
  if (Checker* checker = checker_of(event_)) checker->note_record(native, stream_, capture_);
  EventState* state = event_.state;
  if (state == nullptr) return;
  state->timeline.store(point_.timeline, release);
  state->tick.store(point_.tick, release);
  state->is_recorded.store(true, release);
  state->is_stale = false;
  StreamState* stream = stream_.state;
  keep_stream(*state, stream != nullptr && stream->is_adopted.load(relaxed) ? stream : nullptr);
}

void PooledEvent::record(const StreamHandle& stream) const {
  const Recording recording{handle_, stream};
  handle_.runtime->driver.event_record(recording.native, stream.native);
  recording.done();
}

void PooledEvent::wait() const {
  const HostWaitsForEvent wait{handle_};
  if (wait.native != nullptr) handle_.runtime->driver.event_synchronize(wait.native);
  wait.done();
}

}  // namespace suri::detail
