add_test(NAME headers.layers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers)
set_tests_properties(headers.layers PROPERTIES LABELS build)

# The rest pass by compiling, to which a sanitizer or a second runtime under nvcc adds nothing.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=" OR SURI_HIP_PLATFORM STREQUAL "nvidia")
  return()
endif()
set(strict -Wshadow -Wconversion)
add_library(strict_headers OBJECT)
suri_kernel_sources(strict_headers strict.cpp)
suri_own_target(strict_headers)
target_link_libraries(strict_headers PRIVATE suri::suri)
target_compile_options(strict_headers PRIVATE ${strict})
set_target_properties(strict_headers PROPERTIES CXX_EXTENSIONS ON UNITY_BUILD OFF)
if(suri_kernel_language STREQUAL "HIP")
  set_target_properties(strict_headers PROPERTIES HIP_ARCHITECTURES gfx942)
endif()

if(NOT SURI_BACKEND STREQUAL "cpu" OR CMAKE_UNITY_BUILD)
  return()
endif()

file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/include/*.hpp ${PROJECT_SOURCE_DIR}/backends/*.hpp)
list(FILTER headers INCLUDE REGEX "include/")
list(TRANSFORM headers REPLACE "^.*include/" "")
list(FILTER headers EXCLUDE REGEX "/(cuda|hip)/")
add_library(headers_alone OBJECT)
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(headers_alone PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
endforeach()
suri_own_target(headers_alone)
target_link_libraries(headers_alone PRIVATE suri::suri)
target_compile_options(headers_alone PRIVATE ${strict} -O0)

# Each mistake must give one error, in suri's own words.
function(suri_mistake mistake expected)
  add_test(NAME headers.mistake.${mistake}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -D${mistake}
                   "-I$<JOIN:$<TARGET_PROPERTY:headers_alone,INCLUDE_DIRECTORIES>,;-I>" ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp
           COMMAND_EXPAND_LISTS)
  set_tests_properties(headers.mistake.${mistake} PROPERTIES LABELS build PASS_REGULAR_EXPRESSION "error:[^\n]*${expected}"
                       FAIL_REGULAR_EXPRESSION "error:.*error:")
endfunction()
suri_mistake(LOOP_ARITY "one Index for each dimension")
suri_mistake(TRAITS_MEMBER "lacks stream_query")
suri_mistake(LOOP_RANK "1 to 6 dimensions")
suri_mistake(TRANSFORM_ARITY "one element of each input")
suri_mistake(REDUCE_ARITY "one element of each input")
suri_mistake(NO_PLUS "needs an operator of its own")
suri_mistake(PREDICATE "return a bool")
suri_mistake(KEY "give the sort a comparison")
suri_mistake(ATOMIC "32 or 64 bits")
suri_mistake(BUFFER_RANK "rank from 1 to 6")
suri_mistake(ELEMENT "must be trivially copyable")
suri_mistake(COPY_TYPES "one element type")
suri_mistake(STATUS_TYPE "specialise suri::StatusTraits")
suri_mistake(INDEX_COUNT "one index for each dimension")
