#include "observers/checker/clock.hpp"

#include <algorithm>

namespace suri::detail::checked {

bool Clock::has(Epoch epoch) const noexcept {
  const auto found = std::ranges::lower_bound(epochs_, epoch.track, {}, &Epoch::track);
  return found != epochs_.end() && found->track == epoch.track && found->tick >= epoch.tick;
}

bool Clock::is_settled() const noexcept { return std::ranges::all_of(epochs_, &Epoch::is_settled); }

void Clock::add(Epoch epoch) {
  if (epoch.is_settled()) return;
  const auto found = std::ranges::lower_bound(epochs_, epoch.track, {}, &Epoch::track);
  if (found != epochs_.end() && found->track == epoch.track) {
    found->tick = std::max(found->tick, epoch.tick);
  } else {
    epochs_.insert(found, epoch);
  }
}

void Clock::add(const Clock& other) {
  std::vector<Epoch> both(epochs_.size() + other.epochs_.size());
  std::ranges::merge(epochs_, other.epochs_, both.begin(), [](Epoch a, Epoch b) {
    return a.track != b.track ? std::less{}(a.track, b.track) : a.tick > b.tick;
  });
  epochs_.clear();
  for (const Epoch epoch : both) {
    if (!epoch.is_settled() && (epochs_.empty() || epochs_.back().track != epoch.track))
      epochs_.push_back(epoch);
  }
}

void Clock::settle() const noexcept {
  for (const auto [track, tick] : epochs_) track->settled = std::max(track->settled, tick);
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
