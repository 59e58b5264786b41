#pragma once

#include <suri/algorithm/detail/reduction.hpp>
#include <suri/kernel/detail/widest_vectors.hpp>

namespace suri::detail {

template <class Job>
struct ReduceLoop {
  using T = typename Job::Value;
  using Source = decltype(Job::source);
  using Op = decltype(Job::op);
  using Value = typename Source::Value;
  static constexpr Index short_row = 16;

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
    const Index begin = block * block_size;
    const Index end = suri::min(begin + block_size, local.source.size);
    if constexpr (Source::rank > 1 && sizeof(Value) <= 16) {
      if (local.source.shape()[Source::rank - 1] < short_row)
        return combine(local, [&](const auto& add) { add_short_rows(local.source, begin, end, add); });
    }
    Slot<T> total;
    const auto total_rows = [&]() SURI_INLINE_LAMBDA {
      const Job own = local;  // NOLINT(*-unnecessary-copy-*): no store can alias a copy.
      total.value =
          combine(own, [&](const auto& add) SURI_INLINE_LAMBDA { add_rows(own.source, begin, end, add); });
    };
    detail::with_vectors_for<T>(total_rows);
    return total.value;
  }

  template <class Add>
  SURI_INLINE static void add_rows(const Source& source, Index begin, Index end, const Add& add) {
    detail::for_each_row(source.shape(), begin, end, [&](const auto& first, Index count) SURI_INLINE_LAMBDA {
      const auto row = source.row(first);
      add(
          count, [&](Index i) SURI_INLINE_LAMBDA { return row.template at<OnHost>(i); },
          [&](Index i) { row.template prefetch<16384, Cache::l2>(i); });
    });
  }

  /// A loop for each short row would cost more than its values. So a batch of rows is read column by column.
  template <class Add>
  static void add_short_rows(const Source& source, Index begin, Index end, const Add& add) {
    constexpr int last = Source::rank - 1;
    constexpr Index batch = 512;
    const Extents<Source::rank> shape = source.shape();
    const Index width = shape[last];
    Extents<Source::rank> index = detail::index_at(shape, begin);
    Slot<Value[batch]> values;
    for (; begin < end; begin += batch) {
      const Index count = suri::min(batch, end - begin);
      for (Index filled = 0; filled < count;) {
        const Index left_in_plane = (shape[last - 1] - index[last - 1]) * width - index[last];
        const Index stop = suri::min(count, filled + left_in_plane);
        Extents<Source::rank> top = index;
        for (Index column = filled; column < suri::min(filled + width, stop); ++column) {
          Extents<Source::rank> at = top;
          for (Index i = column; i < stop; i += width, ++at[last - 1])
            values.value[i] = source.row(at).template at<OnHost>(0);
          detail::increment<last>(top, shape);
        }
        if (stop - filled == left_in_plane) {
          index[last] = index[last - 1] = 0;
          if constexpr (last > 1) detail::increment<last - 2>(index, shape);
        } else {
          index[last - 1] += (index[last] + stop - filled) / width;
          index[last] = (index[last] + stop - filled) % width;
        }
        filled = stop;
      }
      add(count, [&](Index i) { return values.value[i]; }, [](Index /*i*/) {});
    }
  }

  /// `visit_rows(add)` calls `add(count, at, prefetch)` for each run of values.
  template <class VisitRows>
  SURI_INLINE static T combine(const Job& local, const VisitRows& visit_rows) {
    if constexpr (OrderFree<Op, T>) {
      T total{};
      bool is_first = true;
      visit_rows([&](Index count, const auto& at, const auto& prefetch) SURI_INLINE_LAMBDA {
        const auto run =
            static_cast<T>(detail::fold_integers<typename Job::Run>(count, local.op, at, prefetch));
        total = is_first ? run : local.op(total, run);
        is_first = false;
      });
      return total;
    } else {
      GroupedTotal<T, Op> total{local.op};
      visit_rows([&](Index count, const auto& at, const auto& prefetch) SURI_INLINE_LAMBDA {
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
  constexpr Index least = Source::has_side_effects                                 ? 1
                          : BuiltIn<decltype(source.call.function)> && BuiltIn<Op> ? 8192
                                                                                   : 2048;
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
