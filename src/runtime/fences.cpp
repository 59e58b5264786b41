#include "runtime/fences.hpp"

#include <algorithm>

namespace suri::detail {

void Fences::record(Driver& driver, void* stream, std::uint64_t tick) {
  constexpr std::size_t most = 64;
  if (spare_.empty() && pending_.size() < most) {
    spare_.reserve(pending_.size() + 1);
    spare_.push_back(driver.event_create(EventKind::plain));
  }
  if (spare_.empty()) retract();
  driver.event_record(spare_.back(), stream);
  pending_.push_back({tick, spare_.back()});
  spare_.pop_back();
}

void Fences::retract() noexcept {
  spare_.push_back(pending_.back().event);
  pending_.pop_back();
}

void Fences::clear() noexcept {
  while (!pending_.empty()) retract();
}

std::uint64_t Fences::poll(Driver& driver) {
  // The newest first, since a stream that has caught up then takes one query.
  auto end = pending_.end();
  if (!pending_.empty() && !driver.event_is_done(pending_.back().event)) {
    end = std::partition_point(pending_.begin(), end - 1,
                               [&](const Fence& fence) { return driver.event_is_done(fence.event); });
  }
  const std::uint64_t passed = end == pending_.begin() ? 0 : std::prev(end)->tick;
  for (auto fence = pending_.begin(); fence != end; ++fence) spare_.push_back(fence->event);
  pending_.erase(pending_.begin(), end);
  return passed;
}

void* Fences::covering(std::uint64_t tick) const noexcept {
  const auto found = std::ranges::lower_bound(pending_, tick, {}, &Fence::tick);
  return found != pending_.end() ? found->event : nullptr;
}

}  // namespace suri::detail
