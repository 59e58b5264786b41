// Copies and fills of host memory that are done on return. Large ones use the compute threads.
#pragma once

#include <suri/base/api.hpp>

namespace suri::cpu {

void copy_now(const BoxCopy& copy);
void fill_now(const BoxFill& fill);

}  // namespace suri::cpu
