// How a GPU's threads walk rows with gaps between them.
#pragma once

#include <suri/base/min_max.hpp>
#include <suri/base/numbering.hpp>

namespace suri::detail {

/// Finding an index takes a GPU longer than moving an element. So each thread finds one index, and takes
/// several elements of that row, `step` apart. Adjacent threads take adjacent elements.
template <int Rank>
struct StridedRowMap {
  /// L1 merges scattered loads but not stores, so at least this many threads must write side by side.
  static constexpr Index least_step = 16;

  /// A thread takes up to `most` elements. The step is a multiple of `period`.
  StridedRowMap(const Extents<Rank>& extents, Index most, Index period = 1)
      : width{extents[Rank - 1]},
        step{suri::divide_up(
                 suri::max(suri::divide_up(width, most), suri::clamp<Index>(width, 1, least_step)), period) *
             period},
        threads{with_width(extents, suri::min(step, width))} {}

  /// Whether the thread that starts in that column has an element number `k`.
  [[nodiscard]] SURI_FN SURI_INLINE bool has(Index column, int k) const { return k * step < width - column; }

  Index width;
  Index step;
  /// From a thread's number to the index of its first element.
  Numbering<Rank> threads;

 private:
  static Extents<Rank> with_width(Extents<Rank> extents, Index columns) {
    extents[Rank - 1] = columns;
    return extents;
  }
};

}  // namespace suri::detail
