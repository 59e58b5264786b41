# Each example checks its own result, so each is a test too.
function(suri_example name)
  add_executable(${name})
  suri_kernel_sources(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE suri::suri)
  suri_own_target(${name})
  if(SURI_BUILD_TESTS)
    add_test(NAME example.${name} COMMAND ${name} ${ARGN})
    set_tests_properties(example.${name} PROPERTIES TIMEOUT 300 SKIP_REGULAR_EXPRESSION "there is no [A-Z]+ device\\.")
  endif()
endfunction()

suri_example(heat 4096 20)
suri_example(event_processing 2000)
