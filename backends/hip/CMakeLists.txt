if(SURI_HIP_PLATFORM STREQUAL "nvidia")
  # HIP 5 declares its graph calls only to nvcc.
  suri_gpu_backend(hip ALL_AS_KERNELS HOST on_nvidia.cpp vendor.cpp)
  target_compile_definitions(suri_hip PUBLIC __HIP_PLATFORM_NVIDIA__)
  # nvcc takes a check's result for an ignored hipError_t.
  target_compile_options(suri_hip PUBLIC $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-diag-suppress=2810>)
  target_link_libraries(suri_hip PUBLIC CUDA::cudart suri::hip_headers)
else()
  suri_gpu_backend(hip HOST on_amd.cpp vendor.cpp KERNELS graphs_on_amd.cpp)
  if(SURI_ROCTX_LIBRARY MATCHES "rocprofiler-sdk")
    target_compile_definitions(suri_hip PRIVATE SURI_HAS_ROCPROFILER_SDK)
  endif()
  target_link_libraries(suri_hip PUBLIC hip::host PRIVATE suri::roctx)
endif()
