suri_suite(core HOST handles.cpp processes.cpp KERNELS for_each.cpp)

add_executable(core_child)
suri_kernel_sources(core_child child.cpp)
suri_test_program(core_child)
add_dependencies(test_core core_child)

# These two need no device of the backend under test.
suri_suite(deviceless HOST errors.cpp geometry.cpp ../memory/mdspan.cpp ../memory/views.cpp ../memory/layouts.cpp)
if(suri_kernel_language STREQUAL "CUDA")
  find_path(SURI_CCCL_INCLUDE_DIR cuda/std/mdspan HINTS ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES cccl REQUIRED)
  target_include_directories(test_deviceless SYSTEM PRIVATE ${SURI_CCCL_INCLUDE_DIR})
  # Each must give one error, in suri's own words.
  foreach(mistake IN ITEMS strided accessor)
    add_test(NAME mdspan.mistake.${mistake}
             COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DMISTAKE_${mistake}
                     "-I$<JOIN:$<TARGET_PROPERTY:test_deviceless,INCLUDE_DIRECTORIES>,;-I>"
                     ${PROJECT_SOURCE_DIR}/tests/memory/mdspan_mistakes.cpp
             COMMAND_EXPAND_LISTS)
    set_tests_properties(mdspan.mistake.${mistake} PROPERTIES LABELS build
                         PASS_REGULAR_EXPRESSION "error:[^\n]*only an mdspan [^\n]*${mistake}"
                         FAIL_REGULAR_EXPRESSION "error:.*error:")
  endforeach()
endif()

if(suri_gpu_backends AND NOT SURI_CHECKED)
  set(SURI_TEST_LIBRARY_HEADERS "" CACHE STRING "More folders with headers of the vendors' libraries, for the tests")
  suri_suite(library_statuses HOST library_statuses.cpp)
  target_include_directories(test_library_statuses SYSTEM PRIVATE ${SURI_TEST_LIBRARY_HEADERS})
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)
set_source_files_properties(regions.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread SKIP_UNITY_BUILD_INCLUSION ON)
suri_suite(cpu_backend HOST cpu_backend.cpp cpu_processes.cpp cpu_threads.cpp regions.cpp)
target_link_libraries(test_cpu_backend PRIVATE OpenMP::OpenMP_CXX)
suri_run_suite(cpu_backend_one_thread test_cpu_backend ARGS "~[processes]" ENVIRONMENT SURI_CPU_THREADS=1)
suri_run_suite(cpu_backend_five_threads test_cpu_backend ARGS "~[processes]" ENVIRONMENT SURI_CPU_THREADS=5)

add_executable(cpu_child cpu_child.cpp regions.cpp)
suri_test_program(cpu_child)
target_link_libraries(cpu_child PRIVATE OpenMP::OpenMP_CXX)
add_dependencies(test_cpu_backend cpu_child)
