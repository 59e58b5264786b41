// GpuApi: the traits struct of the GPU backend that this file is compiled for, if there is one.
#pragma once

#if defined(SURI_BACKEND_CUDA) && defined(SURI_BACKEND_HIP)
#error "a file can have only one GPU backend: link suri::cuda and suri::hip to different libraries"
#endif

#if defined(SURI_BACKEND_CUDA)
#include <suri/cuda/api.hpp>
#elif defined(SURI_BACKEND_HIP)
#include <suri/hip/api.hpp>
#endif
