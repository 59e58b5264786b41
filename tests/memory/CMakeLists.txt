suri_suite(memory HOST copies.cpp pools.cpp)
