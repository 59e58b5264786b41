// A GPU's stable sort for any comparison. CUB's is not used: its kernels overlap each other, and in
// CUDA 13.0 one reads before it has waited, which faults now and then on a busy GPU. It also loses keys if
// the comparison is no order.
//
// Pass 0 sorts tiles. Each later pass merges pairs of runs into the other of two buffers, a tile to a block.
// If the comparison is no order, as with NaNs, the tiles' parts of the runs may overlap. That pass is then
// broken: the later ones do nothing, and the result is the buffer that it read.
#pragma once

#include <suri/algorithm/detail/sort_tile.hpp>
#include <suri/kernel/launch.hpp>

namespace suri::detail {

/// What the passes keep for a tile. Pass 0 sets it up.
struct TileState {
  /// Where the tile's part of the first run starts, with the number of the pass in the top byte.
  std::uint64_t split;
  /// In the first tile's: the pass that broke, or 0.
  int broken_pass;
};

/// The steps of one sort, each for one tile. `Less` may be a reference.
template <class Tile, class Less>
struct MergeSort {
  using Arrays = typename Tile::Arrays;
  using TileBlock = typename Tile::TileBlock;
  static constexpr int registers = Tile::registers;
  static constexpr int pass_shift = 56;

  [[nodiscard]] SURI_FN Index tiles() const { return suri::divide_up(size, Tile::size); }
  [[nodiscard]] SURI_FN int last_pass() const {
    return 64 - suri::countl_zero(static_cast<std::uint64_t>(size - 1) / Tile::size);
  }

  SURI_FN SURI_INLINE void sort_tile(const TileBlock& block, Index number) const {
    const Index first = number * Tile::size;
    const int count = count_of(number);
    block.each_unsynced(1, [&](int /*thread*/) { states[number] = {}; });
    block.template shared<Tile>([&](Tile& tile) {
      tile.pass_through(block, data.from(first), {count}, target_of(0).from(first), less,
                        [&](const auto& merger) { merger.sort(count); });
    });
  }

  /// For one thread, ahead of the pass.
  SURI_FN SURI_INLINE void prepare_split(int pass, Index number) const {
    if (!is_halted(pass)) states[number].split = tagged(pass, search<8>(pass, runs_of(pass, number), number));
  }

  /// If the splits are not prepared, the block searches for both of its own. That saves a launch.
  template <bool IsPrepared>
  SURI_FN SURI_INLINE void merge_tile(const TileBlock& block, int pass, Index number) const {
    struct Shared {
      Tile tile;
      Index splits[2];
    };
    const Index first = number * Tile::size;
    const int count = count_of(number);
    const RunPair<Index> runs = runs_of(pass, number);
    block.template shared<Shared>([&](Shared& shared) {
      block.each_unsynced(
          2, [&](int side) { shared.splits[side] = split_at<IsPrepared>(pass, runs, number + side); });
      block.sync();
      const Index a = shared.splits[0];
      const Index from_first = shared.splits[1] - a;
      if (a < 0) return;
      if (from_first < 0 || from_first > count)
        return block.each_unsynced(1, [&](int /*thread*/) { mark_broken(pass); });
      const auto middle = static_cast<int>(from_first);
      const Index gap = runs.middle + first - 2 * a - middle;
      shared.tile.pass_through(block, target_of(pass - 1).from(a), {count, middle, gap},
                               target_of(pass).from(first), less,
                               [&](const auto& merger) { merger.merge(middle, count); });
      if constexpr (!IsPrepared) {
        block.each_unsynced(2, [&](int side) {
          if ((number + side) * Tile::size < runs.end)
            compare_with_neighbour(pass, number + side, shared.splits[side]);
        });
      }
    });
  }

  /// Whether the result still has to be copied back, after the last pass.
  [[nodiscard]] SURI_FN bool ended_in_spare() const {
    const int broken = states->broken_pass;
    return writes_spare(broken == 0 ? last_pass() : broken - 1);
  }

  SURI_FN SURI_INLINE void copy_back(const TileBlock& block, Index number) const {
    Tile::copy_back(block, spare.from(number * Tile::size), data.from(number * Tile::size), count_of(number));
  }

  /// The last pass writes to `data`, unless pass 0 would have to work in place for that, and cannot.
  [[nodiscard]] SURI_FN bool writes_spare(int pass) const {
    return ((Tile::moves_items ? last_pass() : 1) + pass) % 2 != 0;
  }
  [[nodiscard]] SURI_FN Arrays target_of(int pass) const {
    const bool is_spare = writes_spare(pass);
    return {is_spare ? spare.keys : data.keys, is_spare ? spare.values : data.values};
  }

  [[nodiscard]] SURI_FN int count_of(Index number) const {
    return static_cast<int>(suri::min<Index>(size - number * Tile::size, Tile::size));
  }

  [[nodiscard]] SURI_FN RunPair<Index> runs_of(int pass, Index number) const {
    const Index begin = (number >> pass << pass) * Tile::size;
    const Index run = Index{Tile::size} << (pass - 1);
    return {begin, suri::min(begin + run, size), suri::min(begin + 2 * run, size)};
  }

  /// Fewer `Ways` take fewer instructions, and more suit keys that are in no cache.
  template <int Ways>
  [[nodiscard]] SURI_FN SURI_INLINE Index search(int pass, const RunPair<Index>& runs, Index number) const {
    return runs.template split<(Tile::moves_items ? Ways : 2)>(number * Tile::size, target_of(pass - 1).keys,
                                                               less);
  }

  /// The split before a tile, or -1 if an earlier pass broke.
  template <bool IsPrepared>
  [[nodiscard]] SURI_FN SURI_INLINE Index split_at(int pass, const RunPair<Index>& runs, Index number) const {
    const bool is_inside = number * Tile::size < runs.end;
    if constexpr (IsPrepared) {
      const Index split =
          is_inside ? static_cast<Index>(states[number].split ^ tagged(pass, 0)) : runs.middle;
      return is_halted(pass) ? -1 : split;
    } else {
      if (is_halted(pass)) return -1;
      return is_inside ? search<4>(pass, runs, number) : runs.middle;
    }
  }

  /// The neighbour searches for it too, and a comparison that is no function may give it another answer.
  SURI_FN SURI_INLINE void compare_with_neighbour(int pass, Index number, Index split) const {
    const std::uint64_t own = tagged(pass, split);
    const std::uint64_t other = AtomicRef{states[number].split}.exchange(own, relaxed);
    if (other != own && other >> pass_shift == own >> pass_shift) mark_broken(pass);
  }

  SURI_FN static std::uint64_t tagged(int pass, Index split) {
    return static_cast<std::uint64_t>(Index{pass} << pass_shift | split);
  }
  SURI_FN void mark_broken(int pass) const { AtomicRef{states->broken_pass}.store(pass, relaxed); }
  [[nodiscard]] SURI_FN bool is_halted(int pass) const {
    const int broken = AtomicRef{states->broken_pass}.load(relaxed);
    return broken != 0 && broken < pass;
  }

  Arrays data;
  Arrays spare;
  TileState* states;
  Index size;
  Less less;
};

template <class Sort>
struct SortTiles {
  static constexpr int registers = Sort::registers;

  SURI_FN void operator()(typename Sort::TileBlock& block) const { sort.sort_tile(block, block.index()); }

  Sort sort;
};

template <class Sort>
struct PrepareSplits {
  /// Few, to spread the scattered loads over all multiprocessors.
  static constexpr int threads = 32;
  static constexpr int registers = 128;

  SURI_FN void operator()(Block<1, threads>& block) const {
    block.each_unsynced(threads, [&](int thread) {
      const Index number = block.index() * threads + thread;
      if (number < sort.tiles()) sort.prepare_split(pass, number);
    });
  }

  Sort sort;
  int pass;
};

template <class Sort, bool IsPrepared>
struct MergeTiles {
  static constexpr int registers = Sort::registers;

  SURI_FN void operator()(typename Sort::TileBlock& block) const {
    sort.template merge_tile<IsPrepared>(block, pass, block.index());
  }

  Sort sort;
  int pass;
};

template <class Sort>
struct CopyTilesBack {
  static constexpr int registers = Sort::registers;

  SURI_FN void operator()(typename Sort::TileBlock& block) const {
    if (!sort.ended_in_spare()) return;
    for (Index number = block.index(); number < sort.tiles(); number += block.blocks())
      sort.copy_back(block, number);
  }

  Sort sort;
};

template <class Key, class Value>
using MergeSortTile = SortTile<Key, Value, 256, false>;

/// Saves a pass where items are small enough to leave four blocks their registers, but takes a block twice as
/// long. So it is for sorts that fill the GPU.
template <class Key, class Value>
using LongMergeSortTile =
    SortTile<Key, Value, 256, false, (SortArrays<Key, Value>::item_bytes <= 4 ? 33 : 17)>;
inline constexpr Index least_size_for_long_tiles = 1 << 20;

/// About as many tiles as a GPU runs at once. With more, a launch costs less than every block's searches.
inline constexpr Index most_unprepared_tiles = 512;

/// Calls `launch(grid, kernel)` for each launch. If it `HasFewTiles`, the kernels for many are not compiled.
template <bool HasFewTiles = false, class Tile, class Less, class F>
void merge_sort(const MergeSort<Tile, Less>& sort, const F& launch,
                Index most_unprepared = most_unprepared_tiles) {
  using Sort = MergeSort<Tile, Less>;
  using TileGrid = Grid<1, Tile::threads>;
  const Index tiles = sort.tiles();
  launch(TileGrid{tiles}, SortTiles<Sort>{sort});
  for (int pass = 1; pass <= sort.last_pass(); ++pass) {
    if (HasFewTiles || tiles <= most_unprepared) {
      launch(TileGrid{tiles}, MergeTiles<Sort, false>{sort, pass});
    } else if constexpr (!HasFewTiles) {
      constexpr int threads = PrepareSplits<Sort>::threads;
      launch(Grid<1, threads>{suri::divide_up(tiles, threads)}, PrepareSplits<Sort>{sort, pass});
      launch(TileGrid{tiles}, MergeTiles<Sort, true>{sort, pass});
    }
  }
  if (tiles > 1 || sort.writes_spare(0))
    launch(TileGrid{suri::min(tiles, most_unprepared_tiles)}, CopyTilesBack<Sort>{sort});
}

}  // namespace suri::detail
