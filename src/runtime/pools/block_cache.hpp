#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "runtime/pools/allocation.hpp"

namespace suri::detail {

/// Blocks that one stream or a few threads have dropped, by size. It is the pools' fast path:
/// threads that keep to their own streams share no lock and no counter.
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
    const std::scoped_lock lock{lock_};
    block.next_cached = std::exchange(bins_[bin_of(block.bytes)], &block);
    add_bytes(block.bytes);
  }

  /// A block of exactly this rounded size that is idle or waits only for `stream`, or null.
  Allocation* take(std::size_t bytes, const WorkCounter* stream) noexcept {
    constexpr int most_tries = 8;
    const std::scoped_lock lock{lock_};
    Allocation** link = &bins_[bin_of(bytes)];
    for (int tries = 0; *link != nullptr && tries < most_tries; ++tries, link = &(*link)->next_cached) {
      Allocation& block = **link;
      if (block.bytes != bytes || !fold_uses(block) ||
          !(has_passed(block.inherited) || block.inherited.counter == stream)) {
        continue;
      }
      *link = block.next_cached;
      add_bytes(-bytes);
      return &block;
    }
    return nullptr;
  }

  /// Removes all blocks, and gives them as a list.
  Allocation* take_all() noexcept {
    if (bytes() == 0) return nullptr;
    const std::scoped_lock lock{lock_};
    Allocation* all = nullptr;
    for (Allocation*& first : bins_) {
      while (Allocation* block = first) first = std::exchange(block->next_cached, std::exchange(all, block));
    }
    bytes_.store(0, std::memory_order_relaxed);
    return all;
  }

  /// If at most one use of a dropped block is pending, makes it the `inherited` point.
  static bool fold_uses(Allocation& block) noexcept {
    std::erase_if(block.uses, has_passed);
    if (block.uses.size() > 1) return false;
    block.inherited = block.uses.empty() ? Point{} : block.uses.front();
    return true;
  }

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_.load(std::memory_order_relaxed); }

 private:
  static constexpr std::size_t bin_of(std::size_t bytes) noexcept {
    const auto doublings = static_cast<std::size_t>(std::bit_width(bytes / granule)) - 1;
    return doublings * 8 + (bytes >> (doublings + 5)) % 8;
  }

  void add_bytes(std::size_t change) noexcept { bytes_.store(bytes() + change, std::memory_order_relaxed); }

  SpinLock lock_;
  std::atomic<std::size_t> bytes_{0};
  /// Enough for 2^48 bytes.
  std::array<Allocation*, std::size_t{41} * 8> bins_{};
};

}  // namespace suri::detail
