# How the tests and examples are run.

set(SURI_TEST_LAUNCHER "" CACHE STRING "A command, as a list, to put before each test program")
set(SURI_TEST_SCALE 1 CACHE STRING "For a slow device: divides the tests' sizes and rounds")
if(NOT SURI_TEST_SCALE MATCHES "^[1-9][0-9]*$")
  message(FATAL_ERROR "SURI_TEST_SCALE is '${SURI_TEST_SCALE}', but must be a whole number from 1 up.")
endif()

# DLPack's own package gives the wrong version up to 1.0.
find_path(SURI_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
set(suri_has_dlpack "")
if(SURI_DLPACK_INCLUDE_DIR)
  file(STRINGS ${SURI_DLPACK_INCLUDE_DIR}/dlpack/dlpack.h suri_has_dlpack REGEX "define DLPACK_MAJOR_VERSION 1")
endif()
if(suri_has_dlpack)
  include_directories(SYSTEM ${SURI_DLPACK_INCLUDE_DIR})
else()
  message(STATUS "The tests of DLPack need its header, version 1.0 or later (libdlpack-dev), and are left out")
endif()

# suri_add_test(name PROGRAM target [ARGS argument...] [THROUGH command...] [TIMEOUT seconds = 300]
#               [ENVIRONMENT name=value...] [PASS regex] [SKIP regex])
#
# `THROUGH` is a command that starts the launcher and the program, such as mpiexec.
function(suri_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "PROGRAM;TIMEOUT;PASS;SKIP" "ARGS;THROUGH;ENVIRONMENT")
  add_test(NAME ${name} COMMAND ${test_THROUGH} ${SURI_TEST_LAUNCHER} $<TARGET_FILE:${test_PROGRAM}> ${test_ARGS})
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 300)
  endif()
  if(SURI_TEST_SCALE GREATER 1)
    # Boundaries keep some sizes from shrinking.
    math(EXPR test_TIMEOUT "4 * ${test_TIMEOUT}")
  endif()
  if(NOT test_SKIP)
    set(test_SKIP "there is no [A-Z]+ device\\.")
  endif()
  list(JOIN SURI_TEST_LAUNCHER " " launcher)
  list(APPEND test_ENVIRONMENT "SURI_TEST_SCALE=${SURI_TEST_SCALE}" "SURI_TEST_LAUNCHER=${launcher}")
  set_tests_properties(${name} PROPERTIES TIMEOUT ${test_TIMEOUT} ENVIRONMENT "${test_ENVIRONMENT}"
                       SKIP_REGULAR_EXPRESSION "${test_SKIP}")
  if(test_PASS)
    set_property(TEST ${name} PROPERTY PASS_REGULAR_EXPRESSION "${test_PASS}")
  endif()
endfunction()

# For THROUGH. CTest counts an abort as a failure, whatever the program printed.
set(suri_survive_abort sh -c "\"$@\" || exit 1" sh)

# With SURI_TEST_UNITY, replaces the list of a program's files by one file that includes them, so that the templates
# they share are compiled once. CMake's own unity build leaves out CUDA and HIP.
function(suri_unite name list)
  set(alone "")
  set(includes "")
  foreach(source IN LISTS ${list})
    get_source_file_property(is_alone "${source}" SKIP_UNITY_BUILD_INCLUSION)
    if(is_alone)
      list(APPEND alone "${source}")
    else()
      cmake_path(ABSOLUTE_PATH source NORMALIZE)
      string(APPEND includes "#include \"${source}\"\n")
    endif()
  endforeach()
  if(SURI_TEST_UNITY AND includes MATCHES "\n.")
    set(unit "${CMAKE_CURRENT_BINARY_DIR}/Unity/${name}.cpp")
    file(CONFIGURE OUTPUT "${unit}" CONTENT "@includes@" @ONLY)
    set(${list} "${unit}" ${alone} PARENT_SCOPE)
  endif()
endfunction()
