// The untyped insides of devices, streams and events, and the library's bookkeeping for them.
#pragma once

#include <suri/detail/input_fault.hpp>
#include <suri/detail/member_table.hpp>

namespace suri {

/// How a thread passes the time until work is done.
enum class Wait {
  /// Wakes soonest, and keeps a core busy.
  spin,
  sleep,
};

}  // namespace suri

namespace suri::detail {

int device_count(Runtime& runtime);
int current_device(Runtime& runtime);
/// Returns `device`, or throws if there is no such device.
int require_device(Runtime& runtime, int device);
const DeviceProperties& device_properties(Runtime& runtime, int device);
void synchronize_device(Runtime& runtime, int device);

/// Selects the device, and returns what `leave_device` needs to undo that.
std::intptr_t enter_device(Runtime& runtime, int device, int current);
void leave_device(Runtime& runtime, std::intptr_t saved) noexcept;

/// Selects a device for a scope. It costs nothing where there is only one.
class DeviceScope {
 public:
  DeviceScope(Runtime& runtime, int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (restore_on_ != nullptr) leave_device(*restore_on_, saved_);
  }

 private:
  Runtime* restore_on_ = nullptr;
  std::intptr_t saved_ = 0;
};

class BorrowedStream;
class Capture;
class CaptureGate;
class WorkCounter;
class StreamState;
struct EventState;

/// A point in a stream's work. Pools learn from each wait which points have passed.
struct Point {
  WorkCounter* counter = nullptr;
  std::uint64_t tick = 0;

  friend bool operator==(Point, Point) = default;
};

struct StreamHandle {
  /// Null in an empty handle.
  Runtime* runtime = nullptr;
  void* native = nullptr;
  /// Null for a stream that suri does not own.
  StreamState* state = nullptr;
  /// Null unless the handle comes from a LentStream.
  BorrowedStream* lent = nullptr;
  const char* label = nullptr;
  int label_size = 0;
  int device = 0;
};

struct EventHandle {
  /// Null in an empty handle.
  Runtime* runtime = nullptr;
  /// An event has a state if suri owns it, and is `foreign` if not.
  EventState* state = nullptr;
  void* foreign = nullptr;
  int device = 0;
};

/// Returns the handle's runtime, or throws if the handle is empty or unusable.
inline Runtime& require(const StreamHandle& stream) {
  if (stream.runtime == nullptr) fail(ErrorKind::invalid_state, "the stream is empty or was moved from");
  return *stream.runtime;
}

inline Runtime& require(const EventHandle& event) {
  if (event.runtime == nullptr) fail(ErrorKind::invalid_state, "the event is empty or was moved from");
  return *event.runtime;
}

/// The device of a native stream. Throws if that is not `named`, unless this is negative.
int device_of_stream(Runtime& runtime, void* native, int named);
StreamHandle acquire_stream(Runtime& runtime, int device, Priority priority, Execution execution);
StreamHandle adopt_stream(Runtime& runtime, void* native, int device);
void share_stream(const StreamHandle& stream) noexcept;
void drop_stream(const StreamHandle& stream) noexcept;
void* release_stream(const StreamHandle& stream);
/// Takes the handle of a borrowed stream.
StreamHandle begin_loan(StreamHandle stream);
void share_loan(const StreamHandle& stream) noexcept;
void end_loan(const StreamHandle& stream) noexcept;
/// The native handle, for a user who may enqueue work that suri does not see.
void* expose(const StreamHandle& stream);
void synchronize_sleeping(const StreamHandle& stream);

EventState* acquire_event_state(Runtime& runtime, int device, EventKind kind);
/// Inline, since a handle that comes back through memory stalls its first copy.
inline EventHandle acquire_event(Runtime& runtime, int device, EventKind kind) {
  return {.runtime = &runtime, .state = acquire_event_state(runtime, device, kind), .device = device};
}
EventHandle adopt_event(Runtime& runtime, void* native, int device);
EventHandle borrow_event(Runtime& runtime, void* native, int device);
void drop_event(const EventHandle& event) noexcept;
void* release_event(const EventHandle& event);
void* expose(const EventHandle& event);
bool is_same_event(const EventHandle& a, const EventHandle& b) noexcept;
void wait_sleeping(const EventHandle& event);
/// These two stand in for the native query and wait where events do not outlive streams.
bool poll_event(const EventHandle& event);
void wait_by_polling(const EventHandle& event, Wait how);
/// Throws unless the two can be subtracted.
void require_timable(const EventHandle& start, const EventHandle& end);

// Each class below brackets one native call. The constructor refuses bad handles; `done()` notes
// what the call's success means.

/// Names, in messages, the work that a thread is enqueueing or waiting for.
class CurrentCall {
 public:
  CurrentCall(const StreamHandle& stream, const char* name, Site site) noexcept;
  CurrentCall(const CurrentCall&) = delete;
  CurrentCall& operator=(const CurrentCall&) = delete;
  ~CurrentCall();

  /// This thread's innermost, or null.
  static const CurrentCall* innermost() noexcept;

  const StreamHandle& stream;
  const char* name;
  Site site;

 private:
  const void* outer_;
};

class HostWaitsForStream {
 public:
  HostWaitsForStream(const StreamHandle& stream, const char* name, Site site);
  void done() const;
  /// Throws what a host function of the stream threw, or the bad input that its kernels found.
  void rethrow() const;

 private:
  CurrentCall current_call_;
  DeviceScope scope_;
  Point end_;
  InputMark input_mark_;
};

class HostWaitsForEvent {
 public:
  explicit HostWaitsForEvent(const EventHandle& event);
  /// The host has seen the work's last result, though the device may not have retired it.
  void observed() const;
  void done() const;

  /// Null if the event was never recorded, which leaves nothing to wait for.
  void* native = nullptr;

 private:
  const EventHandle& event_;
  Point recorded_at_;
  unsigned version_ = 0;
};

/// After a wait for the event: throws the bad input that kernels found on the stream of its record.
void throw_input_error(const EventHandle& event);

class StreamWaitsForEvent {
 public:
  StreamWaitsForEvent(const StreamHandle& stream, const EventHandle& event);
  StreamWaitsForEvent(const StreamWaitsForEvent&) = delete;
  StreamWaitsForEvent& operator=(const StreamWaitsForEvent&) = delete;
  ~StreamWaitsForEvent();
  void done();

  /// Null if no native wait is left to make.
  void* native = nullptr;

 private:
  void wait_across_captures(std::uint64_t recorded_in, bool is_known);

  const StreamHandle& stream_;
  const EventHandle& event_;
  DeviceScope scope_;
  Point recorded_at_;
  unsigned version_ = 0;
  bool is_recorded_ = false;
  CaptureGate* gate_ = nullptr;
};

class Recording {
 public:
  Recording(const EventHandle& event, const StreamHandle& stream);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();
  void done();

  void* native = nullptr;

 private:
  const EventHandle& event_;
  const StreamHandle& stream_;
  DeviceScope scope_;
  const Capture* capture_ = nullptr;
  InputMark input_mark_;
  Point point_;
  bool is_done_ = false;
};

/// A user's callable that a stream runs on the host.
class HostTask {
 public:
  HostTask() = default;
  HostTask(const HostTask&) = delete;
  HostTask& operator=(const HostTask&) = delete;
  virtual ~HostTask() = default;
  virtual void run(const std::exception_ptr& error) = 0;
};

enum class HostTaskKind {
  /// Skipped once the device has failed.
  function,
  /// Always runs, and is handed the stream's error.
  completion,
};

/// Takes ownership of `task`, also when it throws.
void enqueue_host_task(const StreamHandle& stream, HostTask* task, HostTaskKind kind, Site site);

/// How suri's own code gets at the inside of a handle or view.
struct Access {
  template <class T>
  SURI_FN static const auto& handle(const T& object) {
    return object.handle_;
  }

  /// Without the checks of a checked build.
  template <class View, class At>
  SURI_FN SURI_INLINE static Index offset_of(const View& view, const At& at) {
    return view.offset_of(at);
  }

  SURI_CALLS_ANY
  template <class T, class... Args>
  SURI_FN static T make(const Args&... args) {
    return T{args...};
  }
};

/// Moves out of a handle and leaves it empty.
template <class T>
T take(T& handle) noexcept {
  T taken = handle;
  handle = T{};
  return taken;
}

}  // namespace suri::detail
