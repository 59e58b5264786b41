find_package(Catch2 3 REQUIRED)

# Catch2's exit status is 4 when every test was skipped, but also when four assertions failed.
set(all_skipped "test cases: +[0-9]+ \\| +[0-9]+ skipped")

# Lets a program include the support headers.
function(suri_test_program target)
  suri_own_target(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE suri::suri Catch2::Catch2WithMain)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
    target_compile_definitions(${target} PRIVATE SURI_TEST_ASAN)
  endif()
  if(SURI_TEST_API)
    target_compile_definitions(${target} PRIVATE SURI_TEST_API_HEADER="${SURI_TEST_API}")
  endif()
endfunction()

# suri_suite(name [HOST file...] [KERNELS file...] [ENVIRONMENT name=value...])
#
# One program of the conformance suite. HOST files are built by the host compiler on every backend.
function(suri_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 suite "" "" "HOST;KERNELS;ENVIRONMENT")
  if(SURI_TEST_UNITY AND SURI_BACKEND STREQUAL "cpu" AND suite_KERNELS)
    # One compiler builds both kinds.
    list(PREPEND suite_KERNELS ${suite_HOST})
    set(suite_HOST "")
  endif()
  suri_unite(${name}_host suite_HOST)
  suri_unite(${name}_kernels suite_KERNELS)
  add_executable(test_${name} ${suite_HOST})
  if(suite_KERNELS)
    suri_kernel_sources(test_${name} ${suite_KERNELS})
  endif()
  suri_test_program(test_${name})
  suri_run_suite(${name} test_${name} ENVIRONMENT ${suite_ENVIRONMENT})
  if(name MATCHES "^(core|memory|kernel|algorithm|irregular)$" AND NOT SURI_BACKEND STREQUAL "cpu")
    # As users run. Tests that hold a stream are left out, since it then holds others too.
    suri_add_test(${name}.default_environment PROGRAM test_${name} ARGS "~[spins]~[large]" SKIP "${all_skipped}")
  endif()
endfunction()

# suri_run_suite(name target [ARGS argument...] [ENVIRONMENT name=value...])
function(suri_run_suite name target)
  cmake_parse_arguments(PARSE_ARGV 2 run "" "" "ARGS;ENVIRONMENT")
  if(NOT run_ARGS AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    set(run_ARGS "~[large]")
  endif()
  # Loading a kernel at its first launch can wait for a stream that a test holds, and so can a
  # stream that shares a hardware queue with that one.
  suri_add_test(${name} PROGRAM ${target} ARGS ${run_ARGS} SKIP "${all_skipped}"
                ENVIRONMENT SURI_CPU_DEVICES=2 CUDA_MODULE_LOADING=EAGER CUDA_DEVICE_MAX_CONNECTIONS=32
                            GPU_MAX_HW_QUEUES=24 ${run_ENVIRONMENT})
endfunction()

add_subdirectory(core)
add_subdirectory(memory)
add_subdirectory(kernel)
add_subdirectory(algorithm)
add_subdirectory(checked)
add_subdirectory(headers)
add_subdirectory(soak)
if(SURI_BACKENDS AND suri_gpu_backends)
  add_subdirectory(plugins)
endif()
if(PROJECT_IS_TOP_LEVEL AND SURI_INSTALL)
  add_subdirectory(packaging)
endif()
if(SURI_BUILD_EXAMPLES AND SURI_TEST_DOCS)
  add_subdirectory(docs)
endif()
