// The CUDA driver's functions, found through the runtime's Driver Entry Point Access, so that suri does not
// link to the driver. Each returns the runtime's status codes.
#pragma once

#include <cudaTypedefs.h>

#include <atomic>
#include <suri/cuda/api.hpp>

#include "backends/gpu/try.hpp"

namespace suri::cuda_driver {

/// The runtime's code for the same condition.
cudaError_t to_runtime_error(CUresult result) noexcept;

/// Makes the device's primary context current if the thread has no context, as a runtime call would.
cudaError_t require_context() noexcept;
/// Whether the thread had a context when suri last looked.
extern constinit thread_local bool has_context;

template <class Function>
class Entry {
 public:
  explicit constexpr Entry(const char* name) : name_{name} {}

  template <class... Arguments>
  cudaError_t operator()(Arguments... arguments) noexcept {
    if (function_.load(std::memory_order_relaxed) == nullptr) [[unlikely]]
      SURI_TRY(look_up());
    const CUresult result = function_.load(std::memory_order_relaxed)(arguments...);
    return result == CUDA_SUCCESS ? cudaSuccess : to_runtime_error(result);
  }

  /// For a function that needs a current context.
  template <class... Arguments>
  cudaError_t in_context(Arguments... arguments) noexcept {
    if (!has_context) [[unlikely]]
      SURI_TRY(require_context());
    const cudaError_t status = (*this)(arguments...);
    // Other code may have popped the thread's context since.
    const bool retries = status == cudaErrorDeviceUninitialized && require_context() == cudaSuccess;
    return retries ? (*this)(arguments...) : status;
  }

 private:
  [[gnu::cold]] cudaError_t look_up() noexcept {
    void* function = nullptr;
    SURI_TRY(cudaGetDriverEntryPointByVersion(name_, &function, 12000, cudaEnableLegacyStream));
    // A driver that lacks the function gives success and null.
    if (function == nullptr) return cudaErrorCallRequiresNewerDriver;
    function_ = reinterpret_cast<Function>(function);
    return cudaSuccess;
  }

  const char* name_;
  std::atomic<Function> function_{nullptr};
};

/// `version` names the signature that the function had in CUDA 12.0, for which look_up asks.
#define SURI_DRIVER_FUNCTION(name, version) \
  inline constinit Entry<PFN_cu##name##_v##version> name { "cu" #name }
// NOLINTBEGIN(readability-identifier-naming)
SURI_DRIVER_FUNCTION(CtxGetCurrent, 4000);
SURI_DRIVER_FUNCTION(CtxGetDevice, 2000);
SURI_DRIVER_FUNCTION(CtxGetId, 12000);
SURI_DRIVER_FUNCTION(CtxSetCurrent, 4000);
SURI_DRIVER_FUNCTION(DeviceGetAttribute, 2000);
SURI_DRIVER_FUNCTION(DevicePrimaryCtxGetState, 7000);
SURI_DRIVER_FUNCTION(DevicePrimaryCtxRetain, 7000);
SURI_DRIVER_FUNCTION(EventQuery, 2000);
SURI_DRIVER_FUNCTION(EventRecord, 2000);
SURI_DRIVER_FUNCTION(EventSynchronize, 2000);
SURI_DRIVER_FUNCTION(FuncGetAttribute, 2020);
SURI_DRIVER_FUNCTION(LaunchKernelEx, 11060);
SURI_DRIVER_FUNCTION(MemAddressFree, 10020);
SURI_DRIVER_FUNCTION(MemAddressReserve, 10020);
SURI_DRIVER_FUNCTION(MemCreate, 10020);
SURI_DRIVER_FUNCTION(MemGetAllocationGranularity, 10020);
SURI_DRIVER_FUNCTION(MemMap, 10020);
SURI_DRIVER_FUNCTION(MemRelease, 10020);
SURI_DRIVER_FUNCTION(MemSetAccess, 10020);
SURI_DRIVER_FUNCTION(MemUnmap, 10020);
SURI_DRIVER_FUNCTION(MemcpyAsync, 4000);
SURI_DRIVER_FUNCTION(MemsetD32Async, 3020);
SURI_DRIVER_FUNCTION(PointerGetAttributes, 7000);
SURI_DRIVER_FUNCTION(StreamGetCtx, 9020);
SURI_DRIVER_FUNCTION(StreamIsCapturing, 10000);
SURI_DRIVER_FUNCTION(StreamQuery, 2000);
SURI_DRIVER_FUNCTION(StreamSynchronize, 2000);
SURI_DRIVER_FUNCTION(StreamWaitEvent, 3020);
SURI_DRIVER_FUNCTION(ThreadExchangeStreamCaptureMode, 10010);
// NOLINTEND(readability-identifier-naming)
#undef SURI_DRIVER_FUNCTION

}  // namespace suri::cuda_driver
