// How one thread adds to a cell of a grid that all threads add to.
#pragma once

#include <suri/algorithm/detail/cell_sum.hpp>
#include <suri/gpu/intrinsics.hpp>

namespace suri::detail {

/// Private memory is a thread's on the CPU, and a block's shared memory on a GPU.
enum class Privatization : std::uint8_t {
  /// Atomics on the grid.
  none,
  /// A private copy of the grid.
  copy,
  /// A small private table of cells, which keeps contended ones away from the grid's atomics.
  cache,
};

/// A cache's keys are offsets in the grid.
using CpuCacheKey = Index;
using GpuCacheKey = int;
template <class Key>
inline constexpr Key no_cache_key = static_cast<Key>(std::make_unsigned_t<Key>{1} << (8 * sizeof(Key) - 1));

/// Neighbouring cells get neighbouring slots, and rows that lie a power of two apart do not collide.
SURI_FN SURI_INLINE unsigned cache_slot(Index offset, int slots) {
  const auto low = static_cast<unsigned>(offset);
  return (low + ((low >> 5) * 0x9e3779b1U >> 16)) & static_cast<unsigned>(slots - 1);
}

#if SURI_DEVICE_COMPILER

/// Sums the values of adjacent lanes that have one address into the last of them, and returns whether this
/// lane is such a last. Any lanes may call it.
template <class Sum>
SURI_DEVICE bool sum_runs_of_lanes(const Sum* address, Sum& value) {
  const gpu::ActiveLanes lanes;
  const int lane =
      static_cast<int>(gpu::thread_index() % static_cast<unsigned>(gpu::ThreadBlock::warp_size()));
  const auto matches_lane_before = [&](int shift) {
    const auto word = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address) >> shift);
    return lanes.ballot(lanes.shuffle_up(word, 1) == word);
  };
  auto followers = matches_lane_before(0) & lanes.mask << 1;
  if (followers == 0) return true;
  followers &= matches_lane_before(32);
  // `reaching` has the lanes whose run began at least `by` lanes before.
  int by = 1;
  for (auto reaching = followers; reaching != 0; reaching &= reaching << by, by *= 2) {
    unsigned words[sizeof(Sum) / 4];
    __builtin_memcpy(words, &value, sizeof value);
    SURI_UNROLL
    for (unsigned& word : words) word = lanes.shuffle_up(word, by);
    if ((reaching >> lane & 1) != 0) value += suri::bit_cast<Sum>(words);
  }
  return (followers >> lane & 2) == 0;
}

template <class Sum>
SURI_DEVICE void add_in_shared(Sum& cell, const Sum& value) {
  if constexpr (Same<typename Sum::Part, std::uint64_t>) {
    // Two 32-bit instructions beat the compare-and-swap loop that stands for a 64-bit one.
    auto* halves = reinterpret_cast<unsigned*>(&cell);
    const auto low = static_cast<unsigned>(value.parts[0]);
    const bool carries = BlockAtomicRef<unsigned>{halves[0]}.fetch_add(low, relaxed) > ~low;
    const unsigned high = static_cast<unsigned>(value.parts[0] >> 32) + (carries ? 1U : 0U);
    if (high != 0) BlockAtomicRef<unsigned>{halves[1]}.fetch_add(high, relaxed);
  } else {
    cell.template add_atomically<Scope::block>(value);
  }
}

#endif

template <class Sum>
struct CellAdder {
  /// The offset is in the copy if there is one, and otherwise in the grid.
  SURI_FN SURI_INLINE void add(Index offset, Sum value) const {
#if SURI_DEVICE_PASS
    add_on_gpu(offset, value);
#else
    add_on_cpu(offset, value);
#endif
  }

  SURI_INLINE void add_on_cpu(Index offset, const Sum& value) const {
    if (privatization == Privatization::copy) return sums[offset] += value;
    if (privatization == Privatization::none) return add_to_grid(offset, value);
    const unsigned slot = detail::cache_slot(offset, slots);
    CpuCacheKey& key = static_cast<CpuCacheKey*>(keys)[slot];
    if (key == offset) return sums[slot] += value;
    // A locked instruction overlaps no cache miss. By the time the cell is evicted, its line has arrived.
    __builtin_prefetch(grid + offset, 1);
    if (key != no_cache_key<CpuCacheKey>) add_to_grid(key, sums[slot]);
    key = offset;
    sums[slot] = value;
  }

#if SURI_DEVICE_COMPILER
  SURI_DEVICE void add_on_gpu(Index offset, Sum value) const {
    // Shared memory adds integers in one instruction. Floats retry when they collide.
    constexpr bool collides_cheaply = std::is_integral_v<typename Sum::Part>;
    if (collides_cheaply && add_privately(offset, value)) return;
    if (!detail::sum_runs_of_lanes(grid + offset, value)) return;
    if (collides_cheaply || !add_privately(offset, value)) add_to_grid(offset, value);
  }

  /// A cache's slot stays with the first cell that asks for it, which a frequent cell is likely to be.
  [[nodiscard]] SURI_DEVICE bool add_privately(Index offset, const Sum& value) const {
    const auto key = static_cast<GpuCacheKey>(offset);
    if (privatization == Privatization::copy) return detail::add_in_shared(sums[key * replicas], value), true;
    if (privatization == Privatization::none) return false;
    const unsigned slot = detail::cache_slot(offset, slots);
    const BlockAtomicRef<GpuCacheKey> owner{static_cast<GpuCacheKey*>(keys)[slot]};
    GpuCacheKey found = owner.load(relaxed);
    if (found == no_cache_key<GpuCacheKey> && owner.compare_exchange_strong(found, key, relaxed)) found = key;
    if (found == key) detail::add_in_shared(sums[slot], value);
    return found == key;
  }
#endif

  SURI_FN SURI_INLINE void add_to_grid(Index offset, const Sum& value) const {
    grid[offset].template add_atomically<Scope::device>(value);
  }

  Sum* grid = nullptr;
  /// The copy, or the cache's sums.
  Sum* sums = nullptr;
  void* keys = nullptr;
  Privatization privatization = Privatization::none;
  /// The cache's size, a power of two.
  int slots = 0;
  /// A GPU's copy has each cell this many times in a row, so that lanes meet in no bank. A power of two.
  int replicas = 1;
};

}  // namespace suri::detail
