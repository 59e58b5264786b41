# One source, built into a plugin for each backend. The host links no backend, and picks at run time.
add_executable(plugin_host host.cpp)
suri_own_target(plugin_host)
target_link_libraries(plugin_host PRIVATE ${CMAKE_DL_LIBS})

set(files "")
foreach(backend IN LISTS suri_BACKENDS)
  add_library(plugin_${backend} MODULE)
  suri_kernel_sources(plugin_${backend} plugin.cpp)
  target_link_libraries(plugin_${backend} PRIVATE suri::${backend})
  suri_own_target(plugin_${backend})
  add_dependencies(plugin_host plugin_${backend})
  list(APPEND files $<TARGET_FILE:plugin_${backend}>)
endforeach()

suri_example_test(plugins PROGRAM plugin_host ARGS ${files})
