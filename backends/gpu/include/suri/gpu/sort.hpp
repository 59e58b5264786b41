// The vendors' stable radix sorts. radix_sort is called twice: with no scratch memory to learn how much it
// needs, and then to sort.
#pragma once

#include <suri/base/config.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)
#include <suri/hip/sort.hpp>
#elif SURI_DEVICE_COMPILER
#include <suri/cuda/sort.hpp>
#endif
