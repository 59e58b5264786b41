// Of N compute threads, N - 1 are oneTBB's workers, so that a framework which uses oneTBB shares its cores
// with suri instead of competing. The last is a caller that waits for a loop or, if none does, the fallback
// thread.
//
// A worker gets one oneTBB task, the worker loop, which serves every loop that opens until none has for a
// while. So a series of small loops costs no oneTBB task each.
//
// Workers are held back while the program's own threads fill the cores. The fallback thread then sees to it
// that no loop is forgotten.
#include "backends/cpu/scheduler.hpp"

#include <array>
#include <bit>
#include <condition_variable>
#include <deque>

#include "backends/cpu/active_callers.hpp"
#include "backends/cpu/borrowed_team.hpp"
#include "backends/cpu/fault.hpp"
#include "backends/cpu/loop_slot.hpp"
#include "backends/cpu/own_threads.hpp"
#include "backends/cpu/settings.hpp"
#include "backends/cpu/tbb_workers.hpp"

namespace suri::cpu {
namespace {

using detail::cache_line;

/// How long an idle worker spins: briefly at first, and longer once loops have come in close succession.
constexpr auto shortest_spin = std::chrono::microseconds{30};
constexpr auto longest_spin = std::chrono::microseconds{300};
/// Short loops wake the workers once they have taken this long with no pause of half as long.
constexpr auto burst_limit = std::chrono::microseconds{200};
/// A sleeping worker costs more CPU time than this to wake and to put back to sleep.
constexpr auto work_per_woken_worker = std::chrono::microseconds{32};
/// Callers that fill the cores share no loop with less work than this.
constexpr auto crowded_serial_limit = std::chrono::nanoseconds{1 << 20};
constexpr auto shortest_sleep = std::chrono::microseconds{250};
constexpr auto longest_sleep = std::chrono::microseconds{4000};
/// After this many sleeps with no loop open, the fallback thread waits to be woken.
constexpr int idle_sleep_limit = 4;
/// One for each bit of a word.
constexpr int slot_count = 64;

/// The short loops that this thread has just run, which spinning workers would have ended sooner.
struct Burst {
  Duration work{};
  Time end;
};
thread_local Burst burst;

/// False while there have been only the loops of `run_and_wait`.
std::atomic<bool> runs_kernels{false};
constinit ActiveCallers active_callers;

class Scheduler {
 public:
  Scheduler() {
    for (LoopSlot& slot : slots_) slot.make_shares(threads_);
  }

  void prepare_for_kernels() {
    runs_kernels = true;
    start_thread([this] { fallback_loop(); });
  }

  void start(const Job& job, bool is_awaited) {
    const LoopHistory history{*job.loop};
    const bool is_serial = job.loop->count <= job.loop->grain ||
                           (job.first == 0 && (history.is_tiny() || (history.is_short() && !is_awaited)));
    const Partition partition = Partition::of(*job.loop, job.first, threads_, is_serial);
    const Time now = Clock::now();
    if (!is_serial) team_.borrow_if_spinning(now);
    int wanted = is_serial ? 1 : threads_;
    if (!is_serial && worker_count_ == 0 && history.work() > short_loop_limit)
      wanted = static_cast<int>(std::min<Index>(history.work() / work_per_woken_worker, threads_));
    if (backlog_size_ == 0 && try_open(job, partition)) {
      if (fallback_is_working_ || !has_one_loop()) return wake_all(now);
      wake_workers(std::min(update_worker_limit(now), wanted));
      return wake_fallback();
    }
    {
      const std::scoped_lock lock{backlog_mutex_};
      job.priority == Priority::high ? backlog_.push_front(job) : backlog_.push_back(job);
      ++backlog_size_;
    }
    open_backlog();
  }

  [[nodiscard]] bool is_best_deferred(const HostLoop& loop) const {
    const LoopHistory history{loop};
    if (history.is_tiny() || (history.is_short() && loop.count <= loop.grain)) return true;
    const int callers = active_callers.last_count();
    if (history.is_known() && history.work() <= crowded_serial_limit && 2 * (threads_ - callers) < callers)
      return true;
    if (!history.is_short()) return false;
    if (team_.is_borrowed_now()) return team_.can_run();
    return burst.work < burst_limit && worker_count_ < threads_ / 2;
  }

  [[nodiscard]] bool is_for_team(const HostLoop& loop) const {
    return team_.is_borrowed_now() && team_.can_run() && !LoopHistory{loop}.is_tiny();
  }

  bool help(RunId run, int share) {
    const auto slot = static_cast<int>(run & LoopSlot::low_mask);
    if (share != 0) return work_on(slot, share, run, [] { return false; });
    if (slots_[slot].generation() != (run & ~LoopSlot::low_mask)) return false;
    slots_[slot].callers.fetch_add(1, std::memory_order_relaxed);
    const LoopSlot::Outcome outcome = slots_[slot].work(0, run, has_one_loop(), [] { return false; });
    slots_[slot].callers.fetch_sub(1, std::memory_order_relaxed);
    if (outcome.is_last) close(slot);
    return outcome.has_worked;
  }

  void run_with_team(void (*function)(void*, int), void* data) {
    if (team_.is_borrowed_now()) {
      if (team_.can_run()) return team_.run([=](int thread, int /*threads*/) { function(data, thread); });
      team_.give_back();
      if (has_unclaimed()) wake_all(Clock::now());
    }
    function(data, 0);
  }

  void run_and_wait(const HostLoop& loop) {
    std::atomic<RunId> run{no_run};
    std::atomic<bool> is_done{false};
    const auto finished = [](void* flag) { static_cast<std::atomic<bool>*>(flag)->store(true); };
    const Partition partition = Partition::of(loop, 0, threads_, false);
    if (!try_open({&loop, 0, Priority::high, false, &run, finished, &is_done}, partition))
      return loop.run(0, loop.count);
    wake_workers(std::min(partition.chunks - 1, update_worker_limit(Clock::now(), false)));
    for (detail::Backoff backoff; !is_done;) {
      if (help(run, 0)) {
        backoff = {};
      } else if (backoff.pause_past(longest_sleep)) {
        std::this_thread::sleep_for(shortest_sleep);
      }
    }
  }

  BorrowedTeam& team() noexcept { return team_; }
  TbbWorkers& workers() noexcept { return workers_; }

 private:
  /// Threads look at the slots from the lowest up. So urgent loops take the lowest free one, and others the
  /// highest.
  bool try_open(const Job& job, const Partition& partition) {
    std::uint64_t open = open_slots_.load(std::memory_order_relaxed);
    int slot = 0;
    do {
      if (~open == 0) return false;
      slot = job.priority == Priority::high ? std::countr_one(open) : slot_count - 1 - std::countl_one(open);
    } while (!open_slots_.compare_exchange_weak(open, open | std::uint64_t{1} << slot));
    slots_[slot].open(job, partition, slot);
    return true;
  }

  void open_backlog() {
    const std::scoped_lock lock{backlog_mutex_};
    while (!backlog_.empty()) {
      const Job& job = backlog_.front();
      if (!try_open(job, Partition::of(*job.loop, job.first, threads_, false))) return;
      backlog_.pop_front();
      --backlog_size_;
      wake_all(Clock::now());
    }
  }

  /// Gives the workers the cores that the program's threads leave, and returns `worker_limit()`.
  int update_worker_limit(Time now, bool team_may_stand_in = true) {
    const int limit =
        team_may_stand_in && team_.is_borrowed(now) ? 0 : std::max(threads_ - active_callers.count(now), 0);
    if (limit != free_cores_) free_cores_ = limit;
    return worker_limit();
  }

  /// A kernel may hold the fallback thread for ever, and so no worker is held back while it runs one.
  [[nodiscard]] int worker_limit() const noexcept {
    return fallback_is_working_ ? threads_ - 1 : free_cores_.load();
  }

  void wake_all(Time now) {
    wake_workers(update_worker_limit(now));
    wake_fallback();
  }

  void wake_fallback() {
    if (fallback_is_waiting_ && fallback_is_waiting_.exchange(false)) {
      const std::scoped_lock lock{fallback_mutex_};
      fallback_woken_.notify_one();
    }
  }

  /// Has at least `wanted` workers in their worker loops.
  void wake_workers(int wanted) noexcept {
    const auto task = [](void* self, int limit) { static_cast<Scheduler*>(self)->worker_loop(limit); };
    try {
      while (try_count_worker(wanted)) workers_.enqueue(wanted, task, this);
    } catch (const std::exception&) {
      // A caller or the fallback thread can do it all.
      --worker_count_;
    }
  }

  bool try_count_worker(int most) {
    int count = worker_count_;
    while (count < most) {
      if (worker_count_.compare_exchange_weak(count, count + 1)) return true;
    }
    return false;
  }

  void close(int slot) {
    const Job job = slots_[slot].job();
    open_slots_ &= ~(std::uint64_t{1} << slot);
    if (backlog_size_ > 0) open_backlog();
    job.finished(job.owner);
  }

  template <class F>
  bool work_on(int slot, int share, RunId only_run, F should_leave) {
    const LoopSlot::Outcome outcome = slots_[slot].work(share, only_run, has_one_loop(), should_leave);
    if (outcome.is_last) close(slot);
    return outcome.has_worked;
  }

  /// `should_leave` takes the slot.
  template <class F>
  bool work_on_all(int share, F should_leave) {
    bool has_worked = false;
    for (std::uint64_t open = open_slots_; open != 0; open &= open - 1) {
      const int slot = std::countr_zero(open);
      has_worked = work_on(slot, share, no_run, [&] { return should_leave(slots_[slot]); }) || has_worked;
    }
    return has_worked;
  }

  [[nodiscard]] bool has_one_loop() const noexcept { return std::has_single_bit(open_slots_.load()); }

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
    thread_local Time left_at;
    const Time came_at = Clock::now();
    const bool left_too_soon = came_at - left_at < longest_spin;
    do {
      const int share = take_share();
      Duration spin = left_too_soon ? longest_spin : shortest_spin;
      for (detail::Backoff backoff; !backoff.pause_past(spin);) {
        if (work_on_all(share, [](const LoopSlot&) { return false; })) {
          backoff = {};
          if (spin < longest_spin) spin = std::clamp<Duration>(Clock::now() - came_at, spin, longest_spin);
        }
        if (worker_count_ > worker_limit()) break;
      }
      is_share_taken_[share] = false;
      --worker_count_;
      // A loop that opened just now saw this worker in the count, and woke no other.
    } while (has_unclaimed() && try_count_worker(std::min(limit, worker_limit())));
    left_at = Clock::now();
    if (limit < threads_ - 1 && runs_kernels && has_unclaimed()) wake_workers(worker_limit());
  }

  static bool has_caller(const LoopSlot& slot) noexcept {
    return slot.callers.load(std::memory_order_relaxed) > 0;
  }

  /// Whether a loop has items left and no caller. While workers are held back, its caller gets until the next
  /// poll to arrive.
  bool finds_neglected_loop(std::array<std::uint64_t, slot_count>& last_found) {
    const bool is_patient = worker_limit() < threads_ - 1;
    bool is_found = false;
    for (std::uint64_t open = open_slots_; open != 0; open &= open - 1) {
      const LoopSlot& slot = slots_[std::countr_zero(open)];
      if (has_caller(slot) || !slot.has_unclaimed()) continue;
      const std::uint64_t loop = slot.generation();
      is_found = std::exchange(last_found[std::countr_zero(open)], loop) == loop || !is_patient || is_found;
    }
    return is_found;
  }

  /// Does the caller's part of the loops that nobody waits for. It polls between sleeps and does not spin,
  /// since the workers and the caller already occupy all cores.
  [[noreturn]] void fallback_loop() {
    std::array<std::uint64_t, slot_count> last_found{};
    auto sleep = shortest_sleep;
    for (int idle_sleeps = 0;;) {
      if (threads_ > 1 || open_slots_ != 0) std::this_thread::sleep_for(sleep);
      if (finds_neglected_loop(last_found)) {
        team_.give_back();
        fallback_is_working_ = true;
        do {
          if (has_unclaimed()) wake_all(Clock::now());
        } while (work_on_all(0, has_caller));
        fallback_is_working_ = false;
        sleep = shortest_sleep;
      } else {
        // Cores may have come free, or a loop be longer than it seemed.
        if (has_unclaimed()) wake_all(Clock::now());
        // Each poll takes a core from a thread at work, so they get rarer while they are of no use.
        const auto longest = worker_count_ < threads_ - 1 ? longest_sleep / 4 : longest_sleep;
        sleep = open_slots_ != 0 ? std::min(2 * sleep, longest) : shortest_sleep;
      }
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
  alignas(cache_line) const int threads_ = settings().threads;
  /// Worker loops that are running or enqueued.
  std::atomic<int> worker_count_{0};
  std::atomic<int> free_cores_{threads_ - 1};
  std::atomic<bool> fallback_is_waiting_{false};
  std::atomic<bool> fallback_is_working_{false};
  std::atomic<std::size_t> backlog_size_{0};
  std::array<LoopSlot, slot_count> slots_;

  BorrowedTeam team_{threads_};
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

void prepare_scheduler() {
  [[maybe_unused]] static const bool is_prepared = [] {
    scheduler().prepare_for_kernels();
    return true;
  }();
}

void start(const Job& job, bool is_awaited) {
  burst.work = {};
  scheduler().start(job, is_awaited);
}

bool is_best_deferred(const HostLoop& loop) { return scheduler().is_best_deferred(loop); }

bool is_for_team(const HostLoop& loop) { return scheduler().is_for_team(loop); }

void run_on_team(const HostLoop& loop) { scheduler().team().run_in_fixed_shares(loop); }

void note_serial_run(const HostLoop& loop, Time began, Time ended) {
  LoopHistory{loop}.note_serial_run(ended - began);
  if (began - burst.end > burst_limit / 2) burst.work = {};
  if (ended - began > tiny_loop_limit) burst.work += ended - began;
  burst.end = ended;
}

void note_caller(Time now) { active_callers.note_this_thread(now); }

bool help(RunId run, int thread) { return run != no_run && scheduler().help(run, thread); }

void run_with_team(void (*function)(void*, int), void* data) {
  runs_kernels ? scheduler().run_with_team(function, data) : function(data, 0);
}

void run_and_wait(const HostLoop& loop) {
  // A forked child has no workers, and in a kernel they are at work already.
  if (is_in_kernel() || health() == Status::forked) return loop.run(0, loop.count);
  scheduler().run_and_wait(loop);
}

void run_with_workers(void (*function)(void*), void* data) {
  keeps_to_this_thread() ? TbbWorkers::execute_alone(function, data)
                         : scheduler().workers().execute(function, data);
}

}  // namespace suri::cpu
