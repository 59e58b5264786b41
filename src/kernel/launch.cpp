#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <suri/kernel/launch_native.hpp>
#include <tuple>

#include "base/shape_text.hpp"

namespace suri::detail {

void require_block_fits(Index threads, Index shared_bytes, BlockLimits limits) {
  if (threads < 1 || threads > limits.threads) {
    fail(ErrorKind::invalid_argument, "a block of %ld threads: this kernel can have 1 to %d", threads,
         limits.threads);
  }
  if (shared_bytes < 0 || shared_bytes > limits.shared_bytes) {
    fail(ErrorKind::invalid_argument, "%ld bytes of dynamic shared memory: this kernel can have up to %d",
         shared_bytes, limits.shared_bytes);
  }
}

bool require_native_grid_fits(const NativeGrid& grid, BlockLimits limits, const GridLimits& grid_limits) {
  require_block_fits(checked_size(grid.threads.at, 3), static_cast<Index>(grid.shared_bytes), limits);
  std::array<Index, 3> most{};
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.threads.at[axis] > grid_limits.block_threads[axis]) {
      fail(ErrorKind::invalid_argument, "a block of %ld threads in %c: the limit is %ld",
           grid.threads.at[axis], 'x' + axis, grid_limits.block_threads[axis]);
    }
    most[axis] = most_blocks(grid_limits, axis, grid.threads.at[axis]);
  }
  for (int axis = 0; axis < 3; ++axis) {
    if (grid.blocks.at[axis] > most[axis]) {
      fail(ErrorKind::invalid_argument, "a grid of %s blocks: the limit is %s",
           shape_text(grid.blocks.at, 3).c_str(), shape_text(most.data(), 3).c_str());
    }
  }
  return checked_size(grid.blocks.at, 3) > 0;
}

BlockLimits with_shared_stack(BlockLimits limits, const DeviceProperties& device) {
  const auto free_bytes = static_cast<std::size_t>(limits.shared_bytes);
  const std::size_t marked = (device.shared_bytes - free_bytes) * shared_bytes_per_marker_byte;
  // The grid's own dynamic shared memory follows, and is aligned.
  const std::size_t stack_bytes =
      std::min({marked + shared_base_alignment - 1, max_shared_stack_bytes, free_bytes}) /
      shared_base_alignment * shared_base_alignment;
  return {limits.threads, static_cast<int>(free_bytes - stack_bytes), static_cast<int>(stack_bytes)};
}

BlockLimits kernel_limits(const Operation& operation, BackendId backend, const void* kernel,
                          BlockLimits (*prepare)(const void*, const DeviceProperties&)) {
  struct Known {
    std::shared_mutex mutex;
    std::map<std::tuple<BackendId, int, const void*>, BlockLimits> limits;
  };
  static Known& known = *new Known;
  const std::tuple key{backend, operation.stream().device, kernel};
  {
    const std::shared_lock lock{known.mutex};
    if (const auto found = known.limits.find(key); found != known.limits.end()) return found->second;
  }
  const BlockLimits limits = prepare(kernel, operation.device());
  const std::scoped_lock lock{known.mutex};
  return known.limits[key] = limits;
}

CpuSharedMemory::CpuSharedMemory(int bytes)
    : data{bytes > 0 ? new(std::align_val_t{64}) std::byte[bytes] : nullptr} {}

CpuSharedMemory::~CpuSharedMemory() { ::operator delete[](data, std::align_val_t{64}); }

}  // namespace suri::detail
