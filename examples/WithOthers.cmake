# The examples in which suri works beside other libraries.

suri_example(framework)

if(SURI_BACKEND STREQUAL "cuda" AND TARGET CUDA::cublas)
  add_executable(cublas cublas.cpp)
  suri_own_target(cublas)
  target_link_libraries(cublas PRIVATE suri::suri CUDA::cublas)
  suri_example_test(cublas PROGRAM cublas)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 COMPONENTS CXX)
if(NOT MPI_FOUND)
  message(STATUS "The heat_mpi example needs MPI (libopenmpi-dev and openmpi-bin), and is left out")
  return()
endif()
suri_example_program(heat_mpi)
target_link_libraries(heat_mpi PRIVATE MPI::MPI_CXX)

# Open MPI starts as root and with more ranks than cores only if told to, and frees little at its
# end. Over shared memory alone, it does not probe for networks.
set(environment SURI_CPU_DEVICES=2 ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=ignore_noninstrumented_modules=1
                OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
                PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader)
foreach(ranks IN ITEMS 1 2 4)
  foreach(halos IN ITEMS auto pinned)
    set(name heat_mpi.${ranks}.${halos})
    suri_example_test(${name} PROGRAM heat_mpi ARGS ${MPIEXEC_POSTFLAGS} 203 40 ${halos} ENVIRONMENT ${environment}
                      THROUGH ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS})
    if(SURI_BUILD_TESTS)
      set_tests_properties(example.${name} PROPERTIES PROCESSORS ${ranks})
    endif()
  endforeach()
endforeach()
