#include "runtime/progress_events.hpp"

#include <algorithm>

namespace suri::detail {
namespace {

/// For an event whose capture, if it was in one, has ended.
bool was_captured(DynamicApi& api, void* event) {
  const int status = api.traits.event_query(event);
  if (status == api.traits.success) return false;
  api.clear_last_error();
  return status != api.traits.error_not_ready && api.error_kind(status) != ErrorKind::device_fault;
}

}  // namespace

void ProgressEvents::record(DynamicApi& api, void* stream, std::uint64_t tick) {
  constexpr std::size_t most = 64;
  if (spare_.empty() && pending_.size() < most) {
    spare_.reserve(pending_.size() + 1);
    spare_.push_back(api.event_create(EventKind::plain));
  }
  if (spare_.empty()) retract();
  api.event_record(spare_.back(), stream);
  pending_.push_back({tick, spare_.back()});
  spare_.pop_back();
}

bool ProgressEvents::record_unless_captured(DynamicApi& api, void* stream, std::uint64_t tick) {
  record(api, stream, tick);
  // A whole capture may also have come and gone meanwhile.
  const bool is_captured = api.stream_is_capturing(stream) ||
                           (api.traits.events_outlive_streams && was_captured(api, pending_.back().event));
  if (is_captured) retract();
  return !is_captured;
}

void ProgressEvents::retract() noexcept {
  spare_.push_back(pending_.back().event);
  pending_.pop_back();
}

void ProgressEvents::clear() noexcept {
  while (!pending_.empty()) retract();
}

std::uint64_t ProgressEvents::poll(DynamicApi& api) {
  // The newest first, since a stream that has caught up then takes one query.
  auto end = pending_.end();
  if (!pending_.empty() && !api.event_is_done(pending_.back().event)) {
    end = std::partition_point(pending_.begin(), end - 1,
                               [&](const Record& record) { return api.event_is_done(record.event); });
  }
  const std::uint64_t passed = end == pending_.begin() ? 0 : std::prev(end)->tick;
  for (auto record = pending_.begin(); record != end; ++record) spare_.push_back(record->event);
  pending_.erase(pending_.begin(), end);
  return passed;
}

void* ProgressEvents::covering(std::uint64_t tick) const noexcept {
  const auto found = std::ranges::lower_bound(pending_, tick, {}, &Record::tick);
  return found != pending_.end() ? found->event : nullptr;
}

}  // namespace suri::detail
