suri_suite(algorithm KERNELS element_types.cpp layouts.cpp memory_orders.cpp number_sorts.cpp reductions.cpp same_bits.cpp scans.cpp sorts.cpp)
suri_suite(irregular KERNELS axes.cpp grouping.cpp scatter.cpp segmented_sorts.cpp segments.cpp selections.cpp)

if(NOT SURI_BACKEND STREQUAL "cpu")
  add_library(device_debug OBJECT)
  suri_kernel_sources(device_debug device_debug.cpp)
  suri_test_program(device_debug)
  target_compile_options(device_debug PRIVATE $<IF:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,-G,-O0>)
endif()

if(SURI_BACKEND STREQUAL "cpu" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT SURI_CHECKED
   AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=" AND NOT CMAKE_CROSSCOMPILING)
  suri_suite(unfused KERNELS unfused.cpp)
  target_compile_options(test_unfused PRIVATE -march=native)
endif()
