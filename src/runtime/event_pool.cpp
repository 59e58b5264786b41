#include "runtime/event_pool.hpp"

#include <utility>

namespace suri::detail {

/// A thread keeps the last event that it dropped, so that making and dropping one takes no lock.
struct EventPool::Pocket {
  struct Emptier {
    ~Emptier() {
      own.is_open = false;
      if (own.state != nullptr && !is_forked_child) own.pool->shelve(*std::exchange(own.state, nullptr));
    }
  };

  /// It has no destructor, since handles outlive a thread's own objects.
  static constinit thread_local Pocket own;

  EventPool* pool = nullptr;
  EventState* state = nullptr;
  bool is_open = true;
};

constinit thread_local EventPool::Pocket EventPool::Pocket::own;

EventState* EventPool::take(EventKind kind) noexcept {
  Pocket& pocket = Pocket::own;
  if (pocket.state != nullptr && pocket.pool == this && pocket.state->kind == kind)
    return std::exchange(pocket.state, nullptr);
  Shard& shard = shards_[this_thread_shard()];
  const std::scoped_lock lock{shard.lock};
  EventState*& first = shard.free[static_cast<int>(kind)];
  return first != nullptr ? std::exchange(first, first->next_in_pool) : nullptr;
}

void EventPool::give_back(EventState& state) noexcept {
  Pocket& pocket = Pocket::own;
  if (pocket.state != nullptr || !pocket.is_open) return shelve(state);
  if (pocket.pool == nullptr) thread_local const Pocket::Emptier at_thread_exit;
  pocket.pool = this;
  pocket.state = &state;
}

// An event goes back to the shard that made it, or a thread that only makes events would starve.
void EventPool::shelve(EventState& state) noexcept {
  const std::scoped_lock lock{shards_[state.shard].lock};
  state.next_in_pool = std::exchange(shards_[state.shard].free[static_cast<int>(state.kind)], &state);
}

}  // namespace suri::detail
