# Kernels of one target call functions that another defines. Both need RELOCATABLE.
add_library(filters STATIC)
suri_kernel_sources(filters RELOCATABLE filters.cpp)
target_link_libraries(filters PUBLIC suri::suri)

add_executable(device_functions main.cpp)
suri_kernel_sources(device_functions RELOCATABLE kernels.cpp)
target_link_libraries(device_functions PRIVATE filters)

suri_own_target(filters)
suri_own_target(device_functions)
suri_example_test(device_functions PROGRAM device_functions)
