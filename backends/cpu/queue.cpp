#include "backends/cpu/queue.hpp"

#include <algorithm>
#include <chrono>
#include <suri/base/extents.hpp>

#include "backends/cpu/deferral_watch.hpp"
#include "backends/cpu/fault.hpp"
#include "backends/cpu/host_threads.hpp"
#include "backends/cpu/settings.hpp"

namespace suri::cpu {
namespace {

thread_local bool in_host_call = false;
/// What this thread waits for, or 0. A later loop might wait for the thread, which so must not run it.
thread_local std::uint64_t awaited_count = 0;

/// A worker runs no more deferred loops of one queue in a row, so that other queues get their turn.
constexpr std::uint64_t longest_worker_turn = 64;

/// What is left to take of a deferred loop. Its runner takes a head first, so that other threads can have the
/// rest if the loop is much longer than expected.
enum class Left { nothing, indivisible, head_and_rest, rest };

/// `count` is that of the position after the loop.
std::uint64_t deferred_state(std::uint64_t count, Left left) {
  return 4 * count + static_cast<unsigned>(left);
}
std::uint64_t count_in(std::uint64_t state) { return state / 4; }
Left left_in(std::uint64_t state) { return static_cast<Left>(state % 4); }

const HostLoop* loop_in(const Task& task) noexcept {
  const auto* loop = std::get_if<std::shared_ptr<const HostLoop>>(&task);
  return loop != nullptr ? loop->get() : nullptr;
}

/// Half of one thread's share.
Index head_of(const HostLoop& loop) {
  const Index grains = std::max<Index>(loop.count / loop.grain / (2 * Index{settings().threads}), 1);
  // The rest then starts on a whole vector.
  return (grains > 16 ? grains / 16 * 16 : grains) * loop.grain;
}

}  // namespace

bool is_in_host_call() noexcept { return in_host_call; }

Position Queue::push(Task task) {
  const HostLoop* loop = loop_in(task);
  const bool defers = loop != nullptr && is_best_deferred(*loop);
  const bool can_wait = defers || std::holds_alternative<Timestamp>(task);
  std::unique_lock lock{lock_};
  const bool was_idle = tasks_.empty() && !is_running_now_;
  const Task& pushed = tasks_.emplace_back(std::move(task));
  const std::uint64_t count = pushed_.load(std::memory_order_relaxed) + 1;
  pushed_.store(count, std::memory_order_release);
  lock.unlock();
  if (!was_idle) {
    if (!can_wait) start_deferred();
  } else if (defers) {
    defer(*loop);
  } else if (begin(pushed)) {
    finish_and_continue(false);
  }
  return {this, count};
}

bool Queue::try_run_now(const HostLoop& loop) {
  std::unique_lock lock{lock_};
  if (!tasks_.empty() || std::exchange(is_running_now_, true)) return false;
  pushed_.store(pushed_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  lock.unlock();
  run_on_this_thread(loop);
  finish_and_continue(false);
  return true;
}

bool Queue::finish_and_continue(bool may_defer) {
  bool has_deferred = false;
  // A list, not recursion: a chain of streams that wait for each other can be long.
  std::vector<Queue*> resumed;
  for (Queue* current = this;;) {
    if (const Task* next = current->finish(resumed)) {
      const HostLoop* loop = may_defer && current == this ? loop_in(*next) : nullptr;
      if (loop != nullptr && is_best_deferred(*loop)) {
        defer(*loop);
        has_deferred = true;
      } else if (current->begin(*next)) {
        continue;
      }
    }
    if (resumed.empty()) return has_deferred;
    current = resumed.back();
    resumed.pop_back();
  }
}

void Queue::finish_and_run_deferred() {
  if (!finish_and_continue(true)) return;
  const std::uint64_t last = awaited_count != 0 ? awaited_count : finished_ + longest_worker_turn;
  if (!run_deferred(last)) start_deferred();
}

const Task* Queue::finish(std::vector<Queue*>& resumed) {
  // Destroyed last, so that its destructor neither holds the lock nor delays a waiting thread.
  Task done;
  std::unique_lock lock{lock_};
  if (!std::exchange(is_running_now_, false)) {
    done = std::move(tasks_.front());
    tasks_.pop_front();
  }
  const std::uint64_t finished = finished_.load(std::memory_order_relaxed) + 1;
  finished_.store(finished, std::memory_order_release);
  while (!dependents_.empty() && dependents_.begin()->first <= finished) {
    resumed.push_back(dependents_.extract(dependents_.begin()).mapped());
  }
  const Task* next = tasks_.empty() ? nullptr : &tasks_.front();
  const bool wakes = finished >= wake_at_;
  if (wakes) wake_at_ = UINT64_MAX;
  lock.unlock();
  if (wakes) progressed_.notify_all();
  return next;
}

bool Queue::begin(const Task& task) {
  try {
    return std::visit([this](const auto& kind) { return this->begin_one(kind); }, task);
  } catch (...) {
    // Threads or memory have run out. This may be a worker, with no caller to throw to.
    fault_with_current_exception();
    return true;
  }
}

void Queue::start_from(const HostLoop& loop, Index first, bool is_awaited) {
  const auto end_whole = [](void* queue) { static_cast<Queue*>(queue)->finish_and_run_deferred(); };
  const auto end_rest = [](void* queue) {
    if (static_cast<Queue*>(queue)->end_part()) static_cast<Queue*>(queue)->finish_and_run_deferred();
  };
  start({&loop, first, priority.load(std::memory_order_relaxed), true, &running_,
         first == 0 ? +end_whole : +end_rest, this},
        is_awaited);
}

bool Queue::begin_one(const std::shared_ptr<const HostLoop>& loop) {
  if (health() != Status::success) return true;
  start_from(*loop, 0, true);
  return false;
}

bool Queue::begin_one(const HostCall& call) {
  run_on_host_thread([this, &call] {
    in_host_call = true;
    call(health());
    in_host_call = false;
    finish_and_continue(false);
  });
  return false;
}

bool Queue::begin_one(const Position& position) {
  if (position.is_reached()) return true;
  position.queue->start_deferred();
  const std::scoped_lock lock{position.queue->lock_};
  if (position.is_reached()) return true;
  position.queue->dependents_.emplace(position.count, this);
  return false;
}

bool Queue::begin_one(const Timestamp& timestamp) {
  timestamp->store(std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count());
  return true;
}

void Queue::defer(const HostLoop& loop) {
  deferred_loop_ = &loop;
  const Left left = loop.count <= loop.grain ? Left::indivisible : Left::head_and_rest;
  // Sequentially consistent, so that the watch sees the loop or this thread sees that the watch has ended.
  deferred_ = deferred_state(finished_.load(std::memory_order_relaxed) + 1, left);
  if (!is_watched_ && !is_watched_.exchange(true)) watch_deferrals(*this);
}

bool Queue::run_deferred(std::uint64_t count) {
  for (bool has_run = false;; has_run = true) {
    std::uint64_t seen = deferred_.load(std::memory_order_relaxed);
    const Left left = left_in(seen);
    if (left == Left::nothing || left == Left::rest) return has_run;
    if (count_in(seen) > count) {
      if (has_run) start_deferred();
      return has_run;
    }
    const std::uint64_t rest = left == Left::indivisible ? 0 : deferred_state(count_in(seen), Left::rest);
    if (!deferred_.compare_exchange_strong(seen, rest)) return has_run;

    if (!run_taken(rest) || !finish_and_continue(true)) return true;
  }
}

bool Queue::run_taken(std::uint64_t rest) {
  const HostLoop& loop = *deferred_loop_;
  const bool is_divisible = rest != 0;
  const bool uses_team = is_divisible && is_for_team(loop);
  if (std::uint64_t expected = rest; uses_team && deferred_.compare_exchange_strong(expected, 0))
    return run_on_team(loop), true;

  const Index head = is_divisible ? head_of(loop) : 0;
  const Time began = Clock::now();
  if (is_divisible) {
    run_items(loop, 0, head);
    if (!deferred_.compare_exchange_strong(rest, 0)) return end_part();
  }
  run_items(loop, head, loop.count);
  note_serial_run(loop, began, Clock::now());
  return true;
}

bool Queue::take_and_start(std::uint64_t seen, bool is_awaited) {
  const Left left = left_in(seen);
  if (left == Left::nothing || !deferred_.compare_exchange_strong(seen, 0)) return false;
  try {
    start_from(*deferred_loop_, left == Left::rest ? head_of(*deferred_loop_) : 0, is_awaited);
  } catch (...) {
    // Memory has run out.
    fault_with_current_exception();
    if (left != Left::rest || end_part()) finish_and_continue(false);
  }
  return true;
}

bool Queue::end_part() noexcept { return ended_parts_.fetch_add(1, std::memory_order_acq_rel) % 2 == 1; }

void Queue::start_deferred() {
  if (const std::uint64_t seen = deferred_; left_in(seen) != Left::rest) take_and_start(seen, true);
}

Queue::Poll Queue::poll_deferred() {
  const std::uint64_t seen = deferred_;
  const std::uint64_t finished = finished_.load(std::memory_order_relaxed);
  const bool has_moved = std::exchange(finished_at_last_poll_, finished) != finished;
  const bool was_seen = count_in(std::exchange(deferred_at_last_poll_, seen)) == count_in(seen);
  if (seen != 0) return was_seen && take_and_start(seen, false) ? Poll::started : Poll::busy;
  if (has_moved) return Poll::busy;
  is_watched_ = false;
  return deferred_ != 0 && !is_watched_.exchange(true) ? Poll::busy : Poll::idle;
}

void Queue::help_until(std::uint64_t count, int thread, const std::atomic<bool>& is_dismissed) {
  constexpr auto spin_limit = std::chrono::milliseconds{1};
  for (detail::Backoff backoff; !is_dismissed.load(std::memory_order_relaxed);) {
    // Read first, so that if `count` is not yet reached, this loop is one that the caller waits for.
    const RunId run = running_.load(std::memory_order_acquire);
    if (finished_.load(std::memory_order_acquire) >= count) return;
    if ((thread == 0 && run_deferred(count)) || help(run, thread)) {
      backoff = {};
    } else if (backoff.pause_past(spin_limit) && thread == 0) {
      return;
    }
  }
}

void Queue::work_until(std::uint64_t count) {
  const Position end{this, count};
  if (end.is_reached()) return;
  note_caller(Clock::now());
  for (run_deferred(count); !end.is_reached();) {
    std::atomic<bool> is_dismissed{false};
    std::uint64_t finished = 0;
    auto work = [&](int thread) {
      awaited_count = count;
      help_until(count, thread, is_dismissed);
      awaited_count = 0;
      if (thread != 0) return;
      finished = finished_;
      is_dismissed.store(true, std::memory_order_relaxed);
    };
    run_with_team([](void* body, int thread) { (*static_cast<decltype(work)*>(body))(thread); }, &work);
    if (finished < count) sleep_until(finished + 1);
  }
}

void Queue::sleep_until(std::uint64_t count) {
  if (finished_ < count) start_deferred();
  std::unique_lock lock{lock_};
  while (finished_ < count) {
    wake_at_ = std::min(wake_at_, count);
    progressed_.wait(lock);
  }
}

}  // namespace suri::cpu
