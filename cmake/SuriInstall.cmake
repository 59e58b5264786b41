# Install rules for a prefix that may be moved, and the packages that CPack makes of it.

include(CMakePackageConfigHelpers)

set_target_properties(suri suri-info PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_property(TARGET suri-info APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

set(architectures "")
if(NOT suri_kernel_language STREQUAL "CXX")
  get_target_property(architectures suri ${suri_kernel_language}_ARCHITECTURES)
endif()
configure_file(cmake/suriConfig.cmake.in package/suriConfig.cmake @ONLY)
write_basic_package_version_file(package/suriConfigVersion.cmake COMPATIBILITY SameMinorVersion)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/suri)
install(TARGETS suri EXPORT suri)
install(TARGETS suri-info)
foreach(folder IN ITEMS . backends/cpu backends/gpu backends/cuda backends/hip)
  install(DIRECTORY ${folder}/include/suri TYPE INCLUDE)
endforeach()
install(EXPORT suri NAMESPACE suri:: FILE suriTargets.cmake DESTINATION ${config_folder})
install(DIRECTORY cmake/launcher cmake/nvcc DESTINATION ${config_folder})
install(FILES cmake/SuriArchitectures.cmake cmake/SuriDependencies.cmake cmake/SuriHostFlags.cmake
              cmake/SuriKernelSources.cmake
              "${PROJECT_BINARY_DIR}/package/suriConfig.cmake"
              "${PROJECT_BINARY_DIR}/package/suriConfigVersion.cmake"
        DESTINATION ${config_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_NAME suri-${SURI_BACKEND})
  set(CPACK_PACKAGE_CONTACT "The suri developers")
  set(CPACK_PACKAGE_DESCRIPTION "Headers, the library, its CMake package and suri-info.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev (>= 1.74), libtbb-dev (>= 2021)")
  if(SURI_CHECKED)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libboost-context-dev")
  endif()
  # The backends' packages have the same files, so a system holds one of them.
  set(CPACK_DEBIAN_PACKAGE_PROVIDES suri)
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS suri)
  set(CPACK_SOURCE_IGNORE_FILES /build/ /\\.git)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
