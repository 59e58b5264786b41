// Arithmetic on boxes.
#pragma once

#include <algorithm>
#include <suri/base/api.hpp>

namespace suri::detail {

inline Index row_count(const Box& box) noexcept {
  return box.extents[0] * box.extents[1] * box.extents[2] * box.extents[3];
}

inline Index byte_count(const Box& box) noexcept { return row_count(box) * box.row_bytes; }

/// The start of the box's row number `row`, counted with the last dimension fastest.
inline std::byte* row_start(const Box& box, const BoxLayout& layout, Index row) noexcept {
  std::byte* start = layout.data;
  for (int d = Box::rank - 1; d >= 0; --d) {
    // Most boxes have one outer dimension, and need no division.
    if (row < box.extents[d]) return start + row * layout.strides[d];
    start += row % box.extents[d] * layout.strides[d];
    row /= box.extents[d];
  }
  return start;
}

/// The box with no gaps, at `data`.
inline BoxLayout packed(const Box& box, void* data) noexcept {
  BoxLayout layout{static_cast<std::byte*>(data), {}};
  Index stride = box.row_bytes;
  for (int d = Box::rank - 1; d >= 0; --d) {
    layout.strides[d] = stride;
    stride *= box.extents[d];
  }
  return layout;
}

/// Whether the box lies in this layout with no gaps.
inline bool is_packed(const Box& box, const BoxLayout& layout) noexcept {
  const BoxLayout dense = packed(box, nullptr);
  for (int d = 0; d < Box::rank; ++d) {
    if (box.extents[d] > 1 && layout.strides[d] != dense.strides[d]) return false;
  }
  return true;
}

/// Calls `visit(piece)` for parts of the copy of at most `most` bytes.
template <int Dimension = 0, class F>
void for_each_piece(const BoxCopy& copy, Index most, F& visit) {
  const Index bytes = byte_count(copy.box);
  if (bytes <= most) return visit(copy);
  if constexpr (Dimension < Box::rank) {
    const Index extent = copy.box.extents[Dimension];
    const Index step = std::max<Index>(1, most / (bytes / extent));
    for (Index first = 0; first < extent; first += step) {
      BoxCopy piece = copy;
      piece.box.extents[Dimension] = std::min(step, extent - first);
      piece.from.data += first * copy.from.strides[Dimension];
      piece.to.data += first * copy.to.strides[Dimension];
      for_each_piece<Dimension + 1>(piece, most, visit);
    }
  } else {
    for (Index first = 0; first < bytes; first += most) {
      BoxCopy piece = copy;
      piece.box.row_bytes = std::min(most, bytes - first);
      piece.from.data += first;
      piece.to.data += first;
      visit(piece);
    }
  }
}

}  // namespace suri::detail
