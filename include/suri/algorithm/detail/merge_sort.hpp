// A GPU's stable sort for any comparison. CUB's is not used: its kernels overlap each other, and in
// CUDA 13.0 one reads before it has waited, which faults now and then on a busy GPU.
//
// Threads and tiles each merge a part that they find by merge path. If the comparison is no order, as with
// NaNs, the parts may overlap. Such a step is left out, so that no element is lost.
#pragma once

#include <suri/kernel/launch.hpp>

namespace suri::detail {

/// `Value` is void where there are only keys.
template <class Key, class Value>
struct SortArrays {
  Key* keys;
  Value* values;
};

/// Two sorted runs, `begin` to `middle` and `middle` to `end`, whose keys are `at(i)`.
template <class Place, class At, class Less>
struct RunPair {
  /// How many of the first `count` merged keys come from the first run, which wins ties.
  [[nodiscard]] SURI_FN SURI_INLINE Place from_first(Place count) const {
    Place low = suri::max<Place>(0, count - (end - middle));
    for (Place high = suri::min<Place>(count, middle - begin); low < high;) {
      const Place half = (low + high) / 2;
      if (less(at(middle + count - 1 - half), at(begin + half))) {
        high = half;
      } else {
        low = half + 1;
      }
    }
    return low;
  }

  /// Calls `put(place, i)` for up to `most` places of the merged run from `first` on, before which `taken`
  /// keys come from the first run. Returns how many do in the end.
  template <class F>
  SURI_FN SURI_INLINE Place merge(Place first, Place taken, Place most, const F& put) const {
    Place a = begin + taken;
    Place b = middle + (first - begin - taken);
    for (Place place = first; place < suri::min<Place>(first + most, end); ++place) {
      const bool takes_b = b < end && (a == middle || less(at(b), at(a)));
      put(place, takes_b ? b : a);
      a += takes_b ? 0 : 1;
      b += takes_b ? 1 : 0;
    }
    return a - begin;
  }

  Place begin;
  Place middle;
  Place end;
  const At& at;
  const Less& less;
};

/// The pair of runs of this length that `place` lies in.
template <class Place, class At, class Less>
SURI_FN SURI_INLINE RunPair<Place, At, Less> pair_around(Place place, Place run, Place size, const At& at,
                                                         const Less& less) {
  const Place begin = place - place % (2 * run);
  return {begin, suri::min<Place>(begin + run, size), suri::min<Place>(begin + 2 * run, size), at, less};
}

/// Where a pass cuts the runs into tiles.
struct Splits {
  /// For each tile: how many of the merged keys before it come from the first run.
  Index* taken;
  /// Whether the splits give each key to exactly one tile.
  bool* are_valid;
  /// 0 between launches.
  unsigned* ended_blocks;
};

/// One launch: it sorts each tile if `run` is 0, and otherwise merges runs of that length. The keys
/// stay where they are in shared memory, and only their numbers move.
template <class Key, class Value, class Less>
struct MergePass {
  /// Odd, to avoid bank conflicts.
  static constexpr int items = sizeof(Key) <= 8 ? 7 : sizeof(Key) <= 40 ? 3 : 1;
  static constexpr int threads = suri::clamp<int>(32768 / (items * sizeof(Key)), 1, 256);
  static constexpr int tile_size = threads * items;
  using TileBlock = Block<1, threads>;

  struct Tile {
    SURI_FN Key* keys() { return reinterpret_cast<Key*>(key_bytes); }

    alignas(Key) std::byte key_bytes[tile_size * sizeof(Key)];
    std::uint16_t orders[2][tile_size];
    /// For each thread: the keys of the first run that are merged before its part, and with it.
    std::uint16_t taken[2][threads];
  };

  SURI_FN void operator()(TileBlock& block) const {
    const Index first = block.index() * tile_size;
    const auto count = static_cast<int>(suri::min<Index>(size - first, tile_size));
    block.template shared<Tile>([&](Tile& tile) {
      run == 0 ? sort_tile(block, tile, first, count) : merge_tile(block, tile, first, count);
    });
  }

  SURI_FN SURI_INLINE void sort_tile(TileBlock& block, Tile& tile, Index first, int count) const {
    const auto source = [&](int i) { return first + i; };
    load(block, tile, count, source);
    block.each_thread([&](int thread) {
      std::uint16_t* order = tile.orders[0];
      const int own = thread * items;
      for (int i = own; i < suri::min(own + items, count); ++i) {
        int place = i;
        for (; place > own && less(tile.keys()[i], tile.keys()[order[place - 1]]); --place)
          order[place] = order[place - 1];
        order[place] = static_cast<std::uint16_t>(i);
      }
    });
    int side = 0;
    for (int length = items; length < count; length *= 2) {
      const auto at = [&](int i) -> const Key& { return tile.keys()[tile.orders[side][i]]; };
      const auto runs_of = [&](int place) { return detail::pair_around(place, length, count, at, less); };
      if (merge_runs(block, tile, count, runs_of,
                     [&](int place, int i) { tile.orders[1 - side][place] = tile.orders[side][i]; }))
        side = 1 - side;
    }
    store(block, tile, tile.orders[side], first, count, source);
  }

  SURI_FN SURI_INLINE void merge_tile(TileBlock& block, Tile& tile, Index first, int count) const {
    const Part part = run < size && *splits.are_valid ? part_of(block.index()) : Part{first, 0, count};
    const auto middle = static_cast<int>(part.from_first);
    const auto source = [&](int i) { return i < middle ? part.in_first + i : part.in_second + (i - middle); };
    load(block, tile, count, source);
    const auto at = [&](int i) -> const Key& { return tile.keys()[i]; };
    const auto runs_of = [&](int /*place*/) {
      return RunPair<int, decltype(at), Less>{0, middle, count, at, less};
    };
    const auto put = [&](int place, int i) { tile.orders[0][place] = static_cast<std::uint16_t>(i); };
    if (!merge_runs(block, tile, count, runs_of, put)) block.each(count, [&](int i) { put(i, i); });
    store(block, tile, tile.orders[0], first, count, source);
  }

  /// Returns whether `put` was called exactly once for each key.
  template <class RunsOf, class Put>
  SURI_FN SURI_INLINE static bool merge_runs(TileBlock& block, Tile& tile, int count, const RunsOf& runs_of,
                                             const Put& put) {
    const auto busy = static_cast<int>(suri::divide_up(count, items));
    block.each(busy, [&](int thread) {
      const auto runs = runs_of(thread * items);
      const int taken = runs.from_first(thread * items - runs.begin);
      tile.taken[0][thread] = static_cast<std::uint16_t>(runs.begin + taken);
      const int with_own = runs.merge(thread * items, taken, items, put);
      // The next pair of runs starts afresh.
      tile.taken[1][thread] =
          static_cast<std::uint16_t>(thread * items + items >= runs.end ? runs.end : runs.begin + with_own);
    });
    return block.all(busy - 1,
                     [&](int thread) { return tile.taken[1][thread] == tile.taken[0][thread + 1]; });
  }

  /// Where a tile's keys lie, and how many of them come from the first run.
  struct Part {
    Index in_first;
    Index in_second;
    Index from_first;
  };

  [[nodiscard]] SURI_FN Part part_of(Index tile) const {
    const Index first = tile * tile_size;
    const auto runs = detail::pair_around(first, run, size, from.keys, less);
    const Index taken = splits.taken[tile];
    const Index with_own = first + tile_size >= runs.end ? runs.middle - runs.begin : splits.taken[tile + 1];
    return {runs.begin + taken, runs.middle + (first - runs.begin - taken), with_own - taken};
  }

  template <class F>
  SURI_FN SURI_INLINE void load(TileBlock& block, Tile& tile, int count, const F& source) const {
    block.each(count, [&](int i) { tile.keys()[i] = from.keys[source(i)]; });
  }

  template <class F>
  SURI_FN SURI_INLINE void store(TileBlock& block, Tile& tile, const std::uint16_t* order, Index first,
                                 int count, const F& source) const {
    block.each_unsynced(count, [&](int i) {
      to.keys[first + i] = tile.keys()[order[i]];
      if constexpr (!std::is_void_v<Value>) to.values[first + i] = from.values[source(order[i])];
    });
  }

  SortArrays<Key, Value> from;
  SortArrays<Key, Value> to;
  Index size;
  Index run;
  Less less;
  Splits splits;
};

/// The launch before one that merges. A thread finds the split of one tile.
template <class Pass>
struct SplitPass {
  SURI_FN void operator()(Block<>& block) const {
    const Index tiles = suri::divide_up(pass.size, Pass::tile_size);
    const Index first = block.index() * block.threads();
    block.each_unsynced(static_cast<int>(suri::min<Index>(tiles - first, block.threads())), [&](int thread) {
      const auto at = [&](Index i) -> const auto& { return pass.from.keys[i]; };
      const Index place = (first + thread) * Pass::tile_size;
      const auto runs = detail::pair_around(place, pass.run, pass.size, at, pass.less);
      pass.splits.taken[first + thread] = runs.from_first(place - runs.begin);
    });
    if (!block.is_last(*pass.splits.ended_blocks)) return;
    const bool are_valid = block.all(tiles, [&](Index tile) {
      const Index from_first = pass.part_of(tile).from_first;
      return from_first >= 0 &&
             from_first <= suri::min<Index>(Pass::tile_size, pass.size - tile * Pass::tile_size);
    });
    block.once([&] { *pass.splits.are_valid = are_valid; });
  }

  Pass pass;
};

/// Calls `launch(grid, kernel)` for each pass. Their number is even, so the result ends in `data`.
template <class Key, class Value, class Less, class F>
void merge_sort(SortArrays<Key, Value> data, SortArrays<Key, Value> spare, const Splits& splits, Index size,
                const Less& less, const F& launch) {
  using Pass = MergePass<Key, Value, Less>;
  const Index tiles = suri::divide_up(size, Pass::tile_size);
  const auto run_pass = [&](const Pass& pass) {
    if (pass.run > 0 && pass.run < size)
      launch(Grid<1>{suri::divide_up(tiles, default_threads)}, SplitPass<Pass>{pass});
    launch(Grid<1, Pass::threads>{tiles}, pass);
  };
  const auto after = [](Index run) { return run == 0 ? Pass::tile_size : 2 * run; };
  for (Index run = 0; run < size; run = after(after(run))) {
    run_pass({data, spare, size, run, less, splits});
    run_pass({spare, data, size, after(run), less, splits});
  }
}

}  // namespace suri::detail
