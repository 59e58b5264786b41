function(suri_example_program name)
  add_executable(${name})
  suri_kernel_sources(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE suri::suri)
  suri_own_target(${name})
endfunction()

# suri_example_test(name option...), with the options of suri_add_test
function(suri_example_test name)
  if(SURI_BUILD_TESTS)
    suri_add_test(example.${name} ${ARGN})
  endif()
endfunction()

# Each example checks its own result, so each is a test too.
function(suri_example name)
  suri_example_program(${name})
  suri_example_test(${name} PROGRAM ${name} ARGS ${ARGN})
endfunction()

if(SURI_TEST_SCALE GREATER 1)
  # Still enough cells for the unrolled kernel.
  suri_example(heat 1030 5)
  suri_example(event_processing 100)
else()
  suri_example(heat 4096 20)
  suri_example(event_processing 2000)
endif()
suri_example(transpose)
suri_example(nbody)
suri_example(histogram)
suri_example(monte_carlo)
suri_example(components)
suri_example(conjugate_gradient)
if(SURI_BACKENDS)
  add_subdirectory(plugins)
endif()

include(WithOthers.cmake)
