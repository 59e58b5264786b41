# Outside projects that get suri by each route. `build` makes their programs and `run` runs them.

set(toolchain "")
foreach(name IN ITEMS
    SURI_BACKEND SURI_HIP_PLATFORM SURI_HIP_INCLUDE_DIR SURI_CHECKED CUDAToolkit_ROOT
    CMAKE_MAKE_PROGRAM CMAKE_PREFIX_PATH CMAKE_COMPILE_WARNING_AS_ERROR CMAKE_HIP_COMPILER_ROCM_ROOT
    CMAKE_EXE_LINKER_FLAGS CMAKE_MODULE_LINKER_FLAGS CMAKE_SHARED_LINKER_FLAGS CMAKE_CUDA_HOST_COMPILER
    CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER CMAKE_CXX_FLAGS
    CMAKE_CUDA_COMPILER CMAKE_CUDA_COMPILER_LAUNCHER CMAKE_CUDA_FLAGS
    CMAKE_HIP_COMPILER CMAKE_HIP_COMPILER_LAUNCHER CMAKE_HIP_FLAGS)
  if(${name})
    string(APPEND toolchain "set(${name} [[${${name}}]] CACHE STRING \"\")\n")
  endif()
endforeach()
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/toolchain.cmake" "${toolchain}")

set(environment "SURI_BUILD=${PROJECT_BINARY_DIR}" "CMAKE=${CMAKE_COMMAND}" "CPACK=${CMAKE_CPACK_COMMAND}"
                "HIP_PLATFORM=${SURI_HIP_PLATFORM}" "LANGUAGE_OF_KERNELS=${suri_kernel_language}")
list(JOIN CMAKE_${suri_kernel_language}_ARCHITECTURES " " architectures)
list(APPEND environment "ARCHITECTURES=${architectures}")

# suri_packaging_step(step [step that it follows])
function(suri_packaging_step step)
  add_test(NAME packaging.${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build ${step})
  set_tests_properties(packaging.${step} PROPERTIES LABELS "build;packaging" TIMEOUT 900 RUN_SERIAL ON
                       ENVIRONMENT "${environment}" FIXTURES_SETUP ${step} FIXTURES_REQUIRED "${ARGN}")
endfunction()

list(JOIN SURI_TEST_LAUNCHER " " launcher)
function(suri_packaging_route route)
  suri_packaging_step(${route} ${ARGN})
  add_test(NAME packaging.${route}.run COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run programs/${route})
  set_tests_properties(packaging.${route}.run PROPERTIES LABELS "build;packaging" TIMEOUT 120
                       ENVIRONMENT "SURI_TEST_LAUNCHER=${launcher}"
                       FIXTURES_REQUIRED ${route} SKIP_REGULAR_EXPRESSION "there is no [A-Z]+ device\\.")
endfunction()

suri_packaging_route(git_url)
suri_packaging_route(subdirectory git_url)
suri_packaging_route(moved_prefix subdirectory)
suri_packaging_route(cpack)
suri_packaging_route(flags cpack)
suri_packaging_step(missing_dependency cpack)
if(suri_BACKENDS STREQUAL "cpu;cuda;hip")
  suri_packaging_step(backends)
endif()

add_test(NAME packaging.first_steps COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/first_steps ${CMAKE_COMMAND})
set_tests_properties(packaging.first_steps PROPERTIES LABELS "build;packaging" TIMEOUT 120)

# The folder `portable` then holds the programs and their libraries, for a machine with a GPU.
add_custom_target(portable_consumers
  COMMAND ${CMAKE_CTEST_COMMAND} --output-on-failure --tests-regex "^packaging[.][a-z_]+$"
  COMMAND ${CMAKE_COMMAND} -E env ${environment} ${CMAKE_CURRENT_SOURCE_DIR}/build portable
  USES_TERMINAL VERBATIM)
add_dependencies(portable_consumers suri-info)

suri_add_test(info PROGRAM suri-info ENVIRONMENT SURI_CPU_DEVICES=2 SURI_CPU_THREADS=1
              PASS "CPU[ (a-z)]*: 2 devices\n  0: .*  1: [^\n]+\n +1 compute threads")
