// HipApi on AMD GPUs.
#include <hip/hip_version.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <suri/hip/api.hpp>

#if defined(SURI_HAS_ROCPROFILER_SDK)
#include <rocprofiler-sdk-roctx/roctx.h>
#else
#include <roctracer/roctx.h>
#endif

#include "backends/gpu/try.hpp"
#include "backends/hip/callback_watch.hpp"
#include "backends/hip/reset_sentinel.hpp"

namespace suri {
namespace {

struct HipCallbacks {
  using Status = hipError_t;
  using Stream = hipStream_t;
  static constexpr Status success = hipSuccess;

  static Status add_callback(Stream stream, hipStreamCallback_t callback, void* data) {
    return hipStreamAddCallback(stream, callback, data, 0);
  }

  /// From ROCm 7 on, every call returns a fault. This one touches no stream, so a callback may make it.
  static Status fault() {
    int device = 0;
    const Status status = hipGetDevice(&device);
    return HipApi::error_kind(status) == ErrorKind::device_fault ? status : success;
  }
};

hipError_t buffer_id(std::uint32_t* id, void* memory) {
  std::uint64_t wide = 0;
  const hipError_t status = hipPointerGetAttribute(&wide, HIP_POINTER_ATTRIBUTE_BUFFER_ID, memory);
  *id = static_cast<std::uint32_t>(wide);
  return status;
}

}  // namespace

// A reset frees all device memory.
hipError_t HipResetSentinel::create() noexcept {
  SURI_TRY(hipMalloc(&memory, 1));
  return buffer_id(&id, memory);
}

bool HipResetSentinel::is_destroyed() const noexcept {
  std::uint32_t current = 0;
  const hipError_t status = buffer_id(&current, memory);
  if (status == hipErrorInvalidValue) static_cast<void>(hipGetLastError());
  return status == hipSuccess ? current != id : status == hipErrorInvalidValue;
}

hipError_t HipVendor::stream_device(int* device, hipStream_t stream) noexcept {
  if (!HipApi::is_default_stream(stream)) *device = hipGetStreamDeviceId(stream);
  return hipSuccess;
}

// Before ROCm 7, a graph may release a user object while its launches still run, so there `data` is leaked.
hipError_t HipVendor::capture_keep([[maybe_unused]] hipStream_t stream,
                                   [[maybe_unused]] void (*release)(void*),
                                   [[maybe_unused]] void* data) noexcept {
#if HIP_VERSION_MAJOR >= 7
  hipStreamCaptureStatus state{};
  hipGraph_t graph = nullptr;
  hipUserObject_t object = nullptr;
  SURI_TRY(hipStreamGetCaptureInfo_v2(stream, &state, nullptr, &graph, nullptr, nullptr));
  SURI_TRY(hipUserObjectCreate(&object, data, release, 1, hipUserObjectNoDestructorSync));
  SURI_TRY(hipGraphRetainUserObject(graph, object, 1, hipGraphUserObjectMove));
#endif
  return hipSuccess;
}

// Structs and enumerators differ between major versions.
const char* HipVendor::runtime_mismatch() noexcept {
  int version = 0;
  if (hipRuntimeGetVersion(&version) != hipSuccess || version / 10'000'000 == HIP_VERSION_MAJOR)
    return nullptr;
  return "suri was compiled with the headers of another major version of ROCm than the one that is loaded; "
         "install one whole ROCm and build again";
}

bool HipVendor::is_missing_code(hipError_t status) noexcept {
  return status == hipErrorNoBinaryForGpu || status == hipErrorInvalidDeviceFunction ||
         status == hipErrorInvalidImage || status == hipErrorInvalidKernelFile ||
         status == hipErrorSharedObjectInitFailed;
}

void HipVendor::name_architecture(char (&name)[32], const hipDeviceProp_t& properties) noexcept {
  // Features follow the name, as in gfx90a:sramecc+:xnack-.
  const auto length = static_cast<int>(std::strcspn(properties.gcnArchName, ":"));
  static_cast<void>(std::snprintf(name, sizeof name, "%.*s", length, properties.gcnArchName));
}

// hipStreamDestroy waits for pending work on the thread that runs all streams' host functions, so one that
// blocks would stall it. hipStreamSynchronize does not use that thread, so it goes first.
hipError_t HipVendor::stream_destroy(hipStream_t stream) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  bool is_capturing = false;
  SURI_TRY(HipApi::stream_is_capturing(&is_capturing, stream));
  if (stream != nullptr && !is_capturing) SURI_TRY(hipStreamSynchronize(stream));
  return hipStreamDestroy(stream);
}

// Streams have no id before ROCm 7.1. Mistaking one for a destroyed stream at the same address is harmless,
// since hipStreamDestroy has waited for that one's work.
hipError_t HipVendor::stream_id(std::uint64_t* id, hipStream_t stream) noexcept {
#if HIP_VERSION >= 70100000
  unsigned long long native = 0;
  SURI_TRY(hipStreamGetId(stream, &native));
  *id = native + 1;
#else
  static std::atomic<std::uint64_t> threads{0};
  thread_local const std::uint64_t thread = ++threads;
  *id = stream == hipStreamPerThread ? thread : 0;
#endif
  return hipSuccess;
}

hipError_t HipVendor::stream_add_callback(hipStream_t stream, hipStreamCallback_t callback,
                                          void* data) noexcept try {
  return rocm::CallbackWatch<HipCallbacks>::add(stream, callback, data);
} catch (const std::exception&) {
  return hipErrorOutOfMemory;
}

// AMD's GPUs need no opt-in: the ordinary limit is the whole.
hipError_t HipVendor::shared_bytes(std::size_t* /*bytes*/, int /*device*/) noexcept { return hipSuccess; }

void HipVendor::range_push(const char* label) noexcept { roctxRangePushA(label); }
void HipVendor::range_pop() noexcept { roctxRangePop(); }

}  // namespace suri
