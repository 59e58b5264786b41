suri_suite(memory HOST boxes.cpp copies.cpp pools.cpp KERNELS bounds.cpp lifetime.cpp)
