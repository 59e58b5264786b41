set(gpu_host_files)
if(NOT SURI_BACKEND STREQUAL "cpu")
  set(gpu_host_files cpu_kernels.cpp handles.cpp allocation.cpp copies.cpp callbacks.cpp)
endif()

suri_benchmark(runtime
  HOST ${gpu_host_files} pools.cpp cpu_loops.cpp cpu_math.cpp cpu_stencils.cpp cpu_dispatch.cpp cpu_runtime.cpp cpu_threads.cpp cpu_uneven.cpp
  GPU launches.cpp gpu_loops.cpp kernel_file.cpp event_processing.cpp)
target_include_directories(benchmark_runtime PRIVATE ${PROJECT_SOURCE_DIR}/examples)
