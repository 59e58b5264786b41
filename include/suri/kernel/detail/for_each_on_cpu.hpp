#pragma once

#include <suri/kernel/detail/cache_tiles.hpp>
#include <suri/kernel/detail/for_each_job.hpp>
#include <suri/kernel/detail/widest_vectors.hpp>

namespace suri::detail {

/// Calls `visit(first index, planes, rows, length)` for the numbers from `begin` to `end`, in order. It gets
/// whole rows and whole planes together, so that loops over them can step their addresses.
template <int Rank, class F>
SURI_INLINE void for_each_box(const Extents<Rank>& extents, Index begin, Index end, const F& visit) {
  if constexpr (Rank == 1) {
    visit(Extents<1>{begin}, 1, 1, end - begin);
  } else {
    const Index width = extents[Rank - 1];
    [[maybe_unused]] const Index plane = extents[Rank - 2] * width;
    Extents<Rank> index = begin == 0 ? Extents<Rank>{} : detail::index_at(extents, begin);
    for (Index left = end - begin; left > 0; index[Rank - 1] = 0) {
      Index planes = 1;
      Index rows = extents[Rank - 2] - index[Rank - 2];
      Index length = width;
      if (index[Rank - 1] != 0 || left < rows * width) {
        length = suri::min(width - index[Rank - 1], left);
        rows = length == width ? left / width : 1;
      } else if constexpr (Rank > 2) {
        if (index[Rank - 2] == 0) planes = extents[Rank - 3] - index[Rank - 3];
        if (planes > 1 && left < planes * plane) planes = left / plane;
      }
      visit(std::as_const(index), planes, rows, length);
      left -= planes * rows * length;
      if constexpr (Rank > 2) index[Rank - 3] += planes - 1;
      index[Rank - 2] += rows - 1;
      detail::increment<Rank - 2>(index, extents);
    }
  }
}

template <class Nest, class Call, bool IsCompact>
struct ForEachLoop {
  static constexpr int rank = Nest::rank;
  /// The caller's dimension that runs along a row, unless the nest is permuted.
  static constexpr int fastest = Nest::order == NestOrder::reversed ? 0 : rank - 1;
  /// From there to the next slower one.
  static constexpr int slower = Nest::order == NestOrder::reversed ? 1 : -1;
  /// Rows that fill no vector have a loop of their own, which does not ask whether they do.
  static constexpr int short_row = 3;

  void operator()(Index begin, Index end) const { run(nest, begin, end); }

  /// Runs the numbers from `begin` to `end` of the nest, or of a part of it.
  [[gnu::noinline]] void run(const Nest& part, Index begin, Index end) const {
    const auto any_rows = [&]() SURI_INLINE_LAMBDA { run_rows<Index, false>(part, begin, end); };
    if constexpr (Nest::order == NestOrder::permuted) {
      detail::run_with_baseline(any_rows);
    } else {
      const Index width = part.extents[rank - 1];
      const InstructionSet most = rank == 1 ? InstructionSet::avx512 : detail::widest_for_rows_of(width);
      if constexpr (IsCompact) {
        detail::with_widest_vectors(any_rows, most);
      } else {
        // Where the indices of a row fit 32 bits, a compiler that knows it can vectorise far more.
        if (part.first[fastest] < INT32_MIN || part.first[fastest] + width > INT32_MAX)
          return detail::run_with_baseline(any_rows);
        if constexpr (rank > 1) {
          if (width <= short_row)
            return detail::run_with_baseline(
                [&]() SURI_INLINE_LAMBDA { run_rows<Index, true>(part, begin, end); });
        }
        detail::with_widest_vectors([&]() SURI_INLINE_LAMBDA { run_rows<int, false>(part, begin, end); },
                                    most);
      }
    }
  }

  template <class Counter, bool IsShort>
  SURI_INLINE void run_rows(const Nest& part, Index begin, Index end) const {
    // Copies that no store in the loop can alias, so their members stay in registers.
    const Call local = call;
    const Nest place = part;
    if constexpr (Nest::order == NestOrder::permuted) {
      detail::for_each_row(
          place.extents, begin, end, [&](const Extents<rank>& at, Index count) SURI_INLINE_LAMBDA {
            const Extents<rank> index = place.index(at);
            for (Index x = 0; x < count; ++x)
              local.on_host_at(moved(place, index, x, Dimensions<rank>{}), Dimensions<rank>{});
          });
    } else {
      const auto visit = [&](const Extents<rank>& at, Index planes, Index rows, Index length)
                             SURI_INLINE_LAMBDA {
                               const Extents<rank> corner = place.index(at);
                               Extents<rank> index = corner;
                               for (Index z = 0; z < planes; ++z) {
                                 if constexpr (rank > 2)
                                   index[fastest + 2 * slower] = corner[fastest + 2 * slower] + z;
                                 for (Index y = 0; y < rows; ++y) {
                                   if constexpr (rank > 1)
                                     index[fastest + slower] = corner[fastest + slower] + y;
                                   run_row<Counter, IsShort>(local, index, length);
                                 }
                               }
                             };
      detail::for_each_box(place.extents, begin, end, visit);
    }
  }

  template <class Counter, bool IsShort>
  SURI_INLINE static void run_row(const Call& local, Extents<rank> index, Index length) {
    if constexpr (IsShort) {
      for (int x = 1; x <= short_row; ++x, ++index[fastest]) {
        local.on_host_at(index, Dimensions<rank>{});
        if (x == length) break;
      }
    } else {
      const auto first = static_cast<Counter>(index[fastest]);
      const auto last = static_cast<Counter>(index[fastest] + length);
      SURI_INDEPENDENT_LOOP
      for (Counter x = first; x < last; ++x) {
        index[fastest] = x;
        local.on_host_at(index, Dimensions<rank>{});
      }
    }
  }

  /// A product, unlike a choice, lets the compiler step the addresses along the row.
  template <int... D>
  static Extents<rank> moved(const Nest& place, const Extents<rank>& index, Index x,
                             std::integer_sequence<int, D...> /*all*/) {
    return {(index[D] + x * (place.level_of(D) == rank - 1))...};
  }

  /// Runs the numbers from `begin` to `end` of one tile. Its corner and extents are in the nest's order.
  void run_tile(const Extents<rank>& corner, const Extents<rank>& extents, Index begin, Index end) const {
    Nest part = nest;
    part.first = nest.index(corner);
    part.extents = extents;
    run(part, begin, end);
  }

  Nest nest;
  Call call;
};

/// Its items are the tiles that the caller has asked for.
template <class Loop>
struct TiledLoop {
  void operator()(Index begin, Index end) const {
    for (; begin < end; ++begin) {
      auto corner = detail::index_at(tiles, begin);
      Extents<Loop::rank> extents;
      for (int k = 0; k < Loop::rank; ++k) {
        corner[k] *= tile[k];
        extents[k] = suri::min(tile[k], whole.nest.extents[k] - corner[k]);
      }
      whole.run_tile(corner, extents, 0, extents.product());
    }
  }

  Loop whole;
  Extents<Loop::rank> tile;
  Extents<Loop::rank> tiles;
};

/// Its items are the indices, numbered tile by tile. So threads can divide them as finely as without tiles.
template <class Loop>
struct CacheTiledLoop {
  void operator()(Index begin, Index end) const {
    while (begin < end) {
      Extents<Loop::rank> corner;
      Extents<Loop::rank> extents;
      const Index first =
          detail::find_tile(&whole.nest.extents[0], &tile[0], Loop::rank, begin, &corner[0], &extents[0]);
      const Index count = suri::min(extents.product() - first, end - begin);
      whole.run_tile(corner, extents, first, first + count);
      begin += count;
    }
  }

  Loop whole;
  Extents<Loop::rank> tile;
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
  if constexpr (Nest::rank > 1) {
    if (Extents<Nest::rank> own_tile; detail::choose_cache_tile(&nest.extents[0], Nest::rank, &own_tile[0])) {
      return detail::enqueue_loop(enqueuer, count, detail::grain_for(count),
                                  CacheTiledLoop<Loop>{{nest, call}, own_tile});
    }
  }
  detail::enqueue_loop(enqueuer, count, detail::grain_for(count), Loop{nest, call});
}

}  // namespace suri::detail
