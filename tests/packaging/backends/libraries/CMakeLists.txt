find_package(suri 0.1 REQUIRED ${COMPONENTS})
list(JOIN suri_BACKENDS " " found)
if(NOT found STREQUAL EXPECTED)
  message(FATAL_ERROR "The backends are '${found}', not '${EXPECTED}'.")
endif()

foreach(backend IN LISTS suri_BACKENDS)
  add_library(imported_${backend} INTERFACE IMPORTED)
  target_link_libraries(imported_${backend} INTERFACE suri::${backend})
  add_library(through_${backend} INTERFACE)
  target_link_libraries(through_${backend} INTERFACE imported_${backend} $<$<BOOL:OFF>:suri::cuda>)

  add_library(direct_${backend} OBJECT kernel.cpp)
  target_link_libraries(direct_${backend} PRIVATE suri::cpu suri::${backend})
  suri_kernel_sources(direct_${backend} kernel.cpp)

  add_library(indirect_${backend} STATIC)
  suri_kernel_sources(indirect_${backend} kernel.cpp)
  target_link_libraries(indirect_${backend} PRIVATE late_${backend})

  foreach(way IN ITEMS direct indirect)
    target_compile_definitions(${way}_${backend} PRIVATE FUNCTION=${way}_${backend})
    list(APPEND libraries ${way}_${backend})
  endforeach()
endforeach()
set_property(SOURCE kernel.cpp PROPERTY COMPILE_DEFINITIONS HAS_FILE_PROPERTIES)

# What its libraries link as PRIVATE does not count for this one's own file.
add_library(above STATIC)
suri_kernel_sources(above kernel.cpp)
target_compile_definitions(above PRIVATE FUNCTION=above)
target_link_libraries(above PRIVATE suri::cpu ${libraries})

# A target may list another's kernel file as a plain source.
if(cuda IN_LIST suri_BACKENDS)
  configure_file(kernel.cpp copy.cpp COPYONLY)
  add_library(as_kernel OBJECT)
  suri_kernel_sources(as_kernel copy.cpp)
  target_link_libraries(as_kernel PRIVATE suri::cuda)
  add_library(as_plain OBJECT copy.cpp)
  target_link_libraries(as_plain PRIVATE suri::cpu)
  set_property(TARGET as_kernel as_plain PROPERTY COMPILE_DEFINITIONS FUNCTION=unused)
endif()

if(HEADER_ONLY)
  add_library(header_only INTERFACE)
  suri_kernel_sources(header_only kernel.cpp)
endif()

if(MIXED)
  add_library(mixed STATIC)
  suri_kernel_sources(mixed kernel.cpp)
  target_link_libraries(mixed PRIVATE suri::cuda late_hip)
endif()

set(backends ${suri_BACKENDS} PARENT_SCOPE)
set(libraries above ${libraries} PARENT_SCOPE)
