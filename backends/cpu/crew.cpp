// With N threads allowed, N - 1 are oneTBB's workers, so a framework that uses oneTBB shares its
// cores with suri instead of competing. The last is a waiting caller or, failing that, a stand-in.
//
// A worker stays for a stint: it takes items from whatever loops are open, and goes back to oneTBB
// once there have been none for a while. One task per stint, not per loop, makes small loops quick.
#include "backends/cpu/crew.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <suri/base/extents.hpp>
#include <vector>

#include "backends/cpu/fault.hpp"
#include "backends/cpu/settings.hpp"
#include "backends/cpu/tbb_workers.hpp"
#include "base/spin_lock.hpp"

namespace suri::cpu {
namespace {

using detail::cache_line;
using Clock = std::chrono::steady_clock;

constexpr auto stint_patience = std::chrono::microseconds{300};
constexpr auto shortest_nap = std::chrono::microseconds{250};
constexpr auto longest_nap = std::chrono::microseconds{4000};
constexpr auto shortest_courtesy = std::chrono::nanoseconds{300};
constexpr auto longest_courtesy = std::chrono::microseconds{20};
constexpr int stand_in_patience = 8;
constexpr int chunks_per_seat = 8;
constexpr int lane_count = 64;
/// The low bits of a ticket hold its lane, and those of a seat its unclaimed chunks.
constexpr int low_bits = 8;
constexpr std::uint64_t low_mask = (1U << low_bits) - 1;
constexpr std::uint64_t any_run = 0;

thread_local bool in_kernel = false;

/// An open loop. Each thread has a seat with an even share of the chunks, so that it meets the same
/// data in loop after loop, and takes from other seats once its own is empty.
class alignas(cache_line) Lane {
 public:
  void make_seats(int count) { seats_ = std::vector<Seat>(count); }

  void open(const Job& job, int number) {
    job_ = job;
    units_ = divide_up(job.loop->count, job.loop->grain);
    chunks_ = static_cast<int>(std::min<Index>(units_, Index{chunks_per_seat} * seat_count()));
    unfinished_.store(chunks_, std::memory_order_relaxed);
    const std::uint64_t run = ++runs_ << low_bits;
    job.ticket->store(run | number, std::memory_order_release);
    // The loop may end, and the lane be opened again, as soon as the last chunks are on offer.
    const int chunks = chunks_;
    for (int seat = seat_count() - 1; seat > 0; --seat) {
      const int share = first_chunk(seat + 1, chunks) - first_chunk(seat, chunks);
      if (share > 0) seats_[seat].state.store(run | share, std::memory_order_release);
    }
    // Sequentially consistent: either a worker that is leaving sees the offer, or the opener sees it gone.
    seats_[0].state = run | first_chunk(1, chunks);
  }

  [[nodiscard]] bool has_offers() const noexcept {
    return std::ranges::any_of(seats_,
                               [](const Seat& seat) { return seat.has_offers(std::memory_order_seq_cst); });
  }

  struct Outcome {
    bool has_worked = false;
    bool is_last = false;
  };

  /// Runs chunks until none is left to claim or `should_leave()`.
  template <class F>
  Outcome work(int own_seat, std::uint64_t only_run, F should_leave) {
    Outcome outcome;
    const auto began = seats_[own_seat].has_offers() ? Clock::now() : Clock::time_point{};
    for (int step = 0; step < seat_count() && !outcome.is_last; ++step) {
      if (step == 1 && outcome.has_worked && ends_soon(own_seat, began)) break;
      const int seat = (own_seat + step) % seat_count();
      if (step > 0 && !may_steal(seat, own_seat)) continue;
      int done = 0;
      while (!should_leave()) {
        const int claimed = run_some(seat, only_run);
        if (claimed == 0) break;
        done += claimed;
      }
      if (done == 0) continue;
      outcome = {true, unfinished_.fetch_sub(done, std::memory_order_acq_rel) == done};
    }
    return outcome;
  }

  [[nodiscard]] const Job& job() const noexcept { return job_; }

 private:
  struct alignas(cache_line) Seat {
    [[nodiscard]] bool has_offers(std::memory_order order = std::memory_order_relaxed) const noexcept {
      return (state.load(order) & low_mask) != 0;
    }

    std::atomic<std::uint64_t> state{0};
  };

  [[nodiscard]] int seat_count() const noexcept { return static_cast<int>(seats_.size()); }
  [[nodiscard]] int first_chunk(int seat, int chunks) const noexcept {
    return (seat * chunks + seat_count() - 1) / seat_count();
  }

  [[nodiscard]] Index first_item(int chunk) const noexcept {
    if (chunk == chunks_) return job_.loop->count;
    return (units_ / chunks_ * chunk + std::min<Index>(chunk, units_ % chunks_)) * job_.loop->grain;
  }

  /// Not while the loop is being opened, or a thread would take another's share before seeing its own.
  [[nodiscard]] bool may_steal(int seat, int own_seat) const noexcept {
    const std::uint64_t state = seats_[seat].state.load(std::memory_order_relaxed);
    return (state & low_mask) != 0 && (seats_[0].state.load(std::memory_order_acquire) ^ state) <= low_mask &&
           !seats_[own_seat].has_offers();
  }

  /// Others that are just a little behind end their own chunks sooner than a thief would, whose
  /// cache lacks their data. So a thread waits for a share of the time that it has worked.
  bool ends_soon(int own_seat, Clock::time_point began) const {
    const auto now = Clock::now();
    const auto deadline =
        now + std::min<Clock::duration>((now - began) / 4, longest_courtesy) + shortest_courtesy;
    for (detail::Backoff backoff; Clock::now() < deadline; backoff.pause()) {
      if (unfinished_.load(std::memory_order_relaxed) == 0 || seats_[own_seat].has_offers()) return true;
    }
    return false;
  }

  /// Claims half of what the seat has left. A claim keeps the loop open, so its fields are read after.
  int run_some(int seat, std::uint64_t only_run) {
    std::atomic<std::uint64_t>& state = seats_[seat].state;
    std::uint64_t seen = state.load(std::memory_order_relaxed);
    int left = 0;
    int claimed = 0;
    do {
      left = static_cast<int>(seen & low_mask);
      if (left == 0 || (only_run != any_run && (seen & ~low_mask) != only_run)) return 0;
      claimed = (left + 1) / 2;
    } while (!state.compare_exchange_weak(seen, seen - claimed, std::memory_order_acquire,
                                          std::memory_order_relaxed));

    const int first = first_chunk(seat + 1, chunks_) - left;
    in_kernel = true;
    try {
      if (health() == Status::success) job_.loop->run(first_item(first), first_item(first + claimed));
    } catch (...) {
      fault_with_current_exception();
    }
    in_kernel = false;
    return claimed;
  }

  Job job_{};
  Index units_ = 0;
  int chunks_ = 0;
  std::uint64_t runs_ = 0;
  alignas(cache_line) std::vector<Seat> seats_;
  alignas(cache_line) std::atomic<int> unfinished_{0};
};

class Crew {
 public:
  Crew() {
    for (Lane& lane : lanes_) lane.make_seats(threads_);
    std::thread{[this] { stand_in(); }}.detach();
  }

  void start(const Job& job) {
    if (overflow_size_ == 0 && try_open(job)) return;
    {
      const std::scoped_lock lock{overflow_mutex_};
      job.priority == Priority::high ? overflow_.push_front(job) : overflow_.push_back(job);
      ++overflow_size_;
    }
    open_overflow();
  }

  bool help(Ticket ticket) {
    helpers_.fetch_add(1, std::memory_order_relaxed);
    const bool has_worked =
        work_on(static_cast<int>(ticket & low_mask), 0, ticket & ~low_mask, [] { return false; });
    helpers_.fetch_sub(1, std::memory_order_relaxed);
    return has_worked;
  }

  TbbWorkers& workers() noexcept { return workers_; }

 private:
  /// Threads try lanes from the lowest up, so that is where urgent loops go.
  bool try_open(const Job& job) {
    std::uint64_t open = open_lanes_.load(std::memory_order_relaxed);
    int lane = 0;
    do {
      if (~open == 0) return false;
      lane = job.priority == Priority::high ? std::countr_one(open) : lane_count - 1 - std::countl_one(open);
    } while (!open_lanes_.compare_exchange_weak(open, open | std::uint64_t{1} << lane));
    lanes_[lane].open(job, lane);
    wake();
    return true;
  }

  void open_overflow() {
    const std::scoped_lock lock{overflow_mutex_};
    while (!overflow_.empty() && try_open(overflow_.front())) {
      overflow_.pop_front();
      --overflow_size_;
    }
  }

  void wake() {
    while (try_add_stint()) workers_.enqueue([](void* crew) { static_cast<Crew*>(crew)->stint(); }, this);
    if (stand_in_is_parked_ && stand_in_is_parked_.exchange(false)) {
      const std::scoped_lock lock{parking_mutex_};
      unparked_.notify_one();
    }
  }

  bool try_add_stint() {
    int stints = stints_;
    while (stints < threads_ - 1) {
      if (stints_.compare_exchange_weak(stints, stints + 1)) return true;
    }
    return false;
  }

  template <class F>
  bool work_on(int lane, int seat, std::uint64_t only_run, F should_leave) {
    const Lane::Outcome outcome = lanes_[lane].work(seat, only_run, should_leave);
    if (outcome.is_last) {
      const Job job = lanes_[lane].job();
      open_lanes_ &= ~(std::uint64_t{1} << lane);
      if (overflow_size_ > 0) open_overflow();
      job.finished(job.owner);
    }
    return outcome.has_worked;
  }

  template <class F>
  bool work_on_all(int seat, F should_leave) {
    bool has_worked = false;
    for (std::uint64_t open = open_lanes_; open != 0; open &= open - 1) {
      has_worked = work_on(std::countr_zero(open), seat, any_run, should_leave) || has_worked;
    }
    return has_worked;
  }

  [[nodiscard]] bool has_offers() const noexcept {
    for (std::uint64_t open = open_lanes_; open != 0; open &= open - 1) {
      if (lanes_[std::countr_zero(open)].has_offers()) return true;
    }
    return false;
  }

  void stint() {
    const int seat = TbbWorkers::this_seat();
    do {
      for (detail::Backoff backoff; !backoff.pause_past(stint_patience);) {
        while (work_on_all(seat, [] { return false; })) backoff = {};
      }
      --stints_;
      // A loop that opened just now has counted on this worker.
    } while (has_offers() && try_add_stint());
  }

  /// Naps instead of spinning, since its core is the one that the caller is using. It gives way
  /// while a waiting caller is at work.
  void stand_in() {
    const auto gives_way = [&] {
      return helpers_.load(std::memory_order_relaxed) > 0 && std::has_single_bit(open_lanes_.load());
    };
    auto nap = shortest_nap;
    for (int idle_naps = 0;;) {
      if (threads_ > 1 || open_lanes_ != 0) std::this_thread::sleep_for(nap);
      // Each waking interrupts a thread at work.
      nap = gives_way() ? std::min(2 * nap, longest_nap) : shortest_nap;
      while (work_on_all(0, gives_way)) wake();
      idle_naps = open_lanes_ == 0 ? idle_naps + 1 : 0;
      if (idle_naps < stand_in_patience && threads_ > 1) continue;
      std::unique_lock lock{parking_mutex_};
      stand_in_is_parked_ = true;
      unparked_.wait(lock, [this] { return !stand_in_is_parked_ || open_lanes_ != 0; });
      stand_in_is_parked_ = false;
      idle_naps = 0;
    }
  }

  alignas(cache_line) std::atomic<std::uint64_t> open_lanes_{0};
  alignas(cache_line) std::atomic<int> helpers_{0};
  alignas(cache_line) const int threads_ = settings().threads;
  std::atomic<int> stints_{0};
  std::atomic<bool> stand_in_is_parked_{false};
  std::atomic<std::size_t> overflow_size_{0};
  std::array<Lane, lane_count> lanes_;

  TbbWorkers workers_{threads_};
  std::mutex parking_mutex_;
  std::condition_variable unparked_;
  std::mutex overflow_mutex_;
  std::deque<Job> overflow_;
};

Crew& crew() {
  static Crew& never_destroyed = *new Crew;
  return never_destroyed;
}

}  // namespace

void hire_crew() { crew(); }

void start(const Job& job) { crew().start(job); }

bool help(Ticket ticket) { return ticket != any_run && crew().help(ticket); }

void run_with_workers(void (*function)(void*), void* data) { crew().workers().execute(function, data); }

bool is_in_kernel() noexcept { return in_kernel; }

}  // namespace suri::cpu
