// Arrays to and from other libraries, with no copy. It needs <dlpack/dlpack.h>.
#pragma once

#include <suri/memory/dlpack/export.hpp>
#include <suri/memory/dlpack/import.hpp>
