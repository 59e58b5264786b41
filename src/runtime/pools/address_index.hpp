#pragma once

#include <array>

#include "runtime/pools/allocation.hpp"

namespace suri::detail {

/// Finds the block that an address lies in, among those of all pools in the process.
class AddressIndex {
 public:
  static void add_segment(const std::byte* address, std::size_t bytes) noexcept { count(address, bytes, 1); }
  static void remove_segment(const std::byte* address, std::size_t bytes) noexcept {
    count(address, bytes, -1);
  }

  /// For blocks that leave an arena, and that go back to one.
  static void add(Allocation& block) noexcept;
  static void remove(const Allocation& block) noexcept;

  /// False for most addresses that are not suri's, in a few instructions.
  [[nodiscard]] static bool may_hold(std::uintptr_t address) noexcept {
    return slot_of(address).load(std::memory_order_relaxed) > 0;
  }

  /// The block at the address with one more holder, or null if it has none.
  static Allocation* hold(std::uintptr_t address) noexcept;

  /// The pool of that block, or null.
  static const Pool* pool_at(const void* pointer) noexcept;

 private:
  static constexpr int page_bits = 21;

  static std::atomic<int>& slot_of(std::uintptr_t address) noexcept {
    return segments_[(address >> page_bits ^ address >> 39) % segments_.size()];
  }
  static void count(const std::byte* address, std::size_t bytes, int change) noexcept;

  /// How many segments touch the pages that hash to each slot.
  static constinit std::array<std::atomic<int>, std::size_t{1} << 18> segments_;
};

}  // namespace suri::detail
