# The core library, suri::cpu: these sources and those of backends/cpu. It is compiled once, for no GPU, and
# every GPU backend's library links it.
suri_backend_library(cpu)
target_sources(suri_cpu PRIVATE
  algorithm/operands.cpp
  base/box.cpp
  base/error.cpp
  base/extents.cpp
  base/instruction_set.cpp
  base/overlap.cpp
  base/process.cpp
  base/tiling.cpp
  kernel/cache_tiles.cpp
  kernel/for_each.cpp
  kernel/loop_order.cpp
  kernel/launch.cpp
  kernel/vector_math.cpp
  memory/buffer.cpp
  memory/columns.cpp
  memory/copy.cpp
  memory/lent_memory.cpp
  memory/remote_copy.cpp
  memory/resize.cpp
  memory/staging.cpp
  memory/streaming_copy.cpp
  memory/view.cpp
  memory/view_as.cpp
  observers/checker/checker.cpp
  observers/checker/clock.cpp
  observers/checker/history.cpp
  observers/checker/reach.cpp
  observers/checker/report.cpp
  observers/checker/type_map.cpp
  observers/timeline/timeline.cpp
  observers/timeline/trace_file.cpp
  observers/timeline/tracer.cpp
  runtime/borrowed_stream.cpp
  runtime/capture.cpp
  runtime/current_call.cpp
  runtime/device.cpp
  runtime/event.cpp
  runtime/event_pool.cpp
  runtime/event_waits.cpp
  runtime/graph.cpp
  runtime/host_task.cpp
  runtime/input_errors.cpp
  runtime/input_records.cpp
  runtime/loan.cpp
  runtime/observation.cpp
  runtime/observers.cpp
  runtime/operation.cpp
  runtime/polled_record.cpp
  runtime/pools/address_index.cpp
  runtime/pools/allocation.cpp
  runtime/pools/arena.cpp
  runtime/pools/block_cache.cpp
  runtime/pools/imports.cpp
  runtime/pools/pool.cpp
  runtime/progress_events.cpp
  runtime/range.cpp
  runtime/reach.cpp
  runtime/runtime.cpp
  runtime/runtimes.cpp
  runtime/stream.cpp
  runtime/stream_pool.cpp
  runtime/stream_state.cpp)

# Its functions stand in for calls that a compiler would inline, so they are fast in every build. It must not meet
# the declarations that promise their variants for vectors.
set_source_files_properties(kernel/vector_math.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-fno-lto;-fno-fast-math;-ffp-contract=off;-fno-math-errno;-fno-plt" SKIP_UNITY_BUILD_INCLUSION ON)

target_compile_features(suri_cpu PUBLIC cxx_std_20)
target_include_directories(suri_cpu
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(suri_cpu PUBLIC Boost::headers Threads::Threads)
# suri's threads and pending work outlive any call, so dlclose must leave their code mapped.
target_link_options(suri_cpu PUBLIC "$<HOST_LINK:LINKER:-znodelete>")

if(SURI_CHECKED)
  target_compile_definitions(suri_cpu PUBLIC SURI_CHECKED)
  target_sources(suri_cpu PRIVATE observers/checker/block_memory.cpp observers/checker/fibers.cpp observers/checker/loop_origin.cpp
    observers/checker/poison.cpp observers/checker/snapshots.cpp)
  target_link_libraries(suri_cpu PRIVATE Boost::context)
endif()
