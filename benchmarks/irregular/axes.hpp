// The shapes on which sums along an axis are timed.
#pragma once

#include <suri/algorithm/axis_reduce.hpp>

#include "kernel/inputs.hpp"

namespace bench {

/// An array of `outer` by `length` by `inner`, summed along its middle axis.
struct AxisSum {
  [[nodiscard]] suri::Extents<3> shape() const { return {outer, length, inner}; }
  [[nodiscard]] Index bytes() const { return 4 * outer * (length + 1) * inner; }

  std::string name;
  Index outer;
  Index length;
  Index inner;
};

/// Both axes of each matrix, and the middle axis of each solid.
inline std::vector<AxisSum> axis_sums(std::initializer_list<suri::Extents<2>> matrices,
                                      std::initializer_list<suri::Extents<3>> solids) {
  std::vector<AxisSum> sums;
  for (const auto& shape : matrices) {
    sums.push_back({"axes/" + shape_name(shape) + "/0", 1, shape[0], shape[1]});
    sums.push_back({"axes/" + shape_name(shape) + "/1", shape[0], shape[1], 1});
  }
  for (const auto& shape : solids)
    sums.push_back({"axes/" + shape_name(shape) + "/1", shape[0], shape[1], shape[2]});
  return sums;
}

}  // namespace bench
