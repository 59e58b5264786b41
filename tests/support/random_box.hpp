// Random boxes of every rank, and the plain loops to test the library's own against.
#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <suri/base/box.hpp>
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
