# One program with a library for each backend, all from one source.
cmake_minimum_required(VERSION 3.25)
project(backends LANGUAGES CXX)

# suri's targets are visible in that directory alone.
add_subdirectory(libraries)

# These are defined after the targets that link them.
foreach(backend IN LISTS backends)
  add_library(late_${backend} INTERFACE)
  target_link_libraries(late_${backend} INTERFACE $<BUILD_INTERFACE:through_${backend}>)
endforeach()

add_executable(all_backends main.cpp)
target_link_libraries(all_backends PRIVATE ${libraries})
install(TARGETS all_backends)
