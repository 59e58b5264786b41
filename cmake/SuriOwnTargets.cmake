# Settings for suri's own targets. None of them reaches a consumer.

_suri_enable_kernel_language()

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

# With CMAKE_UNITY_BUILD, has each folder of the target's sources compiled as one file.
function(suri_group_by_folder target)
  get_target_property(root ${target} SOURCE_DIR)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${root}")
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()
