// A block's scan of a view, in the same order on every backend. The view is cut into tiles, and a tile into
// a short run for each thread. A run is scanned serially, from the totals of the earlier tiles and, in the
// order of pairwise.hpp, of the earlier runs.
#pragma once

#include <suri/kernel/detail/warp.hpp>
#include <suri/memory/view.hpp>

namespace suri::detail {

template <bool IsExclusive, class Element, class Op, int MaxThreads>
class ViewScan {
 public:
  using Total = Accumulated<Op, Element>;
  /// Up to 8 warps combine their totals with one barrier.
  static constexpr int most_runs = suri::min(MaxThreads, 256);
  static constexpr int run_size = sizeof(Total) <= 8 ? 4 : 1;
  using Scratch = WarpTotals<Total, most_runs>;

  /// An inclusive scan ignores `init`.
  SURI_FN ViewScan(const View<Element>& elements, const Slot<Total>& init, const Op& op)
      : elements_{elements}, op_{op}, carried_{init} {}

  [[nodiscard]] Index size() const { return elements_.size(); }

  /// For a block whose threads each call it. It ends with a barrier.
  SURI_CALLS_ANY
  template <class ThreadBlock>
  SURI_FN SURI_INLINE Slot<Total> on_threads(int own, int threads, Scratch& scratch) {
    for_each_tile(threads, [&](int runs) __attribute__((always_inline)) {
      const bool has_run = runs == threads || own < runs;
      auto run = zeroed_slot<Run>();
      ThreadBlock::as_phase(
          [&] {
            if (has_run) load(own, size_of_run(own), run.value);
          },
          run);
      const Scanned<Total> scanned =
          detail::scan_threads(Warp<ThreadBlock>{threads}, scratch, run.value.total.value, op_, runs);
      ThreadBlock::as_phase(
          [&] {
            if (has_run) store(own, size_of_run(own), run.value, own > 0, scanned.before);
          },
          run);
      ThreadBlock::barrier();
      return scanned.total;
    });
    return carried_;
  }

  SURI_INLINE Slot<Total> serially(int threads) {
    if constexpr (OrderFree<Op, Total>) {
      Total total = IsExclusive ? carried_.value : Total{};
      for (Index i = 0; i < elements_.size(); ++i) {
        const Total before = total;
        total = IsExclusive || i > 0 ? op_(before, elements_[i]) : elements_[i];
        elements_[i] = IsExclusive ? before : total;
      }
      carried_.value = total;
    } else {
      for_each_tile(threads, [&](int runs) __attribute__((always_inline)) {
        Slot<Total> through[static_cast<std::size_t>(most_runs)];
        const auto total_run = [&](int own, int size) __attribute__((always_inline)) {
          auto run = zeroed_slot<Run>();
          load(own, size, run.value);
          through[own].value = run.value.total.value;
        };
        const auto scan_run = [&](int own, int size, bool has_before) __attribute__((always_inline)) {
          auto run = zeroed_slot<Run>();
          load(own, size, run.value);
          store(own, size, run.value, has_before, through[has_before ? own - 1 : 0].value);
        };
        // The loops have only whole runs, so that they can be vectorised.
        const int last = runs - 1;
        for (int own = 0; own < last; ++own) total_run(own, run_size);
        total_run(last, size_of_run(last));
        detail::scan_pairwise(through, suri::min(runs, most_runs), op_);
        scan_run(0, size_of_run(0), false);
        for (int own = 1; own < last; ++own) scan_run(own, run_size, true);
        if (last > 0) scan_run(last, size_of_run(last), true);
        return through[last].value;
      });
    }
    return carried_;
  }

 private:
  struct Run {
    Slot<Total> total;
    Slot<Total> through[static_cast<std::size_t>(run_size)];
  };

  /// `scan_tile(runs)` returns the tile's total.
  SURI_CALLS_ANY
  template <class F>
  SURI_FN SURI_INLINE void for_each_tile(int threads, const F& scan_tile) {
    const int tile_size = suri::min(threads, most_runs) * run_size;
    for (first_ = 0; first_ < elements_.size(); first_ += tile_size) {
      size_ = elements_.size() - first_ < tile_size ? static_cast<int>(elements_.size() - first_) : tile_size;
      const Total total = scan_tile((size_ + run_size - 1) / run_size);
      carried_.value = has_carry() ? static_cast<Total>(op_(carried_.value, total)) : total;
    }
  }

  [[nodiscard]] SURI_FN SURI_INLINE bool has_carry() const { return IsExclusive || first_ > 0; }

  [[nodiscard]] SURI_FN SURI_INLINE int size_of_run(int number) const {
    return size_ % run_size == 0 || (number + 1) * run_size <= size_ ? run_size : size_ % run_size;
  }

  /// Calls `visit(k, element)` for a run. A whole one has no tests, so its accesses can be one vector's.
  SURI_CALLS_ANY
  template <class F>
  SURI_FN SURI_INLINE void visit_run(int number, int size, const F& visit) const {
    const Index start = first_ + Index{number} * run_size;
    if (size == run_size) {
      SURI_UNROLL_BY(4)
      for (int k = 0; k < run_size; ++k) visit(k, elements_[start + k]);
    } else {
      SURI_UNROLL
      for (int k = 0; k < run_size - 1; ++k) {
        if (k < size) visit(k, elements_[start + k]);
      }
    }
  }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void load(int number, int size, Run& run) const {
    visit_run(number, size, [&](int k, const Element& element) {
      const auto value = static_cast<Total>(element);
      run.total.value = k == 0 ? value : static_cast<Total>(op_(run.total.value, value));
      run.through[k].value = run.total.value;
    });
  }

  /// `before` is the total of the tile's earlier runs.
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void store(int number, int size, Run& run, bool has_before, const Total& before) const {
    Total base = has_carry() ? carried_.value : before;
    if (has_carry() && has_before) base = static_cast<Total>(op_(base, before));
    if (has_carry() || has_before) {
      SURI_UNROLL_BY(4)
      for (int k = 0; k < run_size; ++k) {
        if (k + int{IsExclusive} < size)
          run.through[k].value = static_cast<Total>(op_(base, run.through[k].value));
      }
    }
    visit_run(number, size, [&](int k, Element& element) {
      element = static_cast<Element>(!IsExclusive ? run.through[k].value
                                     : k > 0      ? run.through[k - 1].value
                                                  : base);
    });
  }

  const View<Element>& elements_;
  const Op& op_;
  /// The total of all before the tile, and where the tile lies.
  Slot<Total> carried_;
  Index first_ = 0;
  int size_ = 0;
};

}  // namespace suri::detail
