# Settings for suri's own targets. None of them reaches a consumer.

if(NOT suri_kernel_language STREQUAL "CXX")
  enable_language(${suri_kernel_language})
endif()

function(suri_own_target target)
  set(warnings -Wall -Wextra -Wno-missing-field-initializers)
  list(JOIN warnings , through_nvcc)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX,HIP>:${warnings}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${through_nvcc}>")
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS OFF)
endfunction()
