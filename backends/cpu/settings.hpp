#pragma once

#include "backends/cpu/float_modes.hpp"

namespace suri::cpu {

/// Read from the environment at the first call.
struct Settings {
  int devices;
  int threads;
  int warp_size;
  /// Kernels have these on every thread, so that a result does not depend on which thread computes it.
  FloatModes float_modes{};
};

const Settings& settings();

}  // namespace suri::cpu
