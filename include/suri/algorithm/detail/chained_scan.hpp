// The CPU's single-pass scan. Threads take tiles in order from a counter, so a tile waits only for tiles that
// are already running. The tiles' totals are combined in the order of pairwise.hpp.
#pragma once

#include <new>
#include <suri/algorithm/detail/running_type.hpp>
#include <suri/cpu/spin.hpp>
#include <suri/kernel/atomic.hpp>
#include <suri/kernel/detail/pairwise.hpp>
#include <suri/kernel/enqueue.hpp>

namespace suri::detail {

/// A tile is read twice, the second time from cache. In between it waits for the total of the earlier tiles,
/// and adds its own.
template <class T>
class ChainedScan {
 public:
  template <class TApi>
  ChainedScan(Enqueuer<TApi>& enqueuer, Index size, Index tile_size)
      : size_{size}, tile_size_{tile_size}, tiles_{suri::max<Index>(1, suri::divide_up(size, tile_size))} {
    if (tiles_ == 1) return;
    counters_ = detail::scratch_for<Counters>(enqueuer, 1, Scratch::zeroed);
    total_ = detail::scratch_for<PairwiseTotal<T>>(enqueuer, 1);
  }

  [[nodiscard]] Index tiles() const noexcept { return tiles_; }

  /// Takes the next tile. `total_of(first, count)` gives its total, which `init` precedes if there is
  /// one, and `finish(first, count, before)` is given what precedes the tile, or null.
  template <class Op, class TotalOf, class Finish>
  SURI_INLINE void run_tile(const T* init, const Op& op, const TotalOf& total_of,
                            const Finish& finish) const {
    const Index tile = tiles_ == 1 ? 0 : AtomicRef{counters_->next_tile}.fetch_add(1, relaxed);
    const Index first = tile * tile_size_;
    const Index count = suri::min(tile_size_, size_ - first);
    const bool is_last = tile == tiles_ - 1;
    auto own = zeroed_slot<T>();
    Slot<T> earlier;
    const T* before = init;
    if (!is_last) own.value = total_of(first, count);
    if (tile > 0) {
      cpu::spin_until(counters_->tiles_added, tile);
      earlier.value = total_->total(op);
      before = &earlier.value;
    }
    if (!is_last) {
      if (tile == 0) ::new (static_cast<void*>(total_)) PairwiseTotal<T>;
      total_->add(tile == 0 && init != nullptr ? static_cast<T>(op(*init, own.value)) : own.value, op);
      AtomicRef{counters_->tiles_added}.store(tile + 1, release);
    } else if (tile > 0) {
      *counters_ = {};
    }
    finish(first, count, before);
  }

 private:
  struct Counters {
    alignas(128) Index next_tile;
    alignas(128) Index tiles_added;
  };

  Index size_;
  Index tile_size_;
  Index tiles_;
  Counters* counters_ = nullptr;
  PairwiseTotal<T>* total_ = nullptr;
};

/// For work whose result does not depend on the tiles: about as much as a core's own cache holds.
constexpr Index cpu_tile_size(std::size_t element_bytes) {
  return suri::clamp<Index>((1 << 17) / static_cast<Index>(element_bytes), 256, max_run);
}

}  // namespace suri::detail
