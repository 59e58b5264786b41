suri_benchmark(runtime HOST cpu.cpp)
