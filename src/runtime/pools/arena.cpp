#include "runtime/pools/arena.hpp"

#include <algorithm>

#include "runtime/pools/address_index.hpp"
#include "runtime/pools/block_cache.hpp"

namespace suri::detail {
namespace {

constexpr int tier_count = 16;

bool is_whole_segment(const Allocation& range) noexcept {
  return range.before == nullptr && range.after == nullptr;
}

void erase_from(auto& set, Allocation& range) noexcept { set.erase(set.iterator_to(range)); }

}  // namespace

int Arena::tier_of(std::size_t bytes) noexcept {
  // Up to 1 MiB, up to 16 MiB, and then four times as much each.
  if (bytes <= std::size_t{16} << 20) return bytes <= std::size_t{1} << 20 ? 0 : 1;
  return 1 + (static_cast<int>(std::bit_width((bytes - 1) >> 24)) + 1) / 2;
}

Allocation& Arena::make_range() {
  if (spare_records_.empty()) return records_.emplace_back();
  Allocation* range = spare_records_.back();
  spare_records_.pop_back();
  return *range;
}

void Arena::list(Allocation& range) {
  if (range.inherited.counter == nullptr) {
    idle_.insert(range);
    if (is_whole_segment(range)) idle_segments_.insert(range);
  } else {
    Backlog& backlog = backlogs_[range.inherited.counter];
    backlog.free.insert(range);
    backlog.by_tick.insert(backlog.by_tick.end(), range);
    pending_ += range.bytes;
  }
  range.is_free = true;
}

void Arena::unlist(Allocation& range) {
  if (range.inherited.counter == nullptr) {
    erase_from(idle_, range);
    if (is_whole_segment(range)) erase_from(idle_segments_, range);
  } else {
    Backlog& backlog = backlogs_[range.inherited.counter];
    erase_from(backlog.free, range);
    erase_from(backlog.by_tick, range);
    pending_ -= range.bytes;
  }
  range.is_free = false;
}

void Arena::absorb_next(Allocation& range) {
  Allocation& next = *range.after;
  range.bytes += next.bytes;
  if (next.inherited.tick > range.inherited.tick) range.inherited = next.inherited;
  range.after = next.after;
  if (range.after != nullptr) range.after->before = &range;
  spare_records_.push_back(&next);
}

Allocation& Arena::cut(Allocation& range, std::size_t bytes) {
  if (range.bytes > bytes) {
    Allocation& rest = make_range();
    rest.address = range.address + bytes;
    rest.bytes = range.bytes - bytes;
    rest.tier = range.tier;
    rest.inherited = range.inherited;
    rest.before = &range;
    rest.after = range.after;
    if (rest.after != nullptr) rest.after->before = &rest;
    range.after = &rest;
    range.bytes = bytes;
    list(rest);
  }
  taken_ += bytes;
  range.holds_zeros = false;
  AddressIndex::add(range);
  return range;
}

Allocation& Arena::add_segment(Segment segment, std::size_t bytes) {
  Allocation& range = make_range();
  range.address = segment.address;
  range.bytes = segment.bytes;
  range.tier = tier_of(bytes);
  range.inherited = {};
  range.before = range.after = nullptr;
  AddressIndex::add_segment(segment.address, segment.bytes);
  return cut(range, bytes);
}

Allocation* Arena::best_fit(Ranges& ranges, std::size_t bytes, int tier) {
  const auto fit = ranges.lower_bound(Key{tier, bytes, 0});
  return fit != ranges.end() && fit->tier == tier ? &*fit : nullptr;
}

Allocation* Arena::take(std::size_t bytes, WorkCounter* stream) {
  return take_in_tier(bytes, stream, tier_of(bytes));
}

Allocation* Arena::take_anywhere(std::size_t bytes, WorkCounter* stream) {
  for (int tier = 0; tier < tier_count; ++tier) {
    if (Allocation* block = take_in_tier(bytes, stream, tier)) return block;
  }
  return nullptr;
}

Allocation* Arena::take_pending(std::size_t bytes) {
  for (const auto& [counter, backlog] : backlogs_) {
    if (Allocation* block = take_anywhere(bytes, counter)) return block;
  }
  return nullptr;
}

Allocation* Arena::take_in_tier(std::size_t bytes, WorkCounter* stream, int tier) {
  Allocation* best = best_fit(idle_, bytes, tier);
  const auto backlog = backlogs_.find(stream);
  Allocation* own = backlog != backlogs_.end() ? best_fit(backlog->second.free, bytes, tier) : nullptr;
  if (own != nullptr && (best == nullptr || own->bytes <= best->bytes)) best = own;
  if (best == nullptr) return backlog != backlogs_.end() ? take_joined(bytes, stream, tier) : nullptr;
  unlist(*best);
  return &cut(*best, bytes);
}

/// Joins one of the largest ranges that wait for the stream with its idle neighbours.
Allocation* Arena::take_joined(std::size_t bytes, WorkCounter* stream, int tier) {
  constexpr int most_tries = 32;
  Ranges& own = backlogs_[stream].free;
  const auto is_usable = [&](const Allocation* range) {
    return range != nullptr && range->is_free &&
           (range->inherited.counter == nullptr || range->inherited.counter == stream);
  };
  auto start = Ranges::reverse_iterator{own.lower_bound(Key{tier + 1, 0, 0})};
  for (int tries = 0; tries < most_tries && start != own.rend() && start->tier == tier; ++tries, ++start) {
    Allocation* first = is_usable(start->before) ? start->before : &*start;
    std::size_t run = 0;
    for (const Allocation* range = first; is_usable(range) && run < bytes; range = range->after)
      run += range->bytes;
    if (run < bytes) continue;
    unlist(*first);
    while (first->bytes < bytes) {
      unlist(*first->after);
      absorb_next(*first);
    }
    return &cut(*first, bytes);
  }
  return nullptr;
}

void Arena::give(Allocation& block) {
  taken_ -= block.bytes;
  AddressIndex::remove(block);
  put_back(block);
}

void Arena::put_back(Allocation& block) {
  if (BlockCache::fold_uses(block)) return join_and_list(block);
  // The use on its own stream comes last, and once that alone is left, the stream may have it again.
  block.inherited = block.uses.front();
  auto& by_tick = backlogs_[block.inherited.counter].by_tick;
  by_tick.insert(by_tick.end(), block);
  pending_ += block.bytes;
}

void Arena::join_and_list(Allocation& range) {
  const auto can_join = [&](const Allocation* other) {
    return other != nullptr && other->is_free && other->inherited.counter == range.inherited.counter;
  };
  while (can_join(range.after)) {
    unlist(*range.after);
    absorb_next(range);
  }
  Allocation* joined = &range;
  while (can_join(joined->before)) {
    joined = joined->before;
    unlist(*joined);
    absorb_next(*joined);
  }
  list(*joined);
}

std::vector<Point> Arena::awaited_points() const {
  std::vector<Point> points;
  for (const auto& [counter, backlog] : backlogs_) {
    if (!backlog.by_tick.empty()) points.push_back({counter, backlog.by_tick.rbegin()->inherited.tick});
  }
  return points;
}

void Arena::settle() {
  for (auto& [counter, backlog] : backlogs_) {
    while (!backlog.by_tick.empty() && counter->has_passed(backlog.by_tick.begin()->inherited.tick)) {
      Allocation& range = *backlog.by_tick.begin();
      if (range.is_free) {
        unlist(range);
        range.inherited = {};
        join_and_list(range);
      } else {
        backlog.by_tick.erase(backlog.by_tick.begin());
        pending_ -= range.bytes;
        put_back(range);
      }
    }
  }
  std::erase_if(backlogs_, [](const auto& entry) { return entry.second.by_tick.empty(); });
}

Arena::Segment Arena::take_idle_segment() {
  if (idle_segments_.empty()) return {};
  Allocation& range = *idle_segments_.begin();
  unlist(range);
  spare_records_.push_back(&range);
  AddressIndex::remove_segment(range.address, range.bytes);
  return {range.address, range.bytes};
}

}  // namespace suri::detail
