#include "runtime/capture.hpp"

#include <algorithm>

#include "runtime/runtime.hpp"

namespace suri::detail {

void Capture::hold(Allocation& allocation) {
  const std::scoped_lock lock{mutex_};
  if (held_.insert(&allocation).second) ++allocation.holders;
}

void Capture::release_hold() noexcept {
  for (Allocation* allocation : held_) allocation->release_hold();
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

Allocation* Capture::take_spare(std::size_t bytes, bool holds_zeros, const StreamHandle& stream) {
  const std::scoped_lock lock{mutex_};
  const auto found = std::find_if(spare_.rbegin(), spare_.rend(), [&](const Allocation* spare) {
    return spare->holds_zeros == holds_zeros && spare->bytes >= bytes && spare->home.native == stream.native;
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
    state->record_before_capture();
  }
  if (owned_state(stream) == nullptr) marks_ = device.borrowed.find(stream)->mark_before_capture();
}

void CaptureRegistry::begin(const StreamHandle& stream, Capture& capture) {
  DynamicApi& api = stream.runtime->api;
  const std::scoped_lock beginning{beginning_};
  const CaptureGate gate{stream};
  api.capture_begin(stream.native);
  ++count_;
  try {
    capture.id = api.capture_id(stream.native);
    const std::scoped_lock lock{mutex_};
    by_id_[capture.id] = by_stream_[stream.native] = &capture;
  } catch (...) {
    api.abandon_capture(stream.native);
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

Capture* CaptureRegistry::find(const StreamHandle& stream) {
  if (!is_capturing(stream)) return nullptr;
  const std::uint64_t id = stream.runtime->api.capture_id(stream.native);
  if (id == UINT64_MAX)
    fail(ErrorKind::invalid_state, "an earlier error has invalidated the stream's capture");
  std::unique_lock lock{mutex_};
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return lock.unlock(), adopt(stream, id);
  if (!found->second->is_foreign) by_stream_[stream.native] = found->second;
  return found->second;
}

/// The user's graph owns what suri's work in it needs.
Capture* CaptureRegistry::adopt(const StreamHandle& stream, std::uint64_t id) {
  auto capture = std::make_unique<Capture>(stream, true);
  capture->id = id;
  const auto release = [](void* data) {
    if (is_exiting) return;
    const StreamHandle none{.runtime = static_cast<Capture*>(data)->origin.runtime, .device = -1};
    // The runtime calls this from its own thread, as it does a host function.
    const InHostTask scope{none};
    const std::unique_ptr<Capture> own{static_cast<Capture*>(data)};
    notify(*none.runtime, [&](Observer& observer) { observer.on_capture_end(data, nullptr); });
    const std::scoped_lock lock{none.runtime->captures.mutex_};
    std::erase_if(none.runtime->captures.by_id_, [&](const auto& entry) { return entry.second == data; });
  };
  stream.runtime->api.capture_keep(stream.native, release, capture.get());
  const std::scoped_lock lock{mutex_};
  return by_id_.try_emplace(id, capture.release()).first->second;
}

template <class Test>
bool CaptureRegistry::any_of(Test test) {
  if (!any()) return false;
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(
      by_id_, [&](const auto& entry) { return !entry.second->is_foreign && test(*entry.second); });
}

bool CaptureRegistry::is_under_way(std::uint64_t id) {
  const std::scoped_lock lock{mutex_};
  return by_id_.contains(id);
}

bool CaptureRegistry::is_foreign(std::uint64_t id) {
  return !any_of([&](const Capture& capture) { return capture.id == id; });
}

bool CaptureRegistry::any_on(int device) {
  return any_of([&](const Capture& capture) { return capture.origin.device == device; });
}

bool CaptureRegistry::is_recorded_by_this_thread() {
  return any_of([](const Capture& capture) { return capture.thread == std::this_thread::get_id(); });
}

bool CaptureRegistry::includes(void* stream) {
  const std::scoped_lock lock{mutex_};
  return by_stream_.contains(stream);
}

bool CaptureRegistry::hand_over(Allocation& allocation) {
  const std::scoped_lock lock{mutex_};
  const auto found = by_stream_.find(allocation.home.native);
  return found != by_stream_.end() && (found->second->hold(allocation), true);
}

}  // namespace suri::detail
