#pragma once

#include <suri/algorithm/detail/segment_tiles.hpp>
#include <suri/kernel/detail/slot.hpp>

namespace suri::detail {

/// A tree over the chunks of each cut segment, in the order of pairwise.hpp. The last of a node's children to
/// arrive combines them, so no thread waits.
template <class T>
class ChunkTotals {
  static constexpr int radix_bits = sizeof(T) <= 16 ? 3 : 1;
  static constexpr int radix = 1 << radix_bits;

 public:
  template <class TApi>
  ChunkTotals(Enqueuer<TApi>& enqueuer, Index tiles) : tiles_{tiles} {
    Index places = 0;
    for (Index level = tiles; level > 0; level >>= radix_bits) places += level + 1;
    nodes_ = detail::scratch_for<Slot<T>>(enqueuer, 2 * places);
    arrivals_ = detail::scratch_for<int>(enqueuer, places, Scratch::zeroed);
  }

  /// For one thread of the chunk's tile. Returns true for one chunk of each segment, whose total is then in
  /// `total`.
  SURI_CALLS_ANY
  template <class Op>
  SURI_FN bool post(const Chunk& chunk, Index tile, Slot<T>& total, const Op& op) const {
    Level level{0, tiles_, tile - chunk.number, chunk.number};
    for (Index count = chunk.count; count > 1; count = (count + radix - 1) >> radix_bits, level.ascend()) {
      node(level, level.own) = total;
      const Index first = level.own & -radix;
      const auto children = static_cast<int>(suri::min<Index>(radix, count - first));
      if (children == 1) continue;
      // The second child's place belongs to no other segment.
      const AtomicRef arrived{arrivals_[level.base + level.first + first + 1]};
      if (arrived.fetch_add(1, acq_rel) + 1 < children) return false;
      arrived.store(0, relaxed);
      total = combine(level, first, children - 1, node(level, first + children - 1), op);
    }
    return true;
  }

  /// For a later kernel: the total of the chunks before this one, of which there must be one.
  SURI_CALLS_ANY
  template <class Op>
  [[nodiscard]] SURI_FN Slot<T> before(const Chunk& chunk, Index tile, const Op& op) const {
    Level level{0, tiles_, tile - chunk.number, chunk.number - 1};
    Slot<T> total = node(level, level.own);
    for (; level.own > 0; level.ascend())
      total = combine(level, level.own & -radix, static_cast<int>(level.own & (radix - 1)), total, op);
    return total;
  }

 private:
  struct Level {
    SURI_FN void ascend() {
      base += size + 1;
      size >>= radix_bits;
      first >>= radix_bits;
      own >>= radix_bits;
    }

    Index base;
    Index size;
    /// The place of the segment's first node, and the number of the caller's among the segment's.
    Index first;
    Index own;
  };

  /// A segment's first node may have the place of the last one of the segment before.
  [[nodiscard]] SURI_FN Slot<T>& node(const Level& level, Index number) const {
    return nodes_[2 * (level.base + level.first + number) + (number == 0 ? 1 : 0)];
  }

  /// The total of `count` nodes and then `last`.
  SURI_CALLS_ANY
  template <class Op>
  [[nodiscard]] SURI_FN Slot<T> combine(const Level& level, Index first, int count, const Slot<T>& last,
                                        const Op& op) const {
    Slot<T> values[static_cast<std::size_t>(radix)];
    SURI_UNROLL
    for (int i = 0; i < radix; ++i) values[i] = i < count ? Slot<T>{node(level, first + i)} : Slot<T>{last};
    SURI_UNROLL
    for (int half = 1; half < radix; half *= 2) {
      SURI_UNROLL
      for (int i = 0; i < radix; i += 2 * half) {
        if (i + half <= count) values[i].value = static_cast<T>(op(values[i].value, values[i + half].value));
      }
    }
    return values[0];
  }

  Index tiles_;
  Slot<T>* nodes_;
  int* arrivals_;
};

}  // namespace suri::detail
