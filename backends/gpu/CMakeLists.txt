# What the GPU backends share. Each compiles these sources for its own vendor.

# The portable headers include these on every backend.
foreach(folder IN ITEMS gpu cuda hip)
  target_include_directories(suri_cpu PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends/${folder}/include>)
endforeach()
# A program may call the vendors' libraries whatever its backend.
target_sources(suri_cpu PRIVATE library_statuses.cpp)

# suri_gpu_backend(name [HOST file...] [KERNELS file...] [ALL_AS_KERNELS])
#
# The library suri::<name>. With ALL_AS_KERNELS the device compiler builds the host files too.
function(suri_gpu_backend name)
  cmake_parse_arguments(PARSE_ARGV 1 own ALL_AS_KERNELS "" "HOST;KERNELS")
  set(host api.cpp tile_plan.cpp)
  set(kernels flag_kernels.cpp transfer_kernels.cpp)
  list(TRANSFORM host PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/")
  list(TRANSFORM kernels PREPEND "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/")

  suri_backend_library(${name})
  target_sources(suri_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src/runtime/runtimes.cpp")
  suri_kernel_sources(suri_${name} ${kernels} ${own_KERNELS})
  if(own_ALL_AS_KERNELS)
    suri_kernel_sources(suri_${name} ${host} ${own_HOST})
  else()
    target_sources(suri_${name} PRIVATE ${host} ${own_HOST})
  endif()
  string(TOUPPER SURI_BACKEND_${name} definition)
  target_compile_definitions(suri_${name} PUBLIC ${definition})
  target_link_libraries(suri_${name} PUBLIC suri::cpu)
endfunction()
