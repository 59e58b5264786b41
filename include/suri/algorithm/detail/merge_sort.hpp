// A GPU's stable sort for any comparison. CUB's is not used: its kernels overlap each other, and in
// CUDA 13.0 one reads before it has waited, which faults now and then on a busy GPU.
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
template <class I, class At, class Less>
struct RunPair {
  /// How many of the first `count` merged keys come from the first run, which wins ties.
  [[nodiscard]] SURI_FN SURI_INLINE I from_first(I count) const {
    I low = suri::max<I>(0, count - (end - middle));
    for (I high = suri::min<I>(count, middle - begin); low < high;) {
      const I half = (low + high) / 2;
      if (less(at(middle + count - 1 - half), at(begin + half))) {
        high = half;
      } else {
        low = half + 1;
      }
    }
    return low;
  }

  /// Calls `put(place, i)` for up to `most` places of the merged run, from `first` on.
  template <class F>
  SURI_FN SURI_INLINE void merge(I first, I most, const F& put) const {
    const I taken = from_first(first - begin);
    I a = begin + taken;
    I b = middle + (first - begin - taken);
    for (I place = first; place < suri::min<I>(first + most, end); ++place) {
      const bool takes_b = b < end && (a == middle || less(at(b), at(a)));
      put(place, takes_b ? b : a);
      a += takes_b ? 0 : 1;
      b += takes_b ? 1 : 0;
    }
  }

  I begin;
  I middle;
  I end;
  const At& at;
  const Less& less;
};

/// The pair of runs of this length that `place` lies in.
template <class I, class At, class Less>
SURI_FN SURI_INLINE RunPair<I, At, Less> pair_around(I place, I run, I size, const At& at, const Less& less) {
  const I begin = place - place % (2 * run);
  return {begin, suri::min<I>(begin + run, size), suri::min<I>(begin + 2 * run, size), at, less};
}

/// One launch: it sorts each tile if `run` is 0, and otherwise merges runs of that length. The keys
/// stay where they are in shared memory, and only their numbers move.
template <class Key, class Value, class Less>
struct MergePass {
  /// Odd, to avoid bank conflicts.
  static constexpr int items = sizeof(Key) <= 8 ? 7 : sizeof(Key) <= 40 ? 3 : 1;
  static constexpr int threads = suri::clamp<int>(32768 / (items * sizeof(Key)), 1, 256);
  static constexpr int tile_size = threads * items;
  using Team = Block<1, threads>;

  struct Tile {
    Slot<Key> keys[tile_size];
    std::uint16_t orders[2][tile_size];
    Index splits[2];
  };

  SURI_FN void operator()(Team& block) const {
    const Index first = block.index() * tile_size;
    const auto count = static_cast<int>(suri::min<Index>(size - first, tile_size));
    block.template shared<Tile>([&](Tile& tile) {
      run == 0 ? sort_tile(block, tile, first, count) : merge_tile(block, tile, first, count);
    });
  }

  SURI_FN SURI_INLINE void sort_tile(Team& block, Tile& tile, Index first, int count) const {
    const auto source = [&](int i) { return first + i; };
    load(block, tile, count, source);
    block.each_thread([&](int thread) {
      std::uint16_t* order = tile.orders[0];
      const int own = thread * items;
      for (int i = own; i < suri::min(own + items, count); ++i) {
        int place = i;
        for (; place > own && less(tile.keys[i].value, tile.keys[order[place - 1]].value); --place)
          order[place] = order[place - 1];
        order[place] = static_cast<std::uint16_t>(i);
      }
    });
    int side = 0;
    for (int length = items; length < count; length *= 2, side = 1 - side) {
      block.each(static_cast<int>(divide_up(count, items)), [&](int thread) {
        const auto at = [&](int i) -> const Key& { return tile.keys[tile.orders[side][i]].value; };
        pair_around(thread * items, length, count, at, less)
            .merge(thread * items, items,
                   [&](int place, int i) { tile.orders[1 - side][place] = tile.orders[side][i]; });
      });
    }
    store(block, tile, tile.orders[side], first, count, source);
  }

  SURI_FN SURI_INLINE void merge_tile(Team& block, Tile& tile, Index first, int count) const {
    const auto in_memory = [&](Index i) -> const Key& { return from.keys[i]; };
    const auto runs = pair_around(first, run, size, in_memory, less);
    const Index before = first - runs.begin;
    block.each(2, [&](int side) { tile.splits[side] = runs.from_first(before + Index{side} * count); });

    // The bounds keep a comparison that is no order, as with NaNs, within the arrays.
    const Index skipped = tile.splits[0];
    const auto middle = static_cast<int>(suri::clamp<Index>(tile.splits[1] - skipped, 0, count));
    const auto source = [&](int i) {
      return suri::min(i < middle ? runs.begin + skipped + i : runs.middle + before - skipped + (i - middle),
                       size - 1);
    };
    load(block, tile, count, source);
    block.each(static_cast<int>(divide_up(count, items)), [&](int thread) {
      const auto at = [&](int i) -> const Key& { return tile.keys[i].value; };
      RunPair<int, decltype(at), Less>{0, middle, count, at, less}.merge(
          thread * items, items,
          [&](int place, int i) { tile.orders[0][place] = static_cast<std::uint16_t>(i); });
    });
    store(block, tile, tile.orders[0], first, count, source);
  }

  template <class F>
  SURI_FN SURI_INLINE void load(Team& block, Tile& tile, int count, const F& source) const {
    block.each(count, [&](int i) { tile.keys[i].value = from.keys[source(i)]; });
  }

  template <class F>
  SURI_FN SURI_INLINE void store(Team& block, const Tile& tile, const std::uint16_t* order, Index first,
                                 int count, const F& source) const {
    block.each_unsynced(count, [&](int i) {
      to.keys[first + i] = tile.keys[order[i]].value;
      if constexpr (!std::is_void_v<Value>) to.values[first + i] = from.values[source(order[i])];
    });
  }

  SortArrays<Key, Value> from;
  SortArrays<Key, Value> to;
  Index size;
  Index run;
  Less less;
};

/// Calls `launch(grid, pass)` for each pass. Their number is even, so the result ends in `data`.
template <class Key, class Value, class Less, class F>
void merge_sort(SortArrays<Key, Value> data, SortArrays<Key, Value> spare, Index size, const Less& less,
                const F& launch) {
  using Pass = MergePass<Key, Value, Less>;
  const Grid<1, Pass::threads> grid{divide_up(size, Pass::tile_size)};
  const auto after = [](Index run) { return run == 0 ? Pass::tile_size : 2 * run; };
  for (Index run = 0; run < size; run = after(after(run))) {
    launch(grid, Pass{data, spare, size, run, less});
    launch(grid, Pass{spare, data, size, after(run), less});
  }
}

}  // namespace suri::detail
