// Executes a block whose threads each run the whole kernel, as on a GPU. LoopExecutor has the same members.
#pragma once

#include <suri/base/numbering.hpp>
#include <suri/kernel/detail/shared_stack.hpp>
#include <suri/kernel/detail/warp.hpp>

namespace suri::detail {

/// `IsFixed`: the compiler knows the number of threads.
template <class ThreadBlock, int MaxThreads, bool IsFixed = true>
class ThreadExecutor {
 public:
  /// A thread keeps only its own of a per-thread value.
  static constexpr int slots = 1;

  SURI_FN ThreadExecutor(int threads, int /*warp_size*/, int stack_bytes)
      : threads_{threads}, stack_bytes_{static_cast<unsigned>(stack_bytes)} {}

  SURI_CALLS_ANY
  SURI_FN static int warp_size() { return ThreadBlock::warp_size(); }
  SURI_CALLS_ANY
  SURI_FN static void barrier() { ThreadBlock::barrier(); }
  /// The barrier before a phase. It orders only the code between phases: checked mode still reports a race
  /// between an unsynced phase and this one.
  SURI_CALLS_ANY
  SURI_FN static void leading_barrier() { ThreadBlock::leading_barrier(); }
  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN SURI_INLINE bool any(bool vote) const {
    if constexpr (ThreadBlock::has_voting_barrier) {
      return ThreadBlock::barrier_any(vote);
    } else {
      const SharedFrame<WarpTotals<int, MaxThreads>, SharedUse::scratch> frame{stack_top_};
      auto& votes = ThreadBlock::template place<void>(frame, stack_bytes_);
      const Warp<ThreadBlock> warp{threads_};
      const bool in_warp = warp.ballot(vote) != 0;
      if (warp.lane == 0) votes.at[warp.index].value = in_warp ? 1 : 0;
      barrier();
      int found = 0;
      for (int other = 0; other < warp.count; ++other) found |= votes.at[other].value;
      barrier();
      return found != 0;
    }
  }

  /// Calls `visit(slot, i)` in thread `i % threads`.
  SURI_CALLS_ANY
  template <bool UsesSlot, Integer Count, class F>
  SURI_FN SURI_INLINE void each(Count count, const F& visit) const {
    if constexpr (Same<Count, int>) {
      each_of_few(count, [&](int i) { visit(0, i); });
    } else if (static_cast<std::uint64_t>(count) <= INT32_MAX) {
      each_of_few(static_cast<int>(count), [&](int i) { visit(0, Index{i}); });
    } else if (count > 0) {
      each_of_many(count, [&](Index i) { visit(0, i); });
    }
  }

  /// The same for the indices of a shape, by their numbers.
  SURI_CALLS_ANY
  template <bool UsesSlot, int Rank, class F>
  SURI_FN SURI_INLINE void each(const Extents<Rank>& shape, const F& visit) const {
    each_index(shape, visit, Dimensions<Rank>{});
  }

  SURI_CALLS_ANY
  template <class T, class F>
  SURI_FN SURI_INLINE decltype(auto) shared(F& use) const {
    const SharedFrame<T, SharedUse::scope> frame{stack_top_};
    const ScopeEnd end;
    return use(ThreadBlock::template place<F>(frame, stack_bytes_));
  }

  SURI_CALLS_ANY
  template <class F>
  SURI_FN SURI_INLINE auto once(F& function) const {
    using Result = std::decay_t<decltype(function())>;
    if constexpr (std::is_void_v<Result>) {
      if (ThreadBlock::thread() == 0) function();
      barrier();
    } else {
      return from_thread<Result>(0, function);
    }
  }

  SURI_CALLS_ANY
  template <class T>
  SURI_FN SURI_INLINE T broadcast(const Slot<T>* values, int thread) const {
    return from_thread<T>(thread, [&] { return values->value; });
  }

  /// The sum of what each thread has counted.
  SURI_FN SURI_INLINE Index total(Index count) const { return scan(count, Plus{}).total; }

  SURI_CALLS_ANY
  template <class T, class Op>
  SURI_FN SURI_INLINE T reduce(const Slot<T>* values, const Op& op) const {
    return scan<true>(values->value, op).total;
  }

  /// Of the first `valid` threads. Returns their total.
  SURI_CALLS_ANY
  template <class T, class Op>
  SURI_FN SURI_INLINE T inclusive_scan(Slot<T>* values, int valid, const Op& op) const {
    const Scanned<T> scanned = scan(values->value, op, valid);
    values->value = scanned.through;
    return scanned.total;
  }

  /// Returns the total without `init`.
  SURI_CALLS_ANY
  template <class T, class Op>
  SURI_FN SURI_INLINE T exclusive_scan(Slot<T>* values, const T& init, const Op& op) const {
    const Scanned<T> scanned = scan(values->value, op);
    values->value = ThreadBlock::thread() == 0 ? init : static_cast<T>(op(init, scanned.before));
    return scanned.total;
  }

  SURI_CALLS_ANY
  template <class Scan>
  SURI_FN SURI_INLINE auto scan_view(Scan scan) const {
    const SharedFrame<typename Scan::Scratch, SharedUse::scratch> frame{stack_top_};
    return scan.template on_threads<ThreadBlock>(this_thread(), threads_,
                                                 ThreadBlock::template place<void>(frame, stack_bytes_));
  }

  SURI_CALLS_ANY
  template <class Reduction>
  SURI_FN SURI_INLINE void reduce_rows(const Reduction& reduction) const {
    reduction.template on_threads<ThreadBlock>(this_thread(), threads_);
  }

  SURI_CALLS_ANY
  template <class T, class Op>
  SURI_FN SURI_INLINE void warp_inclusive_scan(Slot<T>* values, const Op& op) const {
    values->value = Warp<ThreadBlock>{threads_}.inclusive_scan(values->value, op);
  }

  /// `source(slot, lanes)` names the lane to read from.
  SURI_CALLS_ANY
  template <class T, class F>
  SURI_FN SURI_INLINE void warp_shuffle(const Slot<T>* values, Slot<T>* results, const F& source) const {
    const Warp<ThreadBlock> warp{threads_};
    results->value = warp.shuffle(values->value, source(0, warp.lanes));
  }

  SURI_FN SURI_INLINE void warp_ballot(const Slot<bool>* votes, Slot<std::uint64_t>* masks) const {
    masks->value = Warp<ThreadBlock>{threads_}.ballot(votes->value);
  }

 private:
  /// Ends a shared scope with a barrier, since the next scope reuses its memory.
  struct ScopeEnd {
    SURI_CALLS_ANY
    SURI_FN SURI_INLINE ~ScopeEnd() { ThreadBlock::end_scope(); }
  };

  SURI_CALLS_ANY
  [[nodiscard]] SURI_FN SURI_INLINE int this_thread() const {
    const int thread = ThreadBlock::thread();
#if SURI_DEVICE_PASS
    __builtin_assume(thread >= 0);
    __builtin_assume(thread < threads_);
#endif
    return thread;
  }

  /// The loops are plain, so that the compiler unrolls a short phase and not a long one.
  SURI_CALLS_ANY
  template <class F>
  SURI_FN SURI_INLINE void each_of_few(int count, const F& visit) const {
    const int thread = this_thread();
    if (thread >= count) return;
    if (count <= threads_) {
      visit(thread);
    } else if constexpr (IsFixed) {
      // A constant multiple of the threads gives a constant number of rounds.
      const int rounds = count / threads_ +
                         (static_cast<unsigned>(thread) < static_cast<unsigned>(count % threads_) ? 1 : 0);
      for (int round = 0; round < rounds; ++round) visit(round * threads_ + thread);
    } else {
      for (int left = count - thread; left > 0; left -= threads_) visit(count - left);
    }
  }

  /// For a count past 32 bits.
  SURI_CALLS_ANY
  template <class F>
  SURI_FN SURI_INLINE void each_of_many(Index count, const F& visit) const {
    SURI_NO_UNROLL
    for (Index left = count - this_thread(); left > 0; left -= threads_) visit(count - left);
  }

  SURI_CALLS_ANY
  template <int Rank, class F, int... D>
  SURI_FN SURI_INLINE void each_index(const Extents<Rank>& shape, const F& visit,
                                      std::integer_sequence<int, D...> /*dimensions*/) const {
    if ((... || (shape[D] <= 0))) return;
    const auto visit_at = [&](const Extents<Rank>& index) { visit(0, index[D]...); };
    const Index count = shape.product();
    if (count > INT32_MAX) return each_of_many(count, [&](Index i) { visit_at(detail::index_at(shape, i)); });
    each_of_few(static_cast<int>(count),
                [&](int i) { visit_at(detail::index_at(shape, static_cast<unsigned>(i))); });
  }

  SURI_CALLS_ANY
  template <class T, class F>
  SURI_FN SURI_INLINE T from_thread(int thread, F&& make) const {
    const SharedFrame<Slot<T>, SharedUse::scratch> frame{stack_top_};
    Slot<T>& passed = ThreadBlock::template place<void>(frame, stack_bytes_);
    if (ThreadBlock::thread() == thread) passed.value = make();
    barrier();
    const T value = passed.value;
    barrier();
    return value;
  }

  SURI_CALLS_ANY
  template <bool OnlyTotal = false, class T, class Op>
  SURI_FN SURI_INLINE Scanned<T> scan(const T& value, const Op& op, int valid = max_block_threads) const {
    const SharedFrame<WarpTotals<T, MaxThreads>, SharedUse::scratch> frame{stack_top_};
    auto& totals = ThreadBlock::template place<void>(frame, stack_bytes_);
    const auto scanned = detail::scan_threads<OnlyTotal>(Warp<ThreadBlock>{threads_}, totals, value, op,
                                                         suri::min(valid, threads_));
    barrier();
    return scanned;
  }

  int threads_;
  unsigned stack_bytes_;
  mutable unsigned stack_top_ = 0;
};

}  // namespace suri::detail
