// CpuApi's captures and graphs. They refuse what a GPU's runtime refuses.
#include <algorithm>
#include <iterator>

#include "backends/cpu/handles.hpp"

namespace suri {
namespace cpu {

struct Capture {
  std::uint64_t id = 0;
  Stream* origin = nullptr;
  std::vector<Task> tasks;
  /// What comes before the end of each stream in the capture.
  std::map<Stream*, CaptureClock> clocks;
  std::vector<std::shared_ptr<void>> kept;
  bool is_invalidated = false;
  bool has_ended = false;
};

namespace {

std::mutex capture_mutex;
std::uint64_t last_capture_id = 0;

Status invalidate(Capture& capture) {
  capture.is_invalidated = true;
  return Status::illegal_in_capture;
}

void join(Stream& stream, const std::shared_ptr<Capture>& capture) {
  capture->clocks[&stream];
  stream.capture = capture;
  stream.is_capturing = true;
}

}  // namespace

Status capture_task(Stream& stream, Task task) {
  const std::scoped_lock lock{capture_mutex};
  if (!stream.capture || stream.capture->is_invalidated) return Status::capture_invalidated;
  stream.capture->tasks.push_back(std::move(task));
  ++stream.capture->clocks[&stream][&stream];
  return Status::success;
}

Status capture_record(Event& event, Stream& stream) {
  const std::scoped_lock lock{capture_mutex};
  if (!stream.capture || stream.capture->is_invalidated) return Status::capture_invalidated;
  event.write({{}, {}, stream.capture, std::make_shared<CaptureClock>(stream.capture->clocks[&stream])});
  return Status::success;
}

Status capture_wait(Stream& stream, const Event::Record& record) {
  const std::scoped_lock lock{capture_mutex};
  if (!record.capture && record.position.queue == nullptr) return Status::success;
  // No dependency crosses the edge of a capture.
  if (stream.capture && stream.capture != record.capture) return invalidate(*stream.capture);
  if (!record.capture || record.capture->has_ended) return Status::invalid_value;
  join(stream, record.capture);
  CaptureClock& clock = record.capture->clocks[&stream];
  for (const auto& [other, count] : *record.clock) clock[other] = std::max(clock[other], count);
  return Status::success;
}

Status invalidate_capture(Stream& stream) {
  const std::scoped_lock lock{capture_mutex};
  return stream.capture ? invalidate(*stream.capture) : Status::illegal_in_capture;
}

Status invalidate_capture(Capture& capture) {
  const std::scoped_lock lock{capture_mutex};
  return invalidate(capture);
}

}  // namespace cpu

using cpu::Status;

Status CpuApi::capture_begin(NativeStream stream) {
  if (const Status status = cpu::callable(); status != success) return status;
  const std::scoped_lock lock{cpu::capture_mutex};
  if (stream == nullptr || stream->capture) return Status::illegal_in_capture;
  const auto capture = std::make_shared<cpu::Capture>();
  capture->id = ++cpu::last_capture_id;
  capture->origin = stream;
  cpu::join(*stream, capture);
  return success;
}

Status CpuApi::stream_is_capturing(bool* is_capturing, NativeStream stream) {
  *is_capturing = stream != nullptr && stream->is_capturing;
  return cpu::callable();
}

Status CpuApi::capture_id(std::uint64_t* id, NativeStream stream) {
  if (const Status status = cpu::callable(); status != success) return status;
  *id = 0;
  if (stream == nullptr || !stream->is_capturing) return success;
  const std::scoped_lock lock{cpu::capture_mutex};
  if (stream->capture) *id = stream->capture->id;
  return success;
}

Status CpuApi::capture_keep(NativeStream stream, void (*release)(void*), void* data) {
  const std::scoped_lock lock{cpu::capture_mutex};
  if (stream == nullptr || !stream->capture) return Status::invalid_value;
  stream->capture->kept.emplace_back(data, release);
  return success;
}

Status CpuApi::capture_end(NativeGraph* graph, NativeStream stream) {
  // Declared before the lock, so that after a failure their release functions run outside it.
  std::vector<std::shared_ptr<void>> kept;
  const std::scoped_lock lock{cpu::capture_mutex};
  if (stream == nullptr || !stream->capture || stream->capture->origin != stream)
    return Status::invalid_value;
  const std::shared_ptr<cpu::Capture> capture = stream->capture;
  std::vector<cpu::Task> tasks = std::move(capture->tasks);
  kept = std::move(capture->kept);
  capture->has_ended = true;
  bool is_joined = true;
  for (auto& [member, clock] : capture->clocks) {
    is_joined = is_joined && clock[member] == capture->clocks[stream][member];
    member->is_capturing = false;
    member->capture.reset();
  }
  if (capture->is_invalidated) return Status::capture_invalidated;
  if (!is_joined) return Status::capture_unjoined;
  if (graph == nullptr) return success;
  if (*graph == nullptr) *graph = new cpu::Graph;
  const std::scoped_lock graph_lock{(*graph)->mutex};
  (*graph)->tasks = std::move(tasks);
  std::ranges::move(kept, std::back_inserter((*graph)->kept));
  return success;
}

Status CpuApi::graph_launch(NativeGraph graph, NativeStream stream) {
  if (const Status status = cpu::callable(); status != success) return status;
  cpu::Stream& target = cpu::resolve(stream);
  if (graph == nullptr || target.id == 0) return Status::invalid_handle;
  if (target.is_capturing) return cpu::invalidate_capture(target);
  const std::scoped_lock lock{graph->mutex};
  if (!graph->last_launch.is_reached()) target.queue.push(graph->last_launch);
  for (const cpu::Task& task : graph->tasks) {
    const auto* loop = std::get_if<std::shared_ptr<const HostLoop>>(&task);
    if (loop == nullptr || !target.try_run_on_caller(**loop)) graph->last_launch = target.queue.push(task);
  }
  return success;
}

Status CpuApi::graph_destroy(NativeGraph graph) {
  if (graph == nullptr) return Status::invalid_handle;
  if (!graph->kept.empty() && !graph->last_launch.is_reached())
    graph->last_launch.queue->push(
        cpu::HostCall{[kept = std::move(graph->kept)](Status) mutable { kept.clear(); }});
  delete graph;
  return success;
}

}  // namespace suri
