#pragma once

#include <deque>
#include <map>
#include <vector>

#include "runtime/pools/allocation.hpp"

namespace suri::detail {

/// Best-fit placement in segments taken from the driver. A free range is idle, or waits for one point,
/// its `inherited`; work on that point's stream may use it at once. A block with uses on several streams
/// is unavailable until only one is left. No call takes more than logarithmic time for each range that it
/// changes. The owner locks.
class Arena {
 public:
  struct Segment {
    std::byte* address;
    std::size_t bytes;
  };

  /// Blocks share segments only with others of about their size, or a small one would pin a large segment.
  static int tier_of(std::size_t bytes) noexcept;

  /// Returns the first `bytes` of it.
  Allocation& add_segment(Segment segment, std::size_t bytes);

  /// The smallest range that is idle or waits for `stream`, cut to size. Null if there is none.
  Allocation* take(std::size_t bytes, WorkCounter* stream);
  /// The same from any tier.
  Allocation* take_anywhere(std::size_t bytes, WorkCounter* stream);
  /// The same from a range that waits for any stream.
  Allocation* take_pending(std::size_t bytes);
  /// Takes back a dropped block, whatever its uses.
  void give(Allocation& block);

  /// The latest point that anything waits for, on each work counter.
  [[nodiscard]] std::vector<Point> awaited_points() const;
  /// Makes the ranges whose points are known to have passed idle, or has them wait for their next point.
  void settle();

  /// Removes a segment that is idle as a whole, the smallest first. Its address is null if there is none.
  Segment take_idle_segment();
  [[nodiscard]] bool has_idle_segment() const noexcept { return !idle_segments_.empty(); }

  /// The bytes that were taken and not given back.
  [[nodiscard]] std::size_t taken() const noexcept { return taken_; }
  /// The bytes that were given back and are not yet idle.
  [[nodiscard]] std::size_t pending() const noexcept { return pending_; }

 private:
  struct Key {
    int tier;
    std::size_t bytes;
    std::uintptr_t address;
    friend auto operator<=>(const Key&, const Key&) = default;
  };
  struct SizeOf {
    using type = Key;  // NOLINT(*-identifier-naming)
    type operator()(const Allocation& range) const noexcept {
      return {range.tier, range.bytes, reinterpret_cast<std::uintptr_t>(range.address)};
    }
  };
  struct TickOf {
    using type = std::uint64_t;  // NOLINT(*-identifier-naming)
    type operator()(const Allocation& range) const noexcept { return range.inherited.tick; }
  };
  using Ranges = RangeSet<&Allocation::by_size, SizeOf>;

  /// What waits for one work counter.
  struct Backlog {
    Ranges free;
    /// The free ranges, and the blocks that wait for other streams too.
    RangeSet<&Allocation::by_state, TickOf> by_tick;
  };

  static Allocation* best_fit(Ranges& ranges, std::size_t bytes, int tier);
  Allocation* take_in_tier(std::size_t bytes, WorkCounter* stream, int tier);
  Allocation* take_joined(std::size_t bytes, WorkCounter* stream, int tier);
  Allocation& make_range();
  void list(Allocation& range);
  void unlist(Allocation& range);
  void put_back(Allocation& block);
  void join_and_list(Allocation& range);
  void absorb_next(Allocation& range);
  Allocation& cut(Allocation& range, std::size_t bytes);

  Ranges idle_;
  RangeSet<&Allocation::by_state, SizeOf> idle_segments_;
  std::map<WorkCounter*, Backlog> backlogs_;
  std::deque<Allocation> records_;
  std::vector<Allocation*> spare_records_;
  std::size_t taken_ = 0;
  std::size_t pending_ = 0;
};

}  // namespace suri::detail
