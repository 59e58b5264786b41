#include "core/stream_pool.hpp"

#include <algorithm>
#include <utility>

#include "core/runtime.hpp"

namespace suri::detail {

void StreamPool::Queue::push_front(StreamState& state) noexcept {
  state.next_in_pool = std::exchange(front, &state);
  if (state.next_in_pool == nullptr) back = &state;
}

void StreamPool::Queue::push_back(StreamState& state) noexcept {
  state.next_in_pool = nullptr;
  (front == nullptr ? front : back->next_in_pool) = &state;
  back = &state;
}

StreamState* StreamPool::Queue::pop_front() noexcept {
  return front == nullptr ? nullptr : std::exchange(front, front->next_in_pool);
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

StreamState& StreamPool::acquire(Priority priority) {
  constexpr int most_tries = 4;
  StreamState* state = nullptr;
  try {
    for (int tries = 0; tries < most_tries; ++tries) {
      state = pop(dropped_[static_cast<int>(priority)]);
      if (state == nullptr) break;
      if (poll(state->end())) {
        state->is_exposed.store(false, std::memory_order_relaxed);
        state->set_last_label("", 0);
        return *state;
      }
      give_back(*std::exchange(state, nullptr));
    }
    state = &take_blank(priority);
    const DeviceScope scope{runtime_, device_};
    state->native = runtime_.driver.stream_create(priority);
    return *state;
  } catch (...) {
    if (state != nullptr) give_back(*state);
    throw;
  }
}

void StreamPool::give_back(StreamState& state) noexcept {
  Queue& queue = (state.native == nullptr ? blank_ : dropped_)[static_cast<int>(state.priority)];
  if (state.has_events.load(std::memory_order_relaxed) && state.has_events.exchange(false)) state.advance();
  const bool is_idle = has_passed(state.end_of_all_work());
  const std::scoped_lock lock{lock_};
  is_idle ? queue.push_front(state) : queue.push_back(state);
}

StreamState* StreamPool::find(const void* native) {
  const std::scoped_lock lock{all_mutex_};
  const auto found =
      std::ranges::find_if(all_, [&](const StreamState& state) { return state.native == native; });
  return native != nullptr && found != all_.end() ? &*found : nullptr;
}

void StreamPool::add_ends(std::vector<Point>& points) {
  const std::scoped_lock lock{all_mutex_};
  for (StreamState& state : all_)
    points.push_back(state.has_events ? state.advance() : state.end_of_all_work());
}

}  // namespace suri::detail
