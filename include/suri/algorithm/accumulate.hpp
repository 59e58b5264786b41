// Kernels that add into grids: `for_each` and `launch` with `accumulate(grid)` among their arguments.
#pragma once

#include <suri/algorithm/detail/scatter.hpp>

namespace suri {

/// An argument of `for_each` or `launch` that arrives as an `Accumulator<T, Rank>`. When the kernel has
/// ended, the grid holds what it held before plus all that was added.
template <detail::Output Memory>
[[nodiscard]] auto accumulate(Memory&& grid) {
  if constexpr (detail::can_sum<detail::ValueOf<Memory>>())
    return detail::ScatterTarget{detail::view_of(grid)};
}

namespace detail {

struct UserItems {
  static constexpr bool is_light = false;
  static constexpr bool has_few_cells = false;
  static constexpr int per_thread = 1;
};

/// The indices of a loop. An index's position is its number in row-major order.
template <class Nest>
struct LoopItems : UserItems {
  static constexpr int rank = Nest::rank;

  explicit LoopItems(const Bounds<rank>& bounds) : nest{bounds}, numbers{nest.extents} {}

  [[nodiscard]] Index count() const { return numbers.size(); }

  template <class Visit>
  void on_host(Index begin, Index end, const Visit& visit) const {
    detail::for_each_row(nest.extents, begin, end, [&](Extents<rank> at, Index length) {
      for (const Index last = at[rank - 1] + length; at[rank - 1] < last; ++at[rank - 1])
        visit_at(at, visit, Dimensions<rank>{});
    });
  }

#if SURI_DEVICE_COMPILER
  template <class Visit>
  SURI_DEVICE void on_device(Index thread, Index threads, const Visit& visit) const {
    SURI_NO_UNROLL
    for (Index i = thread; i < numbers.size(); i += threads)
      visit_at(numbers.index_at(i), visit, Dimensions<rank>{});
  }
#endif

  SURI_CALLS_ANY
  template <class Visit, int... D>
  SURI_FN SURI_INLINE void visit_at(const Extents<rank>& at, const Visit& visit,
                                    std::integer_sequence<int, D...> /*dimensions*/) const {
    Index position = 0;
    ((position = position * nest.extents[nest.level_of(D)] + at[nest.level_of(D)]), ...);
    const Extents<rank> index = nest.index(at);
    visit(position, index[D]...);
  }

  Nest nest;
  Numbering<rank> numbers;
};

template <class Count>
struct CountedItems : UserItems {
  [[nodiscard]] Index count() const { return size.read(); }

  template <class Visit>
  void on_host(Index begin, Index end, const Visit& visit) const {
    for (Index i = begin; i < end; ++i) visit(i, i);
  }

#if SURI_DEVICE_COMPILER
  template <class Visit>
  SURI_DEVICE void on_device(Index thread, Index threads, const Visit& visit) const {
    const Index end = size.read();
    SURI_NO_UNROLL
    for (Index i = thread; i < end; i += threads) visit(i, i);
  }
#endif

  LoopCount<Count> size;
};

/// Stands for the Call of a block kernel, whose accumulators use atomics.
template <class Call>
struct AccumulatingBlockCall {
  template <int Rank, int Threads>
  SURI_FN static Index number_of(const Block<Rank, Threads>& block) {
    Index number = 0;
    for (int d = 0; d < Rank; ++d) number = number * block.blocks(d) + block.index(d);
    return number;
  }

  template <int Rank, int Threads>
  SURI_INLINE void on_host(Block<Rank, Threads>& block) const {
    ScatterCall<Call>::template on_host<false>(call, {number_of(block), &bad_items, nullptr}, block);
  }

#if SURI_DEVICE_COMPILER
  template <int Rank, int Threads>
  SURI_DEVICE void on_device(Block<Rank, Threads>& block) const {
    Index first_bad = no_bad_item;
    ScatterCall<Call>::template on_device<false>(call, {number_of(block), nullptr, &first_bad}, block);
    if (first_bad != no_bad_item) bad_items.report(first_bad);
  }
#endif

  Call call;
  BadItems bad_items;
};

template <class F, int... Position, class... Args>
struct Accumulating<CallOf<F, std::integer_sequence<int, Position...>, Args...>> {
  using Bound = Call<F, Args...>;
  using Targets = ScatterCall<Bound>;
  using BlockCall = AccumulatingBlockCall<Bound>;

  template <class TApi, int Rank, class O>
  static void submit_loop(Submission<TApi>& submission, const Domain<Rank>& domain, const O& options,
                          Bound& call) {
    constexpr bool follows_columns =
        detail::known_layouts<Rank, Bound, typename O::Order>().seen == columns_seen;
    using Items = LoopItems<LoopNest<Rank, follows_columns ? NestOrder::reversed : NestOrder::forward>>;
    detail::plan_loop(Rank, options.run);  // For its check of the tile.
    const Index size = domain.checked_size();
    submit(submission, size, call, [&](Enqueuer<TApi>& enqueuer) {
      Scatter<TApi, Items, Bound>{enqueuer, call, size, InputFault::cell_in_loop}.enqueue(
          Items{domain.bounds});
    });
  }

  template <class TApi, class Count, class O>
  static void submit_loop(Submission<TApi>& submission, const CountIn<Count>& domain, const O& options,
                          Bound& call) {
    detail::plan_loop(1, options.run);
    const Index guessed_size = suri::min(domain.most, Index{1} << 20);
    const auto enqueue = [&](Enqueuer<TApi>& enqueuer) {
      const Scatter<TApi, CountedItems<Count>, Bound> scatter{enqueuer, call, guessed_size,
                                                              InputFault::cell_in_loop};
      scatter.enqueue({{}, CountedForEach<Count, Bound, 0>{domain, call}.snapshot(enqueuer)});
    };
    submit(submission, guessed_size, call, enqueue, domain.count);
  }

  template <class TApi, int Rank, int Threads>
  static void submit_blocks(Submission<TApi>& submission, const Grid<Rank, Threads>& grid, Bound& call) {
    submit(submission, grid.blocks().product(), call, [&](Enqueuer<TApi>& enqueuer) {
      BlockCall prepared{call, {enqueuer, InputFault::cell_in_block}};
      Targets::for_each_target(prepared.call, [&](auto& target) { target.prepare(enqueuer); });
      detail::enqueue_job(enqueuer, BlockLaunch{grid, prepared});
      Targets::for_each_target(prepared.call, [&](const auto& target) { target.finish(enqueuer); });
    });
  }

 private:
  template <class TApi, class Enqueue, class... Operands>
  static void submit(Submission<TApi>& submission, Index size, Bound& call, const Enqueue& enqueue,
                     const Operands&... operands) {
    Targets::require_targets_apart(call);
    if (size > 0) submission.submit(JobOf{enqueue}, operands..., call.launched_parts().list);
  }
};

}  // namespace detail
}  // namespace suri
