#include "observers/checker/checker.hpp"

#include <algorithm>

#include "observers/checker/report.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {

using checked::Clock;
using checked::History;
using checked::Mark;
using checked::Touch;
using checked::Track;
using checked::Watched;

namespace {

thread_local const checked::Moment* current_moment = nullptr;
std::atomic<Checker*> started{nullptr};

/// Whether the code now running on the host comes after `mark`.
bool host_follows(Mark mark) noexcept {
  return mark.is_settled() || (current_moment != nullptr && current_moment->after.has(mark));
}

void report(const Error& error) noexcept {
  try {
    throw error;  // NOLINT(cert-err09-cpp, cert-err61-cpp, misc-throw-by-value-catch-by-reference)
  } catch (...) {
    report_current_exception();
  }
}

// This runs after the destructors of static objects, so a global buffer is no leak.
[[gnu::destructor]] void report_at_exit() {
  if (started != nullptr && !is_forked_child) started.load()->report_live_buffers();
}

}  // namespace

void checked::Operands::add(const ViewHeader& view, bool writes) {
  if (!is_alive(view)) Checker::instance().fail_dead_view(view);
  if (const Box region = box_of(view); region.size() > 0) views.push_back({region, writes});
}

checked::AtMoment::AtMoment(const Moment* moment) noexcept { current_moment = moment; }
checked::AtMoment::~AtMoment() { current_moment = nullptr; }

Checker& Checker::instance() {
  static Checker& never_destroyed = *(started = new Checker);
  return never_destroyed;
}

Checker::StreamKey::StreamKey(const StreamHandle& stream) noexcept
    : native{reinterpret_cast<std::uintptr_t>(stream.native)},
      device{stream.device},
      is_gpu{stream.runtime->driver.traits.is_gpu} {}

const Checker::TrackPointer& Checker::track_of(const StreamHandle& stream, const Capture* capture) {
  auto& streams = capture != nullptr ? recordings_[capture].streams : streams_;
  const StreamKey key{stream};
  auto found = streams.find(key);
  if (found == streams.end()) {
    // Reports give a stream one name, in a capture and outside it.
    found = streams.emplace(key, tracks_.make(capture != nullptr ? track_of(stream)->number : 0)).first;
    found->second->device = key.device;
    found->second->is_gpu = key.is_gpu;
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
  return address < whole.data + whole.extents[0] * whole.strides[0] ? buffer : nullptr;
}

/// No one says when a borrowed stream or event is destroyed, so those with nothing to tell are let go.
void Checker::sweep() {
  if (streams_.size() + records_.size() < sweep_at_) return;
  std::erase_if(streams_, [](const auto& entry) {
    const TrackPointer& track = entry.second;
    return track.use_count() == 1 && track->waited.is_settled();
  });
  std::erase_if(records_, [](const auto& entry) {
    return entry.second.capture == nullptr && entry.second.clock.is_settled();
  });
  sweep_at_ = std::max<std::size_t>(1024, 2 * (streams_.size() + records_.size()));
}

void Checker::forget(const StreamHandle& stream) noexcept {
  const std::scoped_lock lock{mutex_};
  streams_.erase(StreamKey{stream});
}

void Checker::note_exposed(const StreamHandle& stream) {
  const std::scoped_lock lock{mutex_};
  track_of(stream)->is_exposed = true;
}

void Checker::identify(const StreamHandle& stream) {
  if (owned_state(stream) != nullptr) return;
  const std::uint64_t id = stream.runtime->driver.stream_id(stream.native);
  const std::scoped_lock lock{mutex_};
  if (const Track& known = *track_of(stream); known.native_id != 0 && known.native_id != id) {
    // The new stream's first waits cannot be told from the old one's.
    Clock waited = known.waited;
    streams_.erase(StreamKey{stream});
    track_of(stream)->waited = std::move(waited);
  }
  track_of(stream)->native_id = id;
}

void Checker::forget_event(const void* native) noexcept {
  const std::scoped_lock lock{mutex_};
  records_.erase(native);
}

void Checker::record(const void* event, Track& track, const Capture* capture) {
  Record record{.capture = capture};
  track.add_to(record.clock);
  records_[event] = std::move(record);
}

void Checker::note_record(const void* event, const StreamHandle& stream, const Capture* capture) {
  const std::scoped_lock lock{mutex_};
  sweep();
  record(event, *track_of(stream, capture), capture);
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

void Checker::note_stream_wait(const StreamHandle& stream, const void* event, bool is_exposed) {
  const std::scoped_lock lock{mutex_};
  sweep();
  const auto found = records_.find(event);
  const Capture* capture = found != records_.end() ? found->second.capture : nullptr;
  add_record(event, is_exposed, track_of(stream, capture)->waited);
}

void Checker::note_graph_wait(const Capture& capture, const void* event) {
  const std::scoped_lock lock{mutex_};
  add_record(event, false, recordings_[&capture].prerequisites);
}

void Checker::note_host_wait(const void* event, bool is_exposed) {
  const std::scoped_lock lock{mutex_};
  Clock clock;
  add_record(event, is_exposed, clock);
  clock.settle();
  is_host_code = true;
}

void Checker::note_host_wait(const StreamHandle& stream) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = streams_.find(StreamKey{stream}); found != streams_.end()) found->second->settle();
  is_host_code = true;
}

void Checker::note_host_wait(const Runtime& runtime, int device) {
  const std::scoped_lock lock{mutex_};
  tracks_.for_each([&](Track& track) {
    if (track.device == device && track.is_gpu == runtime.driver.traits.is_gpu && !track.is_captured) {
      track.settle();
    }
  });
  is_host_code = true;
}

void Checker::note_host_wait(const checked::Moment& moment) noexcept {
  const std::scoped_lock lock{mutex_};
  moment.after.settle();
}

std::unique_ptr<checked::Moment> Checker::moment_of(const StreamHandle& stream) {
  auto moment = std::make_unique<checked::Moment>();
  const std::scoped_lock lock{mutex_};
  track_of(stream)->add_to(moment->after);
  moment->enqueued = now_;
  return moment;
}

void Checker::note_allocation(const Allocation& allocation, const Box& whole, Site site) {
  const std::scoped_lock lock{mutex_};
  buffers_[whole.data] = std::make_shared<Watched>(
      Watched{{&allocation, allocation.generation, allocation.pool->kind, whole, site}, ++buffers_made_});
  allocations_.insert(&allocation);
  // Reports number the streams in the order of their first use.
  if (allocation.home.runtime != nullptr) track_of(allocation.home);
  is_host_code = true;
}

void Checker::note_drop(const Allocation& allocation) noexcept {
  constexpr std::size_t most_remembered = 256;
  const std::scoped_lock lock{mutex_};
  const auto found = buffers_.lower_bound(allocation.address);
  if (found == buffers_.end() || found->second->allocation != &allocation) return;
  if (dropped_.size() == most_remembered) dropped_.pop_back();
  dropped_.push_front(*found->second);
  buffers_.erase(found);
}

bool Checker::knows(const Allocation* allocation) {
  const std::scoped_lock lock{mutex_};
  return allocations_.contains(allocation);
}

void Checker::check(const Operation& operation, const checked::Operands& operands) {
  struct Step {
    Watched* buffer;
    History* history;
    checked::Access access;
  };
  const Context& context = operation.context();
  const Capture* capture = operation.capture();
  const checked::Origin origin{
      context.name, std::string(context.stream.label, context.stream.label + context.stream.label_size),
      context.site};

  if (capture == nullptr) identify(context.stream);
  const std::scoped_lock lock{mutex_};
  sweep();
  const TrackPointer& track = track_of(context.stream, capture);
  std::vector<Step> steps;
  steps.reserve(operands.views.size());
  for (const auto& [region, writes] : operands.views) {
    const BufferPointer buffer = buffer_at(region.data);
    if (buffer == nullptr) continue;
    History& history = capture != nullptr ? recordings_[capture].histories[buffer] : buffer->history;
    steps.push_back(
        {buffer.get(), &history, {track, std::make_shared<Touch>(Touch{region, writes, origin})}});
  }
  Clock last_launch;
  if (operands.graph != nullptr) {
    for (const auto& [buffer, touch] : graphs_[operands.graph]) {
      steps.push_back({buffer.get(), &buffer->history, {track, touch, context.site}});
    }
    add_record(operands.graph, false, last_launch);
  }

  const auto is_ordered = [&](Mark mark) { return track->follows(mark) || last_launch.has(mark); };
  for (const Step& step : steps) {
    if (const checked::Access* first = step.history->find_collision(step.access, is_ordered)) {
      throw checked::unordered_accesses(*step.buffer, *first, step.access);
    }
  }

  if (operands.graph != nullptr) track->waited.add(last_launch);
  track->last = ++now_;
  for (Step& step : steps) {
    step.access.tick = now_;
    step.history->add(step.access);
  }
  if (operands.graph != nullptr) record(operands.graph, *track, nullptr);
}

void Checker::fail_dead_view(const ViewHeader& view) {
  const std::scoped_lock lock{mutex_};
  const auto found = std::ranges::find_if(dropped_, [&](const checked::BufferFacts& buffer) {
    return buffer.allocation == view.allocation && buffer.generation == view.generation;
  });
  checked::fail_dead_view(found != dropped_.end() ? &*found : nullptr);
}

void Checker::check_host(const Box& region, bool writes) {
  const std::scoped_lock lock{mutex_};
  const BufferPointer buffer = buffer_at(region.data);
  if (buffer == nullptr) return;
  const Touch touch{region, writes, {"the host"}};
  // It is never kept, so it needs no owner.
  const checked::Access access{nullptr, {std::shared_ptr<void>{}, &touch}};
  if (buffer->kind == MemoryKind::device) throw checked::host_access_to_device(*buffer, access);
  // A graph's host function has no moment.
  if (current_moment == nullptr && running_host_task(buffer->allocation->pool->runtime) != nullptr) return;
  const auto is_ordered = [](Mark mark) {
    return host_follows(mark) || (current_moment != nullptr && mark.tick > current_moment->enqueued);
  };
  if (const checked::Access* pending = buffer->history.find_collision(access, is_ordered)) {
    throw checked::host_access_too_early(*buffer, *pending, access);
  }
}

void Checker::end_capture(const Capture& capture, const void* graph) {
  const std::scoped_lock lock{mutex_};
  const auto recording = recordings_.extract(&capture);
  graphs_.erase(graph);
  if (!recording) return;
  std::erase_if(records_, [&](const auto& entry) { return entry.second.capture == &capture; });
  if (graph == nullptr) return;
  records_[graph].clock.add(recording.mapped().prerequisites);
  for (const auto& [buffer, history] : recording.mapped().histories) {
    for (const checked::Access& access : history.accesses()) graphs_[graph].push_back({buffer, access.touch});
  }
}

void Checker::forget_graph(const void* graph) noexcept {
  const std::scoped_lock lock{mutex_};
  graphs_.erase(graph);
  records_.erase(graph);
}

void Checker::report_live_buffers() noexcept {
  std::unique_lock lock{mutex_};
  if (buffers_.empty()) return;
  std::vector<const Watched*> live;
  live.reserve(buffers_.size());
  for (const auto& [address, buffer] : buffers_) live.push_back(buffer.get());
  std::ranges::sort(live, {}, &Watched::serial);
  const Error hazard = checked::alive_at_exit(live);
  lock.unlock();
  report(hazard);
}

}  // namespace suri::detail
