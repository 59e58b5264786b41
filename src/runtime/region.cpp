#include "runtime/region.hpp"

#include <algorithm>
#include <span>

namespace suri::detail {
namespace {

/// A region without its needless dimensions: a run of bytes, or `count` evenly spaced shapes.
struct Shape {
  explicit Shape(const Region& region) noexcept : run{region.element_bytes} {
    for (int d = region.rank - 1; d >= 0; --d) {
      if (region.extents[d] == 1) continue;
      if (depth == 0 && region.strides[d] == run) {
        run *= region.extents[d];
      } else {
        levels[depth] = {region.extents[d], region.strides[d],
                         (region.extents[d] - 1) * region.strides[d] + span(depth)};
        ++depth;
      }
    }
  }

  /// The span of the innermost `level` dimensions.
  [[nodiscard]] Index span(int level) const noexcept { return level == 0 ? run : levels[level - 1].span; }
  [[nodiscard]] Index stride(int level) const noexcept { return level == 0 ? 0 : levels[level - 1].stride; }

  struct Level {
    Index count;
    Index stride;
    Index span;
  };
  Index run;
  int depth = 0;
  /// Only the first `depth` are set.
  std::array<Level, Region::max_rank> levels;
};

Index divide_down(Index value, Index step) noexcept { return value / step - (value % step < 0 ? 1 : 0); }

/// Whether the innermost `level_a` dimensions of `a` meet those of `b`, which start `offset` later.
bool meet(const Shape& a, int level_a, const Shape& b, int level_b,
          Index offset) noexcept {  // NOLINT(misc-no-recursion)
  if (offset >= a.span(level_a) || -offset >= b.span(level_b)) return false;
  if (level_a == 0 && level_b == 0) return true;
  if (a.stride(level_a) < b.stride(level_b)) return meet(b, level_b, a, level_a, -offset);

  // With equal strides only the difference of the two slice numbers matters.
  const Index stride = a.stride(level_a);
  const bool in_step = stride == b.stride(level_b);
  const int inner_b = in_step ? level_b - 1 : level_b;
  const Index least = in_step ? 1 - b.levels[level_b - 1].count : 0;
  const Index first = std::max(least, divide_down(offset - a.span(level_a - 1), stride) + 1);
  const Index last =
      std::min(a.levels[level_a - 1].count - 1, divide_down(offset + b.span(inner_b) - 1, stride));
  for (Index slice = first; slice <= last; ++slice) {
    if (meet(a, level_a - 1, b, inner_b, offset - slice * stride)) return true;
  }
  return false;
}

}  // namespace

Region::Region(const ViewHeader& view) noexcept
    : data{data_of(view)}, element_bytes{view.element_bytes}, rank{view.rank} {
  const Index* shape = shape_of(view);
  // With a constant bound, the loop is unrolled instead of becoming a string instruction.
  for (int d = 0; d < max_rank && d < rank; ++d) {
    extents[d] = shape[d];
    // Unsigned: the strides of an empty view are never checked.
    strides[d] = static_cast<Index>(static_cast<std::uint64_t>(shape[rank + d]) * view.element_bytes);
  }
}

Region::Region(const void* data, Index element_bytes, const Index* extents, int rank) noexcept
    : data{static_cast<std::byte*>(const_cast<void*>(data))}, element_bytes{element_bytes}, rank{rank} {
  std::copy_n(extents, rank, this->extents.begin());
  make_dense();
}

Index Region::size() const noexcept {
  std::uint64_t size = 1;
  for (int d = 0; d < rank; ++d) size *= static_cast<std::uint64_t>(extents[d]);
  return static_cast<Index>(size);
}

Index Region::span_bytes() const noexcept {
  if (size() == 0) return 0;
  const Shape shape{*this};
  return shape.span(shape.depth);
}

void Region::reshape_like(const Region& other) noexcept {
  rank = other.rank;
  extents = other.extents;
  make_dense();
}

void Region::make_dense() noexcept {
  Index stride = size() == 0 ? 0 : element_bytes;
  for (int d = rank - 1; d >= 0; --d) {
    strides[d] = stride;
    stride *= extents[d];
  }
}

bool overlap(const Region& a, const Region& b) noexcept {
  if (a.size() == 0 || b.size() == 0) return false;
  const Shape shape_a{a};
  const Shape shape_b{b};
  const auto offset =
      static_cast<Index>(reinterpret_cast<std::uintptr_t>(b.data) - reinterpret_cast<std::uintptr_t>(a.data));
  return meet(shape_a, shape_a.depth, shape_b, shape_b.depth, offset);
}

BoxCopy join_rows(const Region& from, const Region& to) noexcept {
  BoxCopy copy{{{1, 1, 1, 1}, from.element_bytes}, {from.data, {}}, {to.data, {}}, true, true};
  int outer = Box::rank;
  for (int d = from.rank - 1; d >= 0; --d) {
    if (from.extents[d] == 1) continue;
    const bool is_row = outer == Box::rank;
    Index& extent = is_row ? copy.box.row_bytes : copy.box.extents[outer];
    const auto continues = [&](const Region& region, const BoxLayout& layout) {
      return region.strides[d] == extent * (is_row ? 1 : layout.strides[outer]);
    };
    if (continues(from, copy.from) && continues(to, copy.to)) {
      extent *= from.extents[d];
    } else {
      --outer;
      copy.box.extents[outer] = from.extents[d];
      copy.from.strides[outer] = from.strides[d];
      copy.to.strides[outer] = to.strides[d];
    }
  }
  return copy;
}

}  // namespace suri::detail
