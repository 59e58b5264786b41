suri_suite(algorithm KERNELS element_types.cpp reductions.cpp same_bits.cpp scans.cpp sorts.cpp)
