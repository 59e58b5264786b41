// The most frequent calls go straight to the driver, which saves 30 to 160 ns each (docs/benchmarks.md).
// NVIDIA documents that the two APIs share their streams, events, functions and current context.
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <suri/cuda/api.hpp>

#include "backends/cuda/driver_entry.hpp"

namespace suri::cuda_direct {
namespace {

/// Caches each kernel's CUfunction for each context. Launching by the context-free CUkernel would make the
/// driver look up the kernel's name each time, and the names of templates are long.
class Functions {
 public:
  cudaError_t find(cudaFunction_t* function, const void* symbol) {
    Key key{symbol, 0};
    SURI_TRY(cuda_driver::CtxGetId.in_context(nullptr, &key.second));
    std::atomic<const Known*>& recent =
        recent_[(reinterpret_cast<std::uintptr_t>(symbol) / 16 + 613 * key.second) % recent_.size()];
    const Known* entry = recent.load(std::memory_order_acquire);
    if (entry == nullptr || entry->first != key) {
      SURI_TRY(cudaGetFuncBySymbol(function, symbol));
      const std::scoped_lock lock{mutex_};
      recent = entry = &*all_.emplace(key, *function).first;
    }
    *function = entry->second;
    return cudaSuccess;
  }

 private:
  using Key = std::pair<const void*, unsigned long long>;
  using Known = std::pair<const Key, cudaFunction_t>;
  std::array<std::atomic<const Known*>, 4093> recent_{};
  std::mutex mutex_;
  std::map<Key, cudaFunction_t> all_;
};

}  // namespace

cudaError_t EventRecord(cudaEvent_t event, cudaStream_t stream) noexcept {
  return cuda_driver::EventRecord.in_context(event, stream);
}
cudaError_t EventQuery(cudaEvent_t event) noexcept { return cuda_driver::EventQuery.in_context(event); }
cudaError_t EventSynchronize(cudaEvent_t event) noexcept {
  return cuda_driver::EventSynchronize.in_context(event);
}
cudaError_t StreamQuery(cudaStream_t stream) noexcept { return cuda_driver::StreamQuery.in_context(stream); }
cudaError_t StreamSynchronize(cudaStream_t stream) noexcept {
  return cuda_driver::StreamSynchronize.in_context(stream);
}

cudaError_t StreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* state) noexcept {
  CUstreamCaptureStatus found{};
  SURI_TRY(cuda_driver::StreamIsCapturing.in_context(stream, &found));
  *state = found == CU_STREAM_CAPTURE_STATUS_NONE     ? cudaStreamCaptureStatusNone
           : found == CU_STREAM_CAPTURE_STATUS_ACTIVE ? cudaStreamCaptureStatusActive
                                                      : cudaStreamCaptureStatusInvalidated;
  return cudaSuccess;
}

cudaError_t StreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) noexcept {
  return cuda_driver::StreamWaitEvent.in_context(stream, event, flags);
}

cudaError_t ThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) noexcept {
  CUstreamCaptureMode swapped = *mode == cudaStreamCaptureModeRelaxed  ? CU_STREAM_CAPTURE_MODE_RELAXED
                                : *mode == cudaStreamCaptureModeGlobal ? CU_STREAM_CAPTURE_MODE_GLOBAL
                                                                       : CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
  SURI_TRY(cuda_driver::ThreadExchangeStreamCaptureMode(&swapped));
  *mode = swapped == CU_STREAM_CAPTURE_MODE_RELAXED  ? cudaStreamCaptureModeRelaxed
          : swapped == CU_STREAM_CAPTURE_MODE_GLOBAL ? cudaStreamCaptureModeGlobal
                                                     : cudaStreamCaptureModeThreadLocal;
  return cudaSuccess;
}

cudaError_t MemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*default*/,
                        cudaStream_t stream) noexcept {
  return cuda_driver::MemcpyAsync.in_context(reinterpret_cast<CUdeviceptr>(to),
                                             reinterpret_cast<CUdeviceptr>(from), bytes, stream);
}

cudaError_t MemsetD32Async(void* to, int word, std::size_t count, cudaStream_t stream) noexcept {
  return cuda_driver::MemsetD32Async.in_context(reinterpret_cast<CUdeviceptr>(to),
                                                static_cast<unsigned>(word), count, stream);
}

cudaError_t launch(const void* symbol, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                   cudaStream_t stream, bool overlaps) noexcept {
  static Functions& functions = *new Functions;  // NOLINT(*-unhandled-exception-at-new)
  cudaFunction_t function = nullptr;
  SURI_TRY(functions.find(&function, symbol));
  // Programmatic dependent launch is safe only if the kernel waits for its predecessor. Code built for an
  // architecture before 9.0 does not, even on a newer GPU.
  int built_for = 0;
  if (overlaps)
    SURI_TRY(cuda_driver::FuncGetAttribute.in_context(&built_for, CU_FUNC_ATTRIBUTE_PTX_VERSION, function));
  CUlaunchAttribute overlap{};
  overlap.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  overlap.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{grid.x,
                              grid.y,
                              grid.z,
                              block.x,
                              block.y,
                              block.z,
                              static_cast<unsigned>(shared_bytes),
                              stream,
                              &overlap,
                              built_for >= 90 ? 1U : 0U};
  const cudaError_t status = cuda_driver::LaunchKernelEx.in_context(&config, function, arguments, nullptr);
  // A borrowed stream may belong to a context that is not current, which the runtime can find.
  return status == cudaErrorInvalidResourceHandle
             ? cudaLaunchKernel(symbol, grid, block, arguments, shared_bytes, stream)
             : status;
}

}  // namespace suri::cuda_direct

cudaError_t suri::CudaVendor::locate(MemoryLocation* location, const void* pointer) noexcept {
  // The type is zero for a pointer that the driver does not know.
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* values[] = {&type, &is_managed, &device};
  SURI_TRY(cuda_driver::PointerGetAttributes.in_context(3U, &names[0], &values[0],
                                                        reinterpret_cast<CUdeviceptr>(pointer)));
  *location = {MemoryKind::ordinary, device};
  if (type == CU_MEMORYTYPE_HOST) location->kind = MemoryKind::pinned;
  if (type == CU_MEMORYTYPE_DEVICE) location->kind = MemoryKind::device;
  if (is_managed != 0) location->kind = MemoryKind::managed;
  return cudaSuccess;
}
