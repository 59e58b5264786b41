suri_benchmark(irregular HOST cpu_axes.cpp cpu_grouping.cpp cpu_scatter.cpp cpu_segments.cpp cpu_selections.cpp
  GPU gpu_axes.cpp gpu_grouping.cpp gpu_scatter.cpp gpu_segmented_sorts.cpp gpu_segments.cpp gpu_selections.cpp)
target_include_directories(benchmark_irregular PRIVATE ${PROJECT_SOURCE_DIR}/examples)
