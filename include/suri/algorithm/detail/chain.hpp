// Single-pass scans: tiles are taken in the order of a ticket, and each learns the total of those
// before it. A tile waits only for earlier tickets, whose holders are running. The tiles' totals are
// combined in the order of pairwise.hpp.
#pragma once

#include <new>
#include <suri/algorithm/detail/mailbox.hpp>
#include <suri/algorithm/detail/source.hpp>
#include <suri/cpu/spin.hpp>
#include <suri/kernel/detail/warp.hpp>
#include <suri/kernel/enqueue.hpp>

namespace suri::detail {

/// A CPU's tiles hand the total on from one to the next, between two passes over a cached tile.
template <class T>
class CpuChain {
 public:
  CpuChain(Operation& operation, Index size, Index tile_size)
      : size_{size}, tile_size_{tile_size}, tiles_{suri::max<Index>(1, suri::divide_up(size, tile_size))} {
    if (tiles_ == 1) return;
    counters_ = static_cast<Counters*>(operation.scratch(sizeof(Counters), Scratch::zeroed));
    total_ = detail::scratch_for<PairwiseTotal<T>>(operation, 1);
  }

  [[nodiscard]] Index tiles() const noexcept { return tiles_; }

  /// Takes the next tile. `total_of(first, count)` gives its total, which `init` precedes if there is
  /// one, and `finish(first, count, before)` is given what precedes the tile, or null.
  template <class Op, class TotalOf, class Finish>
  SURI_INLINE void run_tile(const T* init, const Op& op, const TotalOf& total_of,
                            const Finish& finish) const {
    const Index tile = tiles_ == 1 ? 0 : AtomicRef{counters_->tickets}.fetch_add(1, relaxed);
    const Index first = tile * tile_size_;
    const Index count = suri::min(tile_size_, size_ - first);
    const bool is_last = tile == tiles_ - 1;
    auto own = zeroed_slot<T>();
    Slot<T> earlier;
    const T* before = init;
    if (!is_last) own.value = total_of(first, count);
    if (tile > 0) {
      cpu::spin_until(counters_->handed_on, tile);
      earlier.value = total_->total(op);
      before = &earlier.value;
    }
    if (!is_last) {
      if (tile == 0) ::new (static_cast<void*>(total_)) PairwiseTotal<T>;
      total_->add(tile == 0 && init != nullptr ? static_cast<T>(op(*init, own.value)) : own.value, op);
      AtomicRef{counters_->handed_on}.store(tile + 1, release);
    } else if (tile > 0) {
      *counters_ = {};
    }
    finish(first, count, before);
  }

 private:
  struct Counters {
    alignas(128) Index tickets;
    alignas(128) Index handed_on;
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

/// A GPU's tile is as large as static shared memory allows: the larger, the fewer to look back at.
/// It passes through shared memory, between coalesced accesses and each thread's own run of items.
template <class In, class Out, int MostItems>
struct Tiling {
  /// Results take the place of items of their size.
  static constexpr bool is_in_place = sizeof(In) == sizeof(Out);
  static constexpr int item_bytes = is_in_place ? sizeof(In) : sizeof(In) + sizeof(Out);
  static constexpr int threads = item_bytes <= 176 ? 256 : item_bytes <= 512 ? 64 : 32;
  /// How many items a thread reads or writes at once.
  static constexpr int step = pack_length(sizeof(In)) * item_bytes <= 176 ? pack_length(sizeof(In)) : 1;
  /// An odd number of steps for each thread avoids bank conflicts.
  static constexpr int steps = (suri::clamp(suri::min(176 / item_bytes, MostItems) / step, 1, 11) - 1) | 1;
  static constexpr int items = step * steps;
  static constexpr int size = threads * items;

#if SURI_DEVICE_COMPILER
  SURI_DEVICE static In* inputs() { return reinterpret_cast<In*>(stage()); }
  SURI_DEVICE static Out* outputs() {
    return reinterpret_cast<Out*>(stage() + (is_in_place ? 0 : size * sizeof(In) / 16));
  }
  SURI_DEVICE static int own_first() { return static_cast<int>(gpu::thread_index()) * items; }

  SURI_DEVICE static void load(const In* from, int count) {
    detail::copy_with_block<Towards::shared, threads, size * sizeof(In)>(from, inputs(),
                                                                         count * int{sizeof(In)});
    gpu::Lanes::barrier();
  }

  SURI_DEVICE static void store(Out* to, int count) {
    gpu::Lanes::barrier();
    detail::copy_with_block<Towards::global, threads, size * sizeof(Out)>(outputs(), to,
                                                                          count * int{sizeof(Out)});
  }

 private:
  struct alignas(suri::max(alignof(In), suri::max(alignof(Out), alignof(Word<16>)))) Stage {
    Word<16> words[size * item_bytes / 16];
  };
  SURI_DEVICE static Word<16>* stage() { return gpu::Lanes::shared<Stage, Tiling>().words; }
#endif
};

#if SURI_DEVICE_COMPILER

/// How many blocks should fit a multiprocessor, which bounds the registers of each.
template <class T>
inline constexpr int resident_tiles = sizeof(T) <= 8    ? 5
                                      : sizeof(T) <= 32 ? 3
                                                        : 1;

/// A look-back whose order does not depend on timing. Each tile posts its total, the last of every 32 tiles
/// posts theirs, and so on upwards. A tile reads up to 31 totals at each level.
template <class T>
class GpuChain {
  using Lanes = gpu::Lanes;
  using Box = Mailbox<T, Scope::device>;
  static constexpr int radix = min_warp_size;

 public:
  GpuChain(Operation& operation, Index tiles) : tiles_{tiles} {
    if (tiles > 1) tickets_ = static_cast<Index*>(operation.scratch(bytes(), Scratch::device));
  }

  /// Enqueues what must come before the kernel.
  template <class TApi>
  void clear(const Operation& operation) const {
    if (tiles_ == 1) return;
    const BoxFill zeros{{reinterpret_cast<std::byte*>(tickets_), static_cast<Index>(bytes())}, 1, true, {}};
    SURI_CHECK(TApi::fill_box(typename TApi::NativeStream(operation.stream().native), zeros));
  }

  [[nodiscard]] SURI_FN Index tiles() const noexcept { return tiles_; }

  [[nodiscard]] SURI_DEVICE Index take_tile() const {
    if (tiles_ == 1) return 0;
    Index& tile = Lanes::shared<Index, GpuChain>();
    if (Lanes::thread() == 0) tile = AtomicRef{*tickets_}.fetch_add(1, relaxed);
    Lanes::barrier();
    return tile;
  }

  /// Posts the first tile's total, with whatever precedes it.
  SURI_DEVICE void start(const T& total) const {
    if (tiles_ > 1 && Lanes::thread() == 0) boxes()[0].post(1, total);
  }

  /// For any other tile: returns the total of those before it to all threads.
  template <class Op>
  SURI_DEVICE T join(const Warp<Lanes>& warp, Index tile, const T& total, const Op& op) const {
    Slot<T>& before = Lanes::shared<Slot<T>, GpuChain>();
    if (warp.index == 0) {
      const T found = look_back(warp, tile, total, op);
      if (warp.lane == 0) before.value = found;
    }
    Lanes::barrier();
    return before.value;
  }

 private:
  /// The ticket counter has a cache line to itself.
  static constexpr std::size_t boxes_offset = 256;

  [[nodiscard]] std::size_t bytes() const {
    return boxes_offset + static_cast<std::size_t>(tiles_ + tiles_ / (radix - 1) + 16) * sizeof(Box);
  }
  [[nodiscard]] SURI_DEVICE Box* boxes() const {
    return reinterpret_cast<Box*>(reinterpret_cast<std::byte*>(tickets_) + boxes_offset);
  }

  /// Each lane reads one total. Naps keep the polling from slowing the loads that it waits for.
  template <class Op>
  SURI_DEVICE T look_back(const Warp<Lanes>& warp, Index tile, const T& total, const Op& op) const {
    Slot<T> own;
    own.value = total;
    const unsigned nap = tiles_ > 1024 ? 100 : 0;
    auto before = zeroed_slot<T>();
    bool has_before = false;
    // Whether the tile is the last of its group at this level, of which `own` is then the total.
    bool is_last = true;
    Box* level = boxes();
    SURI_NO_UNROLL
    for (Index place = tile, places = tiles_; place > 0 || is_last;
         level += places + 1, place /= radix, places /= radix) {
      const auto earlier = static_cast<int>(place % radix);
      if (is_last && warp.lane == 0) level[place].post(1, own.value);
      is_last = is_last && earlier == radix - 1;
      if (earlier == 0) continue;
      Box& box = level[place - earlier + suri::min(warp.lane, earlier - 1)];
      auto letter = box.read();
      for (; warp.ballot(letter.tag == 0) != 0; letter = box.read()) gpu::nap(nap);
      const auto total_with = [&](const Slot<T>& last, int count) {
        const Slot<T> value = warp.lane < earlier ? Slot<T>{letter.content} : Slot<T>{last};
        return warp.shuffle(warp.inclusive_scan(value.value, op, count), count - 1);
      };
      if (is_last) own.value = total_with(own, radix);
      before.value = total_with(before, has_before ? earlier + 1 : earlier);
      has_before = true;
    }
    return before.value;
  }

  Index tiles_;
  Index* tickets_ = nullptr;
};

#endif

}  // namespace suri::detail
