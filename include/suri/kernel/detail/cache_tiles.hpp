// Tiles in which a CPU walks a large loop, so that a stencil finds its neighbours still in the cache. Each
// pointer is to one number for each dimension, with the fastest last.
#pragma once

#include <suri/base/config.hpp>

namespace suri::detail {

/// Sets `tile` and returns true, unless the plain order keeps neighbours close enough.
bool choose_cache_tile(const Index* extents, int rank, Index* tile);

/// With the indices numbered tile by tile, sets the corner and extents of the tile that has `number`. Returns
/// the index's number within that tile.
Index find_tile(const Index* extents, const Index* tile, int rank, Index number, Index* corner,
                Index* tile_extents);

}  // namespace suri::detail
