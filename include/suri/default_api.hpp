// The traits structs that this build has, and the one that handles use unless told otherwise.
#pragma once

#include <suri/base/check.hpp>
#include <suri/checked.hpp>
#include <suri/cpu/api.hpp>
#include <suri/gpu/api.hpp>
#include <suri/gpu/library_statuses.hpp>

namespace suri {

#if SURI_HAS_GPU
using BackendApi = GpuApi;
#else
using BackendApi = CpuApi;
#endif

#if defined(SURI_CHECKED)
using DefaultApi = Checked<BackendApi>;
#else
using DefaultApi = BackendApi;
#endif

}  // namespace suri
