# CMake gives a CUDA or HIP file none of its target's C++ flags, and only file(GENERATE) can evaluate a target's
# options for another language. So they are written to files, which launcher/compile merges into each command.

# Call once for a target, with its kernel files, at the end of the project.
function(_suri_use_launcher target language)
  get_target_property(folder ${target} BINARY_DIR)
  set(settings "${folder}/CMakeFiles/suri/${target}")
  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(is_multi_config)
    list(TRANSFORM CMAKE_CONFIGURATION_TYPES PREPEND "${settings}-" OUTPUT_VARIABLE stems)
    string(APPEND settings "-$<CONFIG>")
  else()
    set(stems "${settings}")
  endif()
  foreach(stem IN LISTS stems)
    set_property(SOURCE ${ARGN} TARGET_DIRECTORY ${target} APPEND PROPERTY OBJECT_DEPENDS "${stem}.cxx" "${stem}.kernel")
  endforeach()
  _suri_set_up_launcher(${target} ${language} "${settings}")
endfunction()

function(_suri_set_up_launcher target language settings)
  # As the target's own directory left them.
  get_target_property(directory ${target} SOURCE_DIR)
  macro(_suri_import_variables)
    foreach(name IN ITEMS ${ARGV})
      get_directory_property(${name} DIRECTORY "${directory}" DEFINITION ${name})
    endforeach()
  endmacro()
  _suri_import_variables(CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES CMAKE_CXX_COMPILER_ID CMAKE_CXX_FLAGS
                         CMAKE_${language}_COMPILER CMAKE_${language}_COMPILER_ID CMAKE_CUDA_HOST_COMPILER
                         SURI_CHECK_HOST_REFERENCES)

  _suri_setting_lines(flags host_flag "${CMAKE_CXX_FLAGS}")
  _suri_link_flags(link_flags "${CMAKE_CXX_FLAGS}")
  set(configurations ${CMAKE_CONFIGURATION_TYPES} ${CMAKE_BUILD_TYPE})
  list(REMOVE_DUPLICATES configurations)
  foreach(configuration IN LISTS configurations)
    string(TOUPPER "_FLAGS_${configuration}" suffix)
    _suri_import_variables(CMAKE_CXX${suffix} CMAKE_${language}${suffix} CMAKE_${language}${suffix}_INIT)
    _suri_setting_lines(lines host_flag "${CMAKE_CXX${suffix}}")
    # CMake's defaults for the language give way to the C++ flags. What the project chose does not.
    string(STRIP "${CMAKE_${language}${suffix}_INIT}" defaults)
    if(defaults STREQUAL "${CMAKE_${language}${suffix}}")
      _suri_setting_lines(default_lines default_flag "${defaults}")
      string(APPEND lines "${default_lines}")
    endif()
    string(APPEND flags "$<$<CONFIG:${configuration}>:${lines}>")
    _suri_link_flags(more "${CMAKE_CXX${suffix}}")
    list(APPEND link_flags "$<$<CONFIG:${configuration}>:${more}>")
  endforeach()

  _suri_write_settings(${target} ${language} "${settings}" "${flags}")
  get_property(launcher TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
  set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER
               bash "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/launcher/compile" "${settings}" ${launcher})

  if(language STREQUAL "HIP" AND link_flags MATCHES "-fsanitize")
    # Clang would warn that device code has no sanitizer.
    list(APPEND link_flags -Wno-option-ignored)
  endif()
  _suri_add_link_options(${target} "$<$<LINK_LANGUAGE:${language}>:${link_flags}>")
  if(CMAKE_${language}_COMPILER_ID STREQUAL "Clang" AND NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    _suri_link_clang_openmp(${target} "${CMAKE_${language}_COMPILER}" "${settings}" "${flags}")
  endif()
endfunction()

# One line for each word of a command line, safe inside a generator expression.
function(_suri_setting_lines result key command_line)
  separate_arguments(words UNIX_COMMAND "${command_line}")
  set(lines "")
  foreach(word IN LISTS words)
    string(REPLACE ">" "$<ANGLE-R>" word "${word}")
    string(REPLACE "," "$<COMMA>" word "${word}")
    string(APPEND lines "${key}=${word}\n")
  endforeach()
  set(${result} "${lines}" PARENT_SCOPE)
endfunction()

function(_suri_write_settings target language settings flags)
  set(property "$<TARGET_PROPERTY:${target},")
  foreach(side IN ITEMS cxx kernel)
    set(${side} "")
    foreach(pair IN ITEMS "COMPILE_DEFINITIONS;-D" "INCLUDE_DIRECTORIES;-I" "COMPILE_OPTIONS;")
      list(GET pair 0 name)
      list(GET pair 1 prefix)
      set(key "${side}_option=${prefix}")
      string(APPEND ${side} "$<$<NOT:$<STREQUAL:$<JOIN:${property}${name}>,>,>>:${key}$<JOIN:${property}${name}>,\n${key}>\n>")
    endforeach()
  endforeach()

  string(APPEND cxx "${flags}"
    "$<$<BOOL:${property}CXX_VISIBILITY_PRESET>>:host_flag=-fvisibility=${property}CXX_VISIBILITY_PRESET>\n>"
    "feature=cxx_std_${property}CXX_STANDARD>\n"
    "feature=cxx_std_${property}${language}_STANDARD>\n"
    "feature=$<JOIN:${property}COMPILE_FEATURES>,\nfeature=>\n")

  set(extensions 1)
  foreach(name IN ITEMS CXX_EXTENSIONS ${language}_EXTENSIONS)
    get_property(value TARGET ${target} PROPERTY ${name})
    if(NOT "${value}" STREQUAL "")
      set(extensions "$<BOOL:${value}>")
    endif()
  endforeach()
  set(same_compiler 0)
  if(CMAKE_${language}_COMPILER_ID STREQUAL "NVIDIA")
    if(CMAKE_CUDA_HOST_COMPILER STREQUAL CMAKE_CXX_COMPILER)
      set(same_compiler 1)
    endif()
  elseif(CMAKE_${language}_COMPILER STREQUAL CMAKE_CXX_COMPILER)
    set(same_compiler 1)
  endif()
  if("${SURI_CHECK_HOST_REFERENCES}" STREQUAL "")
    set(SURI_CHECK_HOST_REFERENCES ON)
  endif()
  string(APPEND kernel
    "extensions=${extensions}\n"
    "compiler=${CMAKE_${language}_COMPILER}\n"
    "compiler_id=${CMAKE_${language}_COMPILER_ID}\n"
    "host_compiler=${CMAKE_CUDA_HOST_COMPILER}\n"
    "same_compiler=${same_compiler}\n"
    "check_host_references=$<BOOL:${SURI_CHECK_HOST_REFERENCES}>\n")

  file(GENERATE OUTPUT "${settings}.cxx" CONTENT "${cxx}" CONDITION $<COMPILE_LANGUAGE:CXX> TARGET ${target})
  file(GENERATE OUTPUT "${settings}.kernel" CONTENT "${kernel}" CONDITION $<COMPILE_LANGUAGE:${language}>
       TARGET ${target})
endfunction()

# Those of the flags that need a library. CMake passes C++ flags to the linker only when it links as C++.
function(_suri_link_flags result command_line)
  separate_arguments(words UNIX_COMMAND "${command_line}")
  list(FILTER words INCLUDE REGEX "^-(f(no-)?sanitize|fopenmp|-coverage|fprofile-(arcs|generate|instr)|pg$|stdlib=)")
  string(REPLACE "," "$<COMMA>" words "${words}")
  set(${result} "${words}" PARENT_SCOPE)
endfunction()

# The options go to whatever links the target's objects.
function(_suri_add_link_options target options)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    target_link_options(${target} INTERFACE "$<BUILD_INTERFACE:$<HOST_LINK:${options}>>")
  else()
    target_link_options(${target} PRIVATE "$<HOST_LINK:${options}>")
  endif()
endfunction()

# Clang's OpenMP code needs LLVM's library. That serves GCC's calls too, and goes first so that all use it.
function(_suri_link_clang_openmp target compiler settings flags)
  file(REAL_PATH "${compiler}" compiler)
  cmake_path(GET compiler PARENT_PATH bin)
  find_library(SURI_CLANG_OPENMP_LIBRARY omp HINTS "${bin}/../lib" PATH_SUFFIXES "${CMAKE_LIBRARY_ARCHITECTURE}")
  if(NOT SURI_CLANG_OPENMP_LIBRARY)
    return()
  endif()
  cmake_path(GET SURI_CLANG_OPENMP_LIBRARY PARENT_PATH folder)
  string(REPLACE "\n" ";" flags "${flags}")
  set(uses_openmp "$<BOOL:$<FILTER:${flags};$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>,INCLUDE,-fopenmp(=.*)?$>>")
  set(options "-Wl,--push-state,--no-as-needed \"${SURI_CLANG_OPENMP_LIBRARY}\" -Wl,--pop-state \"-Wl,-rpath,${folder}\"")
  file(GENERATE OUTPUT "${settings}.link" CONTENT "$<${uses_openmp}:${options}>\n" CONDITION $<COMPILE_LANGUAGE:CXX>
       TARGET ${target})
  _suri_add_link_options(${target} "@${settings}.link")
endfunction()
