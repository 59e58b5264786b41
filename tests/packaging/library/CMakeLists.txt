# An outside library with kernels. It declares only CXX, and gets suri by ROUTE.
cmake_minimum_required(VERSION 3.25)
project(sum LANGUAGES CXX)

if(ROUTE STREQUAL "git")
  include(FetchContent)
  FetchContent_Declare(suri GIT_REPOSITORY ${SURI_URL} GIT_TAG main)
  FetchContent_MakeAvailable(suri)
elseif(ROUTE STREQUAL "subdirectory")
  # Where the route above left them, so that suri's objects are not compiled again.
  add_subdirectory(${CMAKE_BINARY_DIR}/_deps/suri-src ${CMAKE_BINARY_DIR}/_deps/suri-build)
elseif(ROUTE STREQUAL "package")
  find_package(suri 0.1 REQUIRED)
endif()

function(add_kernel_library name type source)
  add_library(${name} ${type})
  suri_kernel_sources(${name} ${source})
  target_link_libraries(${name} PUBLIC suri::suri)
endfunction()

if(NOT ROUTE STREQUAL "none")
  add_kernel_library(sum STATIC sum.cpp)
  # So that the test can read the architectures.
  target_compile_options(sum PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=-compress=false>)
endif()
if(PLUGINS)
  add_subdirectory(plugins)
endif()

add_executable(unrelated EXCLUDE_FROM_ALL unrelated.cpp)
set_property(TARGET unrelated PROPERTY UNITY_BUILD OFF)

if(PROJECT_IS_TOP_LEVEL)
  install(TARGETS sum EXPORT sum)
  install(EXPORT sum FILE sumTargets.cmake DESTINATION lib/cmake/sum)
  install(FILES sumConfig.cmake DESTINATION lib/cmake/sum)
endif()
