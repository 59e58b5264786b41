// How a tool follows what a program does with suri. The checker and the timeline are observers too.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <suri/detail/handles.hpp>
#include <suri/detail/view_header.hpp>

namespace suri {

namespace detail {
class Observation;
struct KernelPart;
}  // namespace detail

// What an observer is handed lasts for that call. Members named `internal` are for suri's own observers.

struct ObservedDevice {
  BackendId backend;
  const char* backend_name;
  int number;
};

struct ObservedStream {
  ObservedDevice device;
  void* native;
  const detail::StreamHandle& internal;
};

enum class StreamChange {
  /// A Stream has made it, or taken it from the pool.
  acquired,
  /// A Stream has taken it over from the program.
  adopted,
  /// The program has asked for its native handle, and may enqueue work that suri does not see.
  exposed,
  /// The program has taken it over, and may destroy it.
  released,
  dropped,
};

struct ObservedEvent {
  const void* native;
  /// The program has had its native handle, and may have recorded it unseen.
  bool is_exposed;
};

struct ObservedBuffer {
  /// Its number means nothing unless the kind is `device`.
  ObservedDevice device;
  MemoryKind kind;
  const void* data;
  std::span<const Index> extents;
  bool is_column_major;
  std::size_t element_bytes;
  Site site;
  const detail::Allocation& internal;
};

/// A buffer or view that an operation is given.
struct ObservedOperand {
  const void* data;
  Index elements;
  std::size_t element_bytes;
  /// False only if the operation is known not to write it.
  bool may_write;
  /// A kernel works on it, and not a copy or a fill.
  bool is_for_kernel;
  detail::ViewCopy internal;
};

/// One call that enqueues work: a copy, a fill, a kernel, an algorithm, a host function or a graph's launch.
struct ObservedOperation {
  /// That of the call, such as "for_each".
  const char* name;
  std::string_view label;
  Site site;
  ObservedStream stream;
  std::span<const ObservedOperand> operands;
  // These three identify something, or are null.
  /// The capture that records the work, which then does not run now.
  const void* capture;
  /// The graph that it launches.
  const void* graph;
  /// The host function that it enqueues outside a capture.
  const void* host_function;
  /// In `on_end`: another observer, such as the checker, has refused it, so nothing was enqueued.
  bool is_refused;
  detail::Observation& internal;
};

/// A kernel's callable, or an argument that is no buffer or view.
struct ObservedArgument {
  std::span<const std::byte> bytes;
  const detail::KernelPart& internal;
};

/// A use of memory that suri is about to refuse.
struct ObservedMisuse {
  const char* message;
  /// The view, if its buffer is gone.
  const detail::ViewHeader* internal;
};

/// Any thread that calls suri calls its observers, so several calls may be under way at once. What an
/// observer itself does with suri is not reported. What it throws goes to the error handler, except where
/// noted.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  /// Before the work is enqueued. It may throw, which refuses the call.
  virtual void on_begin(const ObservedOperation& /*operation*/) {}
  /// Follows each `on_begin` that has returned, on the same thread. The work itself may still be pending.
  virtual void on_end(const ObservedOperation& /*operation*/) {}
  /// Before `on_begin`. It may throw, which refuses the call.
  virtual void on_kernel_argument(const ObservedOperation& /*operation*/,
                                  const ObservedArgument& /*argument*/) {}
  /// It may throw an error of its own in place of suri's.
  virtual void on_misuse(const ObservedMisuse& /*misuse*/) {}

  /// Buffers of no elements are left out.
  virtual void on_allocate(const ObservedBuffer& /*buffer*/) {}
  virtual void on_drop(const void* /*data*/) {}

  virtual void on_stream_change(const ObservedStream& /*stream*/, StreamChange /*change*/) {}

  /// These tell only of the program's own records and waits.
  virtual void on_record(const ObservedEvent& /*event*/, const ObservedStream& /*stream*/,
                         const void* /*capture*/) {}
  virtual void on_stream_wait(const ObservedStream& /*stream*/, const ObservedEvent& /*event*/) {}
  /// Each launch of what is being captured will wait for the event's present record.
  virtual void on_capture_wait(const void* /*capture*/, const ObservedEvent& /*event*/) {}
  virtual void on_event_drop(const void* /*native*/) {}

  /// The host has learnt, by a wait or a query, that the work is done.
  virtual void on_stream_done(const ObservedStream& /*stream*/) {}
  virtual void on_event_done(const ObservedEvent& /*event*/) {}
  virtual void on_device_done(const ObservedDevice& /*device*/) {}

  /// On the thread that runs it. A completion is one that `on_completion` enqueued.
  virtual void on_host_function_begin(const void* /*host_function*/, bool /*is_completion*/) {}
  /// Also for one that could not be enqueued.
  virtual void on_host_function_end(const void* /*host_function*/) {}

  /// `graph` is null if the capture failed, or if suri did not begin it and the program's graph is now gone.
  virtual void on_capture_end(const void* /*capture*/, const void* /*graph*/) {}
  virtual void on_graph_drop(const void* /*graph*/) {}

  virtual void on_range_begin(std::string_view /*label*/) {}
  virtual void on_range_end() {}
};

/// Has the observer told of all backends from now on.
void add_observer(std::shared_ptr<Observer> observer);

/// suri keeps the observer until it has told it the end of all that it has seen begin.
void remove_observer(const std::shared_ptr<Observer>& observer);

}  // namespace suri
