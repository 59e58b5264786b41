suri_benchmark(sweep HOST sweep.cpp memory.cpp KERNELS operands.cpp loops.cpp algorithms.cpp irregular.cpp)
