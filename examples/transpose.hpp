// A transpose through tiles in shared memory, so that both reads and writes are contiguous.
#pragma once

#include <suri/suri.hpp>

struct Transpose {
  using Index = suri::Index;
  static constexpr Index edge = 32;
  /// The extra column spreads a column of the tile over the memory banks.
  using Tile = float[edge][edge + 1];

  SURI_FN void operator()(suri::Block<2>& block, suri::View<const float, 2> in,
                          suri::View<float, 2> out) const {
    const Index top = block.index(0) * edge;
    const Index left = block.index(1) * edge;
    block.shared<Tile>([&](Tile& tile) {
      const auto move = [&](Index height, Index width) {
        block.each({height, width}, [&](Index y, Index x) { tile[y][x] = in(top + y, left + x); });
        block.each_unsynced({width, height}, [&](Index y, Index x) { out(left + y, top + x) = tile[x][y]; });
      };
      const Index height = suri::min(edge, in.extent(0) - top);
      const Index width = suri::min(edge, in.extent(1) - left);
      // With a constant shape, the phases unroll.
      height == edge&& width == edge ? move(edge, edge) : move(height, width);
    });
  }
};

inline void transpose(suri::StreamRef<> stream, suri::View<const float, 2> in, suri::View<float, 2> out) {
  const suri::Grid<2> tiles{
      {suri::divide_up(in.extent(0), Transpose::edge), suri::divide_up(in.extent(1), Transpose::edge)}};
  suri::launch(stream, tiles, Transpose{}, in, out);
}
