add_library(suri
  backends/cpu/crew.cpp
  backends/cpu/graphs.cpp
  backends/cpu/host_threads.cpp
  backends/cpu/memory.cpp
  backends/cpu/queue.cpp
  backends/cpu/settings.cpp
  backends/cpu/spin.cpp
  backends/cpu/status.cpp
  backends/cpu/streams.cpp
  backends/cpu/tbb_workers.cpp
  backends/cpu/transfer.cpp
  checked/checker.cpp
  checked/clock.cpp
  checked/history.cpp
  checked/reach.cpp
  checked/report.cpp
  checked/type_map.cpp
  core/borrowed_stream.cpp
  core/capture.cpp
  core/device.cpp
  core/error.cpp
  core/event.cpp
  core/event_pool.cpp
  core/event_waits.cpp
  core/fences.cpp
  core/graph.cpp
  core/host_task.cpp
  core/operation.cpp
  core/polled_record.cpp
  core/process.cpp
  core/runtime.cpp
  core/runtimes.cpp
  core/stream.cpp
  core/stream_pool.cpp
  core/stream_state.cpp
  kernel/for_each.cpp
  kernel/launch.cpp
  kernel/operands.cpp
  memory/address_index.cpp
  memory/allocation.cpp
  memory/arena.cpp
  memory/buffer.cpp
  memory/copy.cpp
  memory/pool.cpp
  memory/region.cpp
  memory/staging.cpp
  trace/range.cpp
  trace/trace_file.cpp
  trace/tracer.cpp)
add_library(suri::suri ALIAS suri)
suri_own_target(suri)

set_target_properties(suri PROPERTIES OUTPUT_NAME suri-${SURI_BACKEND} POSITION_INDEPENDENT_CODE ON)
target_compile_features(suri PUBLIC cxx_std_20)
target_compile_options(suri PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
set_source_files_properties(backends/cpu/tbb_workers.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
target_include_directories(suri
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE .)
target_link_libraries(suri PUBLIC Boost::headers TBB::tbb Threads::Threads PRIVATE ${CMAKE_DL_LIBS})

if(SURI_CHECKED)
  target_compile_definitions(suri PUBLIC SURI_CHECKED)
  target_sources(suri PRIVATE checked/block_memory.cpp checked/fibers.cpp checked/loop_origin.cpp
    checked/poison.cpp checked/snapshots.cpp)
  target_link_libraries(suri PRIVATE Boost::context)
endif()
if(NOT SURI_BACKEND STREQUAL "cpu")
  string(TOUPPER ${SURI_BACKEND} backend)
  target_compile_definitions(suri PUBLIC SURI_BACKEND_${backend})
  target_sources(suri PRIVATE backends/gpu/api.cpp backends/${SURI_BACKEND}/vendor.cpp)
  suri_kernel_sources(suri backends/gpu/flag_kernels.cpp backends/gpu/transfer_kernels.cpp)
endif()
if(SURI_BACKEND STREQUAL "cuda")
  target_sources(suri PRIVATE backends/cuda/contexts.cpp backends/cuda/device_memory.cpp backends/cuda/direct.cpp)
endif()
if(suri_kernel_language STREQUAL "CUDA")
  # Shared, so that all libraries in a process have one runtime and one last error.
  target_link_libraries(suri PUBLIC CUDA::cudart)
  if(SURI_BACKEND STREQUAL "hip")
    # HIP 5 declares its graph calls only to nvcc.
    suri_kernel_sources(suri backends/gpu/api.cpp backends/hip/vendor.cpp backends/hip/on_nvidia.cpp)
    target_compile_definitions(suri PUBLIC __HIP_PLATFORM_NVIDIA__)
    target_link_libraries(suri PUBLIC suri::hip_headers)
  endif()
elseif(suri_kernel_language STREQUAL "HIP")
  target_sources(suri PRIVATE backends/hip/on_amd.cpp)
  suri_kernel_sources(suri backends/hip/graphs_on_amd.cpp)
  if(SURI_ROCTX_LIBRARY MATCHES "rocprofiler-sdk")
    target_compile_definitions(suri PRIVATE SURI_HAS_ROCPROFILER_SDK)
  endif()
  target_link_libraries(suri PUBLIC hip::host PRIVATE suri::roctx)
endif()
