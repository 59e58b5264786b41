#include "runtime/pools/address_index.hpp"

#include <oneapi/tbb/spin_rw_mutex.h>

#include <mutex>
#include <shared_mutex>

namespace suri::detail {
namespace {

std::uintptr_t start_of(const Allocation& block) noexcept {
  return reinterpret_cast<std::uintptr_t>(block.address);
}

struct StartOf {
  using type = std::uintptr_t;  // NOLINT(*-identifier-naming)
  type operator()(const Allocation& block) const noexcept { return start_of(block); }
};

struct Blocks {
  tbb::spin_rw_mutex lock;
  RangeSet<&Allocation::by_address, StartOf> by_address;
};

Blocks& blocks() {
  static Blocks& never_destroyed = *new Blocks;
  return never_destroyed;
}

/// The arena may split or join a block that nobody holds, so its range is read only after the hold.
bool try_hold_at(Allocation* block, std::uintptr_t address) noexcept {
  if (block == nullptr || !block->try_hold()) return false;
  if (address - start_of(*block) < block->bytes) return true;
  block->release_hold();
  return false;
}

}  // namespace

constinit std::array<std::atomic<int>, std::size_t{1} << 18> AddressIndex::segments_{};

void AddressIndex::count(const std::byte* address, std::size_t bytes, int change) noexcept {
  const auto first = reinterpret_cast<std::uintptr_t>(address);
  for (std::uintptr_t page = first >> page_bits; page <= (first + bytes - 1) >> page_bits; ++page)
    slot_of(page << page_bits) += change;
}

void AddressIndex::add(Allocation& block) noexcept {
  const std::scoped_lock lock{blocks().lock};
  blocks().by_address.insert(block);
}

void AddressIndex::remove(const Allocation& block) noexcept {
  const std::scoped_lock lock{blocks().lock};
  blocks().by_address.erase(blocks().by_address.iterator_to(block));
}

Allocation* AddressIndex::hold(std::uintptr_t address) noexcept {
  // A thread's kernels use the same few addresses over and over, and then take no lock.
  thread_local std::array<Allocation*, 64> recent{};
  Allocation*& guess = recent[address * 0x9e37'79b9'7f4a'7c15 >> 58];
  if (try_hold_at(guess, address)) return guess;
  {
    const std::shared_lock lock{blocks().lock};
    const auto after = blocks().by_address.upper_bound(address);
    guess = after != blocks().by_address.begin() ? &*std::prev(after) : nullptr;
  }
  return try_hold_at(guess, address) ? guess : nullptr;
}

const Pool* AddressIndex::pool_at(const void* pointer) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  Allocation* block = may_hold(address) ? hold(address) : nullptr;
  if (block == nullptr) return nullptr;
  const Pool* pool = block->pool;
  block->release_hold();
  return pool;
}

}  // namespace suri::detail
