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
namespace {

Index divide_down(Index value, Index step) noexcept { return value / step - (value % step < 0 ? 1 : 0); }

/// The dimensions of a simplified box from `first` on. With none left, it is one element.
struct InnerDimensions {
  [[nodiscard]] bool is_element() const noexcept { return first == box.rank; }
  [[nodiscard]] Index extent() const noexcept { return box.extents[first]; }
  [[nodiscard]] Index stride() const noexcept { return box.strides[first]; }
  [[nodiscard]] InnerDimensions slice() const noexcept {
    return {box, first + 1, span - (extent() - 1) * stride()};
  }

  const Box& box;
  int first;
  Index span;
};

/// Whether `a` has a byte of `b`, which starts `offset` bytes later. It tries each slice of the one with the
/// larger stride whose span meets the other's.
// NOLINTNEXTLINE(misc-no-recursion)
bool intersect(const InnerDimensions& a, const InnerDimensions& b, Index offset) noexcept {
  if (offset >= a.span || -offset >= b.span) return false;
  if (a.is_element() && b.is_element()) return true;
  if (a.is_element() || (!b.is_element() && a.stride() < b.stride())) return intersect(b, a, -offset);

  // With equal strides both are sliced at once, since only the difference of the two indices matters.
  const Index stride = a.stride();
  const bool slices_both = !b.is_element() && stride == b.stride();
  const InnerDimensions inner_a = a.slice();
  const InnerDimensions inner_b = slices_both ? b.slice() : b;
  const Index first =
      std::max(slices_both ? 1 - b.extent() : 0, divide_down(offset - inner_a.span, stride) + 1);
  const Index last = std::min(a.extent() - 1, divide_down(offset + inner_b.span - 1, stride));
  for (Index index = first; index <= last; ++index) {
    if (intersect(inner_a, inner_b, offset - index * stride)) return true;
  }
  return false;
}

}  // namespace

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

bool overlap(const Box& a, const Box& b) noexcept {
  const Index span_a = a.span_bytes();
  const Index span_b = b.span_bytes();
  const auto offset = static_cast<Index>(reinterpret_cast<std::uintptr_t>(b.lowest()) -
                                         reinterpret_cast<std::uintptr_t>(a.lowest()));
  if (span_a == 0 || span_b == 0 || offset >= span_a || -offset >= span_b) return false;
  const Box simple_a = simplified(a);
  const Box simple_b = simplified(b);
  return intersect({simple_a, 0, span_a}, {simple_b, 0, span_b}, offset);
}

}  // namespace detail
}  // namespace suri
