set(suri_language CUDA)
find_package(CUDAToolkit 12.5 QUIET)
_suri_require(CUDAToolkit_FOUND "suri's ${suri_sought} backend needs the CUDA Toolkit, version 12.5 or later. \
Install it and put nvcc on the PATH, or set CUDAToolkit_ROOT.")
