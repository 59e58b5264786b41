suri_suite(checked HOST columns.cpp faulty.cpp flat_memory.cpp layout_hazards.cpp random_programs.cpp traits.cpp
           KERNELS amd_like.cpp gallery.cpp observers.cpp)

# A program with a main of its own.
function(suri_checked_program name)
  add_executable(${name} ${ARGN})
  suri_test_program(${name})
endfunction()

# ThreadSanitizer would sleep for a second at the end of each child process.
set(exit_at_once TSAN_OPTIONS=atexit_sleep_ms=0)

suri_checked_program(fault_sweep)
suri_kernel_sources(fault_sweep fault_sweep.cpp)
suri_add_test(checked.fault_sweep PROGRAM fault_sweep TIMEOUT 600 ENVIRONMENT SURI_CPU_DEVICES=2 ${exit_at_once})
set_tests_properties(checked.fault_sweep PROPERTIES SKIP_RETURN_CODE 77)

if(SURI_CHECKED)
  # A kernel's hazard is sticky, so each needs a process of its own.
  suri_checked_program(kernel_gallery)
  suri_kernel_sources(kernel_gallery kernel_gallery.cpp)
  suri_add_test(checked.kernel_gallery PROGRAM kernel_gallery)
endif()
if(SURI_CHECKED AND SURI_BACKEND STREQUAL "cpu")
  suri_checked_program(mutations)
  suri_kernel_sources(mutations mutations.cpp)
  target_include_directories(mutations PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  suri_add_test(checked.mutations PROGRAM mutations)
endif()

suri_checked_program(at_exit at_exit.cpp)
suri_add_test(checked.global_at_exit PROGRAM at_exit)
set_tests_properties(checked.global_at_exit PROPERTIES FAIL_REGULAR_EXPRESSION hazard)
suri_add_test(checked.leak_at_exit PROGRAM at_exit ARGS leak
              PASS "alive at exit, 1 in all\n  buffer: HostBuffer of \\{7\\}, made at .*at_exit.cpp:[0-9]+")

find_package(Python3 3.9 REQUIRED)
suri_checked_program(trace_program trace_program.cpp)
suri_add_test(trace PROGRAM trace_program ENVIRONMENT ${exit_at_once}
              THROUGH ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_trace.py)
