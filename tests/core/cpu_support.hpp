#pragma once

#include <chrono>
#include <suri/suri.hpp>
#include <thread>

using CpuStream = suri::Stream<suri::CpuApi>;

inline int compute_threads() { return suri::Device<suri::CpuApi>{0}.properties().compute_units; }

/// Waits without lending this thread to the backend.
template <class F>
bool comes_true(F condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds{20});
  }
  return true;
}
