# The examples use the default backend, so their CPU twins belong to the cpu build.
set(cpu_files cpu_algorithms.cpp cpu_columns.cpp cpu_sorts.cpp)
if(SURI_BACKEND STREQUAL "cpu")
  list(APPEND cpu_files cpu_blocks.cpp)
endif()

suri_benchmark(kernel HOST ${cpu_files} KERNELS lattice_boltzmann.cpp layouts.cpp orders.cpp
  GPU gpu_blocks.cpp gpu_bodies.cpp gpu_ports.cpp gpu_columns.cpp gpu_graphs.cpp gpu_algorithms.cpp gpu_sorts.cpp gpu_stencils.cpp)
target_include_directories(benchmark_kernel PRIVATE ${PROJECT_SOURCE_DIR}/examples)
