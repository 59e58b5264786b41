#pragma once

#include <string>
#include <suri/base/config.hpp>

namespace suri::detail {

/// Such as "{3, 4}".
std::string shape_text(const Index* extents, int rank);

}  // namespace suri::detail
