#include "backends/cpu/queue.hpp"

#include <chrono>

#include "backends/cpu/fault.hpp"
#include "backends/cpu/host_threads.hpp"

namespace suri::cpu {
namespace {

thread_local bool in_host_call = false;

}  // namespace

bool is_in_host_call() noexcept { return in_host_call; }

Position Queue::push(Task task) {
  std::unique_lock lock{lock_};
  const bool was_idle = tasks_.empty();
  const Task& pushed = tasks_.emplace_back(std::move(task));
  const std::uint64_t count = pushed_.load(std::memory_order_relaxed) + 1;
  pushed_.store(count, std::memory_order_release);
  lock.unlock();
  if (was_idle && begin(pushed)) finish_and_continue(this);
  return {this, count};
}

void Queue::finish_and_continue(void* queue) {
  // A list, not recursion: a chain of streams that wait for each other can be long.
  std::vector<Queue*> resumed;
  for (auto* current = static_cast<Queue*>(queue);;) {
    const Task* next = current->finish(resumed);
    if (next != nullptr && current->begin(*next)) continue;
    if (resumed.empty()) return;
    current = resumed.back();
    resumed.pop_back();
  }
}

const Task* Queue::finish(std::vector<Queue*>& resumed) {
  std::unique_lock lock{lock_};
  // Destroyed last, so that its destructor neither holds the lock nor delays a waiting thread.
  const Task done = std::move(tasks_.front());
  tasks_.pop_front();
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

bool Queue::begin_one(const std::shared_ptr<const HostLoop>& loop) {
  if (health() != Status::success) return true;
  start({loop.get(), priority.load(std::memory_order_relaxed), true, &running_, finish_and_continue, this});
  return false;
}

bool Queue::begin_one(const HostCall& call) {
  run_on_host_thread([this, &call] {
    in_host_call = true;
    call(health());
    in_host_call = false;
    finish_and_continue(this);
  });
  return false;
}

bool Queue::begin_one(const Position& position) {
  if (position.is_reached()) return true;
  const std::scoped_lock lock{position.queue->lock_};
  if (position.is_reached()) return true;
  position.queue->dependents_.emplace(position.count, this);
  return false;
}

bool Queue::begin_one(const Timestamp& timestamp) {
  timestamp->store(std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count());
  return true;
}

void Queue::work_until(std::uint64_t count) {
  constexpr auto spin_limit = std::chrono::milliseconds{1};
  for (detail::Backoff backoff;;) {
    // Read first, so that if `count` is not yet reached, this loop is one that the caller waits for.
    const RunId run = running_.load(std::memory_order_acquire);
    const std::uint64_t finished = finished_.load(std::memory_order_acquire);
    if (finished >= count) return;
    if (help(run)) {
      backoff = {};
    } else if (backoff.pause_past(spin_limit)) {
      sleep_until(finished + 1);
      backoff = {};
    }
  }
}

void Queue::sleep_until(std::uint64_t count) {
  std::unique_lock lock{lock_};
  while (finished_ < count) {
    wake_at_ = std::min(wake_at_, count);
    progressed_.wait(lock);
  }
}

}  // namespace suri::cpu
