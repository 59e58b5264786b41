#include "kernels.hpp"

#include "filters.hpp"

using suri::Index;
using suri::View;

void smooth_and_reverse(suri::StreamRef<> stream, View<const int, 2> in, View<int, 2> out) {
  const auto smooth_cell = []
      SURI_FN(Index y, Index x, View<const int, 2> from, View<int, 2> to) { to(y, x) = smooth(from[y], x); };
  const auto reverse_row = []
      SURI_FN(suri::Block<> & block, View<int, 2> rows) { reverse(block, rows[block.index()]); };
  suri::for_each(stream, in.extents(), smooth_cell, in, out);
  suri::launch(stream, suri::Grid{out.extent(0)}, reverse_row, out);
}
