// Random boxes of every rank, and the plain loops to test the library's own against.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <suri/base/box.hpp>
#include <suri/memory/view.hpp>
#include <vector>

class RandomBoxes {
 public:
  using Box = suri::Box;
  using Index = suri::Index;

  explicit RandomBoxes(unsigned seed) : random_{seed} {}

  Index between(Index least, Index most) {
    return least + static_cast<Index>(random_() % (most - least + 1));
  }

  /// Only the rank, the extents and the element size are set.
  Box shape(Index most_element_bytes) {
    Box box{nullptr, between(1, most_element_bytes), static_cast<int>(between(0, Box::max_rank))};
    for (int d = 0; d < box.rank; ++d) box.extents[d] = between(1, box.rank > 3 ? 3 : 6);
    return box;
  }

  /// About `size` elements of one byte. Its extents are even, thin, round or odd.
  Box shape_of_size(Index size) {
    Box box{nullptr, 1, static_cast<int>(between(1, Box::max_rank))};
    for (int d = 0; d < box.rank; ++d) {
      const auto even = static_cast<Index>(std::pow(size, 1.0 / (box.rank - d)));
      Index extent = d == box.rank - 1    ? size
                     : between(0, 2) == 0 ? between(1, 5)
                                          : between(even / 2 + 1, 2 * even);
      if (extent > 4 && between(0, 2) == 0) extent -= extent % 4;
      box.extents[d] = std::min(extent, size);
      size /= box.extents[d];
    }
    std::shuffle(&box.extents[0], &box.extents[0] + box.rank, random_);
    return box;
  }

  /// No gaps, with the dimensions in any order, and now and then reversed.
  Box permuted(Box box) {
    std::vector<int> order(box.rank);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    Index stride = box.element_bytes;
    for (const int d : order) {
      box.strides[d] = between(0, 7) == 0 ? -stride : stride;
      stride *= box.extents[d];
    }
    return box;
  }

  /// Elements that do not overlap, with dimensions in any order and direction, with and without gaps.
  Box with_distinct_elements(Box box) {
    std::vector<int> order(box.rank);
    std::iota(order.rbegin(), order.rend(), 0);
    if (between(0, 2) == 0) std::ranges::reverse(order);
    if (between(0, 2) == 0) std::ranges::shuffle(order, random_);
    Index stride = box.element_bytes;
    for (const int d : order) {
      if (between(0, 2) == 0) stride += between(0, 1) == 0 ? box.element_bytes : between(1, 5);
      box.strides[d] = between(0, 3) == 0 ? -stride : stride;
      stride *= box.extents[d];
    }
    return box;
  }

  /// Also strides that are zero, or that make elements overlap.
  Box with_any_strides(Box box) {
    box = with_distinct_elements(box);
    for (int d = 0; d < box.rank; ++d) {
      if (between(0, 3) == 0) box.strides[d] = between(0, 1) * between(-40, 40);
    }
    return box;
  }

  std::vector<std::uint8_t> bytes(Index count) {
    std::vector<std::uint8_t> bytes(count);
    std::uint64_t state = random_();
    for (Index at = 0; at < count; at += 4) {
      state = state * 6364136223846793005U + 1;
      const auto word = static_cast<std::uint32_t>(state >> 32);
      std::memcpy(&bytes[at], &word, std::min<Index>(4, count - at));
    }
    return bytes;
  }

 private:
  std::mt19937 random_;
};

/// The distance of each byte from `box.data`, in the order of the indices.
inline std::vector<suri::Index> byte_offsets(const suri::Box& box) {
  std::vector<suri::Index> offsets(box.element_bytes);
  std::iota(offsets.begin(), offsets.end(), 0);
  for (int d = box.rank - 1; d >= 0; --d) {
    std::vector<suri::Index> outer;
    for (suri::Index i = 0; i < box.extents[d]; ++i) {
      for (const suri::Index offset : offsets) outer.push_back(i * box.strides[d] + offset);
    }
    offsets = outer;
  }
  return offsets;
}

/// The box with its lowest byte at `lowest`.
inline suri::Box placed_at(suri::Box box, std::byte* lowest) {
  box.data = lowest - std::ranges::min(byte_offsets(box));
  return box;
}

/// A view with the extents and strides of a box whose elements are bytes.
template <class T>
suri::View<T, suri::Box::max_rank, suri::Strided> strided_view(T* data, const suri::Box& layout) {
  const suri::Box full = layout.with_max_rank();
  return {data, full.extents, full.strides};
}
