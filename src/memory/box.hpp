// Arithmetic on boxes, for host and device code.
#pragma once

#include <suri/api.hpp>

namespace suri::detail {

SURI_FN inline Index row_count(const Box& box) noexcept {
  return box.extents[0] * box.extents[1] * box.extents[2] * box.extents[3];
}

inline Index byte_count(const Box& box) noexcept { return row_count(box) * box.row_bytes; }

/// The start of the box's row number `row`, counted with the last dimension fastest.
SURI_FN inline std::byte* row_start(const Box& box, const BoxLayout& layout, Index row) noexcept {
  std::byte* start = layout.data;
  SURI_UNROLL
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

}  // namespace suri::detail
