#include "core/runtime.hpp"

#include <algorithm>
#include <utility>

#include "checked/checker.hpp"
#include "trace/tracer.hpp"

namespace suri::detail {

DeviceState::DeviceState(Runtime& runtime, int device, int device_count)
    : streams{runtime, device},
      markers{runtime, device},
      memory{runtime, MemoryKind::device, device},
      zeroed_memory{runtime, MemoryKind::device, device, Pool::Contents::zeros},
      is_used{device_count == 1},
      peers(device_count) {}

Runtime::Runtime(std::unique_ptr<Driver> owned_driver)
    : driver{*owned_driver},
      device_count{driver.device_count()},
      checker{driver.traits.is_checked ? &Checker::instance() : nullptr},
      tracer{TraceFile::instance() != nullptr ? new Tracer{*this, *TraceFile::instance()} : nullptr},
      pinned_memory{*this, MemoryKind::pinned, 0},
      managed_memory{*this, MemoryKind::managed, 0},
      owned_driver_{std::move(owned_driver)} {
  for (int number = 0; number < device_count; ++number) {
    devices_.push_back(std::make_unique<DeviceState>(*this, number, device_count));
  }
  watch_for_exit();
}

bool Runtime::can_reach(int device, int peer) {
  using Peer = DeviceState::Peer;
  if (device == peer) return true;
  std::atomic<Peer>& known = devices_[device]->peers[peer];
  if (known == Peer::unknown) known = driver.enable_peer_access(peer) ? Peer::reachable : Peer::unreachable;
  return known == Peer::reachable;
}

bool Runtime::drains_within(std::chrono::nanoseconds patience) {
  if (captures.any()) return false;
  std::vector<Point> pending;
  for (const auto& device : devices_) {
    device->streams.add_ends(pending);
    device->markers.add_ends(pending);
  }
  for (Backoff backoff; !backoff.pause_past(patience);) {
    while (!pending.empty() && poll(pending.back())) pending.pop_back();
    if (pending.empty()) return true;
  }
  return false;
}

bool Runtime::synchronize_used_devices() {
  const auto pause = captures.pause();
  if (captures.any()) return false;
  for (int number = 0; number < device_count; ++number) {
    if (!devices_[number]->is_used) continue;
    const DeviceScope scope{*this, number};
    driver.device_synchronize();
  }
  return true;
}

void Runtime::clean_up(std::function<bool()> cleanup) noexcept {
  {
    const std::scoped_lock lock{cleanup_mutex_};
    cleanups_.push_front({std::move(cleanup)});
    has_cleanups_ = true;
  }
  run_cleanups();
}

bool Runtime::Cleanup::attempt() noexcept {
  try {
    return run();
  } catch (const Error& error) {
    // After a device fault nothing can be freed, and the next wait says so.
    is_abandoned = error.is_sticky();
    if (is_abandoned) return true;
    report_current_exception();
  } catch (...) {
    report_current_exception();
  }
  return std::exchange(has_failed, true);
}

void Runtime::run_cleanups() noexcept {
  if (is_exiting || running_host_task(*this) != nullptr) return;
  // Each call retries only a few, so that a long list behind a held stream costs linear time.
  for (int unfinished = 0; unfinished < 4;) {
    std::list<Cleanup> next;
    {
      const std::scoped_lock lock{cleanup_mutex_};
      has_cleanups_ = !cleanups_.empty();
      if (cleanups_.empty()) return;
      next.splice(next.end(), cleanups_, cleanups_.begin());
    }
    const bool is_over = next.front().attempt();
    if (is_over && !next.front().is_abandoned) continue;
    const std::scoped_lock lock{cleanup_mutex_};
    if (is_over) {
      abandoned_.splice(abandoned_.end(), next);
      continue;
    }
    ++unfinished;
    cleanups_.splice(cleanups_.end(), next);
    has_cleanups_ = true;
  }
}

Runtime& start_runtime(Runtime*& slot, Driver* (*make_driver)()) {
  watch_for_fork();
  require_not_forked();
  static std::recursive_mutex mutex;
  const std::scoped_lock lock{mutex};
  if (slot == nullptr)
    __atomic_store_n(&slot, new Runtime{std::unique_ptr<Driver>{make_driver()}}, __ATOMIC_RELEASE);
  return *slot;
}

}  // namespace suri::detail
