#include <algorithm>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

/// Keeps a wait for the device from invalidating a capture. On ROCm, it invalidates the captures of every
/// device.
std::shared_lock<std::shared_mutex> exclude_captures(Runtime& runtime, int device) {
  const bool invalidates_all = runtime.api.traits.has_fragile_graphs && runtime.device_count > 1;
  for (;; std::this_thread::sleep_for(std::chrono::microseconds{100})) {
    if (runtime.captures.any_on(device) || (invalidates_all && runtime.captures.is_recorded_by_this_thread()))
      fail(ErrorKind::invalid_state, "the host cannot wait for device %d during a capture", device);
    if (!invalidates_all) return {};
    if (auto pause = runtime.captures.pause(); !runtime.captures.any()) return pause;
  }
}

}  // namespace

int device_count(Runtime& runtime) { return runtime.device_count; }

int require_device(Runtime& runtime, int device) {
  const MemberTable& traits = runtime.api.traits;
  if (runtime.device_count == 0)
    fail(ErrorKind::no_device, "there is no %s device. %s", traits.name, traits.setup_advice);
  if (device < 0 || device >= runtime.device_count) {
    fail(ErrorKind::invalid_argument, "there is no %s device %d: the devices are numbered 0 to %d",
         traits.name, device, runtime.device_count - 1);
  }
  return device;
}

int current_device(Runtime& runtime) {
  return runtime.device_count > 1 ? runtime.api.get_device() : require_device(runtime, 0);
}

const DeviceProperties& device_properties(Runtime& runtime, int device) {
  DeviceState& state = runtime.device(device);
  if (!state.has_properties.load(std::memory_order_acquire)) {
    require_callable(runtime);
    const std::scoped_lock lock{state.mutex};
    if (!state.has_properties) state.properties = runtime.api.device_properties(device);
    state.has_properties = true;
  }
  return state.properties;
}

void synchronize_device(Runtime& runtime, int device) {
  const DeviceScope scope{runtime, device};
  const std::vector<Point> ends = runtime.device(device).borrowed.ends();
  const std::vector<InputMark> marks = runtime.input_errors.mark_all(device);
  {
    const auto pause = exclude_captures(runtime, device);
    runtime.api.device_synchronize();
  }
  std::ranges::for_each(ends, note_passed);
  notify(runtime, [&](Observer& observer) { observer.on_device_done(observed(runtime, device)); });
  runtime.after_host_wait();
  if (Observers::Unreported::applies()) return;
  runtime.host_failures.rethrow_any(device);
  for (const InputMark& mark : marks) runtime.input_errors.rethrow(mark);
}

std::intptr_t enter_device(Runtime& runtime, int device, int current) {
  const DynamicApi& api = runtime.api;
  std::intptr_t saved = current;
  api.traits.enter_context != nullptr ? api.enter_context(&saved, device) : api.set_device(device);
  return saved;
}

void leave_device(Runtime& runtime, std::intptr_t saved) noexcept try {
  const DynamicApi& api = runtime.api;
  api.traits.leave_context != nullptr ? api.leave_context(saved) : api.set_device(static_cast<int>(saved));
} catch (...) {
  report_current_exception();
}

DeviceScope::DeviceScope(Runtime& runtime, int device) {
  require_usable(runtime, device);
  if (runtime.device_count == 1) return;
  std::atomic<bool>& is_used = runtime.device(device).is_used;
  if (!is_used.load(std::memory_order_relaxed)) is_used = true;
  const int current = runtime.api.get_device();
  if (current == device) return;
  saved_ = enter_device(runtime, device, current);
  restore_on_ = &runtime;
}

}  // namespace suri::detail
