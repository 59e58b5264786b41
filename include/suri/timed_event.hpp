#pragma once

#include <chrono>
#include <suri/stream.hpp>

namespace suri {

/// An event that takes the device's time. It records itself when it is built.
template <RuntimeApi TApi = DefaultApi>
class TimedEvent : public EventOwner<TApi, TimedEvent<TApi>> {
 public:
  explicit TimedEvent(const StreamBase<TApi>& stream)
      : EventOwner<TApi, TimedEvent>{stream.device().get(), EventKind::timed} {
    this->record(stream);
  }
  explicit TimedEvent(NoInit /*empty*/) noexcept {}
};

/// Waits for both events and gives the time between them.
template <RuntimeApi TApi>
std::chrono::nanoseconds operator-(const EventBase<TApi>& end, const EventBase<TApi>& start) {
  using Native = typename TApi::NativeEvent;
  detail::require_timable(detail::Access::handle(start), detail::Access::handle(end));
  start.wait();
  end.wait();
  const detail::HostWaitsForEvent first{detail::Access::handle(start)};
  const detail::HostWaitsForEvent last{detail::Access::handle(end)};
  std::int64_t nanoseconds = 0;
  SURI_CHECK(TApi::event_elapsed(&nanoseconds, Native(first.native), Native(last.native)));
  return std::chrono::nanoseconds{nanoseconds};
}

}  // namespace suri
