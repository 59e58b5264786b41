// A GPU's sort of segments, in two launches. The first sorts each segment that fits a tile, and lists the
// tiles of the longer ones. The second runs all passes of their merge sorts, since the host cannot know how
// many there are.
#pragma once

#include <suri/algorithm/detail/merge_sort.hpp>
#include <suri/algorithm/detail/segment_tiles.hpp>

namespace suri::detail {

/// A tile of a long segment.
struct LongTile {
  Index segment_begin;
  Index segment_size;
  /// The place of the segment's first tile in the list.
  Index first_tile;
  /// In the first tile's: the steps that the segment's tiles have finished.
  Index steps_done;
};

/// All 0 between sorts.
struct LongTileCounters {
  Index tiles;
  Index tickets;
  int last_pass;
  unsigned ended_blocks;
};

template <class Key, class Value, class Less>
struct SegmentSort {
  /// Short segments gain from many blocks on a multiprocessor, and long ones from few passes.
  using ShortTile = SortTile<Key, Value, 256, true>;
  using Tile = SortTile<Key, Value, 256, true, 23>;
  using Arrays = SortArrays<Key, Value>;

  /// Each long segment may end in a tile that it does not fill.
  static Index most_long_tiles(Index elements) { return elements / Tile::size + elements / ShortTile::size; }

  [[nodiscard]] SURI_FN MergeSort<Tile, const Less&> merge_sort_of(const LongTile& tile) const {
    return {data.from(tile.segment_begin), spare.from(tile.segment_begin), states + tile.first_tile,
            tile.segment_size, less};
  }

  Arrays data;
  Arrays spare;
  LongTile* long_tiles;
  TileState* states;
  LongTileCounters* counters;
  Less less;
};

/// A block takes the segments that begin in its part of the merge path, in batches. Each segment has threads
/// of its own, so a batch needs only the merges of its longest.
template <class Sort, class Offset>
struct SortShortSegments {
  using Tile = typename Sort::ShortTile;
  using TileBlock = typename Tile::TileBlock;
  static constexpr int threads = Tile::threads;
  static constexpr int registers = Tile::registers + 8;

  struct Shared {
    Tile tile;
    /// For each segment of the batch: where its keys and its threads end.
    std::uint16_t key_ends[static_cast<unsigned>(threads)];
    std::uint16_t thread_ends[static_cast<unsigned>(threads)];
  };

  SURI_FN void operator()(TileBlock& block) const {
    if (!block.all(threads, [&](int thread) { return path.are_valid(thread, threads); })) return;
    const Index end = path.first_segment(block.index() + 1);
    for (Index segment = path.first_segment(block.index()); segment < end;)
      segment += block.template shared<Shared>(
          [&](Shared& shared) { return take_batch(block, shared, segment, end); });
  }

  /// Returns how many segments it took.
  SURI_FN SURI_INLINE int take_batch(const TileBlock& block, Shared& shared, Index first, Index end) const {
    const Index begin = path.offset(first);
    auto lengths = block.template per_thread<int>();
    auto thread_ends = block.template per_thread<int>();
    const auto measure = [&](int i, int& length, int& thread_count) {
      length = Tile::size + 1;
      if (first + i < end) {
        const Index key_end = path.offset(first + i + 1);
        length = static_cast<int>(suri::min<Index>(key_end - path.offset(first + i), length));
        shared.key_ends[i] = static_cast<std::uint16_t>(key_end - begin);
      }
      thread_count = (length + Tile::items - 1) / Tile::items;
    };
    block.each_unsynced(threads, measure, lengths, thread_ends);
    block.inclusive_scan(thread_ends);
    // One reduction gives both the longest segment and the last that fits.
    auto batches = block.template per_thread<Batch>();
    const auto fit = [&](int i, Batch& batch, int length, int thread_end) {
      batch = thread_end <= threads ? Batch{i + 1, length} : Batch{0, 0};
      shared.thread_ends[i] = static_cast<std::uint16_t>(thread_end);
    };
    block.each_unsynced(threads, fit, batches, lengths, thread_ends);
    block.sync();
    const Batch batch = block.reduce(batches, [](Batch a, Batch b) {
      return Batch{suri::max(a.segments, b.segments), suri::max(a.longest, b.longest)};
    });
    if (batch.segments == 0) list_long_segment(block, begin, path.offset(first + 1) - begin);
    if (batch.longest > 1) sort_batch(block, shared, begin, batch);
    return suri::max(batch.segments, 1);
  }

  struct Batch {
    int segments;
    int longest;
  };

  SURI_FN SURI_INLINE void sort_batch(const TileBlock& block, Shared& shared, Index begin,
                                      Batch batch) const {
    const auto segment_of = [&](int thread) {
      const int i = detail::partition_point(0, batch.segments,
                                            [&](int at) { return shared.thread_ends[at] <= thread; });
      if (i == batch.segments) return TileSegment{thread, 0, 0};
      if (i == 0) return TileSegment{0, 0, shared.key_ends[0]};
      return TileSegment{shared.thread_ends[i - 1], shared.key_ends[i - 1], shared.key_ends[i]};
    };
    const int count = shared.key_ends[batch.segments - 1];
    const auto data = sort.data.from(begin);
    const auto sorted = Tile::moves_items ? data : sort.spare.from(begin);
    shared.tile.pass_through(block, data, {count}, sorted, sort.less,
                             [&](const auto& merger) { merger.sort_segments(batch.longest, segment_of); });
    if constexpr (!Tile::moves_items) {
      block.sync();
      Tile::copy_back(block, sorted, data, count);
    }
  }

  SURI_FN SURI_INLINE void list_long_segment(const TileBlock& block, Index begin, Index size) const {
    const auto merges = sort.merge_sort_of({begin, size, 0, 0});
    const Index first_tile = block.once([&] {
      AtomicRef{sort.counters->last_pass}.fetch_max(merges.last_pass(), relaxed);
      return AtomicRef{sort.counters->tiles}.fetch_add(merges.tiles(), relaxed);
    });
    block.each_unsynced(merges.tiles(),
                        [&](Index i) { sort.long_tiles[first_tile + i] = {begin, size, first_tile, 0}; });
  }

  Sort sort;
  SegmentTiles<Offset> path;
};

/// A tile's steps are its passes and the copy back. Blocks take them by ticket, pass after pass, so a step
/// waits only for steps that running blocks have taken.
template <class Sort>
struct SortLongSegments {
  using TileBlock = typename Sort::Tile::TileBlock;
  static constexpr int registers = Sort::Tile::registers + 16;

  SURI_FN void operator()(TileBlock& block) const {
    LongTileCounters& counters = *sort.counters;
    const Index tiles = counters.tiles;
    if (tiles == 0) return;
    const Index steps = tiles * (counters.last_pass + 2);
    const auto take_step = [&] {
      for (;;) {
        const Index ticket = AtomicRef{counters.tickets}.fetch_add(1, relaxed);
        if (ticket >= steps) return Step{0, -1};
        const Step step{ticket % tiles, static_cast<int>(ticket / tiles)};
        if (wait_for_turn(step)) return step;
      }
    };
    for (Step step = block.once(take_step); step.pass >= 0; step = block.once(take_step)) run(block, step);
    if (block.is_last(counters.ended_blocks)) block.once([&] { counters = {}; });
  }

  struct Step {
    Index tile;
    int pass;
  };

  /// False if the tile's segment has no such step.
  [[nodiscard]] SURI_FN SURI_INLINE bool wait_for_turn(Step step) const {
    const LongTile& tile = sort.long_tiles[step.tile];
    const auto merges = sort.merge_sort_of(tile);
    if (step.pass > merges.last_pass() + 1) return false;
    const AtomicRef done{sort.long_tiles[tile.first_tile].steps_done};
    while (done.load(acquire) < step.pass * merges.tiles()) {
    }
    return step.pass <= merges.last_pass() || merges.ended_in_spare();
  }

  SURI_FN SURI_INLINE void run(const TileBlock& block, Step step) const {
    const LongTile& tile = sort.long_tiles[step.tile];
    const auto merges = sort.merge_sort_of(tile);
    const Index number = step.tile - tile.first_tile;
    if (step.pass > merges.last_pass()) return merges.copy_back(block, number);
    if (step.pass == 0) {
      merges.sort_tile(block, number);
    } else {
      merges.template merge_tile<false>(block, step.pass, number);
    }
    block.once([&] { AtomicRef{sort.long_tiles[tile.first_tile].steps_done}.fetch_add(1, release); });
  }

  Sort sort;
};

}  // namespace suri::detail
