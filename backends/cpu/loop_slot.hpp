// One running loop, and how threads divide it among themselves by work stealing.
#pragma once

#include <algorithm>
#include <vector>

#include "backends/cpu/partition.hpp"
#include "backends/cpu/scheduler.hpp"
#include "base/spin_lock.hpp"

namespace suri::cpu {

/// Holds one loop at a time. Each compute thread has an even share of its chunks. A thread runs its own share
/// first, so that its cache meets the same data in loop after loop, and then steals from the others'.
class alignas(detail::cache_line) LoopSlot {
 public:
  /// A RunId has the slot's number in its low bits, and in the rest how many loops the slot has held.
  static constexpr int low_bits = Partition::chunk_bits;
  static constexpr std::uint64_t low_mask = (1U << low_bits) - 1;

  void make_shares(int count) { shares_ = std::vector<Share>(count); }

  /// Once the last share is published, others may end the loop and reuse the slot. So `partition` must be the
  /// caller's own.
  void open(const Job& job, const Partition& partition, int slot_number) {
    job_ = job;
    partition_ = partition;
    first_piece_.store(partition.first_piece(), std::memory_order_relaxed);
    progress_.store(partition.chunks, std::memory_order_relaxed);
    stolen_.store(0, std::memory_order_relaxed);
    in_overlong_pieces_.store(0, std::memory_order_relaxed);
    has_straggler_.store(false, std::memory_order_relaxed);
    const std::uint64_t generation = ++generations_ << low_bits;
    job.run->store(generation | slot_number, std::memory_order_release);
    for (int share = partition.shares - 1; share > 0; --share) {
      const int size = partition.first_chunk(share + 1) - partition.first_chunk(share);
      if (size > 0) shares_[share].state.store(generation | size, std::memory_order_release);
    }
    // Sequentially consistent, as is the count of workers. So either a worker that is leaving sees these
    // chunks, or this thread sees that it has left and wakes another.
    shares_[0].state = generation | partition.first_chunk(1);
  }

  [[nodiscard]] bool has_unclaimed() const noexcept {
    return std::ranges::any_of(
        shares_, [](const Share& share) { return share.has_unclaimed(std::memory_order_seq_cst); });
  }

  /// Differs from one loop in the slot to the next.
  [[nodiscard]] std::uint64_t generation() const noexcept {
    return shares_[0].state.load(std::memory_order_relaxed) & ~low_mask;
  }

  struct Outcome {
    bool has_worked = false;
    /// This thread ran the loop's last chunk.
    bool is_last = false;
  };

  /// Runs chunks until none is left to claim or `should_leave()`. With `no_run`, any loop in the slot will
  /// do.
  template <class F>
  Outcome work(int own_share, RunId only_run, bool is_only_loop, F should_leave) {
    Outcome outcome;
    Visit last;
    for (int step = 0; step < share_count() && !outcome.is_last; ++step) {
      if (step == 1 && outcome.has_worked && is_only_loop && ends_without_stealing(last)) break;
      const int share = (own_share + step) % share_count();
      if (step > 0 && !may_steal(share, own_share)) continue;
      last = visit(share, only_run, should_leave);
      if (last.chunks > 0) outcome = {true, report(last, step > 0)};
    }
    return outcome;
  }

  [[nodiscard]] const Job& job() const noexcept { return job_; }

  /// The callers that wait for this slot's loop, and are working on it.
  alignas(detail::cache_line) std::atomic<int> callers{0};

 private:
  static constexpr auto shortest_steal_delay = std::chrono::nanoseconds{1500};
  static constexpr auto longest_steal_delay = std::chrono::microseconds{20};
  /// Coarse enough that hours of work fit above the low bits of a word.
  static constexpr auto tick = std::chrono::nanoseconds{64};

  struct alignas(detail::cache_line) Share {
    [[nodiscard]] bool has_unclaimed(std::memory_order order = std::memory_order_relaxed) const noexcept {
      return (state.load(order) & low_mask) != 0;
    }

    /// Like a RunId, but the low bits count the share's unclaimed chunks.
    std::atomic<std::uint64_t> state{0};
  };

  /// What a thread did in one share.
  struct Visit {
    int chunks = 0;
    std::uint64_t generation = 0;
    Time began;
    Time ended;
    Duration in_overlong_pieces{};
  };

  static Duration time_in(std::uint64_t word) noexcept {
    return static_cast<std::int64_t>(word >> low_bits) * tick;
  }

  static bool is_same_generation(std::uint64_t a, std::uint64_t b) noexcept { return (a ^ b) <= low_mask; }

  [[nodiscard]] int share_count() const noexcept { return static_cast<int>(shares_.size()); }

  [[nodiscard]] Index first_item(int chunk) const noexcept {
    return chunk == partition_.chunks ? job_.loop->count : job_.first + chunk * partition_.chunk_items;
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
  /// So if no other loop needs it, a thread first waits for a quarter of the time that it has worked. Returns
  /// whether the loop ended.
  [[nodiscard]] bool ends_without_stealing(const Visit& own) const {
    const Time deadline = own.ended + std::min<Duration>((own.ended - own.began) / 4, longest_steal_delay) +
                          shortest_steal_delay;
    for (detail::Backoff backoff; Clock::now() < deadline; backoff.pause()) {
      if (last_ended_.load(std::memory_order_relaxed) >= own.generation) return true;
    }
    return false;
  }

  /// Claims and runs pieces of the share. Each is at most half of what is left, so that threads end together.
  template <class F>
  Visit visit(int share, RunId only_run, F should_leave) {
    std::atomic<std::uint64_t>& state = shares_[share].state;
    Visit visit;
    for (int smallest = 1, wanted = 0; !should_leave();) {
      std::uint64_t seen = state.load(std::memory_order_acquire);
      const int left = static_cast<int>(seen & low_mask);
      if (left == 0 || (only_run != no_run && !is_same_generation(seen, only_run))) break;
      if (visit.chunks == 0) wanted = first_piece_.load(std::memory_order_relaxed);
      const int piece = std::clamp(std::min(wanted, (left + 1) / 2), std::min(smallest, left), left);
      if (!state.compare_exchange_weak(seen, seen - piece, std::memory_order_acquire)) continue;

      // The loop cannot end until this thread reports, so only now are the slot's fields safe to read.
      if (visit.chunks == 0) visit.began = visit.ended = Clock::now();
      visit.generation = seen & ~low_mask;
      const int first = partition_.first_chunk(share + 1) - left;
      run_items(*job_.loop, first_item(first), first_item(first + piece), job_.stops_at_fault);
      const Time now = Clock::now();
      const Duration taken = now - std::exchange(visit.ended, now);
      if (taken > partition_.overlong) visit.in_overlong_pieces += taken;
      if (taken > partition_.share_time && piece > 1) has_straggler_.store(true, std::memory_order_relaxed);
      visit.chunks += piece;
      smallest = partition_.smallest_piece;
      wanted = partition_.next_piece(piece, taken);
    }
    return visit;
  }

  /// Returns whether these were the loop's last chunks.
  bool report(const Visit& visit, bool has_stolen) {
    const Duration taken = visit.ended - visit.began;
    const std::uint64_t ticks = static_cast<std::uint64_t>(taken / tick) << low_bits;
    if (has_stolen) stolen_.fetch_add(ticks + visit.chunks, std::memory_order_relaxed);
    if (const auto overlong = visit.in_overlong_pieces.count(); overlong > 0)
      in_overlong_pieces_.fetch_add(overlong, std::memory_order_relaxed);
    const std::uint64_t change = ticks - visit.chunks;
    const std::uint64_t progress = progress_.fetch_add(change, std::memory_order_acq_rel) + change;
    if ((progress & low_mask) != 0) return false;
    last_ended_.store(visit.generation, std::memory_order_relaxed);
    const std::uint64_t stolen = stolen_.load(std::memory_order_relaxed);
    LoopHistory{*job_.loop}.note_shared_run(
        {.work = time_in(progress),
         .stolen = time_in(stolen),
         .in_overlong_pieces = Duration{in_overlong_pieces_},
         .stolen_part = static_cast<double>(stolen & low_mask) / partition_.chunks,
         .has_straggler = has_straggler_});
    return true;
  }

  // Every thread reads these, so they are kept within a pair of cache lines.
  alignas(detail::cache_line) Partition partition_{};
  /// Read before a claim, when the slot may already hold another loop.
  std::atomic<int> first_piece_{1};
  Job job_{};
  std::uint64_t generations_ = 0;
  alignas(detail::cache_line) std::vector<Share> shares_;
  /// The low bits count the unfinished chunks, and the rest the ticks that the others took.
  alignas(detail::cache_line) std::atomic<std::uint64_t> progress_{0};
  /// Chunks and their ticks, packed in the same way.
  std::atomic<std::uint64_t> stolen_{0};
  std::atomic<Duration::rep> in_overlong_pieces_{0};
  std::atomic<bool> has_straggler_{false};
  /// A generation. Threads poll this, since polling `progress_` would delay those that still have to report.
  alignas(detail::cache_line) std::atomic<std::uint64_t> last_ended_{0};
};

}  // namespace suri::cpu
