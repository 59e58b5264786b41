# Install rules for a prefix that may be moved, and the packages that CPack makes of it.

include(CMakePackageConfigHelpers)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/suri)

# One export for each backend, so that the package can leave out those whose vendor's SDK is missing.
foreach(backend IN LISTS suri_BACKENDS)
  set_target_properties(suri_${backend} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET suri_${backend} APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  install(TARGETS suri_${backend} EXPORT suri-${backend})
  install(EXPORT suri-${backend} NAMESPACE suri:: FILE ${backend}Targets.cmake DESTINATION ${config_folder})
endforeach()
install(TARGETS suri EXPORT suri)
install(EXPORT suri NAMESPACE suri:: FILE suriTargets.cmake DESTINATION ${config_folder})

foreach(folder IN ITEMS . backends/cpu backends/gpu backends/cuda backends/hip)
  install(DIRECTORY ${folder}/include/suri TYPE INCLUDE)
endforeach()

set(architectures "")
foreach(backend IN LISTS suri_gpu_backends)
  get_property(language GLOBAL PROPERTY SURI_LANGUAGE_OF_${backend})
  get_target_property(list suri_${backend} ${language}_ARCHITECTURES)
  string(APPEND architectures "set_property(GLOBAL PROPERTY SURI_DEFAULT_${language}_ARCHITECTURES ${list})\n")
endforeach()
configure_file(cmake/suriConfig.cmake.in package/suriConfig.cmake @ONLY)
write_basic_package_version_file(package/suriConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/suriConfig.cmake" "${PROJECT_BINARY_DIR}/package/suriConfigVersion.cmake"
        DESTINATION ${config_folder})
# These lie as they do in the source tree, since they find each other by relative paths.
install(DIRECTORY cmake DESTINATION ${config_folder} REGEX "/(Suri(Install|OwnTargets|Tests)[.]cmake|.*[.]in)$" EXCLUDE)
foreach(backend IN ITEMS cpu cuda hip)
  install(FILES backends/${backend}/Dependencies.cmake DESTINATION ${config_folder}/backends/${backend})
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ DEB)
  # suri-cpu, suri-cuda, suri-cuda-hip, ...
  list(JOIN suri_gpu_backends - name)
  if(NOT name)
    set(name cpu)
  endif()
  set(CPACK_PACKAGE_NAME suri-${name})
  set(CPACK_PACKAGE_CONTACT "The suri developers")
  set(CPACK_PACKAGE_DESCRIPTION "Headers, the libraries, their CMake package and suri-info.")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev (>= 1.74), libtbb-dev (>= 2021), libhwy-dev (>= 1.0.3)")
  if(SURI_CHECKED)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libboost-context-dev")
  endif()
  # These packages have the same files, so a system holds one of them.
  set(CPACK_DEBIAN_PACKAGE_PROVIDES suri)
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS suri)
  set(CPACK_SOURCE_IGNORE_FILES /build/ /\\.git)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
