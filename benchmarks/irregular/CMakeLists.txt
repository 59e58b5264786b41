suri_benchmark(irregular HOST cpu_axes.cpp cpu_grouping.cpp cpu_scatter.cpp cpu_segments.cpp cpu_selections.cpp cpu_sizes.cpp
  GPU gpu_axes.cpp gpu_grouping.cpp gpu_scatter.cpp gpu_segmented_sorts.cpp gpu_segments.cpp gpu_selections.cpp)
target_include_directories(benchmark_irregular PRIVATE ${PROJECT_SOURCE_DIR}/examples)

# PageRank uses the default backend, so its baseline is OpenMP in the cpu build.
if(SURI_BACKEND STREQUAL "cpu")
  target_sources(benchmark_irregular PRIVATE page_rank.cpp)
elseif(SURI_BACKEND STREQUAL "cuda" AND TARGET CUDA::cusparse)
  suri_kernel_sources(benchmark_irregular page_rank.cpp)
  target_compile_definitions(benchmark_irregular PRIVATE SURI_HAS_CUSPARSE)
  target_link_libraries(benchmark_irregular PRIVATE CUDA::cusparse)
endif()
