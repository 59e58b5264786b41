#pragma once

#include <cstdio>
#include <suri/device.hpp>

template <class TApi>
void print_device(suri::Device<TApi> device) {
  constexpr double gibibyte = 1 << 30;
  const suri::DeviceProperties& properties = device.properties();
  std::printf("  %d: %s\n", device.get(), properties.name);
  std::printf("     %d %s, warps of %d, blocks of up to %d threads and %zu KiB of shared memory\n",
              properties.compute_units, TApi::is_gpu ? "multiprocessors" : "compute threads",
              properties.warp_size, properties.max_block_threads, properties.shared_bytes >> 10);
  const suri::MemoryInfo memory = device.memory();
  std::printf("     %.1f of %.1f GiB free\n", static_cast<double>(memory.free_bytes) / gibibyte,
              static_cast<double>(memory.total_bytes) / gibibyte);
}

/// One backend's failure does not hide the other's devices.
template <class TApi>
bool print_backend(bool is_default) try {
  const auto devices = suri::devices<TApi>();
  std::printf("%s%s: %d device%s\n", TApi::name, is_default ? " (default)" : "", devices.size(),
              devices.size() == 1 ? "" : "s");
  if (devices.empty()) std::printf("  %s\n", TApi::setup_advice);
  for (const auto device : devices) print_device(device);
  return true;
} catch (const std::exception& error) {
  std::fprintf(stderr, "suri-info: %s: %s\n", TApi::name, error.what());
  return false;
}

/// What the module of each GPU backend exports. Returns whether it could list the devices.
extern "C" [[gnu::visibility("default")]] bool suri_print_backend(bool is_default);
