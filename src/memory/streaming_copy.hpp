#pragma once

#include <suri/base/box.hpp>

namespace suri::detail {

/// Copies host memory now, and where it can, with non-temporal stores. A copy engine reads lines that are
/// still dirty in the cores' caches at under half its speed.
void copy_past_caches(const BoxCopy& copy);

}  // namespace suri::detail
