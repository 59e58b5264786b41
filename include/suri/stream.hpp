#pragma once

#include <suri/event.hpp>

namespace suri {

namespace detail {

template <class F, HostTaskKind Kind>
class HostTaskOf final : public HostTask {
 public:
  explicit HostTaskOf(F function) : function_{static_cast<F&&>(function)} {}

  void run([[maybe_unused]] const std::exception_ptr& error) override {
    if constexpr (Kind == HostTaskKind::completion) {
      function_(error);
    } else {
      function_();
    }
  }

 private:
  F function_;
};

}  // namespace detail

/// Text that need only last for the call that it is passed to.
class Label {
 public:
  Label(const char* text) noexcept  // NOLINT(*-explicit-*)
      : Label{text, text != nullptr ? __builtin_strlen(text) : 0} {}

  template <class Text>
    requires requires(const Text& text) { static_cast<const char*>(text.data()) + text.size(); }
  Label(const Text& text) noexcept : Label{text.data(), text.size()} {}  // NOLINT(*-explicit-*)

  static constexpr int max_size = 1024;
  const char* data;
  int size;

 private:
  Label(const char* text, std::size_t length) noexcept
      : data{text}, size{length < max_size ? static_cast<int>(length) : max_size} {}
};

template <RuntimeApi TApi>
class LabelledStream;
template <RuntimeApi TApi>
class LentStream;
template <RuntimeApi TApi>
class Stream;
template <RuntimeApi TApi>
class SharedStream;
template <RuntimeApi TApi>
class StreamRef;

/// What Stream, SharedStream, LentStream, StreamRef and a labelled stream can all do.
template <RuntimeApi TApi = DefaultApi>
class StreamBase {
 public:
  using NativeHandle = typename TApi::NativeStream;

  [[nodiscard]] Event<TApi> record_event() const {
    Event<TApi> event{device()};
    event.record(*this);
    return event;
  }
  void record_event(const EventBase<TApi>& event) const { event.record(*this); }

  /// Holds later work back until the event's present record is done. The host goes on.
  void wait_event(const EventBase<TApi>& event) const {
    detail::StreamWaitsForEvent wait{handle_, detail::Access::handle(event)};
    if (wait.native != nullptr)
      SURI_CHECK(TApi::stream_wait_event(native(), typename TApi::NativeEvent(wait.native)));
    wait.done();
  }

  /// Runs `function()` on the host, in stream order. The next synchronize throws what it throws.
  template <class F>
    requires std::is_invocable_v<F&>
  void enqueue(F function, Site site = Site::here()) const {
    enqueue_task<detail::HostTaskKind::function>(static_cast<F&&>(function), site);
  }

  /// Calls `callback(error)` once the work so far has ended, well or badly. `error` is null, or
  /// what a synchronize would have thrown.
  template <class F>
    requires std::is_invocable_v<F&, const std::exception_ptr&>
  void on_completion(F callback, Site site = Site::here()) const {
    enqueue_task<detail::HostTaskKind::completion>(static_cast<F&&>(callback), site);
  }

  void synchronize(Wait how = Wait::spin, Site site = Site::here()) const {
    const detail::HostWaitsForStream wait{handle_, "synchronize", site};
    if (how == Wait::sleep) {
      detail::synchronize_sleeping(handle_);
    } else {
      SURI_CHECK(TApi::stream_synchronize(native()));
    }
    wait.done();
    wait.rethrow();
  }

  [[nodiscard]] bool is_done(Site site = Site::here()) const {
    const detail::HostWaitsForStream query{handle_, "is_done", site};
    if (SURI_CHECK_IGNORE(TApi::stream_query(native()), TApi::error_not_ready) != TApi::success) return false;
    query.done();
    return true;
  }

  /// The stream with a name for one call, which errors and profilers show.
  [[nodiscard]] LabelledStream<TApi> labelled(Label label) const noexcept { return {*this, label}; }

  [[nodiscard]] StreamRef<TApi> unlabelled() const& noexcept {
    return StreamRef<TApi>{detail::StreamHandle{.runtime = handle_.runtime,
                                                .native = handle_.native,
                                                .state = handle_.state,
                                                .lent = handle_.lent,
                                                .device = handle_.device}};
  }

  /// An owner that is a temporary would leave the ref dangling.
  void unlabelled() const&& = delete;

  [[nodiscard]] Device<TApi> device() const {
    detail::require(handle_);
    return detail::Access::make<Device<TApi>>(handle_.device, no_init);
  }

  /// The native handle. An empty stream throws, since null would mean the default stream.
  [[nodiscard]] NativeHandle get() const { return NativeHandle(detail::expose(handle_)); }

  explicit operator bool() const noexcept { return handle_.runtime != nullptr; }

  friend bool operator==(const StreamBase& a, const StreamBase& b) noexcept {
    return a.handle_.runtime == b.handle_.runtime && a.handle_.native == b.handle_.native &&
           a.handle_.device == b.handle_.device;
  }

 protected:
  friend detail::Access;
  StreamBase() = default;
  explicit StreamBase(const detail::StreamHandle& handle) noexcept : handle_{handle} {}
  // A copy by anyone else could outlive a label.
  StreamBase(const StreamBase&) = default;
  StreamBase& operator=(const StreamBase&) = default;

  void replace_owned(const detail::StreamHandle& handle) noexcept {
    detail::drop_stream(handle_);
    handle_ = handle;
  }

  NativeHandle release_owned() {
    void* native = detail::release_stream(handle_);
    handle_ = {};
    return NativeHandle(native);
  }

  detail::StreamHandle handle_;

 private:
  [[nodiscard]] NativeHandle native() const noexcept { return NativeHandle(handle_.native); }

  template <detail::HostTaskKind Kind, class F>
  void enqueue_task(F function, Site site) const {
    detail::enqueue_host_task(handle_, new detail::HostTaskOf<F, Kind>{static_cast<F&&>(function)}, Kind,
                              site);
  }
};

/// It has a copy of the text, so it may be kept for several calls.
template <RuntimeApi TApi>
class LabelledStream : public StreamBase<TApi> {
 public:
  LabelledStream(const StreamBase<TApi>& stream, Label label) noexcept : StreamBase<TApi>{stream} {
    if (label.size > 0) __builtin_memcpy(text_, label.data, static_cast<std::size_t>(label.size));
    this->handle_.label = text_;
    this->handle_.label_size = label.size;
  }
  LabelledStream(const LabelledStream&) = delete;
  LabelledStream& operator=(const LabelledStream&) = delete;

 private:
  char text_[Label::max_size];
};

/// A stream that someone else owns: suri, a framework, or the runtime, whose default stream is null.
template <RuntimeApi TApi = DefaultApi>
class StreamRef : public StreamBase<TApi> {
 public:
  StreamRef() = default;

  StreamRef(const Stream<TApi>& owner) noexcept : StreamBase<TApi>{owner} {}        // NOLINT(*-explicit-*)
  StreamRef(const SharedStream<TApi>& owner) noexcept : StreamBase<TApi>{owner} {}  // NOLINT(*-explicit-*)
  StreamRef(const LentStream<TApi>& loan) noexcept : StreamBase<TApi>{loan} {}      // NOLINT(*-explicit-*)

  /// A ref has no room for a label. Take a `const StreamBase<>&` to pass a label on,
  /// or drop it with `unlabelled()`.
  StreamRef(const StreamBase<TApi>& may_have_a_label) = delete;

  /// An owner that is a temporary would leave the ref dangling.
  StreamRef(const Stream<TApi>&&) = delete;
  StreamRef(const SharedStream<TApi>&&) = delete;
  StreamRef(const LentStream<TApi>&&) = delete;

  /// A default stream is that of the current device.
  StreamRef(typename TApi::NativeStream native)
      : StreamBase<TApi>{borrow(native, -1)} {}  // NOLINT(*-explicit-*)
  StreamRef(typename TApi::NativeStream native, Device<TApi> device)
      : StreamBase<TApi>{borrow(native, device.get())} {}

 private:
  friend StreamBase<TApi>;
  explicit StreamRef(const detail::StreamHandle& handle) noexcept : StreamBase<TApi>{handle} {}

  static detail::StreamHandle borrow(void* native, int device) {
    detail::Runtime& runtime = detail::runtime<TApi>();
    return {
        .runtime = &runtime, .native = native, .device = detail::device_of_stream(runtime, native, device)};
  }
};

StreamRef(DefaultApi::NativeStream, int) -> StreamRef<>;

/// An in-order queue of work on one device. It does not synchronize with the default stream.
template <RuntimeApi TApi = DefaultApi>
class Stream : public StreamBase<TApi> {
 public:
  Stream() : Stream{Priority::normal} {}
  explicit Stream(Priority priority) : Stream{Device<TApi>::current(), priority} {}
  explicit Stream(Device<TApi> device, Priority priority = Priority::normal)
      : Stream{device, Execution::asynchronous, priority} {}
  explicit Stream(Execution execution, Priority priority = Priority::normal)
      : Stream{Device<TApi>::current(), execution, priority} {}
  Stream(Device<TApi> device, Execution execution, Priority priority = Priority::normal)
      : StreamBase<TApi>{detail::acquire_stream(detail::runtime<TApi>(), device.get(), priority, execution)} {
  }
  explicit Stream(NoInit /*empty*/) noexcept {}

  Stream(Stream&& other) noexcept : StreamBase<TApi>{detail::take(other.handle_)} {}
  Stream& operator=(Stream&& other) noexcept {
    this->replace_owned(detail::take(other.handle_));
    return *this;
  }
  ~Stream() { detail::drop_stream(this->handle_); }

  /// Takes over a native stream, and destroys it once it is dropped and idle.
  static Stream from_native_handle(typename TApi::NativeStream native) { return adopt({native}); }
  static Stream from_native_handle(typename TApi::NativeStream native, Device<TApi> device) {
    return adopt({native, device});
  }

  /// Hands the native stream to the caller, who must destroy it.
  [[nodiscard]] typename TApi::NativeStream release() { return this->release_owned(); }

 private:
  static Stream adopt(StreamRef<TApi> native) {
    const detail::StreamHandle& borrowed = detail::Access::handle(native);
    Stream stream{no_init};
    stream.handle_ = detail::adopt_stream(*borrowed.runtime, borrowed.native, borrowed.device);
    return stream;
  }
};

Stream(int) -> Stream<>;
Stream(int, Priority) -> Stream<>;
Stream(int, Execution, Priority = {}) -> Stream<>;

/// A stream that lives as long as any of its copies.
template <RuntimeApi TApi = DefaultApi>
class SharedStream : public StreamBase<TApi> {
 public:
  SharedStream() : SharedStream{Stream<TApi>{}} {}
  explicit SharedStream(Priority priority) : SharedStream{Stream<TApi>{priority}} {}
  explicit SharedStream(Device<TApi> device, Priority priority = Priority::normal)
      : SharedStream{Stream<TApi>{device, priority}} {}
  explicit SharedStream(Execution execution, Priority priority = Priority::normal)
      : SharedStream{Stream<TApi>{execution, priority}} {}
  SharedStream(Device<TApi> device, Execution execution, Priority priority = Priority::normal)
      : SharedStream{Stream<TApi>{device, execution, priority}} {}
  explicit SharedStream(NoInit /*empty*/) noexcept {}

  SharedStream(Stream<TApi>&& stream) noexcept : StreamBase<TApi>{stream} {  // NOLINT(*-explicit-*)
    detail::share_stream(this->handle_);
    stream = Stream<TApi>{no_init};
  }

  SharedStream(const SharedStream& other) noexcept : StreamBase<TApi>{other} {
    detail::share_stream(this->handle_);
  }
  SharedStream(SharedStream&& other) noexcept : StreamBase<TApi>{detail::take(other.handle_)} {}
  SharedStream& operator=(SharedStream other) noexcept {
    this->replace_owned(detail::take(other.handle_));
    return *this;
  }
  ~SharedStream() { detail::drop_stream(this->handle_); }

  static SharedStream from_native_handle(typename TApi::NativeStream native) {
    return Stream<TApi>::from_native_handle(native);
  }
  static SharedStream from_native_handle(typename TApi::NativeStream native, Device<TApi> device) {
    return Stream<TApi>::from_native_handle(native, device);
  }

  /// As Stream::release(). Throws while there are other copies.
  [[nodiscard]] typename TApi::NativeStream release() { return this->release_owned(); }
};

SharedStream(int) -> SharedStream<>;
SharedStream(int, Priority) -> SharedStream<>;
SharedStream(int, Execution, Priority = {}) -> SharedStream<>;

/// A native stream that its owner keeps alive as long as any copy of this. suri never destroys it, and works
/// on it as fast as on a stream of its own, since it need not record an event for each use.
template <RuntimeApi TApi = DefaultApi>
class LentStream : public StreamBase<TApi> {
 public:
  explicit LentStream(typename TApi::NativeStream native) : StreamBase<TApi>{lend({native})} {}
  LentStream(typename TApi::NativeStream native, Device<TApi> device)
      : StreamBase<TApi>{lend({native, device})} {}
  explicit LentStream(NoInit /*empty*/) noexcept {}

  LentStream(const LentStream& other) noexcept : StreamBase<TApi>{other} {
    detail::share_loan(this->handle_);
  }
  LentStream(LentStream&& other) noexcept : StreamBase<TApi>{detail::take(other.handle_)} {}
  LentStream& operator=(LentStream other) noexcept {
    detail::end_loan(this->handle_);
    this->handle_ = detail::take(other.handle_);
    return *this;
  }
  ~LentStream() { detail::end_loan(this->handle_); }

 private:
  static detail::StreamHandle lend(StreamRef<TApi> native) {
    return detail::begin_loan(detail::Access::handle(native));
  }
};

LentStream(DefaultApi::NativeStream, int) -> LentStream<>;

}  // namespace suri
