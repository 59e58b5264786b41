// A block sorts a tile by one digit in shared memory, so that its stores are coalesced.
#pragma once

#include <suri/algorithm/detail/digit_passes.hpp>
#include <suri/kernel/detail/warp.hpp>
#include <suri/kernel/operators.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

inline constexpr int grouping_threads = 256;
/// Each thread looks after two digits.
inline constexpr int grouping_digit_bits = 9;
inline constexpr int grouping_digits = 1 << grouping_digit_bits;

/// One value for each of a thread's two digits.
template <class T>
struct alignas(2 * sizeof(T)) DigitPair {
  T at[2];
};

/// A thread's share of a tile. Each warp has consecutive items, so that its ranks keep their order.
template <class Key, class Member>
class DigitTile {
 public:
  using Pass = DigitPass<Key, Member>;
  using Code = typename Pass::Code;
  /// Arithmetic on it wraps around.
  using Position = std::conditional_t<sizeof(Member) <= 4, std::uint32_t, std::uint64_t>;
  struct alignas(2 * suri::max(sizeof(Code), sizeof(Position))) Item {
    Code code;
    Position member;
  };
  static constexpr int items = 128 / sizeof(Item);
  static constexpr int size = items * grouping_threads;
  static constexpr int most_warps = grouping_threads / min_warp_size;

  struct Shared {
    Item sorted[size];
    /// Each warp's counts, and later the places in the tile of its first items.
    DigitPair<std::uint16_t> of_warps[most_warps][grouping_threads];
    /// From a place in the tile to one in the output.
    Position distances[grouping_digits];
    WarpTotals<Index, grouping_threads> totals;
  };

  /// Where the items with a thread's two digits begin.
  struct Starts {
    DigitPair<unsigned> in_tile;
    DigitPair<Index> in_output;
  };

  SURI_DEVICE DigitTile(const Pass& pass, Shared& shared, Index number)
      : pass_{pass},
        shared_{shared},
        first_{number * size},
        count_{static_cast<int>(suri::min<Index>(pass.size - first_, size))} {}

  SURI_DEVICE void load_keys() { load(pass_.keys, codes_); }

  SURI_DEVICE void load_members() {
    if (pass_.members != nullptr) return load(pass_.members, members_);
    SURI_UNROLL
    for (int k = 0; k < items; ++k) members_[k] = static_cast<Position>(first_ + place_of(k));
  }

  /// Mends the bad keys, and gives the padding the greatest digit, so that it stays last.
  SURI_DEVICE void check_keys(const BadItems& bad_keys) {
    Code greatest = 0;
    SURI_UNROLL
    for (int k = 0; k < items; ++k) greatest = suri::max(greatest, codes_[k]);
    if (greatest <= pass_.range.last && count_ == size) return;
    int first_bad = size;
    SURI_UNROLL
    for (int k = items - 1; k >= 0; --k) {
      if (codes_[k] > pass_.range.last) first_bad = place_of(k);
      codes_[k] = place_of(k) < count_ ? pass_.range.group_of(codes_[k]) : ~Code{0};
    }
    if (first_bad < size) bad_keys.report(first_ + first_bad);
  }

  /// Finds how many items before each have its digit, in this warp.
  SURI_DEVICE void rank_in_warp() {
    for (int pair = warp_.lane; pair < grouping_threads; pair += warp_.size)
      shared_.of_warps[warp_.index][pair] = {};
    warp_.size == 32 ? rank_in_warp_of<std::uint32_t>() : rank_in_warp_of<std::uint64_t>();
  }

  /// `totals` count the thread's digits in all tiles.
  SURI_DEVICE Starts find_starts(const DigitPair<Index>& totals) {
    gpu::ThreadBlock::barrier();
    // Two counts in one word, which cannot carry into each other.
    const auto word = [&](int w) { return suri::bit_cast<unsigned>(shared_.of_warps[w][thread()]); };
    unsigned both = 0;
    SURI_UNROLL
    for (int w = 0; w < warp_.count; ++w) both += word(w);
    const unsigned even = both & 0xffff;
    const unsigned odd = both >> 16;
    // One scan serves both: the tile's counts take the low 16 bits.
    const Index own = (totals.at[0] + totals.at[1]) << 16 | (even + odd);
    const Index before =
        detail::scan_threads(warp_, shared_.totals, own, Plus{}, grouping_threads).through - own;
    const auto start = static_cast<unsigned>(before & 0xffff);
    unsigned starts = start | (start + even) << 16;
    SURI_UNROLL
    for (int w = 0; w < warp_.count; ++w) {
      const unsigned counted = word(w);
      shared_.of_warps[w][thread()] = suri::bit_cast<DigitPair<std::uint16_t>>(starts);
      starts += counted;
    }
    return {{{start, start + even}}, {{before >> 16, (before >> 16) + totals.at[0]}}};
  }

  /// `earlier` count the thread's digits in the tiles before.
  SURI_DEVICE void sort(const Starts& starts, const DigitPair<Position>& earlier) {
    SURI_UNROLL
    for (int d = 0; d < 2; ++d) {
      shared_.distances[2 * thread() + d] =
          static_cast<Position>(starts.in_output.at[d]) + earlier.at[d] - starts.in_tile.at[d];
    }
    gpu::ThreadBlock::barrier();
    SURI_UNROLL
    for (int k = 0; k < items; ++k) shared_.sorted[counter_of(k) + ranks_[k]] = {codes_[k], members_[k]};
  }

  SURI_DEVICE void store() const {
    gpu::ThreadBlock::barrier();
    if (count_ < size) {
      SURI_NO_UNROLL
      for (int place = thread(); place < count_; place += grouping_threads) store_item(place);
    } else {
      SURI_UNROLL
      for (int k = 0; k < items; ++k) store_item(thread() + k * grouping_threads);
    }
  }

 private:
  SURI_DEVICE static int thread() { return gpu::ThreadBlock::thread(); }
  [[nodiscard]] SURI_DEVICE int place_of(int k) const {
    return (warp_.index * items + k) * warp_.size + warp_.lane;
  }
  [[nodiscard]] SURI_DEVICE std::uint16_t& counter_of(int k) const {
    return reinterpret_cast<std::uint16_t*>(shared_.of_warps[warp_.index])[pass_.digit_of(codes_[k])];
  }

  template <class From, class To>
  SURI_DEVICE void load(const From* from, To (&to)[items]) const {
    from += first_ + place_of(0);
    if (count_ == size) {
      SURI_UNROLL
      for (int k = 0; k < items; ++k) to[k] = static_cast<To>(from[k * warp_.size]);
    } else {
      SURI_UNROLL
      for (int k = 0; k < items; ++k)
        to[k] = place_of(k) < count_ ? static_cast<To>(from[k * warp_.size]) : 0;
    }
  }

  template <class Lanes>
  SURI_DEVICE void rank_in_warp_of() {
    // A ballot for each bit leaves the lanes that have the same digit.
    Lanes equals[items];
    SURI_UNROLL
    for (int k = 0; k < items; ++k) equals[k] = ~Lanes{0};
    SURI_NO_UNROLL
    for (int b = 0; b < pass_.bits; ++b) {
      const Code bit = Code{1} << (pass_.shift + b);
      SURI_UNROLL
      for (int k = 0; k < items; ++k) {
        const bool is_set = (codes_[k] & bit) != 0;
        const auto set = static_cast<Lanes>(warp_.ballot(is_set));
        equals[k] &= is_set ? set : ~set;
      }
    }
    const Lanes own = Lanes{1} << warp_.lane;
    SURI_UNROLL
    for (int k = 0; k < items; ++k) {
      gpu::ThreadBlock::warp_barrier();
      ranks_[k] = counter_of(k) + static_cast<unsigned>(suri::popcount(equals[k] & (own - 1)));
      gpu::ThreadBlock::warp_barrier();
      // The last of equals counts them all.
      if (equals[k] <= (own | (own - 1))) counter_of(k) = static_cast<std::uint16_t>(ranks_[k] + 1);
    }
  }

  SURI_DEVICE void store_item(int place) const {
    const Item item = shared_.sorted[place];
    const Position to = shared_.distances[pass_.digit_of(item.code)] + static_cast<Position>(place);
    pass_.sorted_members[to] = static_cast<Member>(item.member);
    if (pass_.sorted_keys != nullptr) pass_.sorted_keys[to] = static_cast<Key>(item.code);
  }

  const Pass& pass_;
  Shared& shared_;
  Index first_;
  int count_;
  Warp<gpu::ThreadBlock> warp_{grouping_threads};
  Code codes_[items];
  unsigned ranks_[items];
  Position members_[items];
};

}  // namespace suri::detail

#endif
