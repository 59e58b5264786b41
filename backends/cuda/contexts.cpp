// Switching CUDA's contexts, and noticing their end.
#include <array>

#include "backends/cuda/driver_entry.hpp"

namespace suri {
namespace {

/// A device's primary context keeps its handle across a reset, but not its identity.
struct Primary {
  std::atomic<CUcontext> context{nullptr};
  /// One more than the identity that it had when suri first made something in it.
  std::atomic<unsigned long long> first_id{0};
};

constinit std::array<Primary, 256> primaries{};

/// Activates it, as cudaSetDevice would. It is retained for good.
cudaError_t primary_context(CUcontext* context, int device) noexcept {
  *context = primaries[device].context;
  unsigned long long id = 0;
  if (*context != nullptr && SURI_CU_ANYWHERE(CtxGetId)(*context, &id) == cudaSuccess) return cudaSuccess;
  SURI_TRY(SURI_CU_ANYWHERE(DevicePrimaryCtxRetain)(context, device));
  primaries[device].context = *context;
  return cudaSuccess;
}

}  // namespace

constinit thread_local bool cuda_direct::has_context = false;

cudaError_t cuda_direct::require_context() noexcept {
  CUcontext context = nullptr;
  SURI_TRY(SURI_CU_ANYWHERE(CtxGetCurrent)(&context));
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
  SURI_TRY(SURI_CU_ANYWHERE(CtxGetCurrent)(&current));
  SURI_TRY(primary_context(&primary, device));
  *saved = reinterpret_cast<std::intptr_t>(current);
  return SURI_CU_ANYWHERE(CtxSetCurrent)(primary);
}

cudaError_t CudaVendor::leave_context(std::intptr_t saved) noexcept {
  cuda_direct::has_context = saved != 0;
  return SURI_CU_ANYWHERE(CtxSetCurrent)(reinterpret_cast<CUcontext>(saved));  // NOLINT(*-int-to-ptr)
}

cudaError_t CudaVendor::watch_for_reset() noexcept {
  int device = 0;
  SURI_TRY(cudaGetDevice(&device));
  if (primaries[device].first_id != 0) return cudaSuccess;
  // This starts the thread's context anew if it was reset before suri's first use.
  SURI_TRY(cudaFree(nullptr));
  unsigned flags = 0;
  int is_active = 0;
  SURI_TRY(SURI_CU_ANYWHERE(DevicePrimaryCtxGetState)(device, &flags, &is_active));
  // The thread works in a framework's own context.
  if (is_active == 0) return cudaSuccess;
  CUcontext primary = nullptr;
  unsigned long long id = 0;
  SURI_TRY(primary_context(&primary, device));
  SURI_TRY(SURI_CU_ANYWHERE(CtxGetId)(primary, &id));
  primaries[device].first_id = id + 1;
  return cudaSuccess;
}

bool CudaVendor::was_reset(int device) noexcept {
  const unsigned long long first = primaries[device].first_id.load(std::memory_order_acquire);
  if (first == 0) return false;
  unsigned long long id = 0;
  const cudaError_t status = SURI_CU_ANYWHERE(CtxGetId)(primaries[device].context.load(), &id);
  return status == cudaSuccess ? id + 1 != first : status == cudaErrorContextIsDestroyed;
}

// cudaStreamGetDevice would invalidate a capture.
cudaError_t CudaVendor::stream_device(int* device, cudaStream_t stream) noexcept {
  if (stream == nullptr || stream == cudaStreamLegacy || stream == cudaStreamPerThread) return cudaSuccess;
  CUcontext current = nullptr;
  CUcontext own = nullptr;
  SURI_TRY(SURI_CU_ANYWHERE(CtxGetCurrent)(&current));
  SURI_TRY(SURI_CU_ANYWHERE(StreamGetCtx)(stream, &own));
  SURI_TRY(SURI_CU_ANYWHERE(CtxSetCurrent)(own));
  const cudaError_t status = SURI_CU_ANYWHERE(CtxGetDevice)(device);
  SURI_TRY(SURI_CU_ANYWHERE(CtxSetCurrent)(current));
  return status;
}

}  // namespace suri
