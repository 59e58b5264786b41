// The CPU backend: asynchronous streams whose loops run on one shared set of compute threads.
#pragma once

#include <suri/base/api.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri {
namespace cpu {

enum class Status {
  success,
  not_ready,
  invalid_value,
  invalid_device,
  invalid_handle,
  out_of_memory,
  not_permitted,
  illegal_in_capture,
  capture_invalidated,
  capture_unjoined,
  forked,
  kernel_fault,
};

struct Stream;
struct Event;
struct Graph;

/// For a loop's body: runs `function(data)` so that oneTBB's parallel algorithms in it use the
/// backend's threads.
void run_with_workers(void (*function)(void*), void* data);

}  // namespace cpu

struct CpuApi {
  using Status = cpu::Status;
  using NativeStream = cpu::Stream*;
  using NativeEvent = cpu::Event*;
  using NativeGraph = cpu::Graph*;
  using Callback = void (*)(NativeStream, Status, void*);
  using HostFunction = void (*)(void*);

  static constexpr BackendId backend{"cpu"};
  static constexpr const char* name = "CPU";
  static constexpr const char* setup_advice = "Set SURI_CPU_DEVICES to 1 or more, or unset it.";
  static constexpr bool is_gpu = false;
  static constexpr bool events_outlive_streams = true;
  static constexpr Index self_staged_bytes = 0;

  static constexpr Status success = Status::success;
  static constexpr Status error_not_ready = Status::not_ready;
  static constexpr Status error_invalid_value = Status::invalid_value;
  static constexpr Status error_invalid_device = Status::invalid_device;
  static constexpr Status error_out_of_memory = Status::out_of_memory;
  static constexpr Status error_device_fault = Status::kernel_fault;

  static const char* error_name(Status status) noexcept;
  static const char* error_description(Status status) noexcept;
  static ErrorKind error_kind(Status status) noexcept;
  static void clear_last_error() noexcept {}

  static Status device_count(int* count);
  static Status get_device(int* device) noexcept;
  static Status set_device(int device);
  static Status device_properties(DeviceProperties* properties, int device);
  static Status memory_info(MemoryInfo* info);
  static Status device_synchronize();
  static Status enable_peer_access(bool* enabled, int peer);

  static Status stream_create(NativeStream* stream, Priority priority);
  static Status stream_destroy(NativeStream stream);
  static Status stream_set_execution(NativeStream stream, Execution execution);
  static Status stream_id(std::uint64_t* id, NativeStream stream);
  static Status stream_device(int* device, NativeStream stream);
  static Status stream_is_capturing(bool* is_capturing, NativeStream stream);
  static Status stream_query(NativeStream stream);
  static Status stream_synchronize(NativeStream stream);
  static Status stream_wait_event(NativeStream stream, NativeEvent event);
  static Status stream_add_callback(NativeStream stream, Callback callback, void* data);
  static Status stream_host_function(NativeStream stream, HostFunction function, void* data);
  static Status stream_write_value(NativeStream stream, std::uint64_t* flag, std::uint64_t value);
  static Status stream_wait_value(NativeStream stream, std::uint64_t* flag, std::uint64_t least);

  static Status event_create(NativeEvent* event, EventKind kind);
  static Status event_destroy(NativeEvent event);
  static Status event_record(NativeEvent event, NativeStream stream);
  static Status event_query(NativeEvent event);
  static Status event_synchronize(NativeEvent event);
  static Status event_elapsed(std::int64_t* nanoseconds, NativeEvent start, NativeEvent end);

  static Status allocate(void** pointer, std::size_t bytes, MemoryKind kind);
  static Status deallocate(void* pointer, MemoryKind kind);
  static Status locate(MemoryLocation* location, const void* pointer);
  static Status copy(NativeStream stream, const void* from, void* to, std::size_t bytes);
  static Status copy_box(NativeStream stream, const BoxCopy& copy);
  static Status fill_box(NativeStream stream, const BoxFill& fill);

  static Status capture_begin(NativeStream stream);
  static Status capture_id(std::uint64_t* id, NativeStream stream);
  static Status capture_keep(NativeStream stream, void (*release)(void*), void* data);
  static Status capture_end(NativeGraph* graph, NativeStream stream);
  static Status graph_launch(NativeGraph graph, NativeStream stream);
  static Status graph_destroy(NativeGraph graph);

  static Status launch_loop(NativeStream stream, const HostLoop& loop);

  static void range_push(const char* /*label*/) noexcept {}
  static void range_pop() noexcept {}
};

static_assert(suri::has_all_members<CpuApi>());

template <>
struct detail::ApiOfStatus<cpu::Status> {
  using Type = CpuApi;
  using Yield = cpu::Status;
};

}  // namespace suri

#include <suri/base/restore_macros.inc>
