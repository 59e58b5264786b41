# Three shared libraries from one source: two for different architectures, and one for the CPU alone.

add_kernel_library(plugin_a SHARED plugin.cpp)
add_kernel_library(plugin_b SHARED plugin.cpp)
# A file has one language in a directory.
configure_file(plugin.cpp cpu_plugin.cpp COPYONLY)
add_library(plugin_cpu SHARED ${CMAKE_CURRENT_BINARY_DIR}/cpu_plugin.cpp)
target_link_libraries(plugin_cpu PRIVATE suri::suri)

# Each list must still run on the GPU of the test: CUDA's oldest brings PTX for the later ones.
if(CMAKE_CUDA_ARCHITECTURES)
  list(GET CMAKE_CUDA_ARCHITECTURES 0 oldest)
  string(REPLACE -real "" oldest ${oldest})
  set_property(TARGET plugin_b PROPERTY CUDA_ARCHITECTURES ${oldest})
endif()
set_property(TARGET plugin_b APPEND PROPERTY HIP_ARCHITECTURES gfx908)

foreach(name IN ITEMS a b cpu)
  target_compile_definitions(plugin_${name} PRIVATE PLUGIN=plugin_${name})
  target_include_directories(plugin_${name} PRIVATE .)
endforeach()
target_compile_definitions(plugin_cpu PRIVATE CPU_ONLY)

add_library(loader OBJECT loader.cpp)
add_executable(linked_forward)
target_link_libraries(linked_forward PRIVATE plugin_a plugin_b plugin_cpu)
add_executable(linked_backward)
target_link_libraries(linked_backward PRIVATE plugin_cpu plugin_b plugin_a)
add_executable(opened)
foreach(program IN ITEMS linked_forward linked_backward opened)
  target_link_libraries(${program} PRIVATE loader ${CMAKE_DL_LIBS})
  # Keeps the libraries that no symbol asks for, and lets a sanitizer's dlopen find them.
  target_link_options(${program} PRIVATE LINKER:--no-as-needed LINKER:--disable-new-dtags)
endforeach()

install(TARGETS plugin_a plugin_b plugin_cpu linked_forward linked_backward opened)
