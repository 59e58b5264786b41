// The calls that frameworks make millions of times go straight to the driver. That saves the
// runtime's dispatch, which pays for suri's own bookkeeping.
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <suri/cuda/api.hpp>

#include "backends/cuda/driver_entry.hpp"

namespace suri::cuda_direct {
namespace {

#define SURI_DRIVER(name, ...) return SURI_CU(name)(__VA_ARGS__)

cudaError_t current_context(unsigned long long* id) noexcept { SURI_DRIVER(CtxGetId, nullptr, id); }

cudaError_t ptx_version(int* version, cudaFunction_t function) noexcept {
  SURI_DRIVER(FuncGetAttribute, version, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
}

/// The kernels launched so far, as loaded in each context. Given a kernel's handle for all contexts,
/// the driver would look it up by its name at each launch, and the names of templates are long.
class Functions {
 public:
  cudaError_t find(cudaFunction_t* function, const void* symbol) {
    Key key{symbol, 0};
    SURI_TRY(current_context(&key.second));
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
  SURI_DRIVER(EventRecord, event, stream);
}
cudaError_t EventQuery(cudaEvent_t event) noexcept { SURI_DRIVER(EventQuery, event); }
cudaError_t EventSynchronize(cudaEvent_t event) noexcept { SURI_DRIVER(EventSynchronize, event); }
cudaError_t StreamQuery(cudaStream_t stream) noexcept { SURI_DRIVER(StreamQuery, stream); }
cudaError_t StreamSynchronize(cudaStream_t stream) noexcept { SURI_DRIVER(StreamSynchronize, stream); }

cudaError_t StreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* state) noexcept {
  SURI_DRIVER(StreamIsCapturing, stream, reinterpret_cast<CUstreamCaptureStatus*>(state));
}

cudaError_t StreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) noexcept {
  SURI_DRIVER(StreamWaitEvent, stream, event, flags);
}

cudaError_t ThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) noexcept {
  return SURI_CU_ANYWHERE(ThreadExchangeStreamCaptureMode)(reinterpret_cast<CUstreamCaptureMode*>(mode));
}

cudaError_t MemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*default*/,
                        cudaStream_t stream) noexcept {
  SURI_DRIVER(MemcpyAsync, reinterpret_cast<CUdeviceptr>(to), reinterpret_cast<CUdeviceptr>(from), bytes,
              stream);
}

cudaError_t MemsetD32Async(void* to, int word, std::size_t count, cudaStream_t stream) noexcept {
  SURI_DRIVER(MemsetD32Async, reinterpret_cast<CUdeviceptr>(to), static_cast<unsigned>(word), count, stream);
}

cudaError_t launch(const void* symbol, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                   cudaStream_t stream, bool overlaps) noexcept {
  static Functions& functions = *new Functions;  // NOLINT(*-unhandled-exception-at-new)
  cudaFunction_t function = nullptr;
  SURI_TRY(functions.find(&function, symbol));
  // Code built for an older architecture has no wait in it, even when it runs on a newer GPU.
  int built_for = 0;
  if (overlaps) SURI_TRY(ptx_version(&built_for, function));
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
  const cudaError_t status = [&] { SURI_DRIVER(LaunchKernelEx, &config, function, arguments, nullptr); }();
  // A borrowed stream may belong to a context that is not current, which the runtime can find.
  return status == cudaErrorInvalidResourceHandle
             ? cudaLaunchKernel(symbol, grid, block, arguments, shared_bytes, stream)
             : status;
}

}  // namespace suri::cuda_direct
