// A tile of a GPU's sort in shared memory, and its way there and back.
#pragma once

#include <suri/kernel/block.hpp>

namespace suri::detail {

/// Where a tile's items lie: `count` in all, of which those from `middle` on come after a gap.
struct TileSource {
  [[nodiscard]] SURI_FN Index place_of(int i) const { return i < middle ? i : gap + i; }

  int count;
  int middle = 0;
  Index gap = 0;
};

template <class Key, class Value, int MostThreads, bool IsSegmented, int MostItems = 17>
class SortTile {
 public:
  using Arrays = SortArrays<Key, Value>;
  /// Small keys and values move through registers. Otherwise the keys stay where they are, their numbers are
  /// sorted, and the values go straight from the source to the target.
  static constexpr bool moves_items = Arrays::item_bytes <= 32;
  static constexpr int item_bytes = static_cast<int>(moves_items ? Arrays::item_bytes : sizeof(Key) + 2);
  /// Of a block's 48 KiB, less the checks, the lists of segments and the padding.
  static constexpr int room_bytes = (IsSegmented ? 44'000 : 47'000) - 3 * int{alignof(Key)};
  static constexpr int threads = suri::clamp(room_bytes / item_bytes, 1, MostThreads);
  static constexpr int items = (suri::clamp(room_bytes / (threads * item_bytes), 1, MostItems) - 1) | 1;
  static constexpr int size = threads * items;
  /// What a thread needs to sort or merge: its items, and a few more for the heads of the runs and for
  /// indices.
  static constexpr int registers =
      moves_items ? ((items + 2) * ((item_bytes + 3) / 4) + 21 + 7) / 8 * 8 : 128;
  using TileBlock = Block<1, threads>;

  /// Loads the items, calls `rearrange` with their TileMerger, and writes them to the start of `to`. Only if
  /// it `moves_items` may that be where they came from.
  template <class Less, class Rearrange>
  SURI_FN SURI_INLINE void pass_through(const TileBlock& block, Arrays from, TileSource source, Arrays to,
                                        const Less& less, const Rearrange& rearrange) {
    const int count = source.count;
    Key* keys = reinterpret_cast<Key*>(key_bytes_);
    if constexpr (moves_items) {
      const Arrays tile{keys, reinterpret_cast<Value*>(companions_)};
      copy<true>(block, from, source, tile);
      block.sync();
      rearrange(TileMerger<items, TileBlock, Arrays, Checks, Less, true>{block, tile, checks_, less});
      copy<false>(block, tile, {count}, to);
    } else {
      auto* order = reinterpret_cast<std::uint16_t*>(companions_);
      block.each_unsynced(count, [&](int i) {
        keys[i] = from.keys[source.place_of(i)];
        order[i] = static_cast<std::uint16_t>(i);
      });
      block.sync();
      const auto by_key = [&](std::uint16_t a, std::uint16_t b) -> bool { return less(keys[a], keys[b]); };
      rearrange(TileMerger<items, TileBlock, SortArrays<std::uint16_t, void>, Checks, decltype(by_key)>{
          block, {order, nullptr}, checks_, by_key});
      block.each_unsynced(count, [&](int i) {
        to.keys[i] = keys[order[i]];
        if constexpr (Arrays::has_values) to.values[i] = from.values[source.place_of(order[i])];
      });
    }
  }

  /// A phase with no barriers.
  SURI_FN SURI_INLINE static void copy_back(const TileBlock& block, Arrays from, Arrays to, int count) {
    block.each_unsynced(count, [&](int i) {
      to.keys[i] = from.keys[i];
      if constexpr (Arrays::has_values) to.values[i] = from.values[i];
    });
  }

 private:
  using Checks = MergeChecks<threads, IsSegmented>;
  using Companion = std::conditional_t<moves_items, typename Arrays::ValueOrByte, std::uint16_t>;

  /// All of a thread's loads are in flight before its first store. Only accesses to global memory have a
  /// guard, and a whole tile gets a copy of the code with none.
  template <bool IntoTile>
  SURI_FN SURI_INLINE static void copy(const TileBlock& block, Arrays from, TileSource source, Arrays to) {
    block.each_unsynced(threads, [&](int thread) {
      const Arrays own = from.from(thread);
      const Arrays target = to.from(thread);
      const auto copy_up_to = [&](int left) {
        typename Arrays::Item held[static_cast<unsigned>(items)];
        SURI_UNROLL
        for (int i = 0; i < items; ++i) {
          Arrays::clear(held[i]);
          if (!IntoTile || i * threads < left)
            own.from(i * threads < source.middle - thread ? 0 : source.gap).load(i * threads, held[i]);
        }
        SURI_UNROLL
        for (int i = 0; i < items; ++i) {
          if (IntoTile || i * threads < left) target.store(i * threads, held[i]);
        }
      };
      if (!IsSegmented && source.count == size) {
        copy_up_to(size);
      } else {
        copy_up_to(source.count - thread);
      }
    });
  }

  /// A merge may load one key past the last.
  alignas(Key) std::byte key_bytes_[(moves_items ? size + 1 : size) * sizeof(Key)];
  /// The values, or the keys' numbers.
  alignas(Companion) std::byte companions_[moves_items && !Arrays::has_values ? 1 : size * sizeof(Companion)];
  Checks checks_;
};

}  // namespace suri::detail
