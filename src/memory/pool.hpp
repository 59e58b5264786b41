#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <mutex>
#include <suri/memory/pool.hpp>

#include "core/process.hpp"
#include "memory/arena.hpp"
#include "memory/block_cache.hpp"

namespace suri::detail {

/// One kind of memory of one device. A request goes to its stream's cache, then to the arena, then
/// to what other streams have finished with, and only then to the driver.
class Pool {
 public:
  enum class Contents { any, zeros };

  Pool(Runtime& runtime, MemoryKind kind, int device, Contents contents = Contents::any)
      : runtime{runtime}, kind{kind}, device{device}, contents_{contents} {}

  /// The bytes to ask for so that `bytes` fit at that alignment.
  static std::size_t with_alignment(std::size_t bytes, std::size_t alignment) noexcept {
    return std::max<std::size_t>(bytes, 1) + std::max(alignment, BlockCache::granule) - BlockCache::granule;
  }

  /// Memory for work enqueued on the stream from now on.
  Allocation& allocate(std::size_t bytes, const StreamHandle& stream);
  /// Memory that no work uses.
  Allocation& allocate_idle(std::size_t bytes);
  void give_back(Allocation& block) noexcept;

  PoolStatistics statistics();
  void set_limit(std::size_t bytes);
  void trim();

  Runtime& runtime;
  const MemoryKind kind;
  const int device;

 private:
  BlockCache& cache_in(std::atomic<BlockCache*>& slot);
  Allocation& allocate_from(BlockCache& cache, std::size_t bytes, Asker asker);
  void mark_strays_of(const StreamHandle& stream);

  // These need the mutex.
  Allocation& find_or_make(BlockCache& cache, std::size_t bytes, Asker asker,
                           std::unique_lock<std::mutex>& lock);
  Allocation* find(BlockCache& cache, std::size_t bytes, Asker asker);
  void flush(BlockCache& cache);
  std::vector<Point> gather();
  Allocation* grow(BlockCache& cache, std::size_t bytes, Asker asker);
  bool add_segment(std::size_t bytes, int tier);
  void release_idle_segments(std::size_t until_held);
  bool recover_strays(std::unique_lock<std::mutex>& lock);
  [[nodiscard]] std::size_t in_use() const noexcept;
  [[nodiscard]] std::size_t capacity() const;
  [[noreturn]] void fail_out_of_memory(std::size_t bytes) const;

  const Contents contents_;
  std::array<std::atomic<BlockCache*>, shard_count> shards_{};
  /// Dropped blocks with a use that has no point.
  BlockCache strays_;

  std::mutex mutex_;
  std::deque<BlockCache> caches_;
  Arena arena_;
  std::chrono::steady_clock::time_point last_gather_;
  std::size_t held_ = 0;
  std::size_t peak_held_ = 0;
  std::size_t peak_in_use_ = 0;
  std::size_t limit_ = MemoryPool::unlimited;
};

}  // namespace suri::detail
