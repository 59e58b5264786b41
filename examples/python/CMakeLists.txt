# A Python module that runs a suri kernel on NumPy, CuPy and PyTorch arrays.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
# With a version, nanobind would refuse each later major one.
find_package(nanobind CONFIG REQUIRED)
find_path(SURI_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)

# The kernel has a file of its own, so that the GPU's compiler never sees nanobind.
add_library(python_axpy OBJECT)
suri_kernel_sources(python_axpy axpy.cpp)
target_link_libraries(python_axpy PUBLIC suri::suri)
set_target_properties(python_axpy PROPERTIES POSITION_INDEPENDENT_CODE ON)
suri_own_target(python_axpy)

nanobind_add_module(suri_example NB_SUPPRESS_WARNINGS module.cpp)
target_include_directories(suri_example SYSTEM PRIVATE ${SURI_DLPACK_INCLUDE_DIR})
target_link_libraries(suri_example PRIVATE python_axpy)
suri_own_target(suri_example)

if(SURI_BUILD_TESTS)
  # The tests need nanobind built quickly, not running fast.
  set_target_properties(nanobind-static PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(nanobind-static PRIVATE -O0)
  target_compile_options(suri_example PRIVATE -O0)
  foreach(library IN ITEMS NumPy CuPy PyTorch)
    add_test(NAME example.python.${library}
             COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_module.py -v ${library}Test)
    set_tests_properties(example.python.${library} PROPERTIES TIMEOUT 300
                         ENVIRONMENT PYTHONPATH=$<TARGET_FILE_DIR:suri_example>)
  endforeach()
  set_tests_properties(example.python.CuPy example.python.PyTorch PROPERTIES SKIP_REGULAR_EXPRESSION "Ran 0 tests")
endif()
