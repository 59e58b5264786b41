suri_suite(kernel KERNELS block_algorithms.cpp block_sorts.cpp blocks.cpp values.cpp graphs.cpp graph_order.cpp guest.cpp loops.cpp
  per_thread.cpp restricted.cpp)
if(SURI_BACKEND STREQUAL "cpu")
  suri_run_suite(kernel.warp64 test_kernel ARGS [block] ENVIRONMENT SURI_CPU_WARP_SIZE=64)
endif()

# These are slow to compile, and neither a checker nor a second runtime on the same GPU has anything to add.
if(NOT SURI_CHECKED AND NOT SURI_HIP_PLATFORM STREQUAL "nvidia" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  suri_suite(numbers HOST complex_expressions.cpp KERNELS complex.cpp half.cpp math.cpp)
  # half.cpp has vectors of long double, on the host alone.
  target_compile_options(test_numbers PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-diag-suppress=20208>)
  suri_suite(cpu_kernels KERNELS cpu_loops.cpp vector_math.cpp)
  foreach(vectors IN ITEMS baseline avx2)
    suri_run_suite(cpu_kernels.${vectors} test_cpu_kernels ENVIRONMENT SURI_CPU_VECTORS=${vectors})
  endforeach()
  if(SURI_BACKEND STREQUAL "cpu" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
    suri_suite(fast_math KERNELS half.cpp)
    target_compile_options(test_fast_math PRIVATE -ffast-math)
  endif()
endif()

if(SURI_BACKEND STREQUAL "cpu" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64"
   AND NOT SURI_CHECKED AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=|-march=|coverage")
  add_library(vectorised OBJECT)
  suri_kernel_sources(vectorised vectorised.cpp)
  target_link_libraries(vectorised PRIVATE suri::suri)
  target_compile_options(vectorised PRIVATE -O2)
  add_test(NAME kernel.vectorised COMMAND ${CMAKE_NM} --undefined-only $<TARGET_OBJECTS:vectorised>)
  set_tests_properties(kernel.vectorised PROPERTIES LABELS build
                       PASS_REGULAR_EXPRESSION "dN4v_suri_log.*dN8v_suri_cosf.*dN8v_suri_expf.*dN8v_suri_sinf")
endif()

# What can happen only once in a process.
add_executable(kernel_process)
suri_kernel_sources(kernel_process process.cpp)
suri_own_target(kernel_process)
target_link_libraries(kernel_process PRIVATE suri::suri)
function(suri_kernel_process scenario expected)
  suri_add_test(kernel.${scenario} PROGRAM kernel_process ARGS ${scenario} THROUGH ${suri_survive_abort} TIMEOUT 60
                PASS "${expected}" ENVIRONMENT ${ARGN})
endfunction()
set(fault "sticky fault")
set(labelled_fault "was \"100%s doomed\".*${fault}")
if(hip_FOUND AND hip_VERSION VERSION_LESS 7)
  # These versions abort the process.
  set(fault "HSA_STATUS_ERROR_EXCEPTION")
  set(labelled_fault "${fault}")
endif()
suri_kernel_process(printf "index 2 of 3")
suri_kernel_process(assert "the assertion i != 5 failed at [^\n]*process.cpp.*${labelled_fault}")
suri_kernel_process(nested_shared "scopes hold up to 48 KiB in all.*${fault}")
suri_kernel_process(faulted_future "${fault}")
suri_kernel_process(faulted_scan "${fault}")
suri_kernel_process(first_capture "captured: 0, replayed: 3, sum: 30003, sorted: 1")
suri_kernel_process(global_stream "sum: 130" SURI_TEST_GLOBAL_STREAM=1)
if(SURI_BACKEND MATCHES "^(cuda|hip)$")
  suri_kernel_process(reset "refused: 4 of 4")
endif()

if(suri_kernel_language STREQUAL "HIP")
  # The option makes older compilers as bold as the default of newer ones.
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_HIP_FLAGS} -munsafe-fp-atomics")
  file(GLOB includes ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/backends/*/include)
  list(TRANSFORM includes PREPEND -I)
  set(to_assembly ${CMAKE_HIP_COMPILER} ${flags} -x hip -std=c++20 -O2 -S -o - --cuda-device-only
                  --offload-arch=gfx90a -DSURI_BACKEND_HIP ${includes})
  add_test(NAME kernel.amd_atomics COMMAND ${to_assembly} ${CMAKE_CURRENT_SOURCE_DIR}/amd_atomics.cpp)
  set_tests_properties(kernel.amd_atomics PROPERTIES LABELS build PASS_REGULAR_EXPRESSION "global_atomic_cmpswap"
                       FAIL_REGULAR_EXPRESSION "(global|flat)_atomic_(add_f|[su]?m[ia][nx]|and|x?or)")
  find_package(Python3 3.9 REQUIRED)
  add_test(NAME kernel.memory_orders
           COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_memory_orders.py amd
                   ${to_assembly} -emit-llvm ${CMAKE_CURRENT_SOURCE_DIR}/memory_orders.cpp)
  set_tests_properties(kernel.memory_orders PROPERTIES LABELS build)
endif()

if(SURI_BACKEND STREQUAL "cuda")
  find_program(SURI_CUOBJDUMP cuobjdump HINTS ${CUDAToolkit_BIN_DIR})
  find_package(Python3 3.9 REQUIRED)
  add_library(overlapped_loads OBJECT)
  suri_kernel_sources(overlapped_loads overlapped_loads.cpp)
  target_link_libraries(overlapped_loads PRIVATE suri::suri)
  # Unoptimised, Clang reads its own stack with the same instructions.
  target_compile_options(overlapped_loads PRIVATE $<$<CUDA_COMPILER_ID:Clang>:-O2>)
  # Kernels overlap from compute capability 9.0 on.
  if(NOT CMAKE_CUDA_ARCHITECTURES MATCHES "^(9|1[0-9])[0-9]$")
    set_target_properties(overlapped_loads PROPERTIES CUDA_ARCHITECTURES 90)
  endif()
  add_test(NAME kernel.overlapped_loads
           COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_overlap.py ${SURI_CUOBJDUMP}
                   $<TARGET_OBJECTS:overlapped_loads>)

  add_library(memory_orders OBJECT)
  suri_kernel_sources(memory_orders memory_orders.cpp)
  target_link_libraries(memory_orders PRIVATE suri::suri)
  target_compile_options(memory_orders PRIVATE $<$<CUDA_COMPILER_ID:Clang>:-O2>)
  # The test reads both PTX and machine code.
  set_target_properties(memory_orders PROPERTIES CUDA_ARCHITECTURES 80)
  add_test(NAME kernel.memory_orders
           COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_memory_orders.py nvidia ${SURI_CUOBJDUMP}
                   $<TARGET_OBJECTS:memory_orders>)
  set_tests_properties(kernel.overlapped_loads kernel.memory_orders
                       PROPERTIES LABELS build DISABLED $<NOT:$<BOOL:${SURI_CUOBJDUMP}>>)
endif()

# Each misuse must be refused with suri's own message.
function(suri_refused misuse language expected)
  add_library(refused_${misuse} OBJECT EXCLUDE_FROM_ALL)
  configure_file(refused.cpp refused_${misuse}.cpp COPYONLY)
  if(language STREQUAL "HOST")
    target_sources(refused_${misuse} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/refused_${misuse}.cpp)
  else()
    suri_kernel_sources(refused_${misuse} ${CMAKE_CURRENT_BINARY_DIR}/refused_${misuse}.cpp)
  endif()
  target_compile_definitions(refused_${misuse} PRIVATE ${misuse})
  target_link_libraries(refused_${misuse} PRIVATE suri::suri)
  add_test(NAME kernel.refused.${misuse} COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target refused_${misuse})
  set_tests_properties(kernel.refused.${misuse} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}" LABELS build RUN_SERIAL ON)
endfunction()
suri_refused(STRING_ARGUMENT KERNELS "must be trivially copyable")
suri_refused(HUGE_FUNCTOR KERNELS "exceed suri::max_kernel_bytes")
if(SURI_BACKEND STREQUAL "cpu")
  suri_refused(WRONG_BLOCK KERNELS "gives a Block<1, dynamic_threads>")
  suri_refused(HUGE_PER_THREAD KERNELS "holds up to 96 KiB")
  suri_refused(MISSING_PER_THREAD KERNELS "then each per-thread value that follows it")
  suri_refused(NO_IDENTITY KERNELS "give a start value")
else()
  suri_refused(HOST_FUNCTION KERNELS "error[^\n]*on_host_only")
  suri_refused(HOST_COMPILER HOST "suri_kernel_sources")
endif()

if(suri_kernel_language STREQUAL "CUDA" AND CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
  set(SURI_CHECK_HOST_REFERENCES ON)
  suri_refused(LAMBDA_ON_CPU KERNELS "SURI_FN lambda is many times slower on the CPU")
  suri_refused(STD_COMPLEX_SUM KERNELS "complex:[0-9]+: error: device code calls a host function")
  add_library(refused_host_references OBJECT EXCLUDE_FROM_ALL)
  suri_kernel_sources(refused_host_references host_references.cpp)
  target_link_libraries(refused_host_references PRIVATE suri::suri)
  # libstdc++'s assertions call the host too, and must not count.
  target_compile_definitions(refused_host_references PRIVATE _GLIBCXX_ASSERTIONS)
  add_test(NAME kernel.refused.host_references
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_refused_lines ${CMAKE_CURRENT_SOURCE_DIR}/host_references.cpp
                   ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target refused_host_references)
  set_tests_properties(kernel.refused.host_references PROPERTIES LABELS build RUN_SERIAL ON)
endif()
