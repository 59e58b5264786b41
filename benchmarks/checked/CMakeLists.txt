suri_benchmark(checked HOST checked.cpp)
target_include_directories(benchmark_checked PRIVATE ${PROJECT_SOURCE_DIR}/tests)
