// Switches CUDA contexts, and detects cudaDeviceReset.
#include <array>

#include "backends/cuda/driver_entry.hpp"
#include "backends/gpu/max_devices.hpp"

namespace suri {
namespace {

/// A device's primary context keeps its handle across a reset, but gets a new cuCtxGetId.
struct Primary {
  std::atomic<CUcontext> context{nullptr};
  /// Its id when suri first used it, plus 1. Until then 0.
  std::atomic<unsigned long long> first_id{0};
};

constinit std::array<Primary, gpu::max_devices> primaries{};

/// Initialises the primary context if need be, as cudaSetDevice would. It is never released.
cudaError_t primary_context(CUcontext* context, int device) noexcept {
  *context = primaries[device].context;
  unsigned long long id = 0;
  if (*context != nullptr && cuda_driver::CtxGetId(*context, &id) == cudaSuccess) return cudaSuccess;
  SURI_TRY(cuda_driver::DevicePrimaryCtxRetain(context, device));
  primaries[device].context = *context;
  return cudaSuccess;
}

}  // namespace

constinit thread_local bool cuda_driver::has_context = false;

cudaError_t cuda_driver::require_context() noexcept {
  CUcontext context = nullptr;
  SURI_TRY(cuda_driver::CtxGetCurrent(&context));
  if (context == nullptr) {
    int device = 0;
    SURI_TRY(cudaGetDevice(&device));
    SURI_TRY(cudaSetDevice(device));
  }
  has_context = true;
  return cudaSuccess;
}

cudaError_t CudaVendor::enter_context(std::intptr_t* saved, int device) noexcept {
  CUcontext current = nullptr;
  CUcontext primary = nullptr;
  SURI_TRY(cuda_driver::CtxGetCurrent(&current));
  SURI_TRY(primary_context(&primary, device));
  *saved = reinterpret_cast<std::intptr_t>(current);
  return cuda_driver::CtxSetCurrent(primary);
}

cudaError_t CudaVendor::leave_context(std::intptr_t saved) noexcept {
  cuda_driver::has_context = saved != 0;
  return cuda_driver::CtxSetCurrent(reinterpret_cast<CUcontext>(saved));  // NOLINT(*-int-to-ptr)
}

cudaError_t CudaVendor::watch_for_reset() noexcept {
  int device = 0;
  SURI_TRY(cudaGetDevice(&device));
  if (primaries[device].first_id != 0) return cudaSuccess;
  // Initialises the thread's context again if it was reset before suri's first use.
  SURI_TRY(cudaFree(nullptr));
  unsigned flags = 0;
  int is_active = 0;
  SURI_TRY(cuda_driver::DevicePrimaryCtxGetState(device, &flags, &is_active));
  // The thread uses a context that its framework created, so there is no primary one to watch.
  if (is_active == 0) return cudaSuccess;
  CUcontext primary = nullptr;
  unsigned long long id = 0;
  SURI_TRY(primary_context(&primary, device));
  SURI_TRY(cuda_driver::CtxGetId(primary, &id));
  primaries[device].first_id = id + 1;
  return cudaSuccess;
}

bool CudaVendor::was_reset(int device) noexcept {
  const unsigned long long first = primaries[device].first_id.load(std::memory_order_acquire);
  if (first == 0) return false;
  unsigned long long id = 0;
  const cudaError_t status = cuda_driver::CtxGetId(primaries[device].context.load(), &id);
  return status == cudaSuccess ? id + 1 != first : status == cudaErrorContextIsDestroyed;
}

// cudaStreamGetDevice would invalidate a capture.
cudaError_t CudaVendor::stream_device(int* device, cudaStream_t stream) noexcept {
  if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread) return cudaSuccess;
  CUcontext current = nullptr;
  CUcontext own = nullptr;
  SURI_TRY(cuda_driver::CtxGetCurrent(&current));
  SURI_TRY(cuda_driver::StreamGetCtx(stream, &own));
  SURI_TRY(cuda_driver::CtxSetCurrent(own));
  const cudaError_t status = cuda_driver::CtxGetDevice(device);
  SURI_TRY(cuda_driver::CtxSetCurrent(current));
  return status;
}

}  // namespace suri
