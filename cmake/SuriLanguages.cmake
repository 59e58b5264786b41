# The languages of kernel files: enabling them, and their compilers' options.

include("${CMAKE_CURRENT_LIST_DIR}/SuriArchitectures.cmake")

# Gives the languages, other than C++, of the backends that have been found.
function(_suri_device_languages result)
  get_property(backends GLOBAL PROPERTY SURI_FOUND_BACKENDS)
  set(languages "")
  foreach(backend IN LISTS backends)
    get_property(language GLOBAL PROPERTY SURI_LANGUAGE_OF_${backend})
    list(APPEND languages ${language})
  endforeach()
  list(REMOVE_DUPLICATES languages)
  list(REMOVE_ITEM languages CXX)
  set(${result} "${languages}" PARENT_SCOPE)
endfunction()

# Enables them all: a target's backend is known only at the end of the project, which is too late for this.
function(_suri_enable_kernel_languages)
  _suri_device_languages(languages)
  foreach(language IN LISTS languages)
    _suri_enable_kernel_language(${language})
  endforeach()
endfunction()

# enable_language() sets variables in its caller's scope alone, but every directory that links the
# kernels needs them. So they go to the cache, which each configure run clears of the last one's.
function(_suri_enable_kernel_language language)
  get_property(is_enabled GLOBAL PROPERTY SURI_${language}_ENABLED)
  if(is_enabled OR CMAKE_${language}_COMPILER_LOADED)
    return()
  endif()
  set_property(GLOBAL PROPERTY SURI_${language}_ENABLED ON)
  foreach(name IN LISTS _SURI_${language}_VARIABLES)
    unset(${name} CACHE)
  endforeach()

  if(language STREQUAL "CUDA" AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
    set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "CUDA compiler")
  endif()
  get_property(rocm GLOBAL PROPERTY SURI_ROCM_ROOT)
  if(language STREQUAL "HIP" AND rocm)
    # CMake looks for the compiler on the PATH, and ROCm up to 6.2 for its own parts in CMAKE_PREFIX_PATH.
    if(NOT CMAKE_HIP_COMPILER AND NOT DEFINED ENV{HIPCXX} AND EXISTS "${rocm}/llvm/bin/clang++")
      set(CMAKE_HIP_COMPILER "${rocm}/llvm/bin/clang++" CACHE FILEPATH "HIP compiler")
    endif()
    list(APPEND CMAKE_PREFIX_PATH "${rocm}")
    list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CMAKE_PREFIX_PATH)
  endif()
  if("${CMAKE_${language}_ARCHITECTURES}$ENV{${language}ARCHS}" STREQUAL "")
    _suri_default_architectures(${language} architectures)
    set(CMAKE_${language}_ARCHITECTURES "${architectures}" CACHE STRING "${language} architectures" FORCE)
  endif()

  # HIP's runtime comes as an imported target.
  set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ON)
  get_cmake_property(known VARIABLES)
  enable_language(${language})
  get_cmake_property(names VARIABLES)
  get_cmake_property(cached CACHE_VARIABLES)
  list(REMOVE_ITEM names ${known} ${cached})
  list(FILTER names INCLUDE REGEX "^_?CMAKE_.*${language}")
  # With these set, the project's own enable_language() would leave out some of its work.
  list(FILTER names EXCLUDE REGEX "_(LOADED|RUN|WORKS|COMPILED|OUTPUT|LOG|CONTENT)$")
  foreach(name IN LISTS names)
    # The cache holds no line breaks. What has them served only to identify the compiler.
    if(NOT "${${name}}" MATCHES "\n")
      set(${name} "${${name}}" CACHE INTERNAL "")
    endif()
  endforeach()
  set(_SURI_${language}_VARIABLES "${names}" CACHE INTERNAL "")
  if(language STREQUAL "HIP")
    cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${CMAKE_SOURCE_DIR}]] CALL
                              _suri_complete_hip_architectures [[${CMAKE_SOURCE_DIR}]] [[${CMAKE_HIP_ARCHITECTURES}]])")
  endif()
endfunction()

function(_suri_kernel_options language compiler_id result)
  if(language STREQUAL "CXX")
    # As on a GPU, math sets no errno. Without that, no loop with a square root is vectorised.
    set(options -fno-math-errno -ftree-vectorize)
  elseif(compiler_id STREQUAL "NVIDIA")
    set(options --extended-lambda --expt-relaxed-constexpr)
    # nvcc would only warn about a call of a function without SURI_FN, and drop the code around it.
    list(APPEND options --Werror=cross-execution-space-call)
  else()
    # As with nvcc, device code is always optimised. At -O0, ROCm's block votes do not compile for RDNA.
    set(is_unoptimised "$<NOT:$<CONFIG:Release,RelWithDebInfo,MinSizeRel>>")
    set(options "$<${is_unoptimised}:-Xarch_device>" "$<${is_unoptimised}:-O3>")
  endif()
  if(language STREQUAL "CUDA" AND CMAKE_VERSION VERSION_LESS 3.25.2)
    list(PREPEND options -std=c++20)
  endif()
  set(${result} "${options}" PARENT_SCOPE)
endfunction()

function(_suri_set_up_device_target target language)
  _suri_check_architectures(${target} ${language})
  if(language STREQUAL "CUDA")
    set_property(TARGET ${target} PROPERTY CUDA_RUNTIME_LIBRARY Shared)
  endif()
  if(NOT language STREQUAL "CUDA" OR CMAKE_VERSION VERSION_GREATER_EQUAL 3.25.2)
    string(TOLOWER ${language}_std_20 standard)
    set_property(TARGET ${target} APPEND PROPERTY COMPILE_FEATURES ${standard})
  endif()
endfunction()
