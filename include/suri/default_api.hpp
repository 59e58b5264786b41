// The traits structs that this build has, and the one that handles use unless told otherwise.
#pragma once

#include <suri/backends/cpu/api.hpp>
#include <suri/checked.hpp>

#if defined(SURI_BACKEND_CUDA)
#include <suri/backends/cuda/api.hpp>
#elif defined(SURI_BACKEND_HIP)
#include <suri/backends/hip/api.hpp>
#endif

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
