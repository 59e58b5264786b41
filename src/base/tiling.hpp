// Cuts a copy into tiles that have long runs of bytes in both the source and the target.
#pragma once

#include <array>
#include <suri/base/box.hpp>

namespace suri::detail {

struct CopyTiling {
  struct Axis {
    [[nodiscard]] Index tiles() const noexcept { return divide_up(extent, tile); }

    Index extent;
    Index from_stride;
    Index to_stride;
    /// The extent of a tile.
    Index tile;
  };
  static constexpr int max_rank = Box::max_rank + 1;

  /// Tiles of up to `most` units. The copy must be simplified. An element of several units is one more axis.
  /// The runs in the target are about `bias` times as long as those in the source.
  CopyTiling(const BoxCopy& copy, Index unit_bytes, Index most, Index bias = 1) noexcept;

  [[nodiscard]] Index tiles() const noexcept;

  Index unit;
  int rank = 0;
  /// The target's fastest comes first.
  std::array<Axis, max_rank> axes{};
  /// The axes' numbers, with the source's fastest first, and those that it broadcasts last.
  std::array<int, max_rank> source_order{};
};

}  // namespace suri::detail
