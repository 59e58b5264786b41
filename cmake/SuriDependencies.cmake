# Finds what suri::suri links to, or says in suri_missing what to install. Both the build and the
# installed package include this.

set(suri_missing "")
macro(_suri_require found advice)
  if(NOT ${found})
    set(suri_missing "${advice}")
    return()
  endif()
endmacro()

# A target for a dependency that has none, so that no path of this machine is installed.
function(_suri_import name property value)
  if(NOT TARGET suri::${name})
    add_library(suri::${name} INTERFACE IMPORTED)
    set_property(TARGET suri::${name} PROPERTY ${property} "${value}")
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(Boost 1.74 CONFIG QUIET)
_suri_require(Boost_FOUND "suri needs the headers of Boost 1.74 or later. Install them (libboost-dev).")
find_package(TBB 2021 CONFIG QUIET)
_suri_require(TBB_FOUND "suri needs oneTBB 2021 or later. Install it (libtbb-dev).")
if(SURI_CHECKED)
  find_package(Boost 1.74 CONFIG QUIET COMPONENTS context)
  _suri_require(Boost_FOUND "SURI_CHECKED needs Boost.Context. Install it (libboost-context-dev).")
endif()

if(SURI_BACKEND STREQUAL "cuda" OR (SURI_BACKEND STREQUAL "hip" AND SURI_HIP_PLATFORM STREQUAL "nvidia"))
  set(suri_kernel_language CUDA)
  find_package(CUDAToolkit 12.5 QUIET)
  _suri_require(CUDAToolkit_FOUND "SURI_BACKEND=${SURI_BACKEND} needs the CUDA Toolkit, version 12.5 or later. \
Install it and put nvcc on the PATH, or set CUDAToolkit_ROOT.")
  if(SURI_BACKEND STREQUAL "hip")
    find_path(SURI_HIP_INCLUDE_DIR hip/nvidia_detail/nvidia_hip_runtime_api.h
              PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
    _suri_require(SURI_HIP_INCLUDE_DIR "SURI_HIP_PLATFORM=nvidia needs HIP's headers. \
Install ROCm's hip-dev or Debian's libamdhip64-dev, or set SURI_HIP_INCLUDE_DIR.")
    _suri_import(hip_headers INTERFACE_INCLUDE_DIRECTORIES "${SURI_HIP_INCLUDE_DIR}")
  endif()
elseif(SURI_BACKEND STREQUAL "hip")
  set(suri_kernel_language HIP)
  # Up to version 6.2, HIP's package looks for the rest of ROCm in CMAKE_PREFIX_PATH alone.
  set(rocm /opt/rocm)
  if(DEFINED ENV{ROCM_PATH})
    set(rocm "$ENV{ROCM_PATH}")
  endif()
  if(IS_DIRECTORY "${rocm}")
    list(APPEND CMAKE_PREFIX_PATH "${rocm}")
  endif()
  find_package(hip CONFIG QUIET)
  _suri_require(hip_FOUND "SURI_BACKEND=hip needs ROCm 5.7 or later. \
Install it with rocPRIM and ROCTx (rocm-hip-sdk), or add its folder to CMAKE_PREFIX_PATH.")
  cmake_path(GET hip_INCLUDE_DIR PARENT_PATH rocm)
  set_property(GLOBAL PROPERTY SURI_ROCM_ROOT "${rocm}")
  # The second is being retired.
  find_library(SURI_ROCTX_LIBRARY NAMES rocprofiler-sdk-roctx roctx64 HINTS "${hip_LIB_INSTALL_DIR}")
  _suri_require(SURI_ROCTX_LIBRARY "SURI_BACKEND=hip needs ROCTx. \
Install ROCm's rocprofiler-sdk-roctx or roctracer-dev, or Debian's libroctx-dev, or set SURI_ROCTX_LIBRARY.")
  _suri_import(roctx INTERFACE_LINK_LIBRARIES "${SURI_ROCTX_LIBRARY}")
elseif(SURI_BACKEND STREQUAL "cpu")
  set(suri_kernel_language CXX)
else()
  message(FATAL_ERROR "SURI_BACKEND is '${SURI_BACKEND}', but must be cpu, cuda or hip.")
endif()
set_property(GLOBAL PROPERTY SURI_KERNEL_LANGUAGE ${suri_kernel_language})
