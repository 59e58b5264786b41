#pragma once

namespace suri::gpu {

/// The size of tables with an entry for each device. GpuApi::device_count reports no more.
inline constexpr int max_devices = 256;

}  // namespace suri::gpu
