#include "runtime/runtime.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace suri::detail {

DeviceState::DeviceState(Runtime& runtime, int device, int device_count)
    : streams{runtime, device},
      borrowed{runtime, device},
      memory{runtime, MemoryKind::device, device},
      is_used{device_count == 1},
      peers(device_count) {}

Runtime::Runtime(const MemberTable& table)
    : api{table},
      device_count{api.device_count()},
      own_observer{api.own_observer()},
      pinned_memory{*this, MemoryKind::pinned, 0},
      managed_memory{*this, MemoryKind::managed, 0} {
  for (int number = 0; number < device_count; ++number) {
    devices_.push_back(std::make_unique<DeviceState>(*this, number, device_count));
  }
  watch_for_exit();
}

bool Runtime::can_reach(int device, int peer) {
  using Peer = DeviceState::Peer;
  if (device == peer) return true;
  std::atomic<Peer>& known = devices_[device]->peers[peer];
  if (known == Peer::unknown) known = api.enable_peer_access(peer) ? Peer::reachable : Peer::unreachable;
  return known == Peer::reachable;
}

void Runtime::drain(int number) {
  std::vector<Point> ends = device(number).borrowed.ends();
  std::ranges::copy(device(number).streams.ends(), std::back_inserter(ends));
  const DeviceScope scope{*this, number};
  api.traits.device_drain != nullptr ? api.device_drain() : api.device_synchronize();
  std::ranges::for_each(ends, note_passed);
}

bool Runtime::try_drain(int number, std::chrono::nanoseconds timeout) {
  return drains_within(number, timeout) && (drain(number), true);
}

bool Runtime::drains_within(int number, std::chrono::nanoseconds timeout) {
  std::vector<Point> pending = device(number).streams.ends();
  for (const Point end : device(number).borrowed.ends())
    pending.push_back(static_cast<BorrowedStream*>(end.counter)->last_mark());
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (;; std::this_thread::sleep_for(std::chrono::microseconds{50})) {
    std::erase_if(pending, [](Point point) { return poll(point) || !point.counter->can_poll(point.tick); });
    if (pending.empty() || std::chrono::steady_clock::now() >= deadline) return pending.empty();
  }
}

void Runtime::shrink_large_pools() noexcept {
  for (const auto& device : devices_) device->memory.shrink();
  pinned_memory.shrink();
  managed_memory.shrink();
}

bool Runtime::was_any_device_reset() noexcept {
  for (int number = 0; number < device_count; ++number) {
    if (api.was_reset(number)) return true;
  }
  return false;
}

void fail_after_reset(int device) {
  Message message;
  message.append(
      "device %d was reset, which destroyed suri's streams, events and memory; reset it only as the "
      "process ends",
      device);
  throw Error{ErrorKind::invalid_state, message.c_str(), 0, true};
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
  if (is_exiting || running_host_task(*this) != nullptr || was_any_device_reset()) return;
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

Runtime& start_runtime(Runtime*& slot, MemberTable (*make_table)()) {
  watch_for_fork();
  require_not_forked();
  add_observers_from_environment();
  static std::recursive_mutex mutex;
  const std::scoped_lock lock{mutex};
  if (slot == nullptr) __atomic_store_n(&slot, new Runtime{make_table()}, __ATOMIC_RELEASE);
  return *slot;
}

}  // namespace suri::detail
