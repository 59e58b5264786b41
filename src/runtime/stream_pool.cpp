#include "runtime/stream_pool.hpp"

#include <algorithm>
#include <utility>

#include "runtime/runtime.hpp"

namespace suri::detail {

void StreamPool::Queue::push_front(StreamState& state) noexcept {
  state.next_in_pool = std::exchange(front, &state);
  if (state.next_in_pool == nullptr) back = &state;
  ++size;
}

void StreamPool::Queue::push_back(StreamState& state) noexcept {
  state.next_in_pool = nullptr;
  (front == nullptr ? front : back->next_in_pool) = &state;
  back = &state;
  ++size;
}

StreamState* StreamPool::Queue::pop_front() noexcept {
  if (front == nullptr) return nullptr;
  --size;
  return std::exchange(front, front->next_in_pool);
}

StreamState* StreamPool::pop(Queue& queue) noexcept {
  const std::scoped_lock lock{lock_};
  return queue.pop_front();
}

StreamState& StreamPool::take_blank(Priority priority) {
  if (StreamState* state = pop(blank_[static_cast<int>(priority)])) return *state;
  const std::scoped_lock lock{all_mutex_};
  return all_.emplace_back(runtime_, device_, priority);
}

StreamState& StreamPool::acquire_blank() { return take_blank(Priority::normal); }

StreamState& StreamPool::acquire(Priority priority, Execution execution) {
  constexpr int most_tries = 4;
  StreamState* state = nullptr;
  try {
    for (int tries = 0; tries < most_tries; ++tries) {
      state = pop(dropped_[static_cast<int>(priority)]);
      if (state == nullptr) break;
      if (poll(state->end())) {
        state->set_last_label("", 0);
        state->set_execution(execution);
        return *state;
      }
      give_back(*std::exchange(state, nullptr));
    }
    state = &take_blank(priority);
    const DeviceScope scope{runtime_, device_};
    state->native = runtime_.api.stream_create(priority);
    state->set_execution(execution);
    return *state;
  } catch (...) {
    if (state != nullptr) give_back(*state);
    throw;
  }
}

void StreamPool::give_back(StreamState& state) noexcept {
  Queue& queue = (state.native == nullptr ? blank_ : dropped_)[static_cast<int>(state.priority)];
  if (state.has_events.load(std::memory_order_relaxed) && state.has_events.exchange(false)) state.advance();
  const Point end = state.end_of_all_work();
  state.is_exposed.store(false, std::memory_order_relaxed);
  std::unique_lock lock{lock_};
  if (state.native != nullptr && queue.size >= most_kept) {
    lock.unlock();
    return destroy_when_unused(state);
  }
  has_passed(end) ? queue.push_front(state) : queue.push_back(state);
}

void StreamPool::destroy_when_unused(StreamState& state) noexcept {
  const Point end = state.advance();
  state.is_exposed.store(false, std::memory_order_relaxed);
  runtime_.clean_up([this, &state, end] {
    if (state.dependent_events > 0 || !poll(end)) return false;
    {
      const DeviceScope scope{runtime_, device_};
      const std::scoped_lock lock{state.mutex};
      runtime_.api.stream_destroy(state.native);
      state.replace_native(nullptr);
    }
    give_back(state);
    return true;
  });
}

StreamState* StreamPool::find(const void* native) {
  const std::scoped_lock lock{all_mutex_};
  const auto found =
      std::ranges::find_if(all_, [&](const StreamState& state) { return state.native == native; });
  return native != nullptr && found != all_.end() ? &*found : nullptr;
}

std::vector<Point> StreamPool::ends() {
  std::vector<Point> points;
  const std::scoped_lock lock{all_mutex_};
  for (StreamState& state : all_) {
    if (state.native == nullptr) continue;
    const bool has_uncounted_work =
        (state.has_events || state.is_exposed) && !runtime_.captures.includes(state.native);
    points.push_back(has_uncounted_work ? state.advance() : state.end());
  }
  return points;
}

}  // namespace suri::detail
