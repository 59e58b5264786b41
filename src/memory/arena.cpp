#include "memory/arena.hpp"

#include <algorithm>

namespace suri::detail {

int Arena::tier_of(std::size_t bytes) noexcept {
  return bytes <= std::size_t{1} << 20 ? 0 : bytes <= std::size_t{16} << 20 ? 1 : 2;
}

Arena::Key Arena::key_of(const Allocation& range) noexcept {
  return {range.tier, range.bytes, reinterpret_cast<std::uintptr_t>(range.address)};
}

Allocation& Arena::make_range() {
  if (spare_records_.empty()) return records_.emplace_back();
  Allocation* range = spare_records_.back();
  spare_records_.pop_back();
  return *range;
}

void Arena::list(Allocation& range) {
  free_[range.inherited.timeline].emplace(key_of(range), &range);
  range.is_free = true;
}

void Arena::unlist(Allocation& range) {
  const auto ranges = free_.find(range.inherited.timeline);
  ranges->second.erase(key_of(range));
  if (ranges->second.empty()) free_.erase(ranges);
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
  return range;
}

void Arena::add_segment(Segment segment, int tier) {
  Allocation& range = make_range();
  range.address = segment.address;
  range.bytes = segment.bytes;
  range.tier = tier;
  range.inherited = {};
  range.before = range.after = nullptr;
  list(range);
}

Allocation* Arena::best_fit(std::size_t bytes, Timeline* timeline) {
  const auto ranges = free_.find(timeline);
  if (ranges == free_.end()) return nullptr;
  const int tier = tier_of(bytes);
  const auto fit = ranges->second.lower_bound({tier, bytes, 0});
  return fit != ranges->second.end() && fit->first.tier == tier ? fit->second : nullptr;
}

Allocation* Arena::take(std::size_t bytes, Timeline* stream) {
  Allocation* best = best_fit(bytes, nullptr);
  Allocation* own = stream != nullptr ? best_fit(bytes, stream) : nullptr;
  if (own != nullptr && (best == nullptr || own->bytes <= best->bytes)) best = own;
  if (best == nullptr) return nullptr;
  unlist(*best);
  return &cut(*best, bytes);
}

Allocation* Arena::take_joined(std::size_t bytes, Timeline* stream) {
  const auto own = free_.find(stream);
  if (stream == nullptr || own == free_.end()) return nullptr;
  const auto is_usable = [&](const Allocation* range) {
    return range != nullptr && range->is_free &&
           (range->inherited.timeline == nullptr || range->inherited.timeline == stream);
  };
  for (const auto& [key, start] : own->second) {
    Allocation* first = is_usable(start->before) ? start->before : start;
    std::size_t run = 0;
    for (const Allocation* range = first; is_usable(range) && run < bytes; range = range->after)
      run += range->bytes;
    if (key.tier != tier_of(bytes) || run < bytes) continue;
    unlist(*first);
    while (first->bytes < bytes) {
      unlist(*first->after);
      absorb_next(*first);
    }
    return &cut(*first, bytes);
  }
  return nullptr;
}

void Arena::give(Allocation& range) {
  taken_ -= range.bytes;
  if (has_passed(range.inherited)) range.inherited = {};
  const auto can_join = [&](const Allocation* other) {
    return other != nullptr && other->is_free && other->inherited.timeline == range.inherited.timeline;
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
  for (const auto& [timeline, ranges] : free_) {
    if (timeline == nullptr) continue;
    Point& latest = points.emplace_back(Point{timeline, 0});
    for (const auto& [key, range] : ranges) latest.tick = std::max(latest.tick, range->inherited.tick);
  }
  return points;
}

void Arena::settle() {
  std::vector<Allocation*> passed;
  for (const auto& [timeline, ranges] : free_) {
    if (timeline == nullptr) continue;
    for (const auto& [key, range] : ranges) {
      if (has_passed(range->inherited)) passed.push_back(range);
    }
  }
  for (Allocation* range : passed) {
    unlist(*range);
    taken_ += range->bytes;
    give(*range);
  }
}

std::size_t Arena::bytes_awaiting_others(const Timeline* stream) const {
  std::size_t bytes = 0;
  for (const auto& [timeline, ranges] : free_) {
    if (timeline == nullptr || timeline == stream) continue;
    for (const auto& [key, range] : ranges) bytes += key.bytes;
  }
  return bytes;
}

std::vector<Allocation*> Arena::idle_segments() const {
  std::vector<Allocation*> segments;
  const auto idle = free_.find(nullptr);
  if (idle == free_.end()) return segments;
  for (const auto& [key, range] : idle->second) {
    if (range->before == nullptr && range->after == nullptr) segments.push_back(range);
  }
  return segments;
}

void Arena::remove_segment(Allocation& segment) {
  unlist(segment);
  spare_records_.push_back(&segment);
}

}  // namespace suri::detail
