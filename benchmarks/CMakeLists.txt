find_package(benchmark 1.6 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(benchmark_support STATIC support/compare.cpp support/main.cpp)
suri_own_target(benchmark_support)
target_include_directories(benchmark_support PUBLIC .)
target_link_libraries(benchmark_support PUBLIC suri::suri OpenMP::OpenMP_CXX PRIVATE benchmark::benchmark)

add_custom_target(benchmarks)

# suri_benchmark(name [HOST file...] [KERNELS file...] [GPU file...])
#
# The program benchmark_<name>. HOST files are built by the host compiler, with OpenMP, and KERNELS
# by the backend's compiler. GPU files are KERNELS that the cpu backend leaves out.
function(suri_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 files "" "" "HOST;KERNELS;GPU")
  set(target benchmark_${name})
  add_executable(${target} ${files_HOST})
  if(NOT SURI_BACKEND STREQUAL "cpu")
    list(APPEND files_KERNELS ${files_GPU})
  endif()
  if(files_KERNELS)
    suri_kernel_sources(${target} ${files_KERNELS})
  endif()
  suri_own_target(${target})
  # The baselines get what suri's CPU kernels get.
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-ftree-vectorize>")
  target_link_libraries(${target} PRIVATE benchmark_support)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
  add_dependencies(benchmarks ${target})
endfunction()

add_subdirectory(runtime)
add_subdirectory(kernel)
add_subdirectory(irregular)
add_subdirectory(sweep)
add_subdirectory(checked)
