#include "core/capture.hpp"

#include <algorithm>

#include "core/runtime.hpp"

namespace suri::detail {

void Capture::hold(Allocation& allocation) {
  const std::scoped_lock lock{mutex_};
  if (held_.insert(&allocation).second) ++allocation.holders;
}

void Capture::let_go() noexcept {
  for (Allocation* allocation : held_) {
    if (allocation->temporary_of == this) allocation->temporary_of = nullptr;
    allocation->let_go();
  }
  held_.clear();
}

void Capture::add_spare(Allocation& allocation) {
  const std::scoped_lock lock{mutex_};
  spare_.push_back(&allocation);
}

void Capture::add_prerequisite(Point point) {
  const std::scoped_lock lock{mutex_};
  prerequisites_.push_back(point);
}

Allocation* Capture::take_spare(const Pool& pool, std::size_t bytes, const StreamHandle& stream) {
  const std::scoped_lock lock{mutex_};
  const auto found = std::find_if(spare_.rbegin(), spare_.rend(), [&](const Allocation* spare) {
    return spare->pool == &pool && spare->bytes >= bytes && spare->home.native == stream.native;
  });
  if (found == spare_.rend()) return nullptr;
  Allocation* allocation = *found;
  spare_.erase(std::next(found).base());
  ++allocation->holders;
  return allocation;
}

CaptureGate::CaptureGate(const StreamHandle& stream) {
  DeviceState& device = stream.runtime->device(stream.device);
  StreamState* state = owned_state(stream);
  // The user may have borrowed a stream that suri owns.
  if (state == nullptr) state = device.streams.find(stream.native);
  if (state != nullptr) {
    polls_ = std::unique_lock{state->mutex};
    state->fence_before_capture();
  }
  if (state == nullptr || state->is_exposed) marks_ = device.markers.pause();
}

void CaptureRegistry::begin(const StreamHandle& stream, Capture& capture) {
  Driver& driver = stream.runtime->driver;
  const std::scoped_lock beginning{beginning_};
  const CaptureGate gate{stream};
  driver.capture_begin(stream.native);
  ++count_;
  try {
    capture.id = driver.capture_id(stream.native);
    const std::scoped_lock lock{mutex_};
    by_id_[capture.id] = by_stream_[stream.native] = &capture;
  } catch (...) {
    driver.capture_abandon(stream.native);
    end(capture);
    throw;
  }
}

void CaptureRegistry::end(const Capture& capture) noexcept {
  const auto has_ended = [&](const auto& entry) { return entry.second == &capture; };
  const std::scoped_lock lock{mutex_};
  std::erase_if(by_id_, has_ended);
  std::erase_if(by_stream_, has_ended);
  --count_;
}

Capture* CaptureRegistry::look_up(const StreamHandle& stream) {
  Driver& driver = stream.runtime->driver;
  if (!driver.stream_is_capturing(stream.native)) return nullptr;
  const std::uint64_t id = driver.capture_id(stream.native);
  const std::scoped_lock lock{mutex_};
  const auto found = by_id_.find(id);
  return found != by_id_.end() ? by_stream_[stream.native] = found->second : nullptr;
}

template <class Test>
bool CaptureRegistry::any_of(Test test) {
  if (!any()) return false;
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(by_id_, [&](const auto& entry) { return test(*entry.second); });
}

bool CaptureRegistry::is_under_way(std::uint64_t id) {
  return any_of([&](const Capture& capture) { return capture.id == id; });
}

bool CaptureRegistry::any_on(int device) {
  return any_of([&](const Capture& capture) { return capture.origin.device == device; });
}

bool CaptureRegistry::is_recorded_by_this_thread() {
  return any_of([](const Capture& capture) { return capture.thread == std::this_thread::get_id(); });
}

bool CaptureRegistry::hand_over(Allocation& allocation) {
  const std::scoped_lock lock{mutex_};
  const auto found = by_stream_.find(allocation.home.native);
  if (found == by_stream_.end()) return false;
  Capture& capture = *found->second;
  capture.hold(allocation);
  if (allocation.temporary_of == &capture) capture.add_spare(allocation);
  return true;
}

}  // namespace suri::detail
