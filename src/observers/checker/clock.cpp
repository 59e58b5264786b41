#include "observers/checker/clock.hpp"

#include <algorithm>

namespace suri::detail::checked {

bool Clock::has(Mark mark) const noexcept {
  const auto found = std::ranges::lower_bound(marks_, mark.track, {}, &Mark::track);
  return found != marks_.end() && found->track == mark.track && found->tick >= mark.tick;
}

bool Clock::is_settled() const noexcept { return std::ranges::all_of(marks_, &Mark::is_settled); }

void Clock::add(Mark mark) {
  if (mark.is_settled()) return;
  const auto found = std::ranges::lower_bound(marks_, mark.track, {}, &Mark::track);
  if (found != marks_.end() && found->track == mark.track) {
    found->tick = std::max(found->tick, mark.tick);
  } else {
    marks_.insert(found, mark);
  }
}

void Clock::add(const Clock& other) {
  std::vector<Mark> both(marks_.size() + other.marks_.size());
  std::ranges::merge(marks_, other.marks_, both.begin(), [](Mark a, Mark b) {
    return a.track != b.track ? std::less{}(a.track, b.track) : a.tick > b.tick;
  });
  marks_.clear();
  for (const Mark mark : both) {
    if (!mark.is_settled() && (marks_.empty() || marks_.back().track != mark.track)) marks_.push_back(mark);
  }
}

void Clock::settle() const noexcept {
  for (const auto [track, tick] : marks_) track->settled = std::max(track->settled, tick);
}

void Track::add_to(Clock& clock) {
  clock.add(waited);
  clock.add(end());
}

void Track::settle() noexcept {
  waited.settle();
  settled = last;
}

std::shared_ptr<Track> Tracks::make(std::uint64_t number) {
  if (free_.empty()) {
    // Room for all, so that giving one back cannot throw.
    if (free_.capacity() == all_.size()) free_.reserve(2 * all_.size() + 1);
    free_.push_back(&all_.emplace_back());
  }
  Track* track = free_.back();
  free_.pop_back();
  track->number = number != 0 ? number : ++made_;
  return {track, [this](Track* unused) {
            *unused = {.last = unused->last, .settled = unused->last};
            free_.push_back(unused);
          }};
}

}  // namespace suri::detail::checked
