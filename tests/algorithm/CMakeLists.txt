suri_suite(algorithm KERNELS reductions.cpp scans.cpp sorts.cpp)
