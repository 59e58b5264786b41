// Views with random layouts, and the plain loop over their indices.
#pragma once

#include <suri/memory/view.hpp>

#include "support/random_box.hpp"

/// All indices, with the last fastest.
template <int Rank>
std::vector<suri::Extents<Rank>> all_indices(const suri::Extents<Rank>& extents) {
  std::vector<suri::Extents<Rank>> indices(extents.product());
  for (suri::Index number = 0; number < extents.product(); ++number) {
    suri::Index rest = number;
    for (int d = Rank - 1; d >= 0; rest /= extents[d--]) indices[number][d] = rest % extents[d];
  }
  return indices;
}

/// Where a view's elements lie in an array of `span` elements.
template <int Rank>
struct Placement {
  /// In any order and direction, with and without gaps. No two elements coincide.
  Placement(RandomBoxes& random, const suri::Extents<Rank>& shape) : extents{shape} {
    const suri::Box box = random.with_distinct_elements(suri::Box::dense(nullptr, 1, &shape[0], Rank));
    for (int d = 0; d < Rank; ++d) strides[d] = box.strides[d];
    measure();
  }

  Placement(const suri::Extents<Rank>& shape, const suri::Extents<Rank>& steps)
      : extents{shape}, strides{steps} {
    measure();
  }

  [[nodiscard]] suri::Index offset_of(const suri::Extents<Rank>& index) const {
    suri::Index offset = origin;
    for (int d = 0; d < Rank; ++d) offset += index[d] * strides[d];
    return offset;
  }

  /// Of each element, in the order of the indices.
  [[nodiscard]] std::vector<suri::Index> offsets() const {
    std::vector<suri::Index> offsets;
    for (const auto& index : all_indices(extents)) offsets.push_back(offset_of(index));
    return offsets;
  }

  template <class Layout = suri::Strided, class T>
  suri::View<T, Rank, Layout> in(T* array) const {
    return {array + origin, extents, strides};
  }

  suri::Extents<Rank> extents;
  suri::Extents<Rank> strides;
  suri::Index origin = 0;
  suri::Index span = 1;

 private:
  void measure() {
    for (int d = 0; d < Rank && extents.product() > 0; ++d) {
      origin -= (extents[d] - 1) * std::min<suri::Index>(strides[d], 0);
      span += (extents[d] - 1) * std::abs(strides[d]);
    }
  }
};

template <int Rank>
suri::Extents<Rank> random_extents(RandomBoxes& random, suri::Index most) {
  suri::Extents<Rank> extents;
  for (int d = 0; d < Rank; ++d) extents[d] = random.between(1, most);
  return extents;
}
