#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "runtime/pools/allocation.hpp"

namespace suri::detail {

/// Blocks that one stream or a few threads have dropped. It is the pools' fast path: threads that keep to
/// their own streams share no lock and no counter.
///
/// Blocks lie in bins by size. One that another stream than its own still uses would only be in the way
/// there, so it first waits in a queue, oldest first.
class alignas(cache_line) BlockCache {
 public:
  static constexpr std::size_t granule = 256;

  /// Eight sizes to each doubling, and no step above 2 MiB.
  static constexpr std::size_t round_up(std::size_t bytes) noexcept {
    const std::size_t step =
        std::clamp<std::size_t>(std::bit_floor(bytes) / 8, granule, std::size_t{2} << 20);
    return (bytes + step - 1) & -step;
  }

  void put(Allocation& block) noexcept {
    const bool must_wait = use_elsewhere(block).counter != nullptr;
    const std::scoped_lock lock{lock_};
    must_wait ? put_in_queue(block) : put_in_bin(block);
  }

  /// A block of exactly this rounded size that is idle or waits only for `stream`, or null.
  Allocation* take(std::size_t bytes, const WorkCounter* stream) noexcept {
    const std::scoped_lock lock{lock_};
    Allocation* block = take_from_bin(bytes, stream);
    return block != nullptr || oldest_ == nullptr ? block : take_from_queue(bytes, stream);
  }

  /// Whether so many blocks have joined the queue that a poll pays.
  [[nodiscard]] bool is_poll_due() const noexcept {
    // A poll of a busy stream takes as long as some thirty allocations.
    return queued_since_poll_.load(std::memory_order_relaxed) >= 256;
  }
  /// Polls what the queue waits for, and says whether its oldest block need no longer wait.
  bool poll_queue();
  /// Moves all blocks that need no longer wait to their bins.
  void settle() noexcept;

  /// These remove blocks, and give them as a list. The first takes the largest, while the bins hold over
  /// `keep` bytes and have blocks of over `small` bytes.
  Allocation* take_binned(std::size_t keep = 0, std::size_t small = 0) noexcept;
  Allocation* take_all() noexcept;

  /// If at most one use of a dropped block is pending, makes it the `inherited` point.
  static bool fold_uses(Allocation& block) noexcept {
    std::erase_if(block.uses, [](Point use) { return has_passed(use); });
    if (block.uses.size() > 1) return false;
    block.inherited = block.uses.empty() ? Point{} : block.uses.front();
    return true;
  }

  [[nodiscard]] std::size_t binned_bytes() const noexcept {
    return binned_bytes_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return binned_bytes() + queued_bytes_.load(std::memory_order_relaxed);
  }

 private:
  static constexpr std::size_t bin_of(std::size_t bytes) noexcept {
    const auto doublings = static_cast<std::size_t>(std::bit_width(bytes / granule)) - 1;
    return doublings * 8 + (bytes >> (doublings + 5)) % 8;
  }

  /// A pending use on another stream than the block's own, if it has one of its own. Otherwise an empty
  /// point.
  static Point use_elsewhere(const Allocation& block) noexcept {
    if (block.home_counter == nullptr) return {};
    for (const Point use : block.uses) {
      if (use.counter != block.home_counter && !has_passed(use)) return use;
    }
    return {};
  }

  // These need the lock.
  static void add(std::atomic<std::size_t>& total, std::size_t change) noexcept {
    total.store(total.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }

  void put_in_bin(Allocation& block) noexcept {
    const std::size_t bin = bin_of(block.bytes);
    block.next_cached = std::exchange(bins_[bin], &block);
    last_bin_ = std::max(last_bin_, bin);
    add(binned_bytes_, block.bytes);
  }

  static bool suits(Allocation& block, std::size_t bytes, const WorkCounter* stream) noexcept {
    return block.bytes == bytes && fold_uses(block) &&
           (block.inherited.counter == stream || has_passed(block.inherited));
  }

  Allocation* take_from_bin(std::size_t bytes, const WorkCounter* stream) noexcept {
    constexpr int most_tries = 8;
    Allocation** link = &bins_[bin_of(bytes)];
    for (int tries = 0; *link != nullptr && tries < most_tries; ++tries, link = &(*link)->next_cached) {
      if (!suits(**link, bytes, stream)) continue;
      add(binned_bytes_, -bytes);
      return std::exchange(*link, (*link)->next_cached);
    }
    return nullptr;
  }

  void put_in_queue(Allocation& block) noexcept;
  /// The oldest block, if it need no longer wait.
  Allocation* pop_from_queue() noexcept;
  Allocation* take_from_queue(std::size_t bytes, const WorkCounter* stream) noexcept;

  SpinLock lock_;
  std::atomic<std::size_t> queued_since_poll_{0};
  std::atomic<std::size_t> binned_bytes_{0};
  std::atomic<std::size_t> queued_bytes_{0};
  /// All bins after it are empty.
  std::size_t last_bin_ = 0;
  Allocation* oldest_ = nullptr;
  Allocation* newest_ = nullptr;
  /// Enough for 2^48 bytes.
  std::array<Allocation*, std::size_t{41} * 8> bins_{};
};

}  // namespace suri::detail
