#include "observers/checker/checker.hpp"

#include <algorithm>

#include "observers/checker/reach.hpp"
#include "observers/checker/report.hpp"
#include "runtime/observation.hpp"
#include "runtime/reach.hpp"

namespace suri::detail {

using checked::BoxUse;
using checked::CheckedBuffer;
using checked::Clock;
using checked::Epoch;
using checked::History;
using checked::Track;

namespace {

std::atomic<Checker*> started{nullptr};

void report(const Error& error) noexcept {
  try {
    throw error;  // NOLINT(cert-err09-cpp, cert-err61-cpp, misc-throw-by-value-catch-by-reference)
  } catch (...) {
    report_current_exception();
  }
}

Box whole_box_of(const ObservedBuffer& buffer) noexcept {
  Box box = Box::dense(buffer.data, static_cast<Index>(buffer.element_bytes), buffer.extents.data(),
                       static_cast<int>(buffer.extents.size()));
  for (int d = 0; buffer.is_column_major && d < box.rank; ++d)
    box.strides[d] = d == 0 ? box.element_bytes : box.strides[d - 1] * box.extents[d - 1];
  return box;
}

// This runs after the destructors of static objects, so a global buffer is no leak.
[[gnu::destructor]] void report_at_exit() {
  if (started != nullptr && !is_forked_child) started.load()->report_live_buffers();
}

}  // namespace

thread_local const Checker::HostFunction* Checker::running_ = nullptr;

Observer* order_checker() { return &Checker::instance(); }

Checker& Checker::instance() {
  static Checker& never_destroyed = *(started = new Checker);
  return never_destroyed;
}

Checker::StreamKey::StreamKey(const StreamHandle& stream) noexcept
    : native{reinterpret_cast<std::uintptr_t>(stream.native)},
      device{stream.device},
      backend{stream.runtime->api.traits.backend} {}

const Checker::TrackPointer& Checker::track_of(const StreamHandle& stream, const void* capture) {
  auto& streams = capture != nullptr ? recordings_[capture].streams : streams_;
  const StreamKey key{stream};
  auto found = streams.find(key);
  if (found == streams.end()) {
    // Reports give a stream one name, in a capture and outside it.
    found = streams.emplace(key, tracks_.make(capture != nullptr ? track_of(stream)->number : 0)).first;
    found->second->device = key.device;
    found->second->backend = key.backend;
    found->second->is_captured = capture != nullptr;
  }
  const StreamState* state = owned_state(stream);
  if (state == nullptr || state->is_exposed) found->second->is_exposed = true;
  return found->second;
}

Checker::BufferPointer Checker::buffer_at(const std::byte* address) noexcept {
  const auto after = buffers_.upper_bound(address);
  if (after == buffers_.begin()) return nullptr;
  const BufferPointer& buffer = std::prev(after)->second;
  const Box& whole = buffer->whole;
  return address < whole.data + whole.bytes() ? buffer : nullptr;
}

/// No one says when a borrowed stream or event is destroyed, so entries whose work is all settled are
/// removed.
void Checker::prune() {
  if (streams_.size() + records_.size() < prune_at_) return;
  std::erase_if(streams_, [](const auto& entry) {
    const TrackPointer& track = entry.second;
    return track.use_count() == 1 && track->waited.is_settled();
  });
  std::erase_if(records_, [](const auto& entry) {
    return entry.second.capture == nullptr && entry.second.clock.is_settled();
  });
  prune_at_ = std::max<std::size_t>(1024, 2 * (streams_.size() + records_.size()));
}

void Checker::on_stream_change(const ObservedStream& stream, StreamChange change) {
  const std::scoped_lock lock{mutex_};
  if (change == StreamChange::exposed) track_of(stream.internal)->is_exposed = true;
  // The order that an earlier owner of a pooled stream set up must not hide a hazard of the next.
  if (change == StreamChange::acquired || change == StreamChange::dropped)
    streams_.erase(StreamKey{stream.internal});
}

void Checker::identify(const StreamHandle& stream) {
  if (owned_state(stream) != nullptr) return;
  const std::uint64_t id = stream.runtime->api.stream_id(stream.native);
  const std::scoped_lock lock{mutex_};
  if (const Track& known = *track_of(stream); known.native_id != 0 && known.native_id != id) {
    // The new stream's first waits cannot be told from the old one's.
    Clock waited = known.waited;
    streams_.erase(StreamKey{stream});
    track_of(stream)->waited = std::move(waited);
  }
  track_of(stream)->native_id = id;
}

void Checker::on_event_drop(const void* native) {
  const std::scoped_lock lock{mutex_};
  records_.erase(native);
}

void Checker::record(const void* event, Track& track, const void* capture) {
  Record record{.capture = capture};
  track.add_to(record.clock);
  records_[event] = std::move(record);
}

void Checker::on_record(const ObservedEvent& event, const ObservedStream& stream, const void* capture) {
  const std::scoped_lock lock{mutex_};
  prune();
  record(event.native, *track_of(stream.internal, capture), capture);
}

void Checker::add_record(const void* event, bool is_exposed, Clock& clock) {
  if (const auto found = records_.find(event); found != records_.end()) clock.add(found->second.clock);
  if (!is_exposed) return;
  // A native record needs a native stream, and may have come after all its work so far.
  Clock unseen;
  tracks_.for_each([&](Track& track) {
    if (track.is_exposed && !track.is_captured) track.add_to(unseen);
  });
  clock.add(unseen);
}

void Checker::on_stream_wait(const ObservedStream& stream, const ObservedEvent& event) {
  const std::scoped_lock lock{mutex_};
  prune();
  const auto found = records_.find(event.native);
  const void* capture = found != records_.end() ? found->second.capture : nullptr;
  add_record(event.native, event.is_exposed, track_of(stream.internal, capture)->waited);
}

void Checker::on_capture_wait(const void* capture, const ObservedEvent& event) {
  const std::scoped_lock lock{mutex_};
  add_record(event.native, false, recordings_[capture].prerequisites);
}

void Checker::on_event_done(const ObservedEvent& event) {
  const std::scoped_lock lock{mutex_};
  Clock clock;
  add_record(event.native, event.is_exposed, clock);
  clock.settle();
  is_host_code = true;
}

void Checker::on_stream_done(const ObservedStream& stream) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = streams_.find(StreamKey{stream.internal}); found != streams_.end())
    found->second->settle();
  is_host_code = true;
}

void Checker::on_device_done(const ObservedDevice& device) {
  const std::scoped_lock lock{mutex_};
  tracks_.for_each([&](Track& track) {
    if (track.device == device.number && track.backend == device.backend && !track.is_captured)
      track.settle();
  });
  is_host_code = true;
}

void Checker::on_host_function_begin(const void* host_function, bool is_completion) {
  const std::scoped_lock lock{mutex_};
  running_ = &host_functions_.at(host_function);
  // A completion is how a scheduler waits, so it gives order to every thread.
  if (is_completion) running_->after.settle();
}

void Checker::on_host_function_end(const void* host_function) {
  const std::scoped_lock lock{mutex_};
  if (const auto ended = host_functions_.extract(host_function); ended && running_ == &ended.mapped())
    running_ = nullptr;
}

void Checker::on_allocate(const ObservedBuffer& buffer) {
  const Allocation& allocation = buffer.internal;
  const StreamHandle& home = allocation.home;
  const Box whole = whole_box_of(buffer);
  {
    const std::scoped_lock lock{mutex_};
    buffers_[whole.data] = std::make_shared<CheckedBuffer>(CheckedBuffer{
        {&allocation, allocation.generation, buffer.kind, whole, buffer.site}, ++buffers_made_});
    allocations_.insert(&allocation);
    is_host_code = true;
    // Reports number the streams in the order of their first use.
    if (home.runtime != nullptr && home.state != nullptr) track_of(home);
  }
  if (home.runtime != nullptr && !is_capturing(home)) identify(home);
}

void Checker::on_drop(const void* data) {
  constexpr std::size_t most_remembered = 256;
  const std::scoped_lock lock{mutex_};
  const auto dropped = buffers_.extract(static_cast<const std::byte*>(data));
  if (!dropped) return;
  if (dropped_.size() == most_remembered) dropped_.pop_back();
  dropped_.push_front(*dropped.mapped());
}

bool Checker::knows(const Allocation* allocation) {
  const std::scoped_lock lock{mutex_};
  return allocations_.contains(allocation);
}

void Checker::on_kernel_argument(const ObservedOperation& operation, const ObservedArgument& argument) {
  const KernelPart& part = argument.internal;
  const StreamHandle& stream = operation.stream.internal;
  if (part.layout != nullptr) checked::require_reachable_pointers(part, stream);
  // A struct may carry a view that the kernel leaves alone, or the stale bytes of one.
  const auto on_view = [&](const ViewHeader& view) {
    if (view.allocation != nullptr && !knows(view.allocation)) return;
    if (checked::disable_if_unusable(view, part, stream)) return;
    if (!is_alive(view)) fail_dead_view(view);
    checked::require_reachable_view(view, stream);
    operation.internal.add_operand(view, view.writes, true);
  };
  scan_object(part.object, part.bytes, on_view, [](std::uintptr_t /*word*/) {});
}

void Checker::on_misuse(const ObservedMisuse& misuse) {
  if (misuse.internal != nullptr) fail_dead_view(*misuse.internal);
  fail(ErrorKind::hazard, "%s", misuse.message);
}

void Checker::on_end(const ObservedOperation& /*operation*/) { is_host_code = true; }

void Checker::on_begin(const ObservedOperation& operation) {
  struct Step {
    CheckedBuffer* buffer;
    History* history;
    checked::Access access;
  };
  const StreamHandle& stream = operation.stream.internal;
  const Capture* capture = operation.internal.operation.capture();
  for (const ObservedOperand& operand : operation.operands) {
    // The runtime has checked the buffers. To ask where a raw pointer leads would cost it too much.
    if (operand.is_for_kernel && operand.internal.header.allocation == nullptr)
      checked::require_reachable_view(operand.internal.header, stream);
  }
  // What the user's own capture records does not run now, and suri never sees it launched.
  if (capture != nullptr && capture->is_foreign) return;
  const checked::Origin origin{operation.name, std::string{operation.label}, operation.site};

  if (capture == nullptr) identify(stream);
  const std::scoped_lock lock{mutex_};
  prune();
  const TrackPointer& track = track_of(stream, capture);
  std::vector<Step> steps;
  steps.reserve(operation.operands.size());
  for (const ObservedOperand& operand : operation.operands) {
    if (operand.elements == 0) continue;
    const Box box = box_of(operand.internal.header);
    const bool writes = operand.may_write;
    const BufferPointer buffer = buffer_at(box.data);
    if (buffer == nullptr) continue;
    History& history = capture != nullptr ? recordings_[capture].histories[buffer] : buffer->history;
    steps.push_back({buffer.get(), &history, {track, std::make_shared<BoxUse>(BoxUse{box, writes, origin})}});
  }
  Clock last_launch;
  if (operation.graph != nullptr) {
    for (const auto& [buffer, use] : graphs_[operation.graph]) {
      steps.push_back({buffer.get(), &buffer->history, {track, use, operation.site}});
    }
    add_record(operation.graph, false, last_launch);
  }

  const auto is_ordered = [&](Epoch epoch) { return track->follows(epoch) || last_launch.has(epoch); };
  for (const Step& step : steps) {
    if (const checked::Access* first = step.history->find_collision(step.access, is_ordered)) {
      throw checked::unordered_accesses(*step.buffer, *first, step.access);
    }
  }

  if (operation.graph != nullptr) track->waited.add(last_launch);
  track->last = ++now_;
  for (Step& step : steps) {
    step.access.tick = now_;
    step.history->add(step.access);
  }
  if (operation.graph != nullptr) record(operation.graph, *track, nullptr);
  if (operation.host_function != nullptr) {
    HostFunction& function = host_functions_[operation.host_function];
    track->add_to(function.after);
    function.enqueued = now_;
  }
}

void Checker::fail_dead_view(const ViewHeader& view) {
  const std::scoped_lock lock{mutex_};
  const auto found = std::ranges::find_if(dropped_, [&](const checked::BufferFacts& buffer) {
    return buffer.allocation == view.allocation && buffer.generation == view.generation;
  });
  checked::fail_dead_view(found != dropped_.end() ? &*found : nullptr);
}

void Checker::check_host(const Box& box, bool writes) {
  const std::scoped_lock lock{mutex_};
  const BufferPointer buffer = buffer_at(box.data);
  if (buffer == nullptr) return;
  const BoxUse use{box, writes, {"the host"}};
  // It is never kept, so it needs no owner.
  const checked::Access access{nullptr, {std::shared_ptr<void>{}, &use}};
  if (buffer->kind == MemoryKind::device) throw checked::host_access_to_device(*buffer, access);
  // Nothing is known of where a graph's host function stands.
  if (running_ == nullptr && running_host_task(buffer->allocation->pool->runtime) != nullptr) return;
  const auto is_ordered = [](Epoch epoch) {
    return epoch.is_settled() ||
           (running_ != nullptr && (running_->after.has(epoch) || epoch.tick > running_->enqueued));
  };
  if (const checked::Access* pending = buffer->history.find_collision(access, is_ordered)) {
    throw checked::host_access_too_early(*buffer, *pending, access);
  }
}

void Checker::on_capture_end(const void* capture, const void* graph) {
  const std::scoped_lock lock{mutex_};
  const auto recording = recordings_.extract(capture);
  graphs_.erase(graph);
  if (!recording) return;
  std::erase_if(records_, [&](const auto& entry) { return entry.second.capture == capture; });
  if (graph == nullptr) return;
  records_[graph].clock.add(recording.mapped().prerequisites);
  for (const auto& [buffer, history] : recording.mapped().histories) {
    for (const checked::Access& access : history.accesses()) graphs_[graph].push_back({buffer, access.use});
  }
}

void Checker::on_graph_drop(const void* graph) {
  const std::scoped_lock lock{mutex_};
  graphs_.erase(graph);
  records_.erase(graph);
}

void Checker::report_live_buffers() noexcept {
  std::unique_lock lock{mutex_};
  if (buffers_.empty()) return;
  std::vector<const CheckedBuffer*> live;
  live.reserve(buffers_.size());
  for (const auto& [address, buffer] : buffers_) live.push_back(buffer.get());
  std::ranges::sort(live, {}, &CheckedBuffer::serial);
  const Error hazard = checked::alive_at_exit(live);
  lock.unlock();
  report(hazard);
}

}  // namespace suri::detail
