# The CPU backend is part of the core library, since GPU backends stage their copies on its threads.
target_sources(suri_cpu PRIVATE
  borrowed_team.cpp
  compress.cpp
  core_limits.cpp
  cores.cpp
  deferral_watch.cpp
  graphs.cpp
  host_threads.cpp
  items.cpp
  loop_history.cpp
  memory.cpp
  number_sort.cpp
  open_mp.cpp
  own_threads.cpp
  partition.cpp
  queue.cpp
  scheduler.cpp
  settings.cpp
  spin.cpp
  status.cpp
  streams.cpp
  tbb_workers.cpp
  transfer.cpp
  transpose.cpp)
set_property(SOURCE tbb_workers.cpp TARGET_DIRECTORY suri_cpu PROPERTY COMPILE_OPTIONS -fno-sanitize=thread)
target_include_directories(suri_cpu PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(suri_cpu PUBLIC TBB::tbb PRIVATE hwy::hwy_contrib)
