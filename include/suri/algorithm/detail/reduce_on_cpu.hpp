#pragma once

#include <suri/algorithm/detail/reduction.hpp>

namespace suri::detail {

template <class Job>
struct ReduceLoop {
  using T = typename Job::Value;
  using Source = decltype(Job::source);
  using Op = decltype(Job::op);

  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    if (local.source.size == 0) return local.sink(local.start.init.value);
    for (Index block = begin; block < end; ++block) {
      const T total = total_of(local, block);
      if (blocks == 1) return local.sink(local.start.before(total, local.op));
      totals[block].value = total;
    }
    if (AtomicRef{*ended}.fetch_add(end - begin, acq_rel) + end - begin < blocks) return;
    *ended = 0;
    const T total =
        detail::total_in_order<T>(blocks, local.op, [&](Index block) { return totals[block].value; });
    local.sink(local.start.before(total, local.op));
  }

  [[nodiscard]] T total_of(const Job& local, Index block) const {
    const auto visit_rows = [&](const auto& add) {
      const Index begin = block * block_size;
      detail::for_each_row(local.source.shape(), begin, suri::min(begin + block_size, local.source.size),
                           [&](const auto& first, Index count) {
                             const auto row = local.source.row(first);
                             add(
                                 count, [&](Index i) { return row.template at<OnHost>(i); },
                                 [&](Index i) { row.template prefetch<16384, Cache::l2>(i); });
                           });
    };
    if constexpr (OrderFree<Op, T>) {
      T total{};
      bool is_first = true;
      visit_rows([&](Index count, const auto& at, const auto& prefetch) {
        const auto run =
            static_cast<T>(detail::fold_integers<typename Job::Run>(count, local.op, at, prefetch));
        total = is_first ? run : local.op(total, run);
        is_first = false;
      });
      return total;
    } else {
      GroupedTotal<T, Op> total{local.op};
      visit_rows([&](Index count, const auto& at, const auto& prefetch) {
        total.template add<Source::values_per_line>(count, at, prefetch);
      });
      return total.finish();
    }
  }

  Job job;
  Index block_size;
  Index blocks;
  Slot<T>* totals = nullptr;
  Index* ended = nullptr;
};

template <class Source, class T, class Op, class Sink>
template <class TApi>
void Reduction<Source, T, Op, Sink>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  // A few elements are not worth a second thread, but a function of an index may be heavy.
  constexpr Index least = Source::has_side_effects ? 1 : 2048;
  const Index block_size = suri::clamp(detail::bit_ceil(source.size / 256), least, max_run);
  ReduceLoop<Reduction> loop{*this, block_size,
                             suri::max<Index>(1, suri::divide_up(source.size, block_size))};
  if (loop.blocks > 1) {
    loop.totals = detail::scratch_for<Slot<T>>(enqueuer, loop.blocks);
    loop.ended = detail::scratch_for<Index>(enqueuer, 1, Scratch::zeroed);
  }
  detail::enqueue_loop(enqueuer, loop.blocks, 1, loop);
}

}  // namespace suri::detail
