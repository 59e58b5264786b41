# Finds what a backend's library links to. Both the build and the installed package include this.

set(_suri_backends_folder "${CMAKE_CURRENT_LIST_DIR}/../backends")

# Runs the backend's Dependencies.cmake, which sets suri_language to the language of its kernel files.
# suri_missing is then empty, or says what to install.
macro(_suri_find_backend backend)
  set(suri_missing "")
  set(suri_sought ${backend})
  include("${_suri_backends_folder}/${backend}/Dependencies.cmake")
  if(NOT suri_missing)
    set_property(GLOBAL APPEND PROPERTY SURI_FOUND_BACKENDS ${backend})
    set_property(GLOBAL PROPERTY SURI_LANGUAGE_OF_${backend} ${suri_language})
  endif()
endmacro()

macro(_suri_require found advice)
  if(NOT ${found})
    set(suri_missing "${advice}")
    return()
  endif()
endmacro()

# A target for a dependency that has none, so that no path of this machine is installed.
function(_suri_import name property value)
  if(NOT TARGET suri::${name})
    add_library(suri::${name} INTERFACE IMPORTED)
    set_property(TARGET suri::${name} PROPERTY ${property} "${value}")
  endif()
endfunction()
