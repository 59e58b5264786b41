// The driver's functions, without linking to it.
#pragma once

#include <cuda.h>

#include <atomic>
#include <suri/cuda/api.hpp>

#include "backends/gpu/try.hpp"

namespace suri::cuda_direct {

/// Gives the thread its device's context if it has none, as the runtime would.
cudaError_t require_context() noexcept;
extern constinit thread_local bool has_context;

/// A function of the driver, as it was in CUDA 12.0. Its status codes are the runtime's.
template <class Function, bool NeedsContext>
class Entry {
 public:
  explicit constexpr Entry(const char* name) : name_{name} {}

  template <class... Arguments>
  cudaError_t operator()(Arguments... arguments) noexcept {
    if (function_.load(std::memory_order_relaxed) == nullptr) [[unlikely]]
      SURI_TRY(look_up());
    if (NeedsContext && !has_context) [[unlikely]]
      SURI_TRY(require_context());
    const auto function = reinterpret_cast<Function>(function_.load(std::memory_order_relaxed));
    const CUresult status = function(arguments...);
    // Other code has taken the thread's context away.
    if (NeedsContext && status == CUDA_ERROR_INVALID_CONTEXT && require_context() == cudaSuccess)
      return static_cast<cudaError_t>(function(arguments...));
    return static_cast<cudaError_t>(status);
  }

 private:
  [[gnu::cold]] cudaError_t look_up() noexcept {
    void* function = nullptr;
    SURI_TRY(cudaGetDriverEntryPointByVersion(name_, &function, 12000, cudaEnableLegacyStream));
    // A driver that lacks it gives success and null.
    if (function == nullptr) return cudaErrorCallRequiresNewerDriver;
    function_ = function;
    return cudaSuccess;
  }

  const char* name_;
  std::atomic<void*> function_{nullptr};
};

}  // namespace suri::cuda_direct

#define SURI_DETAIL_CU(name, needs_context)                                                            \
  ([]() -> auto& {                                                                                     \
    static constinit ::suri::cuda_direct::Entry<decltype(&cu##name), needs_context> entry{"cu" #name}; \
    return entry;                                                                                      \
  }())
/// The driver's function cu<name>, which the second form calls whether or not the thread has a context.
#define SURI_CU(name) SURI_DETAIL_CU(name, true)
#define SURI_CU_ANYWHERE(name) SURI_DETAIL_CU(name, false)
