#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <suri/kernel/launch_native.hpp>

#include "runtime/region.hpp"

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

bool require_native_grid_fits(const NativeGrid& grid, BlockLimits limits, bool counts_threads_in_32_bits) {
  constexpr Index most_threads_in_z = 64;
  require_block_fits(checked_size(grid.threads.at, 3), static_cast<Index>(grid.shared_bytes), limits);
  if (grid.threads.at[2] > most_threads_in_z) {
    fail(ErrorKind::invalid_argument, "a block of %ld threads in z: the limit is %ld", grid.threads.at[2],
         most_threads_in_z);
  }
  const std::array<Index, 3> most{
      counts_threads_in_32_bits ? min<Index>(INT32_MAX, UINT32_MAX / grid.threads.at[0]) : INT32_MAX, 65535,
      65535};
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

BlockLimits kernel_limits(const Operation& operation, const void* kernel,
                          BlockLimits (*prepare)(const void*, const DeviceProperties&)) {
  struct Known {
    std::shared_mutex mutex;
    std::map<std::pair<const void*, int>, BlockLimits> limits;
  };
  static Known& known = *new Known;
  const std::pair key{kernel, operation.stream().device};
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
