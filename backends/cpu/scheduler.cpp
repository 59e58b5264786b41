// Of N compute threads, N - 1 are oneTBB's workers, so that a framework which uses oneTBB shares its cores
// with suri instead of competing. The last is a caller that waits for a loop or, if none does, the fallback
// thread.
//
// A worker gets one oneTBB task, the worker loop, which serves every loop that opens until none has for a
// while. So a series of small loops costs no oneTBB task each.
#include "backends/cpu/scheduler.hpp"

#include <array>
#include <bit>
#include <condition_variable>
#include <deque>

#include "backends/cpu/fault.hpp"
#include "backends/cpu/loop_slot.hpp"
#include "backends/cpu/settings.hpp"
#include "backends/cpu/tbb_workers.hpp"

namespace suri::cpu {
namespace {

using detail::cache_line;

constexpr auto worker_idle_limit = std::chrono::microseconds{300};
constexpr auto shortest_sleep = std::chrono::microseconds{250};
constexpr auto longest_sleep = std::chrono::microseconds{4000};
/// After this many sleeps with no loop open, the fallback thread waits to be woken.
constexpr int idle_sleep_limit = 8;
/// One for each bit of a word.
constexpr int slot_count = 64;

thread_local bool in_kernel = false;

class Scheduler {
 public:
  Scheduler() {
    for (LoopSlot& slot : slots_) slot.make_shares(threads_);
  }

  void prepare_for_kernels() {
    runs_kernels_ = true;
    std::thread{[this] { fallback_loop(); }}.detach();
  }

  void start(const Job& job) {
    if (backlog_size_ == 0 && try_open(job)) return wake_all();
    {
      const std::scoped_lock lock{backlog_mutex_};
      job.priority == Priority::high ? backlog_.push_front(job) : backlog_.push_back(job);
      ++backlog_size_;
    }
    open_backlog();
  }

  bool help(RunId run) {
    helpers_.fetch_add(1, std::memory_order_relaxed);
    const bool has_worked = work_on(static_cast<int>(run & LoopSlot::low_mask), 0, run, [] { return false; });
    helpers_.fetch_sub(1, std::memory_order_relaxed);
    return has_worked;
  }

  void run_and_wait(const HostLoop& loop) {
    std::atomic<RunId> run{no_run};
    std::atomic<bool> is_done{false};
    const auto finished = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->store(true); };
    if (!try_open({&loop, Priority::high, false, &run, finished, &is_done})) return loop.run(0, loop.count);
    try {
      wake_workers(static_cast<int>(std::min<Index>(divide_up(loop.count, loop.grain), threads_)) - 1);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): this thread can do it all.
    }
    for (detail::Backoff backoff; !is_done;) {
      if (help(run)) {
        backoff = {};
      } else if (backoff.pause_past(longest_sleep)) {
        std::this_thread::sleep_for(shortest_sleep);
      }
    }
  }

  TbbWorkers& workers() noexcept { return workers_; }

 private:
  /// Threads look at the slots from the lowest up. So urgent loops take the lowest free one, and others the
  /// highest.
  bool try_open(const Job& job) {
    std::uint64_t open = open_slots_.load(std::memory_order_relaxed);
    int slot = 0;
    do {
      if (~open == 0) return false;
      slot = job.priority == Priority::high ? std::countr_one(open) : slot_count - 1 - std::countl_one(open);
    } while (!open_slots_.compare_exchange_weak(open, open | std::uint64_t{1} << slot));
    slots_[slot].open(job, slot);
    return true;
  }

  void open_backlog() {
    const std::scoped_lock lock{backlog_mutex_};
    while (!backlog_.empty() && try_open(backlog_.front())) {
      backlog_.pop_front();
      --backlog_size_;
      wake_all();
    }
  }

  void wake_all() {
    wake_workers(threads_ - 1);
    if (fallback_is_waiting_ && fallback_is_waiting_.exchange(false)) {
      const std::scoped_lock lock{fallback_mutex_};
      fallback_woken_.notify_one();
    }
  }

  /// Has at least `wanted` workers in their worker loops.
  void wake_workers(int wanted) {
    const auto task = [](void* self, int limit) { static_cast<Scheduler*>(self)->worker_loop(limit); };
    while (try_count_worker(wanted)) workers_.enqueue(wanted, task, this);
  }

  bool try_count_worker(int most) {
    int count = worker_count_;
    while (count < most) {
      if (worker_count_.compare_exchange_weak(count, count + 1)) return true;
    }
    return false;
  }

  template <class F>
  bool work_on(int slot, int share, RunId only_run, F should_leave) {
    const LoopSlot::Outcome outcome = slots_[slot].work(share, only_run, should_leave);
    if (outcome.is_last) {
      const Job job = slots_[slot].job();
      open_slots_ &= ~(std::uint64_t{1} << slot);
      if (backlog_size_ > 0) open_backlog();
      job.finished(job.owner);
    }
    return outcome.has_worked;
  }

  template <class F>
  bool work_on_all(int share, F should_leave) {
    bool has_worked = false;
    for (std::uint64_t open = open_slots_; open != 0; open &= open - 1) {
      has_worked = work_on(std::countr_zero(open), share, no_run, should_leave) || has_worked;
    }
    return has_worked;
  }

  [[nodiscard]] bool has_unclaimed() const noexcept {
    for (std::uint64_t open = open_slots_; open != 0; open &= open - 1) {
      if (slots_[std::countr_zero(open)].has_unclaimed()) return true;
    }
    return false;
  }

  /// Gives a worker a share that no other has, and if possible its last one. Share 0 is for callers and the
  /// fallback thread, which leaves one for each worker.
  int take_share() noexcept {
    thread_local int share = 1;
    while (is_share_taken_[share].exchange(true)) share = share % (threads_ - 1) + 1;
    return share;
  }

  /// `limit` is the number of workers that this one was enqueued with.
  void worker_loop(int limit) {
    do {
      const int share = take_share();
      for (detail::Backoff backoff; !backoff.pause_past(worker_idle_limit);) {
        while (work_on_all(share, [] { return false; })) backoff = {};
      }
      is_share_taken_[share] = false;
      --worker_count_;
      // A loop that opened just now saw this worker in the count, and woke no other.
    } while (has_unclaimed() && try_count_worker(limit));
    if (limit < threads_ - 1 && runs_kernels_ && has_unclaimed()) wake_workers(threads_ - 1);
  }

  /// Does the caller's part of the loops that nobody waits for. It polls between sleeps and does not spin,
  /// since the workers and the caller already occupy all cores.
  void fallback_loop() {
    const auto caller_does_it = [&] {
      return helpers_.load(std::memory_order_relaxed) > 0 && std::has_single_bit(open_slots_.load());
    };
    auto sleep = shortest_sleep;
    for (int idle_sleeps = 0;;) {
      if (threads_ > 1 || open_slots_ != 0) std::this_thread::sleep_for(sleep);
      // Each poll takes a core from a thread at work, so they get rarer while they are of no use.
      sleep = caller_does_it() ? std::min(2 * sleep, longest_sleep) : shortest_sleep;
      while (work_on_all(0, caller_does_it)) wake_all();
      idle_sleeps = open_slots_ == 0 ? idle_sleeps + 1 : 0;
      if (idle_sleeps < idle_sleep_limit && threads_ > 1) continue;
      std::unique_lock lock{fallback_mutex_};
      fallback_is_waiting_ = true;
      fallback_woken_.wait(lock, [this] { return !fallback_is_waiting_ || open_slots_ != 0; });
      fallback_is_waiting_ = false;
      idle_sleeps = 0;
    }
  }

  /// A bit for each slot that holds a loop.
  alignas(cache_line) std::atomic<std::uint64_t> open_slots_{0};
  /// Callers that are running a loop which they wait for.
  alignas(cache_line) std::atomic<int> helpers_{0};
  alignas(cache_line) const int threads_ = settings().threads;
  /// Worker loops that are running or enqueued.
  std::atomic<int> worker_count_{0};
  /// False while there have been only the loops of `run_and_wait`.
  std::atomic<bool> runs_kernels_{false};
  std::atomic<bool> fallback_is_waiting_{false};
  std::atomic<std::size_t> backlog_size_{0};
  std::array<LoopSlot, slot_count> slots_;

  TbbWorkers workers_{threads_ - 1};
  std::vector<std::atomic<bool>> is_share_taken_ = std::vector<std::atomic<bool>>(threads_);
  std::mutex fallback_mutex_;
  std::condition_variable fallback_woken_;
  std::mutex backlog_mutex_;
  /// Loops that found no free slot.
  std::deque<Job> backlog_;
};

Scheduler& scheduler() {
  static Scheduler& never_destroyed = *new Scheduler;
  return never_destroyed;
}

}  // namespace

void run_items(const Job& job, Index begin, Index end) noexcept {
  in_kernel = true;
  try {
    if (!job.stops_at_fault || health() == Status::success) job.loop->run(begin, end);
  } catch (...) {
    fault_with_current_exception();
  }
  in_kernel = false;
}

void prepare_scheduler() {
  [[maybe_unused]] static const bool is_prepared = [] {
    scheduler().prepare_for_kernels();
    return true;
  }();
}

void start(const Job& job) { scheduler().start(job); }

bool help(RunId run) { return run != no_run && scheduler().help(run); }

void run_and_wait(const HostLoop& loop) {
  // A forked child has no workers, and in a kernel they are at work already.
  if (in_kernel || health() == Status::forked) return loop.run(0, loop.count);
  scheduler().run_and_wait(loop);
}

void run_with_workers(void (*function)(void*), void* data) { scheduler().workers().execute(function, data); }

bool is_in_kernel() noexcept { return in_kernel; }

}  // namespace suri::cpu
