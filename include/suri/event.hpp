#pragma once

#include <suri/device.hpp>

namespace suri {

template <RuntimeApi TApi>
class StreamBase;

/// What Event, TimedEvent and EventRef can all do.
template <RuntimeApi TApi>
class EventBase {
 public:
  using NativeHandle = typename TApi::NativeEvent;

  /// Makes the event stand for all work enqueued on the stream so far.
  void record(const StreamBase<TApi>& stream) const {
    const detail::StreamHandle& on = detail::Access::handle(stream);
    detail::Recording recording{handle_, on};
    SURI_CHECK(TApi::event_record(NativeHandle(recording.native), typename TApi::NativeStream(on.native)));
    recording.done();
  }

  /// An event that was never recorded is done.
  [[nodiscard]] bool is_done() const {
    if constexpr (!TApi::events_outlive_streams) return detail::poll_event(handle_);
    const detail::HostWaitsForEvent query{handle_};
    if (query.native == nullptr) return true;
    if (SURI_CHECK_IGNORE(TApi::event_query(NativeHandle(query.native)), TApi::error_not_ready) !=
        TApi::success) {
      return false;
    }
    query.done();
    return true;
  }

  void wait(Wait how = Wait::spin) const {
    if constexpr (TApi::events_outlive_streams) {
      if (how == Wait::sleep) detail::wait_sleeping(handle_);
      const detail::HostWaitsForEvent wait{handle_};
      if (wait.native == nullptr) return;
      SURI_CHECK(TApi::event_synchronize(NativeHandle(wait.native)));
      wait.done();
    } else {
      detail::wait_by_polling(handle_, how);
    }
    detail::throw_input_error(handle_);
  }

  [[nodiscard]] Device<TApi> device() const {
    detail::require(handle_);
    return detail::Access::make<Device<TApi>>(handle_.device, no_init);
  }

  /// The native handle, or null if there is none.
  [[nodiscard]] NativeHandle get() const { return NativeHandle(detail::expose(handle_)); }

  explicit operator bool() const noexcept { return handle_.runtime != nullptr; }

  friend bool operator==(const EventBase& a, const EventBase& b) noexcept {
    return detail::is_same_event(a.handle_, b.handle_);
  }

 protected:
  friend detail::Access;
  EventBase() = default;
  explicit EventBase(const detail::EventHandle& handle) noexcept : handle_{handle} {}

  detail::EventHandle handle_;
};

template <RuntimeApi TApi, class Self>
class EventOwner;

/// An event that someone else owns.
template <RuntimeApi TApi = DefaultApi>
class EventRef : public EventBase<TApi> {
 public:
  EventRef() = default;
  EventRef(const EventBase<TApi>& event) noexcept : EventBase<TApi>{event} {}  // NOLINT(*-explicit-*)
  /// An owner that is a temporary would leave the ref dangling.
  template <class Self>
  EventRef(const EventOwner<TApi, Self>&&) = delete;

  EventRef(typename TApi::NativeEvent native,
           Device<TApi> device = Device<TApi>::current())  // NOLINT(*-explicit-*)
      : EventBase<TApi>{detail::borrow_event(detail::runtime<TApi>(), native, device.get())} {}
  template <detail::Integer Zero>
  EventRef(Zero, Device<TApi> = 0) = delete;
  EventRef(std::nullptr_t, Device<TApi> = 0) = delete;
};

EventRef(DefaultApi::NativeEvent, int) -> EventRef<>;

/// What Event and TimedEvent do as owners. `Self` is the one that derives from it.
template <RuntimeApi TApi, class Self>
class EventOwner : public EventBase<TApi> {
 public:
  /// Takes over a native event, which counts as recorded.
  static Self from_native_handle(typename TApi::NativeEvent native,
                                 Device<TApi> device = Device<TApi>::current()) {
    Self event{no_init};
    event.handle_ = detail::adopt_event(detail::runtime<TApi>(), native, device.get());
    return event;
  }
  template <detail::Integer Zero>
  static Self from_native_handle(Zero, Device<TApi> = 0) = delete;
  static Self from_native_handle(std::nullptr_t, Device<TApi> = 0) = delete;

  /// Hands the native event to the caller, who must destroy it.
  [[nodiscard]] typename TApi::NativeEvent release() {
    void* native = detail::release_event(this->handle_);
    this->handle_ = {};
    return typename TApi::NativeEvent(native);
  }

 protected:
  EventOwner() = default;
  EventOwner(int device, EventKind kind)
      : EventBase<TApi>{detail::acquire_event(detail::runtime<TApi>(), device, kind)} {}
  EventOwner(EventOwner&& other) noexcept : EventBase<TApi>{detail::take(other.handle_)} {}
  EventOwner& operator=(EventOwner&& other) noexcept {
    const detail::EventHandle taken = detail::take(other.handle_);
    detail::drop_event(this->handle_);
    this->handle_ = taken;
    return *this;
  }
  ~EventOwner() { detail::drop_event(this->handle_); }
};

/// A point in a stream that the host and other streams can wait for.
template <RuntimeApi TApi = DefaultApi>
class Event : public EventOwner<TApi, Event<TApi>> {
 public:
  Event() : Event{Device<TApi>::current()} {}
  explicit Event(Device<TApi> device) : EventOwner<TApi, Event>{device.get(), EventKind::plain} {}
  explicit Event(NoInit /*empty*/) noexcept {}
};

Event(int) -> Event<>;

}  // namespace suri
