#include "core/capture.hpp"

#include <algorithm>

#include "core/runtime.hpp"

namespace suri::detail {

void Capture::add_stream(StreamState& stream) {
  if (stream.is_in_capture) return;
  const std::scoped_lock lock{mutex_};
  streams_.push_back(&stream);
  stream.is_in_capture = true;
}

void Capture::dismiss_streams() noexcept {
  std::unique_lock lock{mutex_};
  const std::vector<StreamState*> streams = std::move(streams_);
  lock.unlock();
  for (StreamState* stream : streams) {
    const std::scoped_lock stream_lock{stream->mutex};
    stream->is_in_capture = false;
  }
}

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

std::uint64_t CaptureRegistry::begin(const StreamHandle& stream, Capture& capture) {
  Driver& driver = stream.runtime->driver;
  std::unique_lock<std::mutex> polling;
  StreamState* state = owned_state(stream);
  if (state != nullptr) {
    polling = std::unique_lock{state->mutex};
    state->fence_before_capture();
  }
  driver.capture_begin(stream.native);
  try {
    const std::uint64_t id = driver.capture_id(stream.native);
    if (state != nullptr) capture.add_stream(*state);
    const std::scoped_lock lock{mutex_};
    captures_[id] = &capture;
    ++count_;
    return id;
  } catch (...) {
    driver.capture_abandon(stream.native);
    throw;
  }
}

void CaptureRegistry::end(std::uint64_t id) noexcept {
  std::unique_lock lock{mutex_};
  const auto ended = captures_.extract(id);
  lock.unlock();
  ended.mapped()->dismiss_streams();
  --count_;
}

Capture* CaptureRegistry::look_up(const StreamHandle& stream) {
  const std::uint64_t id = stream.runtime->driver.capture_id(stream.native);
  const std::scoped_lock lock{mutex_};
  const auto found = captures_.find(id);
  return found != captures_.end() ? found->second : nullptr;
}

}  // namespace suri::detail
