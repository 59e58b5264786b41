include(CMakeFindDependencyMacro)
find_dependency(suri)
include("${CMAKE_CURRENT_LIST_DIR}/sumTargets.cmake")
