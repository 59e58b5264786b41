cmake_minimum_required(VERSION 3.25)
project(suri VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "One C++20 source for NVIDIA GPUs, AMD GPUs and CPUs")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

set(SURI_BACKEND cpu CACHE STRING "The default backend: cpu, cuda or hip")
set_property(CACHE SURI_BACKEND PROPERTY STRINGS cpu cuda hip)
set(SURI_HIP_PLATFORM amd CACHE STRING "The GPUs that the hip backend runs on: amd or nvidia")
option(SURI_CHECKED "Make Checked<> the default API, and check indices and block kernels" OFF)
option(SURI_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SURI_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(SURI_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(SURI_INSTALL "Install suri and suri-info" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/SuriKernelSources.cmake)
include(cmake/SuriDependencies.cmake)
if(suri_missing)
  message(FATAL_ERROR "${suri_missing}")
endif()
include(cmake/SuriOwnTargets.cmake)

add_subdirectory(src)
suri_group_by_folder(suri)
# With no DEFINE_SYMBOL, the static and the shared library are made of the same objects.
set_target_properties(suri PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} DEFINE_SYMBOL "")
# suri's threads and pending work outlive any call, so dlclose must leave their code mapped.
target_link_options(suri PUBLIC "$<HOST_LINK:LINKER:-znodelete>")

if(PROJECT_IS_TOP_LEVEL OR SURI_INSTALL)
  add_subdirectory(tools)
endif()
if(SURI_INSTALL)
  include(cmake/SuriInstall.cmake)
endif()

if(SURI_BUILD_TESTS)
  enable_testing()
  include(cmake/SuriTests.cmake)
  add_subdirectory(tests)
endif()
if(SURI_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SURI_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
