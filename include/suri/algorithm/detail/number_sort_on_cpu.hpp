// Enqueues the CPU's sort of numbers in suri's own orders.
#pragma once

#include <suri/cpu/number_sort.hpp>
#include <suri/kernel/detail/number_keys.hpp>
#include <suri/kernel/enqueue.hpp>

namespace suri::detail {

template <class TApi>
class NumberSortLoops {
 public:
  /// Takes scratch memory.
  NumberSortLoops(Enqueuer<TApi>& enqueuer, const cpu::NumberArrays& arrays)
      : enqueuer_{enqueuer},
        size_{arrays.size},
        sort_{arrays, enqueuer.operation().device().compute_units},
        counters_{detail::scratch_for<cpu::NumberSort::Counters>(enqueuer, 1, Scratch::zeroed)} {
    sort_.use(enqueuer.scratch(suri::max<std::size_t>(sort_.scratch_bytes(), 1), Scratch::device,
                               cpu::NumberSort::scratch_alignment),
              counters_);
  }

  void sort_all() const {
    detail::enqueue_loop(enqueuer_, 1, 1,
                         [sort = sort_, size = size_](Index, Index) { sort.start(0, 0, size); });
    finish_long_ranges();
  }

  /// `path` is an enqueued SegmentTiles.
  template <class Tiles>
  void sort_segments(const Tiles& path) const {
    for_each_worker([sort = sort_, path, counters = counters_](int worker) {
      counters->tickets.serve(path.are_valid() ? path.tiles() : 0, sort.workers(), [&](Index tile) {
        for (Index segment = path.first_segment(tile); segment < path.first_segment(tile + 1); ++segment)
          sort.start(worker, path.offset(segment), path.offset(segment + 1));
      });
    });
    finish_long_ranges();
  }

 private:
  template <class F>
  void for_each_worker(const F& work) const {
    detail::enqueue_loop(enqueuer_, sort_.workers(), 1, [work](Index begin, Index end) {
      for (Index worker = begin; worker < end; ++worker) work(static_cast<int>(worker));
    });
  }

  void finish_long_ranges() const {
    if (!sort_.has_long_ranges()) return;
    for (const auto step : cpu::NumberSort::steps)
      for_each_worker([sort = sort_, step](int worker) { sort.run(step, worker); });
  }

  Enqueuer<TApi>& enqueuer_;
  Index size_;
  cpu::NumberSort sort_;
  cpu::NumberSort::Counters* counters_;
};

}  // namespace suri::detail
