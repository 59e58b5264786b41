# Finds what suri::suri links to. Both the build and the installed package include this.

find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG REQUIRED)
find_package(TBB 2021 CONFIG REQUIRED)

if(SURI_BACKEND STREQUAL "cuda" OR (SURI_BACKEND STREQUAL "hip" AND SURI_HIP_PLATFORM STREQUAL "nvidia"))
  set(suri_kernel_language CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(NOT CUDAToolkit_FOUND)
    message(FATAL_ERROR "SURI_BACKEND=${SURI_BACKEND} needs the CUDA Toolkit, version 12 or later. "
                        "Install it and put nvcc on the PATH, or set CUDAToolkit_ROOT.")
  endif()
  if(SURI_BACKEND STREQUAL "hip")
    find_path(SURI_HIP_INCLUDE_DIR hip/nvidia_detail/nvidia_hip_runtime_api.h
              PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
    if(NOT SURI_HIP_INCLUDE_DIR)
      message(FATAL_ERROR "SURI_HIP_PLATFORM=nvidia needs HIP's headers. Install ROCm's hip-dev or "
                          "Debian's libamdhip64-dev, or set SURI_HIP_INCLUDE_DIR.")
    endif()
  endif()
elseif(SURI_BACKEND STREQUAL "hip")
  set(suri_kernel_language HIP)
  find_package(hip CONFIG QUIET PATHS ENV ROCM_PATH /opt/rocm)
  if(NOT hip_FOUND)
    message(FATAL_ERROR "SURI_BACKEND=hip needs ROCm 5.7 or later. Install it with rocPRIM and ROCTx "
                        "(rocm-hip-sdk), or add its folder to CMAKE_PREFIX_PATH.")
  endif()
  find_library(SURI_ROCTX_LIBRARY roctx64 HINTS "${hip_LIB_INSTALL_DIR}" REQUIRED)
elseif(SURI_BACKEND STREQUAL "cpu")
  set(suri_kernel_language CXX)
else()
  message(FATAL_ERROR "SURI_BACKEND is '${SURI_BACKEND}', but must be cpu, cuda or hip.")
endif()
set_property(GLOBAL PROPERTY SURI_KERNEL_LANGUAGE ${suri_kernel_language})
