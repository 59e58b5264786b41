#pragma once

#include "support/suite.hpp"

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

constexpr std::size_t bound_for(std::size_t peak) { return 2 * peak + 256 * mebibyte; }

/// Where a free waits for the whole device, a pool cannot trade idle segments for others.
template <class TApi = Api>
bool frees_at_once() {
  if constexpr (requires { TApi::deallocate_waits(suri::MemoryKind::device); }) {
    return !TApi::deallocate_waits(suri::MemoryKind::device);
  } else {
    return !TApi::is_gpu;
  }
}

/// The device's pool, with nothing cached at the start and no limit at the end.
struct FreshPool : NeedsDevice {
  FreshPool() {
    Device::current().synchronize();
    pool.trim();
  }
  FreshPool(const FreshPool&) = delete;
  FreshPool& operator=(const FreshPool&) = delete;
  ~FreshPool() { pool.set_limit(suri::MemoryPool::unlimited); }

  suri::MemoryPool pool = suri::device_pool<Api>();
};

#define POOL_TEST(...) TEST_CASE_METHOD(FreshPool, __VA_ARGS__)
