// The bytes that a strided array covers, and the copies and fills that a backend is asked to make of them.
#pragma once

#include <suri/base/extents.hpp>

namespace suri {

/// Elements of `element_bytes` each, in 0 to 6 dimensions. `Box{data, bytes}` is one run of bytes.
struct Box {
  static constexpr int max_rank = 6;
  /// A number for each dimension.
  using Indices = Extents<max_rank>;

  /// A row-major box with no gaps.
  static Box dense(const void* data, Index element_bytes, const Index* extents, int rank) noexcept;

  /// The number of elements.
  [[nodiscard]] Index size() const noexcept {
    std::uint64_t product = 1;  // Unsigned: the extents before a zero may overflow.
    for (int d = 0; d < rank; ++d) product *= static_cast<std::uint64_t>(extents[d]);
    return static_cast<Index>(product);
  }
  [[nodiscard]] Index bytes() const noexcept { return size() * element_bytes; }

  [[nodiscard]] std::byte* at(const Indices& index) const noexcept {
    Index offset = 0;
    for (int d = 0; d < max_rank; ++d) offset += index[d] * strides[d];
    return data + offset;
  }

  /// The lowest address, which negative strides put below `data`.
  [[nodiscard]] std::byte* lowest() const noexcept;
  /// From the lowest byte to just past the highest.
  [[nodiscard]] Index span_bytes() const noexcept;
  /// Whether it is row-major with no gaps.
  [[nodiscard]] bool is_dense() const noexcept;
  /// The same box with `max_rank` dimensions, of which the added ones come first and have extent 1.
  [[nodiscard]] Box with_max_rank() const noexcept;

  /// The element whose indices are all 0.
  std::byte* data = nullptr;
  Index element_bytes = 0;
  int rank = 0;
  /// Both are 0 from `rank` on. Strides are in bytes, and may be negative, zero or in any order.
  Indices extents{};
  Indices strides{};
};

/// The boxes have the same extents and element size, are not empty, and do not overlap.
struct BoxCopy {
  Box from;
  Box to;
  /// Whether kernels on the stream's device can reach both sides, and whether both lie on it.
  bool reachable = true;
  bool local = true;
  /// Whether both sides lie on a GPU's host, where the vendor's copy would block the caller.
  bool on_host = false;
};

/// The pattern's first `period` bytes repeat along each element, whose size is a multiple of that.
struct BoxFill {
  static constexpr int max_period = 256;
  Box to;
  int period;
  /// Whether the memory lies on the stream's device.
  bool local;
  alignas(16) std::byte pattern[max_period];
};

namespace detail {

/// The same copy in as few dimensions and as long elements as both boxes allow. The strides of its target
/// descend and are not negative. The boxes must not be empty.
BoxCopy simplified(const Box& from, const Box& to) noexcept;

/// The same bytes in that form, with no stride of zero.
inline Box simplified(const Box& box) noexcept { return simplified(box, box).to; }

/// Whether the source of a simplified copy has its dimensions in another order than the target.
bool changes_order(const BoxCopy& copy) noexcept;

/// A box from `lowest` on with no gaps, whose dimensions have the order and direction of `box`'s. Strides of
/// zero stay. `padding` is added to each stride that is a multiple of eight times as much.
Box packed(const Box& box, void* lowest, Index padding = 0) noexcept;

/// Whether the two have a byte in common. Boxes that interleave without touching have none.
bool overlap(const Box& a, const Box& b);

/// Whether two of its elements have a byte in common.
bool overlaps_itself(const Box& box);

}  // namespace detail
}  // namespace suri
