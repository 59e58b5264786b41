#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "core/capture.hpp"
#include "core/event_pool.hpp"
#include "core/host_task.hpp"
#include "core/marker.hpp"
#include "core/stream_pool.hpp"
#include "memory/pool.hpp"

namespace suri::detail {

class Checker;
class Tracer;

struct DeviceState {
  DeviceState(Runtime& runtime, int device, int device_count);

  StreamPool streams;
  EventPool events;
  MarkerPool markers;
  Pool memory;
  Pool zeroed_memory;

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
  explicit Runtime(std::unique_ptr<Driver> owned_driver);

  DeviceState& device(int number) noexcept { return *devices_[number]; }

  /// Whether kernels on `device`, which must be current, can use the memory of `peer`.
  bool can_reach(int device, int peer);

  /// Waits a while for the work now on the streams that suri knows, and says whether it ended.
  bool drains_within(std::chrono::nanoseconds patience);
  /// Waits for all work, and says whether it could: during a capture it cannot.
  bool synchronize_used_devices();

  /// Runs `cleanup` now if that is allowed, and again later until it returns true. Destructors use
  /// it, since they must not wait, throw, or call the runtime from a host function.
  void clean_up(std::function<bool()> cleanup) noexcept;
  void retry_cleanups() noexcept {
    if (has_cleanups_.load(std::memory_order_relaxed)) run_cleanups();
  }

  Driver& driver;
  const int device_count;
  /// Null unless the traits struct is Checked.
  Checker* const checker;
  /// Null unless SURI_TRACE is set.
  Tracer* const tracer;
  Pool pinned_memory;
  Pool managed_memory;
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

  std::unique_ptr<Driver> owned_driver_;
  std::vector<std::unique_ptr<DeviceState>> devices_;
  std::mutex cleanup_mutex_;
  std::list<Cleanup> cleanups_;
  /// What these hold, such as a graph's host functions, may still be running.
  std::list<Cleanup> abandoned_;
  std::atomic<bool> has_cleanups_{false};
};

/// What a misuse of memory is called: `plain`, or a hazard in checked mode.
inline ErrorKind hazard_or(ErrorKind plain, const Runtime& runtime) noexcept {
  return runtime.checker != nullptr ? ErrorKind::hazard : plain;
}

/// The stream whose host function this thread is in, if that bars it from calling `runtime`.
inline const StreamHandle* running_host_task(const Runtime& runtime) noexcept {
  const StreamHandle* stream = running_on;
  return stream != nullptr && stream->runtime->driver.traits.is_gpu == runtime.driver.traits.is_gpu ? stream
                                                                                                    : nullptr;
}

/// Throws where the runtime must not be called: in a forked child, or in a host function.
inline void require_callable(const Runtime& runtime) {
  require_not_forked();
  if (running_host_task(runtime) != nullptr) [[unlikely]] {
    fail(ErrorKind::invalid_state,
         "a host function must not enqueue, wait or allocate; it may only drop handles");
  }
}

}  // namespace suri::detail
