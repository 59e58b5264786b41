add_library(suri
  ../backends/cpu/crew.cpp
  ../backends/cpu/graphs.cpp
  ../backends/cpu/host_threads.cpp
  ../backends/cpu/memory.cpp
  ../backends/cpu/queue.cpp
  ../backends/cpu/settings.cpp
  ../backends/cpu/spin.cpp
  ../backends/cpu/status.cpp
  ../backends/cpu/streams.cpp
  ../backends/cpu/tbb_workers.cpp
  ../backends/cpu/transfer.cpp
  algorithm/operands.cpp
  base/box.cpp
  base/error.cpp
  base/extents.cpp
  base/process.cpp
  kernel/for_each.cpp
  kernel/launch.cpp
  memory/buffer.cpp
  memory/copy.cpp
  memory/staging.cpp
  memory/view.cpp
  observers/checker/checker.cpp
  observers/checker/clock.cpp
  observers/checker/history.cpp
  observers/checker/reach.cpp
  observers/checker/report.cpp
  observers/checker/type_map.cpp
  observers/timeline/trace_file.cpp
  observers/timeline/tracer.cpp
  runtime/borrowed_stream.cpp
  runtime/capture.cpp
  runtime/device.cpp
  runtime/event.cpp
  runtime/event_pool.cpp
  runtime/event_waits.cpp
  runtime/fences.cpp
  runtime/graph.cpp
  runtime/host_task.cpp
  runtime/operation.cpp
  runtime/polled_record.cpp
  runtime/pools/address_index.cpp
  runtime/pools/allocation.cpp
  runtime/pools/arena.cpp
  runtime/pools/pool.cpp
  runtime/range.cpp
  runtime/runtime.cpp
  runtime/runtimes.cpp
  runtime/stream.cpp
  runtime/stream_pool.cpp
  runtime/stream_state.cpp)
add_library(suri::suri ALIAS suri)
suri_own_target(suri)

set_target_properties(suri PROPERTIES OUTPUT_NAME suri-${SURI_BACKEND} POSITION_INDEPENDENT_CODE ON)
target_compile_features(suri PUBLIC cxx_std_20)
target_compile_options(suri PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)
set_source_files_properties(../backends/cpu/tbb_workers.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
target_include_directories(suri
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE . ..)
foreach(folder IN ITEMS cpu gpu cuda hip)
  target_include_directories(suri PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/backends/${folder}/include>)
endforeach()
target_link_libraries(suri PUBLIC Boost::headers TBB::tbb Threads::Threads PRIVATE ${CMAKE_DL_LIBS})

if(SURI_CHECKED)
  target_compile_definitions(suri PUBLIC SURI_CHECKED)
  target_sources(suri PRIVATE observers/checker/block_memory.cpp observers/checker/fibers.cpp observers/checker/loop_origin.cpp
    observers/checker/poison.cpp observers/checker/snapshots.cpp)
  target_link_libraries(suri PRIVATE Boost::context)
endif()
if(NOT SURI_BACKEND STREQUAL "cpu")
  string(TOUPPER ${SURI_BACKEND} backend)
  target_compile_definitions(suri PUBLIC SURI_BACKEND_${backend})
  target_sources(suri PRIVATE ../backends/gpu/api.cpp ../backends/${SURI_BACKEND}/vendor.cpp)
  suri_kernel_sources(suri ../backends/gpu/flag_kernels.cpp ../backends/gpu/transfer_kernels.cpp)
endif()
if(SURI_BACKEND STREQUAL "cuda")
  target_sources(suri PRIVATE ../backends/cuda/contexts.cpp ../backends/cuda/device_memory.cpp ../backends/cuda/direct.cpp)
endif()
if(suri_kernel_language STREQUAL "CUDA")
  # Shared, so that all libraries in a process have one runtime and one last error.
  target_link_libraries(suri PUBLIC CUDA::cudart)
  if(SURI_BACKEND STREQUAL "hip")
    # HIP 5 declares its graph calls only to nvcc.
    suri_kernel_sources(suri ../backends/gpu/api.cpp ../backends/hip/vendor.cpp ../backends/hip/on_nvidia.cpp)
    target_compile_definitions(suri PUBLIC __HIP_PLATFORM_NVIDIA__)
    target_link_libraries(suri PUBLIC suri::hip_headers)
  endif()
elseif(suri_kernel_language STREQUAL "HIP")
  target_sources(suri PRIVATE ../backends/hip/on_amd.cpp)
  suri_kernel_sources(suri ../backends/hip/graphs_on_amd.cpp)
  if(SURI_ROCTX_LIBRARY MATCHES "rocprofiler-sdk")
    target_compile_definitions(suri PRIVATE SURI_HAS_ROCPROFILER_SDK)
  endif()
  target_link_libraries(suri PUBLIC hip::host PRIVATE suri::roctx)
endif()
