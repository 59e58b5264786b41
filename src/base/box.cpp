#include <algorithm>
#include <array>
#include <cstdlib>
#include <suri/base/box.hpp>

namespace suri {

Box Box::dense(const void* data, Index element_bytes, const Index* extents, int rank) noexcept {
  Box box{static_cast<std::byte*>(const_cast<void*>(data)), element_bytes, rank};
  for (int d = 0; d < max_rank && d < rank; ++d) box.extents[d] = extents[d];
  Index stride = box.size() == 0 ? 0 : element_bytes;
  for (int d = rank - 1; d >= 0; --d) {
    box.strides[d] = stride;
    stride *= extents[d];
  }
  return box;
}

std::byte* Box::lowest() const noexcept {
  if (size() == 0) return data;
  Index offset = 0;
  for (int d = 0; d < rank; ++d) offset += (extents[d] - 1) * std::min<Index>(strides[d], 0);
  return data + offset;
}

Index Box::span_bytes() const noexcept {
  if (size() == 0) return 0;
  Index span = element_bytes;
  for (int d = 0; d < rank; ++d) span += std::abs((extents[d] - 1) * strides[d]);
  return span;
}

bool Box::is_dense() const noexcept {
  if (size() == 0) return true;
  Index stride = element_bytes;
  for (int d = rank - 1; d >= 0; --d) {
    if (extents[d] > 1 && strides[d] != stride) return false;
    stride *= extents[d];
  }
  return true;
}

Box Box::with_max_rank() const noexcept {
  Box box{data, element_bytes, max_rank};
  const int added = max_rank - rank;
  for (int d = 0; d < max_rank; ++d) {
    box.extents[d] = d < added ? 1 : extents[d - added];
    box.strides[d] = d < added ? 0 : strides[d - added];
  }
  return box;
}

namespace detail {

BoxCopy simplified(const Box& from, const Box& to) noexcept {
  struct Dimension {
    Index extent;
    Index from_stride;
    Index to_stride;
  };
  BoxCopy copy{{from.data, from.element_bytes}, {to.data, to.element_bytes}};

  // Those that matter, turned to run forwards in the target, and sorted by their stride there.
  std::array<Dimension, Box::max_rank> sorted;  // NOLINT(*-member-init)
  int count = 0;
  for (int d = 0; d < to.rank; ++d) {
    Dimension next{to.extents[d], from.strides[d], to.strides[d]};
    if (next.extent == 1 || (next.from_stride == 0 && next.to_stride == 0)) continue;
    if (next.to_stride < 0) {
      copy.from.data += (next.extent - 1) * next.from_stride;
      copy.to.data += (next.extent - 1) * next.to_stride;
      next = {next.extent, -next.from_stride, -next.to_stride};
    }
    int place = count++;
    for (; place > 0 && sorted[place - 1].to_stride < next.to_stride; --place)
      sorted[place] = sorted[place - 1];
    sorted[place] = next;
  }

  // The innermost join the element while they leave no gap.
  Index& bytes = copy.to.element_bytes;
  for (; count > 0 && sorted[count - 1].from_stride == bytes && sorted[count - 1].to_stride == bytes; --count)
    bytes *= sorted[count - 1].extent;
  copy.from.element_bytes = bytes;

  // Each of the others joins the one before if it fills exactly one step of that.
  int last = -1;
  for (int d = 0; d < count; ++d) {
    const auto [extent, from_stride, to_stride] = sorted[d];
    if (last >= 0 && copy.from.strides[last] == extent * from_stride &&
        copy.to.strides[last] == extent * to_stride) {
      copy.to.extents[last] *= extent;
    } else {
      copy.to.extents[++last] = extent;
    }
    copy.from.extents[last] = copy.to.extents[last];
    copy.from.strides[last] = from_stride;
    copy.to.strides[last] = to_stride;
  }
  copy.from.rank = copy.to.rank = last + 1;
  return copy;
}

bool changes_order(const BoxCopy& copy) noexcept {
  Index faster = 0;
  for (int d = copy.from.rank - 1; d >= 0; --d) {
    const Index stride = std::abs(copy.from.strides[d]);
    if (stride != 0 && stride < faster) return true;
    faster = std::max(faster, stride);
  }
  return false;
}

Box packed(const Box& box, void* lowest, Index padding) noexcept {
  Box result{static_cast<std::byte*>(lowest), box.element_bytes, box.rank, box.extents};
  for (Index stride = box.element_bytes;;) {
    int next = -1;
    for (int d = box.rank - 1; d >= 0; --d) {
      const bool is_left = box.extents[d] > 1 && box.strides[d] != 0 && result.strides[d] == 0;
      if (is_left && (next < 0 || std::abs(box.strides[d]) < std::abs(box.strides[next]))) next = d;
    }
    if (next < 0) return result;
    if (padding > 0 && stride % (8 * padding) == 0) stride += padding;
    result.strides[next] = box.strides[next] > 0 ? stride : -stride;
    if (box.strides[next] < 0 && lowest != nullptr) result.data += (box.extents[next] - 1) * stride;
    stride *= box.extents[next];
  }
}

}  // namespace detail
}  // namespace suri
