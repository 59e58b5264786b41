#pragma once

#include <suri/kernel/detail/for_each_job.hpp>

namespace suri::detail {

template <class Nest, class Call, bool IsCompact>
struct ForEachLoop {
  static constexpr int rank = Nest::rank;
  /// The caller's dimension that runs along a row, unless the nest is permuted.
  static constexpr int fastest = Nest::order == NestOrder::reversed ? 0 : rank - 1;

  /// Where the indices of a row fit 32 bits, a compiler that knows it can vectorise far more.
  [[gnu::flatten, gnu::noinline]] void operator()(Index begin, Index end) const {
    if constexpr (!IsCompact) {
      const Index first = nest.first[fastest];
      if (first >= INT32_MIN && first + nest.extents[rank - 1] <= INT32_MAX) return run<int>(begin, end);
    }
    run<Index>(begin, end);
  }

  template <class Counter>
  void run(Index begin, Index end) const {
    // Copies that no store in the loop can alias, so their members stay in registers.
    const Call local = call;
    const Nest place = nest;
    constexpr WholeRows whole_rows = IsCompact ? WholeRows::same_loop : WholeRows::own_loop;
    detail::for_each_row<whole_rows>(place.extents, begin, end, [&](const Extents<rank>& at, Index count) {
      Extents<rank> index = place.index(at);
      if constexpr (Nest::order == NestOrder::permuted) {
        for (Index x = 0; x < count; ++x)
          local.on_host_at(moved(place, index, x, Dimensions<rank>{}), Dimensions<rank>{});
      } else {
        const auto first = static_cast<Counter>(index[fastest]);
        const auto last = static_cast<Counter>(index[fastest] + count);
        SURI_INDEPENDENT_LOOP
        for (Counter x = first; x < last; ++x) {
          index[fastest] = x;
          local.on_host_at(index, Dimensions<rank>{});
        }
      }
    });
  }

  /// A product, unlike a choice, lets the compiler step the addresses along the row.
  template <int... D>
  static Extents<rank> moved(const Nest& place, const Extents<rank>& index, Index x,
                             std::integer_sequence<int, D...> /*all*/) {
    return {(index[D] + x * (place.level_of(D) == rank - 1))...};
  }

  Nest nest;
  Call call;
};

/// Its items are tiles, each of which is a smaller loop.
template <class Loop>
struct TiledLoop {
  void operator()(Index begin, Index end) const {
    Loop part = whole;
    for (; begin < end; ++begin) {
      auto corner = detail::index_at(tiles, begin);
      for (int k = 0; k < Loop::rank; ++k) {
        corner[k] *= tile[k];
        part.nest.extents[k] = suri::min(tile[k], whole.nest.extents[k] - corner[k]);
      }
      part.nest.first = whole.nest.index(corner);
      part(0, part.nest.extents.product());
    }
  }

  Loop whole;
  Extents<Loop::rank> tile;
  Extents<Loop::rank> tiles;
};

template <class Nest, class Call, class Code>
template <class TApi>
void ForEach<Nest, Call, Code>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  using Loop = ForEachLoop<Nest, Call, Code::is_compact>;
  if constexpr (Code::may_tile) {
    if (tile != nullptr) {
      TiledLoop<Loop> loop{{nest, call}, nest.to_nest(*tile), {}};
      for (int k = 0; k < Nest::rank; ++k) loop.tiles[k] = suri::divide_up(nest.extents[k], loop.tile[k]);
      return detail::enqueue_loop(enqueuer, loop.tiles.product(), 1, loop);
    }
  }
  const Index count = nest.extents.product();
  detail::enqueue_loop(enqueuer, count, detail::grain_for(count), Loop{nest, call});
}

}  // namespace suri::detail
