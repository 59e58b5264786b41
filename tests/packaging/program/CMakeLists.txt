# A consumer of the consumer. It has no kernels, and never names suri.
cmake_minimum_required(VERSION 3.25)
project(program LANGUAGES CXX)

if(SUM_IS_INSTALLED)
  find_package(sum REQUIRED)
else()
  add_subdirectory(../library library)
endif()

if(TARGET sum)
  add_executable(program main.cpp)
  target_link_libraries(program PRIVATE sum)
  install(TARGETS program)
endif()
