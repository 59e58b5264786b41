// Executes a block on one CPU thread: a phase is a plain loop. ThreadExecutor says what the members do.
#pragma once

#include <suri/base/for_each_row.hpp>
#include <suri/kernel/detail/shared_stack.hpp>
#include <suri/kernel/detail/warp.hpp>
#include <suri/kernel/detail/widest_vectors.hpp>

namespace suri::detail {

template <int MaxThreads>
class LoopExecutor {
 public:
  static constexpr int slots = MaxThreads;

  LoopExecutor(int threads, int warp_size, int /*stack_bytes*/) : threads_{threads}, warp_size_{warp_size} {}

  [[nodiscard]] int warp_size() const { return warp_size_; }
  static void barrier() {}
  static void leading_barrier() {}
  static bool any(bool vote) { return vote; }
  static Index total(Index count) { return count; }

  template <bool UsesSlot, Integer Count, class F>
  SURI_INLINE void each(Count count, const F& visit) const {
    int slot = 0;
    row<UsesSlot>(count, slot, visit);
  }

  template <bool UsesSlot, int Rank, class F>
  SURI_INLINE void each(const Extents<Rank>& shape, const F& visit) const {
    each<UsesSlot>(shape, visit, Dimensions<Rank - 1>{});
  }

  template <class T, class F>
  SURI_DETAIL_INLINES_CALLEE SURI_INLINE decltype(auto) shared(F& use) const {
    const SharedFrame<T, SharedUse::scope> frame{stack_top_};
    alignas(alignof(T) < 64 ? 64 : alignof(T)) Slot<T> storage;
    return use(storage.value);
  }

  template <class F>
  SURI_INLINE auto once(F& function) const {
    using Result = std::decay_t<decltype(function())>;
    if constexpr (!std::is_void_v<Result>) require_scratch<Slot<Result>>();
    return function();
  }

  template <class T>
  T broadcast(const Slot<T>* values, int thread) const {
    require_scratch<Slot<T>>();
    return values[thread].value;
  }

  template <class T, class Op>
  SURI_INLINE T reduce(const Slot<T>* values, const Op& op) const {
    require_scratch<WarpTotals<T, MaxThreads>>();
    return detail::total_in_order<T>(threads_, op, [&](Index thread) { return values[thread].value; });
  }

  template <class T, class Op>
  SURI_INLINE T inclusive_scan(Slot<T>* values, int valid, const Op& op) const {
    require_scratch<WarpTotals<T, MaxThreads>>();
    detail::scan_pairwise(values, valid, op);
    return values[valid - 1].value;
  }

  template <class T, class Op>
  SURI_INLINE T exclusive_scan(Slot<T>* values, const T& init, const Op& op) const {
    const T total = inclusive_scan(values, threads_, op);
    for (int thread = threads_ - 1; thread > 0; --thread)
      values[thread].value = static_cast<T>(op(init, values[thread - 1].value));
    values[0].value = init;
    return total;
  }

  template <class Scan>
  SURI_INLINE auto scan_view(Scan scan) const {
    require_scratch<typename Scan::Scratch>();
    return scan.serially(threads_);
  }

  template <class Reduction>
  SURI_INLINE void reduce_rows(const Reduction& reduction) const {
    for (decltype(reduction.rows) row = 0; row < reduction.rows; ++row) reduction.reduce_alone(row);
  }

  template <class T, class Op>
  void warp_inclusive_scan(Slot<T>* values, const Op& op) const {
    for (int first = 0; first < threads_; first += warp_size_)
      detail::scan_pairwise(values + first, suri::min(warp_size_, threads_ - first), op);
  }

  template <class T, class F>
  void warp_shuffle(const Slot<T>* values, Slot<T>* results, const F& source) const {
    for (int thread = 0; thread < threads_; ++thread) {
      const int first = thread - lane_of(thread);
      results[thread].value = values[first + source(thread, suri::min(warp_size_, threads_ - first))].value;
    }
  }

  void warp_ballot(const Slot<bool>* votes, Slot<std::uint64_t>* masks) const {
    for (int first = 0; first < threads_; first += warp_size_) {
      const int end = suri::min(first + warp_size_, threads_);
      std::uint64_t mask = 0;
      for (int thread = first; thread < end; ++thread)
        mask |= std::uint64_t{votes[thread].value} << (thread - first);
      for (int thread = first; thread < end; ++thread) masks[thread].value = mask;
    }
  }

 private:
  template <bool UsesSlot, int Rank, class F, int... D>
  SURI_INLINE void each(const Extents<Rank>& shape, const F& visit,
                        std::integer_sequence<int, D...> /*outer*/) const {
    int slot = 0;
    detail::for_each_row(shape, [&](const Extents<Rank>& first, Index count) SURI_INLINE_LAMBDA {
      row<UsesSlot>(count, slot,
                    [&](int thread, Index x) SURI_DETAIL_INLINES_CALLEE { visit(thread, first[D]..., x); });
    });
  }

  /// Refuses what a GPU has no room for.
  template <class T>
  SURI_INLINE void require_scratch() const {
    const SharedFrame<T, SharedUse::scratch> frame{stack_top_};
  }

  [[nodiscard]] int lane_of(int thread) const { return thread & (warp_size_ - 1); }

  /// With per-thread values the row is cut where the thread number wraps, so that no loop meets one
  /// value twice.
  template <bool UsesSlot, class Count, class F>
  SURI_DETAIL_INLINES_CALLEE SURI_INLINE void row(Count count, int& slot, const F& visit) const {
    if constexpr (UsesSlot) {
      for (Count done = 0; done < count;) {
        const int run = static_cast<int>(suri::min<Count>(count - done, threads_ - slot));
        const int first = slot;
        SURI_INDEPENDENT_LOOP
        for (int i = 0; i < run; ++i) visit(first + i, static_cast<Count>(done + i));
        done += run;
        slot = first + run == threads_ ? 0 : first + run;
      }
    } else {
      SURI_INDEPENDENT_LOOP
      for (Count i = 0; i < count; ++i) visit(0, i);
    }
  }

  int threads_;
  int warp_size_;
  mutable unsigned stack_top_ = 0;
};

}  // namespace suri::detail
