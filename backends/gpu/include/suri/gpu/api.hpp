// GpuApi: the traits struct of the GPU backend that this file is compiled for, if there is one.
#pragma once

#if defined(SURI_BACKEND_CUDA)
#include <suri/cuda/api.hpp>
#elif defined(SURI_BACKEND_HIP)
#include <suri/hip/api.hpp>
#endif
