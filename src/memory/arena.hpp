#pragma once

#include <deque>
#include <map>
#include <vector>

#include "memory/allocation.hpp"

namespace suri::detail {

/// Best-fit placement in segments taken from the driver. A free range is idle, or waits for one
/// point, its `inherited`; work on that point's stream may use it at once. It takes no lock and
/// makes no native call.
class Arena {
 public:
  struct Segment {
    std::byte* address;
    std::size_t bytes;
  };

  /// Small blocks have segments of their own, or one that lives long would pin a large segment.
  static int tier_of(std::size_t bytes) noexcept;

  void add_segment(Segment segment, int tier);

  /// The smallest range that is idle or waits for `stream`, cut to size. Null if there is none.
  Allocation* take(std::size_t bytes, Timeline* stream);
  /// Like take(), but joins ranges that wait for `stream` with their idle neighbours.
  Allocation* take_joined(std::size_t bytes, Timeline* stream);
  void give(Allocation& range);

  /// The latest point that ranges wait for, on each timeline.
  [[nodiscard]] std::vector<Point> awaited_points() const;
  /// Makes idle the ranges whose point is known to have passed.
  void settle();

  [[nodiscard]] std::size_t bytes_awaiting_others(const Timeline* stream) const;

  /// The segments that are idle as a whole, small ones first.
  [[nodiscard]] std::vector<Allocation*> idle_segments() const;
  void remove_segment(Allocation& segment);

  /// The bytes of all ranges that are taken.
  [[nodiscard]] std::size_t taken() const noexcept { return taken_; }

 private:
  struct Key {
    int tier;
    std::size_t bytes;
    std::uintptr_t address;
    friend auto operator<=>(const Key&, const Key&) = default;
  };
  using Ranges = std::map<Key, Allocation*>;

  static Key key_of(const Allocation& range) noexcept;
  Allocation* best_fit(std::size_t bytes, Timeline* timeline);
  Allocation& make_range();
  void list(Allocation& range);
  void unlist(Allocation& range);
  void absorb_next(Allocation& range);
  Allocation& cut(Allocation& range, std::size_t bytes);

  /// Free ranges by the timeline that they wait for. Idle ones are under null.
  std::map<Timeline*, Ranges> free_;
  std::deque<Allocation> records_;
  std::vector<Allocation*> spare_records_;
  std::size_t taken_ = 0;
};

}  // namespace suri::detail
