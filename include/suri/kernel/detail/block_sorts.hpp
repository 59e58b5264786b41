// The members of a block that sort. They work in place, since a view may fill most of shared memory.
#pragma once

#include <suri/kernel/assert.hpp>
#include <suri/kernel/detail/block_sort_on_cpu.hpp>
#include <suri/kernel/detail/key_order.hpp>
#include <suri/kernel/detail/tile_merger.hpp>
#include <suri/kernel/detail/warp.hpp>
#include <suri/kernel/operators.hpp>
#include <suri/memory/view.hpp>

namespace suri::detail {

/// Sorts tiles, and then merges runs of doubling length. Rotations cut a pair of runs into ever shorter
/// pairs, until each is a tile.
template <int Items, class TBlock, class Arrays, class Checks, class Less>
struct InPlaceSort {
  SURI_FN SURI_INLINE void sort() const {
    const Index tile = block.threads() * Items;
    each_piece(tile, [&](Index begin, Index end) { merger(begin).sort(static_cast<int>(end - begin)); });
    for (Index run = tile; run < size; run *= 2) {
      for (Index piece = 2 * run; piece > tile; piece /= 2)
        each_piece(piece, [&](Index begin, Index end) { cut(begin, begin + piece / 2, end); });
      each_piece(tile, [&](Index begin, Index end) {
        merger(begin).merge(static_cast<int>(second_run(begin, end) - begin), static_cast<int>(end - begin));
      });
    }
  }

  template <class F>
  SURI_FN SURI_INLINE void each_piece(Index length, const F& visit) const {
    SURI_NO_UNROLL
    for (Index begin = 0; begin < size; begin += length) visit(begin, suri::min(begin + length, size));
  }

  [[nodiscard]] SURI_FN SURI_INLINE auto merger(Index first) const {
    return TileMerger<Items, TBlock, Arrays, Checks, Less>{block, arrays.from(first), checks, less, site};
  }

  /// Where the second of two sorted runs starts, or `end` if they are in order. Finding it anew saves a
  /// stack.
  [[nodiscard]] SURI_FN SURI_INLINE Index second_run(Index begin, Index end) const {
    auto starts = block.per_thread(end, site);
    const auto look = [&](int thread, Index& start) {
      SURI_NO_UNROLL
      for (Index i = begin + 1 + thread; i < end; i += block.threads()) {
        if (less(arrays.keys[i], arrays.keys[i - 1])) start = i;
      }
    };
    block.each_thread(look, starts, site);
    return block.reduce(starts, Minimum{});
  }

  /// Leaves a pair of runs on each side of `place`, with the lesser keys in front.
  SURI_FN SURI_INLINE void cut(Index begin, Index place, Index end) const {
    if (place >= end) return;
    const Index middle = second_run(begin, end);
    const Index from =
        block.once([&] { return RunPair<Index>{begin, middle, end}.split(place, arrays.keys, less); }, site);
    const Index to = middle + place - from;
    if (from == middle || to == middle) return;
    reverse(from, middle);
    reverse(middle, to);
    reverse(from, to);
  }

  SURI_FN SURI_INLINE void reverse(Index begin, Index end) const {
    const auto swap_ends = [&](int thread) {
      SURI_NO_UNROLL
      for (Index i = thread; i < (end - begin) / 2; i += block.threads()) {
        typename Arrays::Item front;
        typename Arrays::Item back;
        arrays.load(begin + i, front);
        arrays.load(end - 1 - i, back);
        arrays.store(begin + i, back);
        arrays.store(end - 1 - i, front);
      }
    };
    block.each_thread(swap_ends, site);
  }

  const TBlock& block;
  Arrays arrays;
  Index size;
  Checks& checks;
  const Less& less;
  Site site;
};

template <class TBlock>
class BlockSorts {
 public:
  /// A stable sort in place, of any length, in shared or global memory.
  template <class Key, class Less = Ascending>
  SURI_FN SURI_INLINE void sort(View<Key> keys, const Less& less = {}, Site site = Site::here()) const {
    sort_arrays(SortArrays<Key, void>{keys.data(), nullptr}, keys.size(), less, site);
  }

  /// Moves each value as its key moves.
  template <class Key, class Value, class Less = Ascending>
  SURI_FN SURI_INLINE void sort_by_key(View<Key> keys, View<Value> values, const Less& less = {},
                                       Site site = Site::here()) const {
    SURI_ASSERT(keys.size() == values.size());
    const auto address = [](const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); };
    const bool are_apart = address(keys.data() + keys.size()) <= address(values.data()) ||
                           address(values.data() + values.size()) <= address(keys.data());
    SURI_ASSERT(are_apart);
    sort_arrays(SortArrays<Key, Value>{keys.data(), values.data()}, keys.size(), less, site);
  }

 private:
  template <template <int, int> class AnyBlock, int Rank, int Threads>
  SURI_FN static constexpr int most_threads_of(const AnyBlock<Rank, Threads>* /*block*/) {
    return Threads > 0 ? Threads : max_block_threads;
  }

  template <class Key, class Value, class Less>
  SURI_FN SURI_INLINE void sort_arrays(SortArrays<Key, Value> arrays, Index size, const Less& less,
                                       Site site) const {
    using Arrays = SortArrays<Key, Value>;
    constexpr bool is_writable = !std::is_const_v<Key> && !std::is_const_v<Value>;
    constexpr bool fits = sizeof(Key) <= 512 && sizeof(typename Arrays::ValueOrByte) <= 512;
    static_assert(is_writable, "a block sorts in place, so the views must not be const");
    static_assert(fits, "a block sorts keys and values of up to 512 bytes: sort their indices");
    if constexpr (is_writable && fits && detail::can_compare<Key, Less>()) {
      constexpr int threads = most_threads_of(static_cast<const TBlock*>(nullptr));
      // A thread of the largest blocks has 64 registers.
      constexpr std::size_t register_bytes = threads > 512 ? 40 : 136;
      constexpr int many =
          (suri::clamp(static_cast<int>(register_bytes / Arrays::item_bytes), 1, 17) - 1) | 1;
      // With fewer each, more threads share a short view.
      constexpr int few = many > 11 ? 9 : many;
      using Checks = MergeChecks<threads, false>;
      const auto& block = static_cast<const TBlock&>(*this);
      block.executor_.leading_barrier();
      block.template shared<Checks>([&](Checks& checks) {
#if !SURI_DEVICE_PASS && !defined(SURI_CHECKED)
        if (detail::try_block_sort_on_cpu(arrays.keys, arrays.values, size, less)) return;
#endif
        if (few < many && size <= block.threads() * few) {
          TileMerger<few, TBlock, Arrays, Checks, Less>{block, arrays, checks, less, site}.sort(
              static_cast<int>(size));
        } else {
          InPlaceSort<many, TBlock, Arrays, Checks, Less>{block, arrays, size, checks, less, site}.sort();
        }
      });
    }
  }
};

}  // namespace suri::detail
