#include "runtime/pools/block_cache.hpp"

namespace suri::detail {
namespace {

/// A poll of a busy stream takes as long as some thirty allocations.
constexpr int blocks_per_poll = 256;
/// Large blocks would exhaust the arena before that, which costs a poll of every stream.
constexpr int large_blocks_per_poll = 16;
constexpr std::size_t large_queue_bytes = std::size_t{8} << 20;

}  // namespace

void BlockCache::put_in_queue(Allocation& block) noexcept {
  block.next_cached = nullptr;
  (oldest_ == nullptr ? oldest_ : newest_->next_cached) = &block;
  newest_ = &block;
  add(queued_bytes_, block.bytes);
  queued_since_poll_ = std::min(queued_since_poll_ + 1, blocks_per_poll);
}

/// Moves the blocks that need no longer wait to their bins, until one suits.
Allocation* BlockCache::take_from_queue(std::size_t bytes, const WorkCounter* stream) noexcept {
  constexpr int most_moves = 256;
  for (int moves = 0; moves < most_moves && oldest_ != nullptr && use_elsewhere(*oldest_).counter == nullptr; ++moves) {
    Allocation& block = *std::exchange(oldest_, oldest_->next_cached);
    add(queued_bytes_, -block.bytes);
    if (suits(block, bytes, stream)) return &block;
    put_in_bin(block);
  }
  return nullptr;
}

Point BlockCache::take_due_poll() noexcept {
  const std::size_t queued = queued_bytes_.load(std::memory_order_relaxed);
  if (queued == 0) return {};
  const std::scoped_lock lock{lock_};
  if (oldest_ == nullptr || queued_since_poll_ < (queued < large_queue_bytes ? blocks_per_poll : large_blocks_per_poll)) return {};
  queued_since_poll_ = 0;
  return use_elsewhere(*oldest_);
}

Allocation* BlockCache::take_binned(std::size_t keep) noexcept {
  if (binned_bytes() <= keep) return nullptr;
  const std::scoped_lock lock{lock_};
  Allocation* taken = nullptr;
  while (binned_bytes() > keep) {
    while (bins_[last_bin_] == nullptr) --last_bin_;
    Allocation& block = *bins_[last_bin_];
    bins_[last_bin_] = std::exchange(block.next_cached, std::exchange(taken, &block));
    add(binned_bytes_, -block.bytes);
  }
  return taken;
}

Allocation* BlockCache::take_all() noexcept {
  if (bytes() == 0) return nullptr;
  Allocation* binned = take_binned();
  const std::scoped_lock lock{lock_};
  if (oldest_ == nullptr) return binned;
  newest_->next_cached = binned;
  queued_bytes_.store(0, std::memory_order_relaxed);
  return std::exchange(oldest_, nullptr);
}

}  // namespace suri::detail
