// One running loop, and how threads divide it among themselves by work stealing.
#pragma once

#include <algorithm>
#include <chrono>
#include <suri/base/extents.hpp>
#include <vector>

#include "backends/cpu/scheduler.hpp"
#include "base/spin_lock.hpp"

namespace suri::cpu {

/// Runs items `begin` to `end` of a job's loop.
void run_items(const Job& job, Index begin, Index end) noexcept;

/// Holds one loop at a time. The loop is cut into chunks, and each compute thread has an even share of them.
/// A thread runs its own share first, so that its cache meets the same data in loop after loop, and then
/// steals from the others'.
class alignas(detail::cache_line) LoopSlot {
 public:
  /// A RunId has the slot's number in its low bits, and in the rest how many loops the slot has held.
  static constexpr int low_bits = 8;
  static constexpr std::uint64_t low_mask = (1U << low_bits) - 1;
  static constexpr int chunks_per_share = 8;
  static constexpr int dynamic_pieces_per_share = 1024;

  void make_shares(int count) { shares_ = std::vector<Share>(count); }

  void open(const Job& job, int slot_number) {
    job_ = job;
    grains_ = divide_up(job.loop->count, job.loop->grain);
    const Index chunks_each = job.loop->schedule == Schedule::stealing ? chunks_per_share : 1;
    chunks_ = static_cast<int>(std::min(grains_, chunks_each * share_count()));
    if (job.loop->schedule == Schedule::dynamic) next_grain_.store(0, std::memory_order_relaxed);
    unfinished_.store(chunks_, std::memory_order_relaxed);
    const std::uint64_t generation = ++generations_ << low_bits;
    job.run->store(generation | slot_number, std::memory_order_release);
    // Once the last share is published, others may end the loop and reuse the slot. So work from a copy.
    const int chunks = chunks_;
    for (int share = share_count() - 1; share > 0; --share) {
      const int size = first_chunk(share + 1, chunks) - first_chunk(share, chunks);
      if (size > 0) shares_[share].state.store(generation | size, std::memory_order_release);
    }
    // Sequentially consistent, as is the count of workers. So either a worker that is leaving sees these
    // chunks, or this thread sees that it has left and wakes another.
    shares_[0].state = generation | first_chunk(1, chunks);
  }

  [[nodiscard]] bool has_unclaimed() const noexcept {
    return std::ranges::any_of(
        shares_, [](const Share& share) { return share.has_unclaimed(std::memory_order_seq_cst); });
  }

  struct Outcome {
    bool has_worked = false;
    /// This thread ran the loop's last chunk.
    bool is_last = false;
  };

  /// Runs chunks until none is left to claim or `should_leave()`. With `no_run`, any loop in the slot will
  /// do.
  template <class F>
  Outcome work(int own_share, RunId only_run, F should_leave) {
    Outcome outcome;
    const auto began = shares_[own_share].has_unclaimed() ? Clock::now() : Clock::time_point{};
    for (int step = 0; step < share_count() && !outcome.is_last; ++step) {
      if (step == 1 && outcome.has_worked && ends_without_stealing(own_share, began)) break;
      const int share = (own_share + step) % share_count();
      if (step > 0 && !may_steal(share, own_share)) continue;
      int done = 0;
      while (!should_leave()) {
        const int claimed = claim_and_run(share, only_run);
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
  using Clock = std::chrono::steady_clock;
  static constexpr auto shortest_steal_delay = std::chrono::nanoseconds{300};
  static constexpr auto longest_steal_delay = std::chrono::microseconds{20};

  struct alignas(detail::cache_line) Share {
    [[nodiscard]] bool has_unclaimed(std::memory_order order = std::memory_order_relaxed) const noexcept {
      return (state.load(order) & low_mask) != 0;
    }

    /// Like a RunId, but the low bits count the share's unclaimed chunks.
    std::atomic<std::uint64_t> state{0};
  };

  static bool is_same_generation(std::uint64_t a, std::uint64_t b) noexcept { return (a ^ b) <= low_mask; }

  [[nodiscard]] int share_count() const noexcept { return static_cast<int>(shares_.size()); }
  [[nodiscard]] int first_chunk(int share, int chunks) const noexcept {
    return (share * chunks + share_count() - 1) / share_count();
  }

  [[nodiscard]] Index first_item(int chunk) const noexcept {
    if (chunk == chunks_) return job_.loop->count;
    return (grains_ / chunks_ * chunk + std::min<Index>(chunk, grains_ % chunks_)) * job_.loop->grain;
  }

  /// Stealing waits for share 0, which is published last. Otherwise a thread could take another's chunks just
  /// before its own appear.
  [[nodiscard]] bool may_steal(int share, int own_share) const noexcept {
    const std::uint64_t state = shares_[share].state.load(std::memory_order_relaxed);
    return (state & low_mask) != 0 &&
           is_same_generation(shares_[0].state.load(std::memory_order_acquire), state) &&
           !shares_[own_share].has_unclaimed();
  }

  /// A thread that is only a little behind ends its chunks sooner than a thief, whose cache lacks their data.
  /// So before it steals, a thread waits for a quarter of the time that it has worked. Returns whether the
  /// loop ended.
  bool ends_without_stealing(int own_share, Clock::time_point began) const {
    const auto now = Clock::now();
    const auto deadline =
        now + std::min<Clock::duration>((now - began) / 4, longest_steal_delay) + shortest_steal_delay;
    for (detail::Backoff backoff; Clock::now() < deadline; backoff.pause()) {
      // New chunks in its own share belong to the slot's next loop.
      if (unfinished_.load(std::memory_order_relaxed) == 0 || shares_[own_share].has_unclaimed()) return true;
    }
    return false;
  }

  /// Runs half of the chunks that the share has left, and returns how many.
  int claim_and_run(int share, RunId only_run) {
    std::atomic<std::uint64_t>& state = shares_[share].state;
    std::uint64_t seen = state.load(std::memory_order_relaxed);
    int left = 0;
    int claimed = 0;
    do {
      left = static_cast<int>(seen & low_mask);
      if (left == 0 || (only_run != no_run && !is_same_generation(seen, only_run))) return 0;
      claimed = (left + 1) / 2;
    } while (!state.compare_exchange_weak(seen, seen - claimed, std::memory_order_acquire,
                                          std::memory_order_relaxed));

    // The loop cannot end while this thread has chunks of it, so only now are the slot's fields safe to read.
    const int first = first_chunk(share + 1, chunks_) - left;
    job_.loop->schedule == Schedule::dynamic
        ? run_next_pieces()
        : run_items(job_, first_item(first), first_item(first + claimed));
    return claimed;
  }

  /// Under the dynamic schedule, a chunk stands only for a thread that takes part.
  void run_next_pieces() {
    const Index piece = divide_up(grains_, Index{dynamic_pieces_per_share} * share_count());
    const HostLoop& loop = *job_.loop;
    for (Index first = 0; (first = next_grain_.fetch_add(piece, std::memory_order_relaxed)) < grains_;)
      run_items(job_, first * loop.grain,
                piece < grains_ - first ? (first + piece) * loop.grain : loop.count);
  }

  // Every thread reads these, so they are kept within 64 bytes.
  Job job_{};
  Index grains_ = 0;
  int chunks_ = 0;
  std::uint64_t generations_ = 0;
  alignas(detail::cache_line) std::vector<Share> shares_;
  alignas(detail::cache_line) std::atomic<int> unfinished_{0};
  alignas(detail::cache_line) std::atomic<Index> next_grain_{0};
};

}  // namespace suri::cpu
