// CpuApi's devices, streams and events.
#include <algorithm>
#include <cstdio>

#include "backends/cpu/deferral_watch.hpp"
#include "backends/cpu/fault.hpp"
#include "backends/cpu/handles.hpp"
#include "backends/cpu/settings.hpp"

namespace suri {
namespace cpu {
namespace {

thread_local int current_device = 0;

class Streams {
 public:
  Streams() {
    for (int device = 0; device < std::max(settings().devices, 1); ++device)
      defaults_.push_back(&make(device));
  }

  Stream& make(int device) {
    const std::scoped_lock lock{mutex_};
    Stream* stream = nullptr;
    // Reuses a destroyed stream whose work is done. The oldest is the likeliest.
    for (std::size_t tries = std::min<std::size_t>(destroyed_.size(), 2); tries > 0 && stream == nullptr;
         --tries) {
      Stream* oldest = destroyed_.front();
      destroyed_.pop_front();
      oldest->queue.end().is_reached() ? void(stream = oldest) : destroyed_.push_back(oldest);
    }
    if (stream == nullptr) stream = &all_.emplace_back();
    stream->device = device;
    stream->execution = Execution::asynchronous;
    stream->id = ++last_id_;
    return *stream;
  }

  void destroy(Stream& stream) {
    const std::scoped_lock lock{mutex_};
    destroyed_.push_back(&stream);
    stream.id = 0;
  }

  std::vector<Position> ends_on(int device) {
    const std::scoped_lock lock{mutex_};
    std::vector<Position> ends;
    for (Stream& stream : all_) {
      if (stream.device == device) ends.push_back(stream.queue.end());
    }
    return ends;
  }

  Stream& default_of(int device) { return *defaults_[device]; }

 private:
  std::mutex mutex_;
  std::deque<Stream> all_;
  std::deque<Stream*> destroyed_;
  std::vector<Stream*> defaults_;
  std::uint64_t last_id_ = 0;
};

Streams& streams() {
  static Streams& never_destroyed = *new Streams;
  return never_destroyed;
}

/// Even after a fault, a wait returns only once no kernel is left that uses the caller's memory.
Status may_wait() noexcept {
  const Status status = callable();
  return status == Status::kernel_fault && !is_in_host_call() && !is_in_kernel() ? Status::success : status;
}

Status query(Position position) {
  const bool is_reached = position.is_reached();
  if (!is_reached) position.queue->start_deferred();
  const Status status = health();
  return status == Status::success && !is_reached ? Status::not_ready : status;
}

}  // namespace

Stream& resolve(Stream* stream) { return stream != nullptr ? *stream : streams().default_of(current_device); }

Status callable() noexcept { return is_in_host_call() || is_in_kernel() ? Status::not_permitted : health(); }

Status submit(Stream* stream, Task task) {
  if (const Status status = callable(); status != Status::success) return status;
  Stream& target = resolve(stream);
  if (target.id == 0) return Status::invalid_handle;
  if (target.is_capturing) return capture_task(target, std::move(task));
  target.queue.push(std::move(task));
  return Status::success;
}

}  // namespace cpu

using cpu::Status;

Status CpuApi::device_count(int* count) {
  *count = cpu::settings().devices;
  return success;
}

Status CpuApi::get_device(int* device) noexcept {
  *device = cpu::current_device;
  return success;
}

Status CpuApi::set_device(int device) {
  if (device < 0 || device >= cpu::settings().devices) return Status::invalid_device;
  cpu::current_device = device;
  return success;
}

Status CpuApi::device_properties(DeviceProperties* properties, int device) {
  const cpu::Settings& settings = cpu::settings();
  if (device < 0 || device >= settings.devices) return Status::invalid_device;
  MemoryInfo memory{};
  const Status status = memory_info(&memory);
  *properties = {.name = {},
                 .memory_bytes = memory.total_bytes,
                 .shared_bytes = std::size_t{96} << 10,
                 .compute_units = settings.threads,
                 .warp_size = settings.warp_size,
                 .max_block_threads = 1024};
  static_cast<void>(
      std::snprintf(properties->name, sizeof properties->name, "CPU, %d threads", settings.threads));
  return status;
}

Status CpuApi::device_synchronize() {
  if (const Status status = cpu::may_wait(); status != success) return status;
  for (const cpu::Position end : cpu::streams().ends_on(cpu::current_device))
    end.queue->work_until(end.count);
  return cpu::health();
}

// The devices keep to their own memory, so that code which assumes peer access fails here too.
Status CpuApi::enable_peer_access(bool* enabled, int /*peer*/) {
  *enabled = false;
  return success;
}

Status CpuApi::stream_create(NativeStream* stream, Priority priority) {
  if (const Status status = cpu::health(); status != success) return status;
  *stream = &cpu::streams().make(cpu::current_device);
  (*stream)->queue.priority = priority;
  return success;
}

Status CpuApi::stream_destroy(NativeStream stream) {
  if (const Status status = cpu::health(); status != success) return status;
  if (stream == nullptr || stream->id == 0) return Status::invalid_handle;
  cpu::streams().destroy(*stream);
  return success;
}

Status CpuApi::stream_set_execution(NativeStream stream, Execution execution) {
  if (stream == nullptr || stream->id == 0) return Status::invalid_handle;
  stream->execution = execution;
  return success;
}

Status CpuApi::stream_id(std::uint64_t* id, NativeStream stream) {
  if (const Status status = cpu::callable(); status != success) return status;
  *id = cpu::resolve(stream).id;
  return *id != 0 ? success : Status::invalid_handle;
}

Status CpuApi::stream_device(int* device, NativeStream stream) {
  if (stream != nullptr) *device = stream->device;
  return success;
}

Status CpuApi::stream_query(NativeStream stream) {
  if (const Status status = cpu::callable(); status != success) return status;
  cpu::Stream& target = cpu::resolve(stream);
  if (target.id == 0) return Status::invalid_handle;
  return target.is_capturing ? cpu::invalidate_capture(target) : cpu::query(target.queue.end());
}

Status CpuApi::stream_synchronize(NativeStream stream) {
  if (const Status status = cpu::may_wait(); status != success) return status;
  cpu::Stream& target = cpu::resolve(stream);
  if (target.id == 0) return Status::invalid_handle;
  if (target.is_capturing) return cpu::invalidate_capture(target);
  target.queue.work_until(target.queue.end().count);
  return cpu::health();
}

Status CpuApi::stream_wait_event(NativeStream stream, NativeEvent event) {
  if (const Status status = cpu::callable(); status != success) return status;
  if (event == nullptr) return Status::invalid_handle;
  const cpu::Event::Record record = event->read();
  cpu::Stream& target = cpu::resolve(stream);
  if (target.is_capturing || record.capture) return cpu::capture_wait(target, record);
  return record.position.is_reached() ? success : cpu::submit(stream, record.position);
}

Status CpuApi::stream_add_callback(NativeStream stream, Callback callback, void* data) {
  if (const Status status = cpu::callable(); status != success) return status;
  if (cpu::Stream& target = cpu::resolve(stream); target.is_capturing) return cpu::invalidate_capture(target);
  return cpu::submit(stream, [=](Status status) { callback(stream, status, data); });
}

Status CpuApi::stream_host_function(NativeStream stream, HostFunction function, void* data) {
  return cpu::submit(stream, [=](Status status) {
    if (status == success) function(data);
  });
}

Status CpuApi::stream_write_value(NativeStream stream, std::uint64_t* flag, std::uint64_t value) {
  return cpu::submit(stream, [=](Status /*health*/) { std::atomic_ref{*flag}.store(value); });
}

Status CpuApi::stream_wait_value(NativeStream stream, std::uint64_t* flag, std::uint64_t least) {
  return cpu::submit(stream, [=](Status /*health*/) {
    while (std::atomic_ref{*flag}.load() < least) std::this_thread::sleep_for(std::chrono::microseconds{50});
  });
}

Status CpuApi::launch_loop(NativeStream stream, const HostLoop& loop) {
  if (loop.count <= 0 || loop.grain <= 0) return Status::invalid_value;
  if (const Status status = cpu::callable(); status != success) return status;
  cpu::Stream& target = cpu::resolve(stream);
  if (target.id != 0 && !target.is_capturing && target.try_run_on_caller(loop)) return success;
  cpu::prepare_scheduler();
  cpu::prepare_deferral_watch();
  return cpu::submit(stream, std::shared_ptr<const HostLoop>{loop.clone()});
}

Status CpuApi::event_create(NativeEvent* event, EventKind kind) {
  if (const Status status = cpu::callable(); status != success) return status;
  *event = new cpu::Event{kind, cpu::current_device};
  return success;
}

Status CpuApi::event_destroy(NativeEvent event) {
  if (event == nullptr) return Status::invalid_handle;
  if (cpu::is_in_host_call()) return Status::not_permitted;
  delete event;
  return success;
}

Status CpuApi::event_record(NativeEvent event, NativeStream stream) {
  if (const Status status = cpu::callable(); status != success) return status;
  cpu::Stream& target = cpu::resolve(stream);
  if (event == nullptr || target.id == 0 || event->device != target.device) return Status::invalid_handle;
  if (target.is_capturing) return cpu::capture_record(*event, target);
  cpu::Event::Record record;
  if (event->kind == EventKind::timed) record.time = std::make_shared<std::atomic<std::int64_t>>();
  record.position = record.time ? target.queue.push(record.time) : target.queue.end();
  event->write(std::move(record));
  return success;
}

Status CpuApi::event_query(NativeEvent event) {
  if (const Status status = cpu::callable(); status != success) return status;
  if (event == nullptr) return Status::invalid_handle;
  const cpu::Event::Record record = event->read();
  return record.capture ? cpu::invalidate_capture(*record.capture) : cpu::query(record.position);
}

Status CpuApi::event_synchronize(NativeEvent event) {
  if (const Status status = cpu::may_wait(); status != success) return status;
  if (event == nullptr) return Status::invalid_handle;
  const cpu::Event::Record record = event->read();
  if (record.capture) return cpu::invalidate_capture(*record.capture);
  if (const auto [queue, count] = record.position; queue != nullptr) {
    event->kind == EventKind::sleeping ? queue->sleep_until(count) : queue->work_until(count);
  }
  return cpu::health();
}

Status CpuApi::event_elapsed(std::int64_t* nanoseconds, NativeEvent start, NativeEvent end) {
  if (const Status status = cpu::callable(); status != success) return status;
  if (start == nullptr || end == nullptr || start->device != end->device) return Status::invalid_handle;
  const cpu::Event::Record first = start->read();
  const cpu::Event::Record last = end->read();
  if (!first.time || !last.time) return Status::invalid_handle;
  if (!first.position.is_reached() || !last.position.is_reached()) return Status::not_ready;
  *nanoseconds = *last.time - *first.time;
  return success;
}

}  // namespace suri
