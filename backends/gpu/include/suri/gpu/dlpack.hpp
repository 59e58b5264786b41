// What DLPack calls the memory and streams of the GPUs that this file is compiled for.
#pragma once

#include <dlpack/dlpack.h>

#include <suri/base/config.hpp>

#if !defined(DLPACK_MAJOR_VERSION) || DLPACK_MAJOR_VERSION != 1
#error "suri needs the dlpack.h of DLPack 1.0, or of a later 1.x"
#endif

namespace suri::detail {

struct DlpackPlatform {
  DLDeviceType device;
  DLDeviceType pinned;
  DLDeviceType managed;
  /// Of the stream numbers 0 to 2, the platform allows those from this one to `last_special_stream`.
  std::intptr_t default_stream;
  std::intptr_t last_special_stream;
};

inline constexpr DlpackPlatform dlpack_on_nvidia{kDLCUDA, kDLCUDAHost, kDLCUDAManaged, 1, 2};
/// DLPack has no type for ROCm's managed memory.
inline constexpr DlpackPlatform dlpack_on_amd{kDLROCM, kDLROCMHost, kDLROCM, 0, 0};

inline bool is_reached_by_host(DLDeviceType type) noexcept {
  return type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost || type == kDLCUDAManaged;
}

inline const char* dlpack_device_name(DLDeviceType type) noexcept {
  if (type == kDLCPU) return "CPU";
  if (type == kDLCUDA) return "CUDA";
  if (type == kDLCUDAHost) return "CUDA pinned";
  if (type == kDLCUDAManaged) return "CUDA managed";
  if (type == kDLROCM) return "ROCm";
  return type == kDLROCMHost ? "ROCm pinned" : "unknown";
}

}  // namespace suri::detail

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

#if defined(SURI_BACKEND_HIP) && !defined(__HIP_PLATFORM_NVIDIA__)
inline constexpr detail::DlpackPlatform dlpack_platform = detail::dlpack_on_amd;
#else
inline constexpr detail::DlpackPlatform dlpack_platform = detail::dlpack_on_nvidia;
#endif

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE
