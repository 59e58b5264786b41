#pragma once

#include <suri/algorithm/detail/segment_tiles.hpp>
#include <suri/algorithm/detail/tagged_slot.hpp>
#include <suri/kernel/detail/pairwise.hpp>

namespace suri::detail {

/// A tree over the chunks of each cut segment, in the order of pairwise.hpp. The last of a node's children to
/// arrive combines them, so no thread waits for another's work. They pass through tagged slots, since a fence
/// would empty the L1 cache of a GPU.
template <class T>
class ChunkTotals {
  static constexpr int radix_bits = sizeof(T) <= 16 ? 3 : 1;
  static constexpr int radix = 1 << radix_bits;

 public:
  /// `before` needs it to keep its nodes.
  template <class TApi>
  ChunkTotals(Enqueuer<TApi>& enqueuer, Index tiles, bool keeps_nodes) : tiles_{tiles} {
    Index places = 0;
    for (Index level = tiles; level > 0; level >>= radix_bits) places += level + 1;
    if (keeps_nodes) nodes_ = detail::scratch_for<Slot<T>>(enqueuer, 2 * places);
    places_ = detail::scratch_for<Place>(enqueuer, places, Scratch::zeroed);
  }

  /// For one thread of the chunk's tile. Returns true for one chunk of each segment, whose total is then in
  /// `total`.
  SURI_CALLS_ANY
  template <class Op>
  SURI_FN SURI_INLINE bool post(const Chunk& chunk, Index tile, Slot<T>& total, const Op& op) const {
    Level level{0, tiles_, tile - chunk.number, chunk.number};
    for (Index count = chunk.count; count > 1; count = (count + radix - 1) >> radix_bits, level.ascend()) {
      if (nodes_ != nullptr) node(level, level.own) = total;
      const Index first = level.own & -radix;
      const auto children = static_cast<int>(suri::min<Index>(radix, count - first));
      if (children == 1) continue;
      Place* group = places_ + (level.base + level.first + first);
      const auto slot = [&](int child) -> Total& {
        return group[child].slots[child == 0 && first == 0 ? 1 : 0];
      };
      slot(static_cast<int>(level.own - first)).post(1, total.value);
      // The second child's counter belongs to no other segment.
      const AtomicRef arrived{group[1].arrivals};
      if (arrived.fetch_add(1, relaxed) + 1 < children) return false;
      arrived.store(0, relaxed);
      Slot<T> values[static_cast<std::size_t>(radix)];
      for (bool has_all = false; !has_all;) {
        has_all = true;
        SURI_UNROLL
        for (int i = 0; i < radix; ++i) {
          typename Total::Reading reading{1, total};
          if (i < children) reading = slot(i).read();
          values[i] = reading.content;
          has_all = has_all && reading.tag != 0;
        }
      }
      SURI_NO_UNROLL
      for (int i = 0; i < children; ++i) slot(i).clear();
      total = combine(values, children, op);
    }
    return true;
  }

  /// For a later kernel: the total of the chunks before this one, of which there must be one.
  SURI_CALLS_ANY
  template <class Op>
  [[nodiscard]] SURI_FN Slot<T> before(const Chunk& chunk, Index tile, const Op& op) const {
    Level level{0, tiles_, tile - chunk.number, chunk.number - 1};
    Slot<T> total = node(level, level.own);
    for (; level.own > 0; level.ascend()) {
      const auto earlier = static_cast<int>(level.own & (radix - 1));
      Slot<T> values[static_cast<std::size_t>(radix)];
      SURI_UNROLL
      for (int i = 0; i < radix; ++i)
        values[i] = i < earlier ? Slot<T>{node(level, level.own - earlier + i)} : Slot<T>{total};
      total = combine(values, earlier + 1, op);
    }
    return total;
  }

 private:
  using Total = TaggedSlot<T, Scope::device>;

  struct Place {
    Total slots[2];
    int arrivals;
  };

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

  SURI_CALLS_ANY
  template <class Op>
  [[nodiscard]] SURI_FN SURI_INLINE static Slot<T> combine(const Slot<T>* values, int count, const Op& op) {
    Slot<T> total;
    total.value = detail::fold_unrolled_until<radix, T>(count, op, [&](int i) { return values[i].value; });
    return total;
  }

  Index tiles_;
  Slot<T>* nodes_ = nullptr;
  Place* places_;
};

}  // namespace suri::detail
