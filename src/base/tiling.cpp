#include "base/tiling.hpp"

#include <algorithm>
#include <cstdlib>

namespace suri::detail {
namespace {

using AxisOrder = std::array<int, CopyTiling::max_rank>;
using TileExtents = std::array<Index, CopyTiling::max_rank>;

/// A tile's extent near `wanted`. A few tiles share the axis evenly, and many keep their starts aligned.
Index tile_extent(Index extent, Index wanted) noexcept {
  if (wanted >= 16) wanted = (wanted + 4) / 8 * 8;
  const Index tiles = std::max<Index>(1, (extent + wanted / 2) / wanted);
  return tiles >= 16 ? wanted : divide_up(extent, tiles);
}

/// Widens the tile to about `run` units in that order of the axes, unless it would then have over `most`.
bool widen(TileExtents& tile, const CopyTiling& tiling, const AxisOrder& order, Index run,
           Index most) noexcept {
  TileExtents wider = tile;
  Index units = 1;
  for (int place = 0; place < tiling.rank; ++place) {
    const int d = order[place];
    if (run > 1) {
      const Index extent = tiling.axes[d].extent;
      wider[d] = std::max(wider[d], tile_extent(extent, run));
      run = (run + extent / 2) / extent;
    }
    units *= wider[d];
  }
  if (units <= most) tile = wider;
  return units <= most;
}

}  // namespace

CopyTiling::CopyTiling(const BoxCopy& copy, Index unit_bytes, Index most, Index bias) noexcept
    : unit{unit_bytes} {
  if (copy.to.element_bytes > unit) axes[rank++] = {copy.to.element_bytes / unit, unit, unit, 1};
  for (int d = copy.to.rank - 1; d >= 0; --d)
    axes[rank++] = {copy.to.extents[d], copy.from.strides[d], copy.to.strides[d], 1};

  // Unsigned, so that a stride of zero is the largest.
  const auto key = [&](int d) { return static_cast<std::uint64_t>(std::abs(axes[d].from_stride)) - 1; };
  AxisOrder target_order{};
  TileExtents tile{};
  for (int d = 0; d < rank; ++d) {
    target_order[d] = d;
    tile[d] = 1;
    int place = d;
    for (; place > 0 && key(source_order[place - 1]) > key(d); --place)
      source_order[place] = source_order[place - 1];
    source_order[place] = d;
  }

  // The runs of both sides double, and then grow by half if that still fits. The target goes first, since a
  // cache line that is written in part costs more than one that is read in part.
  const auto grow = [&](const AxisOrder& order, Index run) {
    if (widen(tile, *this, order, run, most)) return true;
    widen(tile, *this, order, run / 4 * 3, most);
    return false;
  };
  bool target_grows = true;
  bool source_grows = true;
  for (Index run = 4; run <= most && (target_grows || source_grows); run *= 2) {
    target_grows = target_grows && grow(target_order, run * bias);
    source_grows = source_grows && grow(source_order, run);
  }
  for (int d = 0; d < rank; ++d) axes[d].tile = tile[d];
}

Index CopyTiling::tiles() const noexcept {
  Index count = 1;
  for (int d = 0; d < rank; ++d) count *= axes[d].tiles();
  return count;
}

}  // namespace suri::detail
