suri_suite(checked HOST faulty.cpp flat_memory.cpp random_programs.cpp KERNELS amd_like.cpp gallery.cpp)

# A program with a main of its own.
function(suri_checked_program name)
  add_executable(${name} ${ARGN})
  suri_test_program(${name})
endfunction()

# ThreadSanitizer would sleep for a second at the end of each child process.
set(exit_at_once TSAN_OPTIONS=atexit_sleep_ms=0)

suri_checked_program(fault_sweep)
suri_kernel_sources(fault_sweep fault_sweep.cpp)
add_test(NAME checked.fault_sweep COMMAND fault_sweep)
set_tests_properties(checked.fault_sweep PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
                     ENVIRONMENT "SURI_CPU_DEVICES=2;${exit_at_once}")

if(SURI_CHECKED)
  # A kernel's hazard is sticky, so each needs a process of its own.
  suri_checked_program(kernel_gallery)
  suri_kernel_sources(kernel_gallery kernel_gallery.cpp)
  add_test(NAME checked.kernel_gallery COMMAND kernel_gallery)
  set_tests_properties(checked.kernel_gallery PROPERTIES TIMEOUT 300)
endif()

suri_checked_program(at_exit at_exit.cpp)
add_test(NAME checked.global_at_exit COMMAND at_exit)
add_test(NAME checked.leak_at_exit COMMAND at_exit leak)
set_tests_properties(checked.global_at_exit PROPERTIES FAIL_REGULAR_EXPRESSION hazard)
set_tests_properties(checked.leak_at_exit PROPERTIES PASS_REGULAR_EXPRESSION
                     "alive at exit, 1 in all\n  buffer: HostBuffer of \\{7\\}, made at .*at_exit.cpp:[0-9]+")

find_package(Python3 3.9 REQUIRED)
suri_checked_program(trace_program trace_program.cpp)
add_test(NAME trace COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_trace.py
                            $<TARGET_FILE:trace_program>)
set_tests_properties(trace PROPERTIES TIMEOUT 300 ENVIRONMENT ${exit_at_once}
                     SKIP_REGULAR_EXPRESSION "there is no [A-Z]+ device\\.")
