#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "runtime/borrowed_stream.hpp"
#include "runtime/capture.hpp"
#include "runtime/event_pool.hpp"
#include "runtime/host_task.hpp"
#include "runtime/observers.hpp"
#include "runtime/pools/imports.hpp"
#include "runtime/pools/pool.hpp"
#include "runtime/stream_pool.hpp"

namespace suri::detail {

struct DeviceState {
  DeviceState(Runtime& runtime, int device, int device_count);

  StreamPool streams;
  EventPool events;
  BorrowedStreams borrowed;
  Pool memory;

  std::mutex mutex;
  std::atomic<bool> has_properties{false};
  DeviceProperties properties{};
  /// Whether any call has selected this device. Others are left without a context.
  std::atomic<bool> is_used{false};

  enum class Peer : std::uint8_t { unknown, reachable, unreachable };
  std::vector<std::atomic<Peer>> peers;
};

class Runtime {
 public:
  explicit Runtime(const MemberTable& table);

  DeviceState& device(int number) noexcept { return *devices_[number]; }

  /// Whether kernels on `device`, which must be current, can use the memory of `peer`.
  bool can_reach(int device, int peer);

  /// Waits for all work on the device, even on streams that are gone or capturing.
  void drain(int device);
  /// Drains only if the work that suri can poll ends within that time. A stream may be waiting for this very
  /// thread, and a drain would then never return.
  bool try_drain(int device, std::chrono::nanoseconds timeout);
  /// Whether the work that suri can poll on the device ends within that time.
  bool drains_within(int device, std::chrono::nanoseconds timeout);

  /// Has the pools give back what is over their bounds.
  void shrink_pools() noexcept {
    if (large_pools.load(std::memory_order_relaxed) > 0) shrink_large_pools();
  }
  void after_host_wait() noexcept {
    retry_cleanups();
    Imports::run_due_deleters(*this);
    shrink_pools();
  }

  /// Runs `cleanup` now if that is allowed, and again later until it returns true. Destructors use
  /// it, since they must not wait, throw, or call the runtime from a host function.
  void clean_up(std::function<bool()> cleanup) noexcept;
  void retry_cleanups() noexcept {
    if (has_cleanups_.load(std::memory_order_relaxed)) run_cleanups();
  }

  DynamicApi api;
  const int device_count;
  /// Null unless the traits struct brings one.
  Observer* const own_observer;
  /// How many pools hold more than they may always keep.
  std::atomic<int> large_pools{0};
  Pool pinned_memory;
  Pool managed_memory;
  InputErrors input_errors{*this};
  CaptureRegistry captures;
  HostFailures host_failures;

 private:
  struct Cleanup {
    /// Returns whether it is over: done, or failed for the second time.
    bool attempt() noexcept;

    std::function<bool()> run;
    bool has_failed = false;
    bool is_abandoned = false;
  };

  void run_cleanups() noexcept;
  void shrink_large_pools() noexcept;
  [[nodiscard]] bool was_any_device_reset() noexcept;

  std::vector<std::unique_ptr<DeviceState>> devices_;
  std::mutex cleanup_mutex_;
  std::list<Cleanup> cleanups_;
  /// What these hold, such as a graph's host functions, may still be running.
  std::list<Cleanup> abandoned_;
  std::atomic<bool> has_cleanups_{false};
};

/// Calls `report(observer)` for each observer of the runtime.
template <class F>
void notify(const Runtime& runtime, F report, Observers::Topic topic = Observers::Topic::work) noexcept {
  if (Observers::may_exist(runtime.own_observer)) [[unlikely]]
    Observers{runtime.own_observer, topic}.tell(report);
}

/// The same, unless the library uses the event for itself. The order that such an event gives depends on
/// timing.
template <class F>
void notify(const EventHandle& event, F report, Observers::Topic topic = Observers::Topic::work) noexcept {
  if (event.state == nullptr || !event.state->is_internal) notify(*event.runtime, report, topic);
}

/// If so, they share native streams and memory, though each has pools of its own.
inline bool is_same_backend(const Runtime& a, const Runtime& b) noexcept {
  return a.api.traits.backend == b.api.traits.backend;
}

/// The stream whose host function this thread is in, if that bars it from calling `runtime`.
inline const StreamHandle* running_host_task(const Runtime& runtime) noexcept {
  const StreamHandle* stream = running_on;
  return stream != nullptr && is_same_backend(*stream->runtime, runtime) ? stream : nullptr;
}

/// Throws where the runtime must not be called: in a forked child, or in a host function.
inline void require_callable(const Runtime& runtime) {
  require_not_forked();
  if (running_host_task(runtime) != nullptr) [[unlikely]] {
    fail(ErrorKind::invalid_state,
         "a host function must not enqueue, wait or allocate; it may only drop handles");
  }
}

[[noreturn, gnu::cold]] void fail_after_reset(int device);

/// Also throws if the device was reset, which has destroyed all that the pools keep for it.
inline void require_usable(Runtime& runtime, int device) {
  require_callable(runtime);
  if (runtime.api.was_reset(device)) [[unlikely]]
    fail_after_reset(device);
}

/// The stream's work counter if it is owned or lent, and otherwise null.
inline WorkCounter* known_counter(const StreamHandle& stream) noexcept {
  if (StreamState* state = owned_state(stream)) return state;
  return lent_state(stream);
}

inline bool may_be_capturing(const StreamHandle& stream) noexcept {
  const StreamState* state = owned_state(stream);
  return state == nullptr || state->is_exposed.load(std::memory_order_relaxed) ||
         stream.runtime->captures.any();
}

/// For suri or for the user's own code.
inline bool is_capturing(const StreamHandle& stream) {
  return may_be_capturing(stream) && stream.runtime->api.stream_is_capturing(stream.native);
}

}  // namespace suri::detail
