#include "runtime/pools/block_cache.hpp"

namespace suri::detail {

void BlockCache::put_in_queue(Allocation& block) noexcept {
  block.next_cached = nullptr;
  (oldest_ == nullptr ? oldest_ : newest_->next_cached) = &block;
  newest_ = &block;
  add(queued_bytes_, block.bytes);
  add(queued_since_poll_, 1);
}

Allocation* BlockCache::pop_from_queue() noexcept {
  if (oldest_ == nullptr || use_elsewhere(*oldest_).counter != nullptr) return nullptr;
  add(queued_bytes_, -oldest_->bytes);
  // A long queue has left the caches.
  if (const Allocation* next = oldest_->next_cached)
    __builtin_prefetch(next), __builtin_prefetch(&next->uses);
  return std::exchange(oldest_, oldest_->next_cached);
}

/// Moves the blocks that need no longer wait to their bins, until one suits.
Allocation* BlockCache::take_from_queue(std::size_t bytes, const WorkCounter* stream) noexcept {
  constexpr int most_moves = 256;
  for (int moves = 0; moves < most_moves; ++moves) {
    Allocation* block = pop_from_queue();
    if (block == nullptr || suits(*block, bytes, stream)) return block;
    put_in_bin(*block);
  }
  return nullptr;
}

bool BlockCache::poll_queue() {
  std::unique_lock lock{lock_};
  queued_since_poll_.store(0, std::memory_order_relaxed);
  if (oldest_ == nullptr) return false;
  const Point awaited = use_elsewhere(*oldest_);
  lock.unlock();
  return poll(awaited);
}

void BlockCache::settle() noexcept {
  const std::scoped_lock lock{lock_};
  while (Allocation* block = pop_from_queue()) put_in_bin(*block);
}

Allocation* BlockCache::take_binned(std::size_t keep, std::size_t small) noexcept {
  if (binned_bytes() <= keep) return nullptr;
  const std::scoped_lock lock{lock_};
  Allocation* taken = nullptr;
  while (binned_bytes() > keep) {
    while (bins_[last_bin_] == nullptr) --last_bin_;
    Allocation& block = *bins_[last_bin_];
    if (block.bytes <= small) break;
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
