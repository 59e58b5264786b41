suri_suite(memory HOST copies.cpp pools.cpp KERNELS bounds.cpp lifetime.cpp)
