// HIP has no call that tells whether hipDeviceReset was called. So suri keeps a sentinel on each device:
// a small resource that only a reset destroys. on_amd.cpp and on_nvidia.cpp each define one.
#pragma once

#include <suri/hip/api.hpp>

namespace suri {

struct HipResetSentinel {
  /// On the current device.
  hipError_t create() noexcept;
  [[nodiscard]] bool is_destroyed() const noexcept;

  void* memory = nullptr;
  /// Tells the memory from a later allocation at the same address.
  std::uint32_t id = 0;
};

}  // namespace suri
