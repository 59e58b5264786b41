#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <mutex>
#include <suri/pool.hpp>

#include "base/process.hpp"
#include "runtime/pools/arena.hpp"
#include "runtime/pools/block_cache.hpp"

namespace suri::detail {

/// One kind of memory of one device. A request goes to its stream's cache, then to the arena, then to what
/// other streams have finished with, and only then to the driver. No native call is made under its mutex.
class Pool {
 public:
  /// The bound of what it holds is twice the recent peak in use, and this much.
  static constexpr std::size_t slack = std::size_t{256} << 20;
  static constexpr std::size_t staging_slack = std::size_t{96} << 20;

  Pool(Runtime& runtime, MemoryKind kind, int device);

  /// The bytes to ask for so that `bytes` fit at that alignment.
  static std::size_t with_alignment(std::size_t bytes, std::size_t alignment) noexcept {
    return std::max<std::size_t>(bytes, 1) + std::max(alignment, BlockCache::granule) - BlockCache::granule;
  }

  /// Memory for work enqueued on the stream from now on. A block that is for zeros is kept apart, and
  /// may hold them already.
  Allocation& allocate(std::size_t bytes, const StreamHandle& stream, bool is_for_zeros = false);
  /// Memory that no work uses.
  Allocation& allocate_idle(std::size_t bytes, std::size_t own_slack = slack);

  /// Gives back what is over the bound, if that waits for nothing that suri knows of.
  void shrink() noexcept;

  PoolStatistics statistics();
  void set_limit(std::size_t bytes);
  void trim();

  Runtime& runtime;
  const MemoryKind kind;
  const int device;

 private:
  using Clock = std::chrono::steady_clock;

  struct Request {
    /// As asked for, and as rounded up.
    std::size_t asked;
    std::size_t bytes;
    std::size_t slack;
    /// The stream whose pending work does not stand in the way, if any.
    WorkCounter* counter;
    void* stream;
  };

  /// What the pool does for a request that nothing serves.
  struct Plan {
    std::size_t segment_bytes;
    /// Idle segments over this much go back to the driver.
    std::size_t keep;
    bool must_wait;
  };

  BlockCache& cache_in(std::atomic<BlockCache*>& slot);
  Allocation& take_or_make(BlockCache& cache, std::size_t bytes, WorkCounter* counter, void* stream,
                           std::size_t own_slack);
  Allocation& find_or_make(BlockCache& cache, const Request& request);
  Allocation* find(BlockCache& cache, const Request& request);
  Allocation& make(const Request& request);
  Allocation& make_when_short(const Request& request);
  Allocation& follow(Allocation& block, const Request& request);
  std::vector<Point> collect_dropped();
  Allocation* add_segment(std::size_t segment_bytes, std::size_t bytes);
  void release_idle_segments(std::size_t keep);
  void release_in_all_pools_of_device();
  [[nodiscard]] int device_to_select() const;
  [[nodiscard]] std::size_t capacity();
  [[noreturn]] void fail_out_of_memory(std::size_t bytes);

  // These need the mutex.
  void flush(Allocation* blocks);
  Plan plan(const Request& request);
  void set_held(std::size_t bytes) noexcept;
  [[nodiscard]] std::size_t in_use() const noexcept;
  [[nodiscard]] std::size_t bound(std::size_t own_slack = slack) const noexcept {
    return 2 * peak_in_use_ + own_slack;
  }

  /// For pinned and managed memory, borrowed streams and captures: any blocks, and those that hold zeros.
  std::array<std::array<std::atomic<BlockCache*>, 2>, shard_count> shards_{};
  /// Until then, shrink() would find nothing to do.
  std::atomic<Clock::time_point> shrink_at_{Clock::time_point::max()};
  /// The pools of the process form a list.
  Pool* next_;

  std::mutex mutex_;
  std::deque<BlockCache> caches_;
  Arena arena_;
  Clock::time_point last_collection_;
  std::size_t held_ = 0;
  std::size_t peak_held_ = 0;
  std::size_t peak_in_use_ = 0;
  /// Counts what pending work holds too.
  std::size_t peak_needed_ = 0;
  Clock::time_point peak_time_;
  /// The free bytes that shrink() last found in segments that live buffers keep.
  std::size_t unreleasable_ = 0;
  /// How often pending work has not ended in time, since there last was none. Each doubles the bound.
  int stalls_ = 0;
  std::size_t limit_ = MemoryPool::unlimited;
};

}  // namespace suri::detail
