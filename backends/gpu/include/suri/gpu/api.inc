// The body that CudaApi and HipApi share. Included by their headers, which define SURI_GPU(name)
// and, for the most frequent calls, which CUDA makes through its driver, SURI_GPU_HOT(name).
#pragma once

#include <suri/base/api.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// While it lives, this thread's waits and allocations do not invalidate a capture in the global mode.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode() noexcept
      : is_set_{SURI_GPU_HOT(ThreadExchangeStreamCaptureMode)(&mode_) == SURI_GPU(Success)} {}
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  ~RelaxedCaptureMode() {
    if (is_set_) static_cast<void>(SURI_GPU_HOT(ThreadExchangeStreamCaptureMode)(&mode_));
  }

 private:
  SURI_GPU(StreamCaptureMode) mode_ = SURI_GPU(StreamCaptureModeRelaxed);
  bool is_set_;
};

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

namespace suri {

struct SURI_GPU_API : GpuVendor {
  using Status = SURI_GPU(Error_t);
  using NativeStream = SURI_GPU(Stream_t);
  using NativeEvent = SURI_GPU(Event_t);
  using NativeGraph = SURI_GPU(GraphExec_t);
  using Callback = void (*)(NativeStream, Status, void*);
  using HostFunction = void (*)(void*);

  static constexpr bool is_gpu = true;

  static constexpr Status success = SURI_GPU(Success);
  static constexpr Status error_not_ready = SURI_GPU(ErrorNotReady);
  static constexpr Status error_invalid_value = SURI_GPU(ErrorInvalidValue);
  static constexpr Status error_invalid_device = SURI_GPU(ErrorInvalidDevice);
  static constexpr Status error_device_fault = SURI_GPU(ErrorLaunchFailure);

  static const char* error_name(Status status) noexcept { return SURI_GPU(GetErrorName)(status); }
  static const char* error_description(Status status) noexcept;
  static ErrorKind error_kind(Status status) noexcept;
  static void clear_last_error() noexcept { static_cast<void>(SURI_GPU(GetLastError)()); }

  static Status device_count(int* count) noexcept;
  static Status get_device(int* device) noexcept { return SURI_GPU(GetDevice)(device); }
  static Status set_device(int device) noexcept { return SURI_GPU(SetDevice)(device); }
  static Status device_properties(DeviceProperties* properties, int device) noexcept;
  static Status memory_info(MemoryInfo* info) noexcept {
    return SURI_GPU(MemGetInfo)(&info->free_bytes, &info->total_bytes);
  }
  static Status device_synchronize() noexcept { return SURI_GPU(DeviceSynchronize)(); }
  static Status device_drain() noexcept;
  static Status enable_peer_access(bool* enabled, int peer) noexcept;

  /// The legacy and the per-thread default stream have the handles 1 and 2.
  static bool is_default_stream(NativeStream stream) noexcept {
    return reinterpret_cast<std::uintptr_t>(stream) <= 2;
  }
  static Status stream_create(NativeStream* stream, Priority priority) noexcept;
  static Status stream_is_capturing(bool* is_capturing, NativeStream stream) noexcept;
  static Status stream_query(NativeStream stream) noexcept {
    const gpu::RelaxedCaptureMode relaxed;
    return SURI_GPU_HOT(StreamQuery)(stream);
  }
  static Status stream_synchronize(NativeStream stream) noexcept {
    const gpu::RelaxedCaptureMode relaxed;
    return SURI_GPU_HOT(StreamSynchronize)(stream);
  }
  static Status stream_wait_event(NativeStream stream, NativeEvent event) noexcept {
    return SURI_GPU_HOT(StreamWaitEvent)(stream, event, 0);
  }
  static Status stream_host_function(NativeStream stream, HostFunction function, void* data) noexcept;
  static Status stream_write_value(NativeStream stream, std::uint64_t* flag, std::uint64_t value) noexcept;
  static Status stream_wait_value(NativeStream stream, std::uint64_t* flag, std::uint64_t least) noexcept;

  static Status event_create(NativeEvent* event, EventKind kind) noexcept;
  static Status event_destroy(NativeEvent event) noexcept { return SURI_GPU(EventDestroy)(event); }
  static Status event_record(NativeEvent event, NativeStream stream) noexcept {
    return SURI_GPU_HOT(EventRecord)(event, stream);
  }
  static Status event_query(NativeEvent event) noexcept {
    const gpu::RelaxedCaptureMode relaxed;
    return SURI_GPU_HOT(EventQuery)(event);
  }
  static Status event_synchronize(NativeEvent event) noexcept {
    const gpu::RelaxedCaptureMode relaxed;
    return SURI_GPU_HOT(EventSynchronize)(event);
  }
  static Status event_elapsed(std::int64_t* nanoseconds, NativeEvent start, NativeEvent end) noexcept;

  static Status allocate(void** pointer, std::size_t bytes, MemoryKind kind) noexcept;
  static Status deallocate(void* pointer, MemoryKind kind) noexcept;
  static Status copy(NativeStream stream, const void* from, void* to, std::size_t bytes) noexcept {
    return SURI_GPU_HOT(MemcpyAsync)(to, from, bytes, SURI_GPU(MemcpyDefault), stream);
  }
  static Status copy_box(NativeStream stream, const BoxCopy& copy) noexcept;
  static Status fill_box(NativeStream stream, const BoxFill& fill) noexcept;

  static Status capture_begin(NativeStream stream) noexcept;
  static Status capture_id(std::uint64_t* id, NativeStream stream) noexcept;
  static Status graph_launch(NativeGraph graph, NativeStream stream) noexcept;
  static Status graph_destroy(NativeGraph graph) noexcept;

  static Status kernel_limits(KernelLimits* limits, const void* kernel) noexcept;
  static Status kernel_allow_shared(const void* kernel, std::size_t bytes) noexcept;
  static Status launch_kernel(NativeStream stream, const KernelLaunch& launch) noexcept {
    const dim3 grid{launch.grid[0], launch.grid[1], launch.grid[2]};
    const dim3 block{launch.block[0], launch.block[1], launch.block[2]};
    return GpuVendor::launch(launch.kernel, grid, block, launch.arguments, launch.shared_bytes, stream,
                             launch.overlaps_predecessor);
  }

 private:
  static bool are_kernels_registered() noexcept;
  static Status load_transfer_kernels() noexcept;
  static Status load_flag_kernels() noexcept;
};

static_assert(suri::has_all_members<GpuApi>());

template <>
struct detail::ApiOfStatus<GpuApi::Status> {
  using Type = GpuApi;
  using Yield = GpuVendor::CheckYield;
};

}  // namespace suri

#include <suri/base/restore_macros.inc>
