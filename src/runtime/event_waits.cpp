// Waits for events, by the host and by streams.
#include "runtime/polled_record.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

/// The native event if it has been recorded, and where, if suri knows.
void* read_record(const EventHandle& event, Point& point, unsigned& version) noexcept {
  const EventState* state = event.state;
  if (state == nullptr) return event.foreign;
  version = state->version.load(std::memory_order_acquire);
  if (!state->is_recorded.load(std::memory_order_acquire)) return nullptr;
  point = {state->counter.load(std::memory_order_acquire), state->tick.load(std::memory_order_acquire)};
  return state->native.load(std::memory_order_acquire);
}

/// Whether the event was not recorded anew since read_record(), so that a native call saw the same record.
bool is_record_unchanged(const EventHandle& event, unsigned version) noexcept {
  const EventState* state = event.state;
  return state != nullptr && version % 2 == 0 && state->version.load(std::memory_order_acquire) == version &&
         !state->is_exposed;
}

void enqueue_wait(const StreamHandle& stream, const EventHandle& event) {
  StreamWaitsForEvent wait{stream, event};
  if (wait.native != nullptr) stream.runtime->api.stream_wait_event(stream.native, wait.native);
  wait.done();
}

/// No graph can depend on work outside it, so each launch waits instead. A spare stream stands for
/// the record, since the event may be recorded anew.
void wait_at_launches(Capture& capture, const StreamHandle& stream, const EventHandle& event) {
  const SpareStream spare{*stream.runtime, stream.device};
  enqueue_wait(spare.handle, event);
  capture.add_prerequisite(spare.handle.state->advance());
  notify(event, [&](Observer& observer) { observer.on_capture_wait(&capture, observed(event)); });
}

/// suri does not see the launches of a graph that the user captures.
void require_done(const EventHandle& event) {
  DynamicApi& api = event.runtime->api;
  if (!(api.traits.events_outlive_streams ? api.event_is_done(event.state->native) : poll_event(event)))
    fail(ErrorKind::invalid_state,
         "a native capture cannot wait for pending work outside it; wait before it begins");
}

}  // namespace

HostWaitsForEvent::HostWaitsForEvent(const EventHandle& event) : event_{event} {
  require_usable(require(event), event.device);
  native = read_record(event, recorded_at_, version_);
  if (native != nullptr && !is_exposed(event) && event.state->capture_id.load(std::memory_order_relaxed) != 0)
    fail(ErrorKind::invalid_state, "the host cannot wait for an event that was recorded in a capture");
}

void HostWaitsForEvent::observed() const {
  notify(event_, [&](Observer& observer) { observer.on_event_done({native, is_exposed(event_)}); });
}

void HostWaitsForEvent::done() const {
  observed();
  if (!has_passed(recorded_at_) && is_record_unchanged(event_, version_)) note_passed(recorded_at_);
  event_.runtime->shrink_pools();
}

void wait_sleeping(const EventHandle& event) {
  // Only an event made for it lets a thread sleep, so a spare stream passes the record on to one.
  const HostWaitsForEvent wait{event};
  Runtime& runtime = *event.runtime;
  if (wait.native == nullptr || runtime.api.event_is_done(wait.native)) return;
  const DeviceScope scope{runtime, event.device};
  const SpareStream relay{runtime, event.device};
  relay.handle.state->is_exposed = true;
  runtime.api.stream_wait_event(relay.handle.native, wait.native);
  synchronize_sleeping(relay.handle);
}

bool poll_event(const EventHandle& event) {
  const HostWaitsForEvent query{event};
  if (query.native == nullptr) return true;
  if (!PolledRecord{event}.is_done()) return false;
  query.observed();
  return true;
}

void wait_by_polling(const EventHandle& event, Wait how) {
  const HostWaitsForEvent wait{event};
  if (wait.native == nullptr) return;
  PolledRecord{event}.wait(how);
  wait.observed();
  event.runtime->shrink_pools();
}

StreamWaitsForEvent::StreamWaitsForEvent(const StreamHandle& stream, const EventHandle& event)
    : stream_{stream}, event_{event}, scope_{require(stream), stream.device} {
  require(event);
  native = read_record(event, recorded_at_, version_);
  is_recorded_ = native != nullptr;
  if (!is_recorded_) return;
  Runtime& runtime = *stream.runtime;
  const bool is_known = !is_exposed(event);
  const std::uint64_t recorded_in =
      event.state != nullptr ? event.state->capture_id.load(std::memory_order_relaxed) : 0;
  // The wait may draw the stream into a capture whose end suri will not see.
  if (StreamState* state = owned_state(stream);
      state != nullptr && (!is_known || (recorded_in != 0 && runtime.captures.is_foreign(recorded_in))))
    state->expect_unseen_work();
  if (recorded_in != 0 || may_be_capturing(stream)) wait_across_captures(recorded_in, is_known);
  if (native != nullptr && is_known && recorded_in == 0 && !runtime.api.traits.events_outlive_streams) {
    PolledRecord{event}.enqueue_wait_on(stream.native);
    native = nullptr;
  }
}

void StreamWaitsForEvent::wait_across_captures(std::uint64_t recorded_in, bool is_known) {
  Runtime& runtime = *stream_.runtime;
  Capture* capture = runtime.captures.find(stream_);
  if (is_known && recorded_in == 0) {
    if (capture == nullptr) return;
    if (capture->is_foreign) {
      require_done(event_);
    } else {
      wait_at_launches(*capture, stream_, event_);
    }
    native = nullptr;
    is_recorded_ = false;
    return;
  }
  const bool is_within = capture != nullptr && capture->id == recorded_in;
  if (is_known && !is_within && (capture != nullptr || !runtime.captures.is_under_way(recorded_in))) {
    fail(ErrorKind::invalid_state, "the event was recorded in a capture that %s",
         capture != nullptr ? "this stream is not part of" : "has ended");
  }
  if (is_within && !capture->is_foreign && runtime.api.traits.has_fragile_graphs &&
      stream_.native != capture->origin.native && event_.state->origin.stream != capture->origin.native) {
    // ROCm takes each wait for a fork, and overflows its stack at the capture's end if they form a cycle.
    runtime.api.stream_wait_event(capture->origin.native, std::exchange(native, nullptr));
    const PooledEvent relay{capture->origin, EventKind::plain};
    relay.record(capture->origin);
    return relay.enqueue_wait_on(stream_);
  }
  // This wait may draw the stream into a capture.
  if (capture == nullptr && (recorded_in != 0 || runtime.captures.any())) gate_ = new CaptureGate{stream_};
}

StreamWaitsForEvent::~StreamWaitsForEvent() { delete gate_; }

void StreamWaitsForEvent::done() {
  if (!is_recorded_) return;
  // So that a capture knows each stream that has joined it.
  if (gate_ != nullptr) stream_.runtime->captures.find(stream_);
  // An observer may use the stream, whose mutex the gate holds.
  delete std::exchange(gate_, nullptr);
  notify(event_, [&](Observer& observer) { observer.on_stream_wait(observed(stream_), observed(event_)); });
  if (StreamState* state = owned_state(stream_)) state->has_events.store(true, std::memory_order_relaxed);
  if (has_passed(recorded_at_) || !is_record_unchanged(event_, version_)) return;
  if (WorkCounter* counter = known_counter(stream_)) counter->waited_for.add(recorded_at_);
}

void PooledEvent::wait(Wait how) const {
  DynamicApi& api = handle_.runtime->api;
  if (!api.traits.events_outlive_streams) return wait_by_polling(handle_, how);
  const HostWaitsForEvent wait{handle_};
  if (wait.native != nullptr) api.event_synchronize(wait.native);
  wait.done();
}

void PooledEvent::enqueue_wait_on(const StreamHandle& stream) const { enqueue_wait(stream, handle_); }

}  // namespace suri::detail
