if(SURI_HIP_PLATFORM STREQUAL "nvidia")
  include("${CMAKE_CURRENT_LIST_DIR}/../cuda/Dependencies.cmake")
  if(suri_missing)
    return()
  endif()
  find_path(SURI_HIP_INCLUDE_DIR hip/nvidia_detail/nvidia_hip_runtime_api.h
            PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
  _suri_require(SURI_HIP_INCLUDE_DIR "SURI_HIP_PLATFORM=nvidia needs HIP's headers. \
Install ROCm's hip-dev or Debian's libamdhip64-dev, or set SURI_HIP_INCLUDE_DIR.")
  _suri_import(hip_headers INTERFACE_INCLUDE_DIRECTORIES "${SURI_HIP_INCLUDE_DIR}")
else()
  set(suri_language HIP)
  # Up to version 6.2, HIP's package looks for the rest of ROCm in CMAKE_PREFIX_PATH alone.
  set(rocm /opt/rocm)
  if(DEFINED ENV{ROCM_PATH})
    set(rocm "$ENV{ROCM_PATH}")
  endif()
  if(IS_DIRECTORY "${rocm}")
    list(APPEND CMAKE_PREFIX_PATH "${rocm}")
  endif()
  find_package(hip CONFIG QUIET)
  _suri_require(hip_FOUND "suri's hip backend needs ROCm 5.7 or later. \
Install it with rocPRIM and ROCTx (rocm-hip-sdk), or add its folder to CMAKE_PREFIX_PATH.")
  cmake_path(GET hip_INCLUDE_DIR PARENT_PATH rocm)
  set_property(GLOBAL PROPERTY SURI_ROCM_ROOT "${rocm}")
  # The second is being retired.
  find_library(SURI_ROCTX_LIBRARY NAMES rocprofiler-sdk-roctx roctx64 HINTS "${hip_LIB_INSTALL_DIR}")
  _suri_require(SURI_ROCTX_LIBRARY "suri's hip backend needs ROCTx. \
Install ROCm's rocprofiler-sdk-roctx or roctracer-dev, or Debian's libroctx-dev, or set SURI_ROCTX_LIBRARY.")
  _suri_import(roctx INTERFACE_LINK_LIBRARIES "${SURI_ROCTX_LIBRARY}")
endif()
