#include <algorithm>
#include <functional>
#include <numeric>
#include <suri/base/extents.hpp>
#include <suri/kernel/detail/cache_tiles.hpp>

namespace suri::detail {
namespace {

/// A tile is a stack of layers, each of adjacent indices. A few layers of doubles fit a second-level cache,
/// and one is long enough for a loop that only streams to lose nothing.
constexpr Index indices_in_layer = 16384;
/// Enough that few neighbours lie in another tile, and few enough that a thread keeps to its part of memory.
constexpr Index layers_in_tile = 64;
/// A loop up to this size stays in the caches of a few cores.
constexpr Index most_untiled = Index{1} << 20;

Index index_count(const Index* extents, int rank) {
  return std::accumulate(extents, extents + rank, Index{1}, std::multiplies{});
}

/// The length of equal parts, of at most `most`.
Index even_part(Index extent, Index most) { return divide_up(extent, divide_up(extent, most)); }

}  // namespace

bool choose_cache_tile(const Index* extents, int rank, Index* tile) {
  if (index_count(extents, rank) <= most_untiled) return false;
  std::fill_n(tile, rank, 1);
  Index inner = 1;
  for (int d = rank - 1; d > 0; --d) {
    if (inner * extents[d] > 2 * indices_in_layer) {
      tile[d] = even_part(extents[d], divide_up(indices_in_layer, inner));
      tile[d - 1] = even_part(extents[d - 1], layers_in_tile);
      return tile[d - 1] > 1;
    }
    tile[d] = extents[d];
    inner *= extents[d];
  }
  return false;
}

Index find_tile(const Index* extents, const Index* tile, int rank, Index number, Index* corner,
                Index* tile_extents) {
  // The indices in the tiles that agree with the one sought in the dimensions before d.
  Index candidates = index_count(extents, rank);
  for (int d = 0; d < rank; ++d) {
    const Index slice = candidates / extents[d];
    corner[d] = number / (slice * tile[d]) * tile[d];
    number -= corner[d] * slice;
    tile_extents[d] = std::min(tile[d], extents[d] - corner[d]);
    candidates = slice * tile_extents[d];
  }
  return number;
}

}  // namespace suri::detail
