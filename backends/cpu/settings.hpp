#pragma once

namespace suri::cpu {

/// Read from the environment at the first call.
struct Settings {
  int devices;
  int threads;
  int warp_size;
};

const Settings& settings();

}  // namespace suri::cpu
