// A GPU's single-pass scan. Blocks take tiles in order from a counter, so a tile waits only for tiles that
// are already running. The tiles' totals are combined in the order of pairwise.hpp.
#pragma once

#include <suri/algorithm/detail/tagged_slot.hpp>
#include <suri/kernel/detail/warp.hpp>
#include <suri/kernel/enqueue.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

/// Unlike the usual look-back, its order does not depend on timing. Each tile posts its total, the last of
/// every 32 tiles posts theirs, and so on upwards. A tile reads up to 31 totals at each level.
template <class T>
class DecoupledLookback {
  using ThreadBlock = gpu::ThreadBlock;
  using Total = TaggedSlot<T, Scope::device>;
  static constexpr int radix = min_warp_size;

 public:
  /// Takes scratch memory and enqueues its clearing, so the job must have all its other scratch by then.
  template <class TApi>
  DecoupledLookback(Enqueuer<TApi>& enqueuer, Index tiles) : tiles_{tiles} {
    if (tiles == 1) return;
    void* memory = enqueuer.scratch(bytes(), Scratch::device);
    next_tile_ = static_cast<Index*>(memory);
    const BoxFill zeros{{static_cast<std::byte*>(memory), static_cast<Index>(bytes())}, 1, true, {}};
    const auto stream = enqueuer.stream();
    SURI_CHECK(TApi::fill_box(stream, zeros));
  }

  [[nodiscard]] SURI_FN Index tiles() const noexcept { return tiles_; }

  [[nodiscard]] SURI_DEVICE Index take_tile() const {
    if (tiles_ == 1) return 0;
    Index& tile = ThreadBlock::shared<Index, DecoupledLookback>();
    if (ThreadBlock::thread() == 0) tile = AtomicRef{*next_tile_}.fetch_add(1, relaxed);
    ThreadBlock::barrier();
    return tile;
  }

  /// Posts the first tile's total, with whatever precedes it.
  SURI_DEVICE void post_first(const T& total) const {
    if (tiles_ > 1 && ThreadBlock::thread() == 0) slots()[0].post(1, total);
  }

  /// Lets later tiles go on while this one has other work before its `total_before`.
  SURI_DEVICE void post_early(Index tile, const T& total) const {
    if (tiles_ > 1 && ThreadBlock::thread() == 0) slots()[tile].post(1, total);
  }

  /// For any other tile: posts its total, and returns the total of those before it to all threads.
  template <class Op>
  SURI_DEVICE T total_before(const Warp<ThreadBlock>& warp, Index tile, const T& total, const Op& op) const {
    Slot<T>& before = ThreadBlock::shared<Slot<T>, DecoupledLookback>();
    if (warp.index == 0) {
      const T found = look_back(warp, tile, total, op);
      if (warp.lane == 0) before.value = found;
    }
    ThreadBlock::barrier();
    return before.value;
  }

 private:
  /// The tile counter has a cache line to itself.
  static constexpr std::size_t slots_offset = 256;

  [[nodiscard]] std::size_t bytes() const {
    return slots_offset + static_cast<std::size_t>(tiles_ + tiles_ / (radix - 1) + 16) * sizeof(Total);
  }
  [[nodiscard]] SURI_DEVICE Total* slots() const {
    return reinterpret_cast<Total*>(reinterpret_cast<std::byte*>(next_tile_) + slots_offset);
  }

  /// Each lane reads one total. In a large scan it sleeps between polls, which would slow the other tiles'
  /// loads.
  template <class Op>
  SURI_DEVICE T look_back(const Warp<ThreadBlock>& warp, Index tile, const T& total, const Op& op) const {
    Slot<T> own;
    own.value = total;
    const unsigned sleep_ns = tiles_ > 1024 ? 100 : 0;
    auto before = zeroed_slot<T>();
    bool has_before = false;
    // Whether the tile is the last of its group at this level, of which `own` is then the total.
    bool is_last = true;
    Total* level = slots();
    SURI_NO_UNROLL
    for (Index place = tile, places = tiles_; place > 0 || is_last;
         level += places + 1, place /= radix, places /= radix) {
      const auto earlier = static_cast<int>(place % radix);
      if (is_last && warp.lane == 0) level[place].post(1, own.value);
      is_last = is_last && earlier == radix - 1;
      if (earlier == 0) continue;
      Total& slot = level[place - earlier + suri::min(warp.lane, earlier - 1)];
      auto reading = slot.read();
      for (; warp.ballot(reading.tag == 0) != 0; reading = slot.read()) gpu::nanosleep(sleep_ns);
      const auto total_with = [&](const Slot<T>& last, int count) {
        const Slot<T> value = warp.lane < earlier ? Slot<T>{reading.content} : Slot<T>{last};
        return warp.shuffle(warp.inclusive_scan(value.value, op, count), count - 1);
      };
      if (is_last) own.value = total_with(own, radix);
      before.value = total_with(before, has_before ? earlier + 1 : earlier);
      has_before = true;
    }
    return before.value;
  }

  Index tiles_;
  Index* next_tile_ = nullptr;
};

}  // namespace suri::detail

#endif
