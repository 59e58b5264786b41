// How the host walks indices: row by row, so that the caller's loop along a row can be vectorised.
#pragma once

#include <suri/base/min_max.hpp>
#include <suri/base/numbering.hpp>

namespace suri::detail {

/// Calls `visit(first index, count)` for each part of a row among the numbers from `begin` to `end`, in
/// order.
template <int Rank, class F>
SURI_INLINE void for_each_row(const Extents<Rank>& extents, Index begin, Index end, const F& visit) {
  if (begin >= end) return;
  if constexpr (Rank == 1) {
    visit(Extents<1>{begin}, end - begin);
  } else {
    const Index width = extents[Rank - 1];
    Extents<Rank> index = begin == 0 ? Extents<Rank>{} : detail::index_at(extents, begin);
    for (Index left = end - begin; left > 0; index[Rank - 1] = 0) {
      const Index count = suri::min(width - index[Rank - 1], left);
      visit(std::as_const(index), count);
      detail::increment<Rank - 2>(index, extents);
      left -= count;
    }
  }
}

/// The same for all rows, as nested loops, which a compiler can unroll where the extents are constants.
/// The rows may be empty.
template <int D = 0, int Rank, class F>
SURI_INLINE void for_each_row(const Extents<Rank>& extents, const F& visit, Extents<Rank> index = {}) {
  if constexpr (D == Rank - 1) {
    visit(std::as_const(index), extents[D]);
  } else {
    for (; index[D] < extents[D]; ++index[D]) detail::for_each_row<D + 1>(extents, visit, index);
  }
}

}  // namespace suri::detail
