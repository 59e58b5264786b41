// How one thread adds to a cell of a grid that all threads add to.
#pragma once

#include <suri/algorithm/detail/cell_sum.hpp>
#include <suri/gpu/intrinsics.hpp>
#include <suri/kernel/detail/warp.hpp>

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

/// A GPU's copy has a cell in front that nothing reads, which saves a branch.
inline constexpr Index discarded_cell = -1;

/// Neighbouring cells get neighbouring slots, and rows that lie a power of two apart do not collide.
SURI_FN SURI_INLINE unsigned cache_slot(Index offset, int slots) {
  const auto low = static_cast<unsigned>(offset);
  return (low + ((low >> 5) * 0x9e3779b1U >> 16)) & static_cast<unsigned>(slots - 1);
}

#if SURI_DEVICE_COMPILER

/// Where many adjacent lanes add to one address, sums their values into the last of them. Returns whether
/// this lane still has to add. The whole warp calls it.
template <class Sum>
SURI_DEVICE bool sum_runs_of_lanes(std::uintptr_t address, Sum& value, bool adds) {
  constexpr int fewest_worth_summing = 6;
  const Warp<gpu::ThreadBlock> warp{max_block_threads};
  const auto matching_lane_before = [&](int shift) {
    const auto word = static_cast<unsigned>(address >> shift);
    return warp.ballot(warp.shuffle_up(word, 1) == word);
  };
  std::uint64_t followers = matching_lane_before(0);
  if (suri::popcount(followers) < fewest_worth_summing) return adds;
  const std::uint64_t adders = warp.ballot(adds);
  followers &= matching_lane_before(32) & adders & adders << 1;
  // Lane 0 follows none, so some lane begins the run.
  const int lanes_before = suri::countl_zero(~followers << (63 - warp.lane));
  SURI_UNROLL
  for (int by = 1; by < warp.size; by *= 2) {
    const Sum earlier = warp.shuffle_up(value, by);
    if (by <= lanes_before) value += earlier;
  }
  return adds && (followers >> warp.lane & 2) == 0;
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
    // Shared memory keeps subnormals, so AtomicRef's care for them is not needed.
    SURI_UNROLL
    for (std::size_t k = 0; k < sizeof(Sum) / sizeof(typename Sum::Part); ++k)
      gpu::Atomics<Scope::block>::update<Update::add>(cell.parts + k, value.parts[k], relaxed);
  }
}

#endif

template <class Sum>
struct CellAdder {
  /// The offset is in the copy if there is one, and otherwise in the grid. `adds` stands for a branch around
  /// the call, which would split a warp, and hold back the value's load until the offset's has arrived.
  SURI_FN SURI_INLINE void add_if(bool adds, Index offset, Sum value) const {
#if SURI_DEVICE_PASS
    add_on_gpu(adds, offset, value);
#else
    if (__builtin_expect(adds, 1)) add_on_cpu(offset, value);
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
  SURI_DEVICE void add_on_gpu(bool adds, Index offset, Sum value) const {
    // Shared memory adds integers in one instruction. Floats retry when they collide.
    constexpr bool collides_cheaply = std::is_integral_v<typename Sum::Part>;
    if (collides_cheaply && privatization == Privatization::copy) {
      add_privately(adds ? offset : discarded_cell, value);
      return;
    }
    const bool is_converged = gpu::is_warp_converged();
    if (collides_cheaply) adds = adds && !add_privately(offset, value);
    if (is_converged) {
      const auto address =
          reinterpret_cast<std::uintptr_t>(grid) + static_cast<std::uintptr_t>(offset) * sizeof(Sum);
      if (!collides_cheaply || gpu::ThreadBlock::ballot(adds, gpu::ThreadBlock::warp_size()) != 0)
        adds = detail::sum_runs_of_lanes(address, value, adds);
    }
    if (adds && (collides_cheaply || !add_privately(offset, value))) add_to_grid(offset, value);
    // Lanes that left a retry loop apart would otherwise stay apart.
    if (is_converged) gpu::ThreadBlock::warp_barrier();
  }

  /// A cache's slot stays with the first cell that asks for it, which a frequent cell is likely to be.
  SURI_DEVICE bool add_privately(Index offset, const Sum& value) const {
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
