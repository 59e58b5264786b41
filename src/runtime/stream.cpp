#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

void announce(const StreamHandle& stream, StreamChange change) noexcept {
  notify(
      *stream.runtime, [&](Observer& observer) { observer.on_stream_change(observed(stream), change); },
      Observers::Topic::lifetime);
}

StreamHandle first_owner(StreamState& state) noexcept {
  state.owners.store(1, std::memory_order_relaxed);
  state.has_shown_handle.store(state.is_adopted.load(std::memory_order_relaxed), std::memory_order_relaxed);
  const StreamHandle stream{
      .runtime = &state.runtime, .native = state.native, .state = &state, .device = state.device};
  // A host function of an earlier owner may have thrown since that one was dropped.
  state.runtime.host_failures.report(stream);
  announce(stream, state.is_adopted ? StreamChange::adopted : StreamChange::acquired);
  return stream;
}

}  // namespace

int device_of_stream(Runtime& runtime, void* native, int named) {
  int own = -1;
  if (runtime.device_count > 1 && running_host_task(runtime) == nullptr)
    runtime.api.stream_device(&own, native);
  if (own >= 0 && named >= 0 && own != named)
    fail(ErrorKind::invalid_argument, "the native stream is of device %d, not of device %d", own, named);
  return own >= 0 ? own : named >= 0 ? named : current_device(runtime);
}

StreamHandle acquire_stream(Runtime& runtime, int device, Priority priority, Execution execution) {
  require_usable(runtime, device);
  runtime.retry_cleanups();
  return first_owner(runtime.device(device).streams.acquire(priority, execution));
}

StreamHandle adopt_stream(Runtime& runtime, void* native, int device) {
  require_callable(runtime);
  if (native == nullptr || runtime.api.is_default_stream(native)) {
    fail(ErrorKind::invalid_argument, "the default stream cannot be owned; borrow it with StreamRef");
  }
  StreamState& state = runtime.device(device).streams.acquire_blank();
  state.is_adopted = true;
  state.is_exposed = true;
  state.native = native;
  state.advance();
  return first_owner(state);
}

void share_stream(const StreamHandle& stream) noexcept {
  if (stream.state != nullptr) stream.state->owners.fetch_add(1, std::memory_order_relaxed);
}

void drop_stream(const StreamHandle& stream) noexcept {
  StreamState* state = stream.state;
  if (state == nullptr || is_forked_child || state->owners.fetch_sub(1, std::memory_order_acq_rel) > 1)
    return;
  stream.runtime->host_failures.report(stream);
  stream.runtime->input_errors.abandon(stream);
  announce(stream, StreamChange::dropped);
  if (state->is_adopted) {
    stream.runtime->device(stream.device).streams.destroy_when_unused(*state);
  } else {
    stream.runtime->device(stream.device).streams.give_back(*state);
  }
}

void* release_stream(const StreamHandle& stream) {
  if (stream.state == nullptr) return nullptr;
  Runtime& runtime = *stream.runtime;
  StreamState& state = *stream.state;
  const DeviceScope scope{runtime, stream.device};
  if (state.owners > 1)
    fail(ErrorKind::invalid_state, "a stream with %d owners cannot be released", state.owners.load());
  if (runtime.api.stream_is_capturing(stream.native))
    fail(ErrorKind::invalid_state, "a capturing stream cannot be released");

  expose(stream);
  announce(stream, StreamChange::released);

  // Pools still wait for this stream's work, and the caller may destroy it. Another takes its place.
  void* successor = runtime.api.stream_create(state.priority);
  try {
    const std::scoped_lock lock{state.mutex};
    state.replace_native(successor);
  } catch (...) {
    runtime.clean_up([&runtime, successor] { return runtime.api.stream_destroy(successor), true; });
    throw;
  }
  runtime.device(stream.device).streams.give_back(state);
  return stream.native;
}

void* expose(const StreamHandle& stream) {
  require(stream);
  StreamState* state = owned_state(stream);
  if (state == nullptr || state->has_shown_handle.load(std::memory_order_relaxed)) return stream.native;
  state->expect_unseen_work();
  state->has_shown_handle = true;
  announce(stream, StreamChange::exposed);
  return stream.native;
}

void synchronize_sleeping(const StreamHandle& stream) {
  const PooledEvent event{stream, EventKind::sleeping};
  event.record(stream);
  event.wait(Wait::sleep);
  // A flag is written just before its kernel ends.
  if (DynamicApi& api = stream.runtime->api; !api.traits.events_outlive_streams)
    api.stream_synchronize(stream.native);
}

HostWaitsForStream::HostWaitsForStream(const StreamHandle& stream, const char* name, Site site)
    : current_call_{stream, name, site}, scope_{require(stream), stream.device} {
  if (is_capturing(stream))
    fail(ErrorKind::invalid_state, "the host cannot wait for a stream that is capturing");
  input_mark_ = stream.runtime->input_errors.mark(stream);
  WorkCounter* counter = known_counter(stream);
  end_ = counter != nullptr ? counter->end()
                            : stream.runtime->device(stream.device).borrowed.find(stream.native)->end();
}

void HostWaitsForStream::done() const {
  notify(*current_call_.stream.runtime,
         [&](Observer& observer) { observer.on_stream_done(observed(current_call_.stream)); });
  note_passed(end_);
  current_call_.stream.runtime->after_host_wait();
}

void HostWaitsForStream::rethrow() const {
  // An observer's wait leaves the exception to the program's own.
  if (Observers::Unreported::applies()) return;
  if (const std::exception_ptr failure =
          current_call_.stream.runtime->host_failures.take(current_call_.stream)) {
    std::rethrow_exception(failure);
  }
  current_call_.stream.runtime->input_errors.rethrow(input_mark_);
}

}  // namespace suri::detail
