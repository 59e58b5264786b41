// As on a GPU, a kernel that fails takes the backend down until the process ends.
#pragma once

#include <suri/cpu/api.hpp>

namespace suri::cpu {

/// Makes the exception being handled the backend's fault, unless it has one.
void fault_with_current_exception() noexcept;

/// Success, or why no call can succeed any more.
Status health() noexcept;

}  // namespace suri::cpu
