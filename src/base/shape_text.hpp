#pragma once

#include <string>
#include <suri/base/box.hpp>

namespace suri::detail {

/// Such as "{3, 4}".
std::string shape_text(const Index* extents, int rank);

inline std::string shape_text(const Box& box) { return shape_text(&box.extents[0], box.rank); }

}  // namespace suri::detail
