# Settings for suri's own targets. None of them reaches a consumer.

_suri_enable_kernel_languages()

function(suri_own_target target)
  set(warnings -Wall -Wextra -Wno-missing-field-initializers)
  list(JOIN warnings , through_nvcc)
  target_compile_options(${target} PRIVATE
    "$<$<NOT:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>>:${warnings}>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=${through_nvcc}>")
  # Clang 19 blames the callers of std::stable_sort for a deprecated call inside libstdc++ 12.
  target_compile_options(${target} PRIVATE
    $<$<OR:$<COMPILE_LANG_AND_ID:CXX,Clang>,$<COMPILE_LANG_AND_ID:CUDA,Clang>,$<COMPILE_LANGUAGE:HIP>>:-Wno-deprecated-declarations>)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS OFF UNITY_BUILD_MODE GROUP)
endfunction()

# The library suri::<backend>, as yet without sources.
function(suri_backend_library backend)
  set(target suri_${backend})
  if(SURI_BACKENDS)
    # Plugins for different backends must share one core, with its pools and threads.
    add_library(${target} SHARED)
  else()
    add_library(${target})
  endif()
  add_library(suri::${backend} ALIAS ${target})
  suri_own_target(${target})
  # With no DEFINE_SYMBOL, the static and the shared library are made of the same objects.
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME suri-${backend} EXPORT_NAME ${backend} POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL ""
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endfunction()

# With CMAKE_UNITY_BUILD, has each folder of the target's sources compiled as one file.
function(suri_group_by_folder target)
  get_target_property(root ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${root}" NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY "${PROJECT_SOURCE_DIR}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()
