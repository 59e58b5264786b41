#include "runtime/event_pool.hpp"

#include <utility>

namespace suri::detail {

/// A thread keeps the last event that it dropped, so that making and dropping one takes no lock.
struct EventPool::ThreadCache {
  struct Flusher {
    ~Flusher() {
      own.is_open = false;
      if (own.state != nullptr && !is_forked_child)
        own.pool->return_to_shard(*std::exchange(own.state, nullptr));
    }
  };

  /// It has no destructor, since handles outlive a thread's own objects.
  static constinit thread_local ThreadCache own;

  EventPool* pool = nullptr;
  EventState* state = nullptr;
  bool is_open = true;
};

constinit thread_local EventPool::ThreadCache EventPool::ThreadCache::own;

EventState* EventPool::take(EventKind kind) noexcept {
  ThreadCache& cache = ThreadCache::own;
  if (cache.state != nullptr && cache.pool == this && cache.state->kind == kind)
    return std::exchange(cache.state, nullptr);
  Shard& shard = shards_[this_thread_shard()];
  const std::scoped_lock lock{shard.lock};
  EventState*& first = shard.free[static_cast<int>(kind)];
  return first != nullptr ? std::exchange(first, first->next_in_pool) : nullptr;
}

void EventPool::give_back(EventState& state) noexcept {
  ThreadCache& cache = ThreadCache::own;
  if (cache.state != nullptr || !cache.is_open) return return_to_shard(state);
  if (cache.pool == nullptr) thread_local const ThreadCache::Flusher at_thread_exit;
  cache.pool = this;
  cache.state = &state;
}

// An event goes back to the shard that made it. Otherwise a thread whose events others drop would never find
// one.
void EventPool::return_to_shard(EventState& state) noexcept {
  const std::scoped_lock lock{shards_[state.shard].lock};
  state.next_in_pool = std::exchange(shards_[state.shard].free[static_cast<int>(state.kind)], &state);
}

}  // namespace suri::detail
