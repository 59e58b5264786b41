// The calls that CudaApi and HipApi share and that need not be inline.
#include <cmath>
#include <cstdio>
#include <suri/gpu/api.hpp>

#include "backends/gpu/max_devices.hpp"
#include "backends/gpu/try.hpp"

namespace suri {

using Status = GpuApi::Status;

const char* GpuApi::error_description(Status status) noexcept {
  const char* description = SURI_GPU(GetErrorString)(status);
  if (status == SURI_GPU(ErrorNotSupported) && runtime_mismatch() != nullptr) return runtime_mismatch();
  if (!is_missing_code(status)) return description;
  int device = 0;
  NativeProperties properties{};
  if (get_device(&device) != success || SURI_GPU(GetDeviceProperties)(&properties, device) != success)
    return description;
  char architecture[32];
  name_architecture(architecture, properties);
  thread_local char text[512];
  static_cast<void>(
      std::snprintf(text, sizeof text,
                    "%s; the program has no code for the %s, so add %s to %s and build both suri "
                    "and your kernels again",
                    description, properties.name, architecture, architectures_variable));
  return text;
}

ErrorKind GpuApi::error_kind(Status status) noexcept {
  if (is_missing_code(status)) return ErrorKind::unsupported;
  if (is_device_fault(status)) return ErrorKind::device_fault;
  if (is_missing_driver(status)) return ErrorKind::no_device;
  switch (status) {
    case error_out_of_memory:
      return ErrorKind::out_of_memory;
    case error_invalid_value:
    case error_invalid_device:
    case SURI_GPU(ErrorInvalidConfiguration):
    case SURI_GPU(ErrorInvalidDevicePointer):
    case SURI_GPU(ErrorInvalidPitchValue):
    case SURI_GPU(ErrorInvalidResourceHandle):
    case SURI_GPU(ErrorLaunchOutOfResources):
      return ErrorKind::invalid_argument;
    case SURI_GPU(ErrorNotSupported):
    case SURI_GPU(ErrorPeerAccessUnsupported):
      return ErrorKind::unsupported;
    default:
      return ErrorKind::invalid_state;
  }
}

Status GpuApi::device_count(int* count) noexcept {
  const Status status = SURI_GPU(GetDeviceCount)(count);
  if (status == success && *count > 0 && runtime_mismatch() != nullptr) return SURI_GPU(ErrorNotSupported);
  if (status == success && *count > gpu::max_devices) *count = gpu::max_devices;
  if (!is_missing_driver(status)) return status;
  clear_last_error();
  *count = 0;
  return success;
}

Status GpuApi::device_properties(DeviceProperties* properties, int device) noexcept {
  NativeProperties native{};
  SURI_TRY(SURI_GPU(GetDeviceProperties)(&native, device));
  static_cast<void>(std::snprintf(properties->name, sizeof properties->name, "%s", native.name));
  properties->memory_bytes = native.totalGlobalMem;
  properties->compute_units = native.multiProcessorCount;
  properties->warp_size = native.warpSize;
  properties->max_block_threads = native.maxThreadsPerBlock;
  properties->shared_bytes = native.sharedMemPerBlock;
  return shared_bytes(&properties->shared_bytes, device);
}

Status GpuApi::enable_peer_access(bool* enabled, int peer) noexcept {
  int device = 0;
  int can_access = 0;
  const gpu::RelaxedCaptureMode relaxed;
  SURI_TRY(get_device(&device));
  SURI_TRY(SURI_GPU(DeviceCanAccessPeer)(&can_access, device, peer));
  *enabled = can_access != 0;
  const Status status = *enabled ? SURI_GPU(DeviceEnablePeerAccess)(peer, 0) : success;
  if (status != SURI_GPU(ErrorPeerAccessAlreadyEnabled)) return status;
  clear_last_error();
  return success;
}

Status GpuApi::stream_create(NativeStream* stream, Priority priority) noexcept {
  int least = 0;
  int greatest = 0;
  if (priority == Priority::high) SURI_TRY(SURI_GPU(DeviceGetStreamPriorityRange)(&least, &greatest));
  const gpu::RelaxedCaptureMode relaxed;
  SURI_TRY(watch_for_reset());
  Status loaded = load_transfer_kernels();
  if (loaded == success && !events_outlive_streams) loaded = load_flag_kernels();
  // The constructors of a program's globals may run before the library's kernels are registered.
  if (loaded != success && are_kernels_registered()) return loaded;
  if (loaded != success) clear_last_error();
  return SURI_GPU(StreamCreateWithPriority)(stream, SURI_GPU(StreamNonBlocking), greatest);
}

Status GpuApi::event_create(NativeEvent* event, EventKind kind) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  SURI_TRY(watch_for_reset());
  unsigned flags = kind == EventKind::timed ? SURI_GPU(EventDefault) : SURI_GPU(EventDisableTiming);
  if (kind == EventKind::sleeping) flags |= SURI_GPU(EventBlockingSync);
  return SURI_GPU(EventCreateWithFlags)(event, flags);
}

Status GpuApi::event_elapsed(std::int64_t* nanoseconds, NativeEvent start, NativeEvent end) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  float milliseconds = 0;
  SURI_TRY(SURI_GPU(EventElapsedTime)(&milliseconds, start, end));
  *nanoseconds = std::llround(static_cast<double>(milliseconds) * 1e6);
  return success;
}

Status GpuApi::allocate(void** pointer, std::size_t bytes, MemoryKind kind) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  SURI_TRY(watch_for_reset());
  if (kind == MemoryKind::pinned) return allocate_pinned(pointer, bytes);
  if (kind == MemoryKind::managed) return SURI_GPU(MallocManaged)(pointer, bytes, SURI_GPU(MemAttachGlobal));
  return allocate_on_device(pointer, bytes);
}

Status GpuApi::deallocate(void* pointer, MemoryKind kind) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  if (kind == MemoryKind::pinned) return deallocate_pinned(pointer);
  return kind == MemoryKind::managed ? SURI_GPU(Free)(pointer) : deallocate_on_device(pointer);
}

// Waits for the device by freeing pinned memory. DeviceSynchronize would invalidate every capture under way.
Status GpuApi::device_drain() noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  void* pointer = nullptr;
  SURI_TRY(allocate_pinned(&pointer, 1));
  return deallocate_pinned(pointer);
}

// Relaxed, so that the pools may grow and poll other streams meanwhile. No other thread is restricted.
Status GpuApi::capture_begin(NativeStream stream) noexcept {
  return SURI_GPU(StreamBeginCapture)(stream, SURI_GPU(StreamCaptureModeRelaxed));
}

Status GpuApi::stream_is_capturing(bool* is_capturing, NativeStream stream) noexcept {
  auto state = SURI_GPU(StreamCaptureStatusNone);
  if (stream != nullptr) SURI_TRY(SURI_GPU_HOT(StreamIsCapturing)(stream, &state));
  *is_capturing = state != SURI_GPU(StreamCaptureStatusNone);
  return success;
}

Status GpuApi::capture_id(std::uint64_t* id, NativeStream stream) noexcept {
  *id = 0;
  if (stream == nullptr) return success;
  SURI_GPU(StreamCaptureStatus) state{};
  unsigned long long native = 0;
  SURI_TRY(SURI_GPU(StreamGetCaptureInfo)(stream, &state, &native));
  if (state != SURI_GPU(StreamCaptureStatusNone))
    *id = state == SURI_GPU(StreamCaptureStatusActive) ? native + 1 : UINT64_MAX;
  return success;
}

Status GpuApi::stream_host_function(NativeStream stream, HostFunction function, void* data) noexcept {
  return SURI_GPU(LaunchHostFunc)(stream, function, data);
}

Status GpuApi::graph_launch(NativeGraph graph, NativeStream stream) noexcept {
  return SURI_GPU(GraphLaunch)(graph, stream);
}

Status GpuApi::graph_destroy(NativeGraph graph) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  return SURI_GPU(GraphExecDestroy)(graph);
}

Status GpuApi::kernel_limits(KernelLimits* limits, const void* kernel) noexcept {
  SURI_TRY(load_before_query(kernel));
  SURI_GPU(FuncAttributes) attributes{};
  SURI_TRY(SURI_GPU(FuncGetAttributes)(&attributes, kernel));
  *limits = {attributes.sharedSizeBytes, attributes.maxThreadsPerBlock};
  return success;
}

Status GpuApi::kernel_allow_shared(const void* kernel, std::size_t bytes) noexcept {
  return SURI_GPU(FuncSetAttribute)(kernel, SURI_GPU(FuncAttributeMaxDynamicSharedMemorySize),
                                    static_cast<int>(bytes));
}

}  // namespace suri
