// The merge sort of a tile: as many keys as a block's threads hold in registers. All sorts by comparison on a
// GPU are built on it.
//
// Each thread finds its share of a merge by merge path. If the comparison is no order, as with NaNs, the
// shares may overlap. So they are checked before they are stored, and such a segment is left as it is.
#pragma once

#include <suri/kernel/atomic.hpp>
#include <suri/kernel/detail/slot.hpp>

namespace suri::detail {

/// `Value` is void where there are only keys.
template <class Key, class Value>
struct SortArrays {
  static constexpr bool has_values = !std::is_void_v<Value>;
  /// For declarations, which cannot have void.
  using ValueOrByte = std::conditional_t<has_values, Value, std::byte>;
  static constexpr std::size_t item_bytes = sizeof(Key) + (has_values ? sizeof(ValueOrByte) : 0);

  /// A copy of a key and its value.
  struct Item {
    Slot<Key> key;
    Slot<ValueOrByte> value;
  };

  /// A register that may stay unset would count as in use from the kernel's start.
  SURI_FN SURI_INLINE static void clear(Item& item) {
    item.key.value = detail::zeroed_slot<Key>().value;
    if constexpr (has_values) item.value.value = detail::zeroed_slot<ValueOrByte>().value;
  }

  template <class Place>
  SURI_FN SURI_INLINE void load(Place place, Item& item) const {
    item.key.value = keys[place];
    if constexpr (has_values) item.value.value = values[place];
  }

  template <class Place>
  SURI_FN SURI_INLINE void store(Place place, const Item& item) const {
    keys[place] = item.key.value;
    if constexpr (has_values) values[place] = item.value.value;
  }

  [[nodiscard]] SURI_FN SURI_INLINE SortArrays from(Index first) const {
    if constexpr (has_values) {
      return {keys + first, values + first};
    } else {
      return {keys + first, nullptr};
    }
  }

  Key* keys;
  Value* values;
};

/// Two sorted runs: `begin` to `middle`, and `middle` to `end`.
template <class Place>
struct RunPair {
  /// Merge path: where the first run goes on, once the merged run has reached `place`. It wins ties.
  /// Each step cuts the range into `Ways` parts, with loads that are in flight together.
  template <int Ways = 2, class Key, class Less>
  [[nodiscard]] SURI_FN SURI_INLINE Place split(Place place, const Key* keys, const Less& less) const {
    const Place mirror = middle + place - 1;
    const auto is_taken = [&](Place i) { return !less(keys[mirror - i], keys[i]); };
    Place low = place - (end - middle) < begin ? begin : place - (end - middle);
    Place high = suri::min(place, middle);
    while (Ways > 2 && low < high) {
      const Place step = (high - low) / Ways + 1;
      int taken = 0;
      SURI_UNROLL
      for (int way = 1; way < Ways; ++way) {
        const Place end_of_part = low + way * step;
        const bool is_part_taken = is_taken(suri::min(end_of_part, high) - 1);
        taken += is_part_taken && end_of_part <= high ? 1 : 0;
      }
      low += taken * step;
      high = suri::min(high, low + step - 1);
    }
    while (low < high) {
      const Place half = (low + high) >> 1;
      if (is_taken(half)) {
        low = half + 1;
      } else {
        high = half;
      }
    }
    return low;
  }

  Place begin;
  Place middle;
  Place end;
};

/// Keys that are sorted apart from the tile's others, by the threads from `first_thread` on.
struct TileSegment {
  int first_thread;
  int begin;
  int end;
};

/// A TileMerger's shared memory.
template <int Threads, bool IsSegmented>
struct MergeChecks {
  static constexpr bool is_segmented = IsSegmented;

  /// Where each thread's share starts in the first run.
  std::uint16_t splits[static_cast<unsigned>(Threads)];
  /// By a segment's first thread.
  int is_broken[IsSegmented ? static_cast<unsigned>(Threads) : 1U];
};

/// Works in place, on shared or global memory. Each thread has `Items` adjacent keys; an odd number avoids
/// bank conflicts. The caller puts a barrier before each member, and they end with one.
/// If it `IsPadded`, the tile has room for all threads' items and one more key, so that loads need no bound.
template <int Items, class TBlock, class Arrays, class Checks, class Less, bool IsPadded = false>
class TileMerger {
 public:
  SURI_FN TileMerger(const TBlock& block, Arrays tile, Checks& checks, const Less& less,
                     Site site = Site::here())
      : block_{block}, tile_{tile}, checks_{checks}, less_{less}, site_{site} {}

  /// `segment_of(thread)` gives a TileSegment, which has a thread for every `Items` keys.
  template <class SegmentOf>
  SURI_FN SURI_INLINE void sort_segments(int longest, const SegmentOf& segment_of) const {
    auto shares = block_.template per_thread<Share>();
    phase(shares, [&](int thread, Share& share) {
      begin_share(thread, share, segment_of(thread));
      sort_share(share);
    });
    SURI_NO_UNROLL
    for (int threads = 1; threads * Items < longest; threads *= 2) {
      merge_runs(shares, [&](int thread, const TileSegment& segment) {
        const int begin = segment.begin + ((thread - segment.first_thread) & -(2 * threads)) * Items;
        return RunPair<int>{begin, begin + threads * Items,
                            suri::min(begin + 2 * threads * Items, segment.end)};
      });
    }
  }

  SURI_FN SURI_INLINE void sort(int count) const {
    sort_segments(count, [&](int /*thread*/) { return TileSegment{0, 0, count}; });
  }

  /// Merges the sorted keys before `middle` with those from there on.
  SURI_FN SURI_INLINE void merge(int middle, int count) const {
    auto shares = block_.template per_thread<Share>();
    block_.each_unsynced(
        {block_.threads(), site_},
        [&](int thread, Share& share) { begin_share(thread, share, {0, 0, count}); }, shares);
    merge_runs(shares,
               [&](int /*thread*/, const TileSegment& /*all*/) { return RunPair<int>{0, middle, count}; });
  }

 private:
  using Item = typename Arrays::Item;

  struct Share {
    Item items[static_cast<unsigned>(Items)];
    TileSegment segment;
    int first;
    /// Where the next thread's share must start in the first run.
    int next_split;
  };

  template <class Shares, class F>
  SURI_FN SURI_INLINE void phase(Shares& shares, const F& body) const {
    block_.each_unsynced({block_.threads(), site_}, body, shares);
    block_.sync();
  }

  SURI_FN SURI_INLINE void begin_share(int thread, Share& share, const TileSegment& segment) const {
    share.segment = segment;
    share.first = segment.begin + (thread - segment.first_thread) * Items;
    if (thread == segment.first_thread) checks_.is_broken[segment.first_thread] = 0;
  }

  SURI_FN SURI_INLINE static void clear(Share& share) {
    SURI_UNROLL
    for (int i = 0; i < Items; ++i)  // NOLINT(*-loop-convert): a pointer would keep them out of registers.
      Arrays::clear(share.items[i]);
    share.next_split = 0;
  }

  /// Some place that may be read, for one that may lie past `end`.
  SURI_FN SURI_INLINE static int readable(int place, int end) {
    return IsPadded ? place : suri::min(place, end - 1);
  }

  /// An insertion sort with no indices but constants, so that the items stay in registers.
  SURI_FN SURI_INLINE void sort_share(const Share& share) const {
    const int count = share.segment.end - share.first;
    if (count < 2) return;
    Item items[static_cast<unsigned>(Items)];
    SURI_UNROLL
    for (int i = 0; i < Items; ++i) {
      Arrays::clear(items[i]);
      if (i < count) tile_.load(share.first + i, items[i]);
    }
    SURI_UNROLL
    for (int last = 1; last < Items; ++last) {
      if (last >= count) continue;
      SURI_UNROLL
      for (int i = last; i > 0; --i) order(items[i - 1], items[i]);
    }
    store_share(share, items);
  }

  SURI_FN SURI_INLINE void order(Item& a, Item& b) const {
    const bool swaps = less_(b.key.value, a.key.value);
    exchange_if(swaps, a.key.value, b.key.value);
    if constexpr (Arrays::has_values) exchange_if(swaps, a.value.value, b.value.value);
  }

  /// With selects: branches here would cost a copy of the registers for each path.
  template <class T>
  SURI_FN SURI_INLINE static void exchange_if(bool swaps, T& a, T& b) {
    const T was_a = a;
    const T was_b = b;
    a = swaps ? T(was_b) : T(was_a);
    b = swaps ? T(was_a) : T(was_b);
  }

  SURI_FN SURI_INLINE void store_share(const Share& share, const Item* items) const {
    const int count = share.segment.end - share.first;
    SURI_UNROLL
    for (int i = 0; i < Items; ++i) {
      if ((IsPadded && !Checks::is_segmented) || i < count) tile_.store(share.first + i, items[i]);
    }
  }

  template <class Shares, class RunsOf>
  SURI_FN SURI_INLINE void merge_runs(Shares& shares, const RunsOf& runs_of) const {
    const auto has_work = [](const Share& share, const RunPair<int>& runs) {
      return share.first < runs.end && runs.middle < runs.end;
    };
    phase(shares, [&](int thread, Share& share) {
      const RunPair<int> runs = runs_of(thread, share.segment);
      if (!has_work(share, runs)) return clear(share);
      const int split = runs.split(share.first, tile_.keys, less_);
      checks_.splits[thread] = static_cast<std::uint16_t>(split);
      merge_share(share, runs, split);
    });
    phase(shares, [&](int thread, const Share& share) {
      const RunPair<int> runs = runs_of(thread, share.segment);
      if (has_work(share, runs) && share.first + Items < runs.end &&
          share.next_split != checks_.splits[thread + 1])
        BlockAtomicRef<int>{checks_.is_broken[share.segment.first_thread]}.store(1, relaxed);
    });
    phase(shares, [&](int thread, const Share& share) {
      if (has_work(share, runs_of(thread, share.segment)) &&
          checks_.is_broken[share.segment.first_thread] == 0)
        store_share(share, share.items);
    });
  }

  /// Has no branches. Past the end of a run it loads some other key, which it never compares.
  SURI_FN SURI_INLINE void merge_share(Share& share, const RunPair<int>& runs, int split) const {
    int a = split;
    int b = runs.middle + share.first - split;
    auto head_a = tile_.keys[a];
    auto head_b = tile_.keys[readable(b, runs.end)];
    SURI_UNROLL
    for (int i = 0; i < Items; ++i) {
      const bool takes_b = b < runs.end && (a >= runs.middle || less_(head_b, head_a));
      share.items[i].key.value = head_a;
      if (takes_b) share.items[i].key.value = head_b;
      a += takes_b ? 0 : 1;
      b += takes_b ? 1 : 0;
      const int after = takes_b ? b : a;
      if constexpr (Arrays::has_values)
        share.items[i].value.value = tile_.values[readable(after - 1, runs.end)];
      const auto next = tile_.keys[readable(after, runs.end)];
      if (takes_b) {
        head_b = next;
      } else {
        head_a = next;
      }
    }
    share.next_split = a;
  }

  const TBlock& block_;
  Arrays tile_;
  Checks& checks_;
  const Less& less_;
  Site site_;
};

}  // namespace suri::detail
