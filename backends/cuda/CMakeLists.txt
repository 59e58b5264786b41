suri_gpu_backend(cuda HOST contexts.cpp device_memory.cpp direct.cpp driver_errors.cpp vendor.cpp)
# Shared, so that all libraries in a process have one runtime and one last error.
target_link_libraries(suri_cuda PUBLIC CUDA::cudart)
