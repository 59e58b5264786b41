// Every member of a traits struct, and what it must do. The RuntimeApi concept, ApiCall, Intercepted and the
// library's table of a backend are all made from this list. Most functions mean what CUDA's do.
//
//   SURI_VALUE(need, type, name)
//   SURI_CALL(need, name, parameters...)           returns a Status, so Faulty can fail it
//   SURI_QUERY(need, result, name, parameters...)  cannot fail
//
// members.hpp explains the needs, and the types that stand for a backend's own: Status, Stream, Event, Graph,
// Callback, Out<T> and InOut<T>. A comment is about the next entry, unless it says more.

SURI_VALUE(always, BackendId, backend)
SURI_VALUE(always, const char*, name)
// What a user can do when there is no device.
SURI_VALUE(always, const char*, setup_advice)
// Whether it runs kernels on a device, or loops on the host.
SURI_VALUE(always, bool, is_gpu)
// False if an event cannot be used once the stream that it was recorded on is gone or capturing.
SURI_VALUE(always, bool, events_outlive_streams)
// The size up to which `copy` reads ordinary memory at once and does not wait, or 0.
SURI_VALUE(always, Index, self_staged_bytes)
// Graphs need the care that docs/amd.md describes. `capture_end` is then never asked to update one.
SURI_VALUE(optional, bool, has_fragile_graphs)
// Set by Checked.
SURI_VALUE(optional, bool, checks_order)
// The observer that Checked brings with it.
SURI_QUERY(optional, Observer*, own_observer)

// Errors.
SURI_VALUE(always, Status, success)
SURI_VALUE(always, Status, error_not_ready)
SURI_VALUE(always, Status, error_invalid_value)
SURI_VALUE(always, Status, error_invalid_device)
SURI_VALUE(always, Status, error_out_of_memory)
SURI_VALUE(always, Status, error_device_fault)
SURI_QUERY(always, const char*, error_name, Status)
SURI_QUERY(always, const char*, error_description, Status)
// Gives `device_fault` for exactly the sticky errors.
SURI_QUERY(always, ErrorKind, error_kind, Status)
SURI_QUERY(always, void, clear_last_error)

// Devices. A call that names none is about the thread's current one.
// Gives 0, and succeeds, where there is no driver.
SURI_CALL(always, device_count, Out<int>)
SURI_CALL(always, get_device, Out<int>)
SURI_CALL(always, set_device, int)
SURI_CALL(always, device_properties, Out<DeviceProperties>, int /*device*/)
SURI_CALL(always, memory_info, Out<MemoryInfo>)
SURI_CALL(always, device_synchronize)
// Says whether kernels can now use the peer's memory.
SURI_CALL(always, enable_peer_access, Out<bool>, int /*peer*/)
// Waits for the device, and invalidates no capture. Without it: `device_synchronize`.
SURI_CALL(optional, device_drain)
// The next two select a device, and restore exactly what was current. Without them: `set_device`.
SURI_CALL(optional, enter_context, InOut<std::intptr_t> /*saved*/, int /*device*/)
SURI_CALL(optional, leave_context, std::intptr_t /*saved*/)
// Whether a device has lost all that suri made on it.
SURI_QUERY(optional, bool, was_reset, int /*device*/)

// Streams. A null handle is the default stream.
// Makes a stream that does not synchronize with the default one.
SURI_CALL(always, stream_create, Out<Stream>, Priority)
SURI_CALL(always, stream_destroy, Stream)
// Is only called on an idle stream. A new one is `asynchronous`.
SURI_CALL(optional, stream_set_execution, Stream, Execution)
// A number that no other stream with that handle has had; or 0, if `stream_destroy` waits for the work.
SURI_CALL(always, stream_id, Out<std::uint64_t>, Stream)
// Must be safe while another thread ends the capture, which `stream_id` and `capture_id` need not be.
SURI_CALL(always, stream_is_capturing, Out<bool>, Stream)
SURI_CALL(always, stream_query, Stream)
SURI_CALL(always, stream_synchronize, Stream)
SURI_CALL(always, stream_wait_event, Stream, Event)
// Calls back after a fault too, with the error.
SURI_CALL(always, stream_add_callback, Stream, Callback, void* /*data*/)
SURI_CALL(always, stream_host_function, Stream, HostFunction, void* /*data*/)
// The next two store a number to pinned memory, and make the stream wait until the number is at least so
// high.
SURI_CALL(for_flags, stream_write_value, Stream, std::uint64_t* /*flag*/, std::uint64_t)
SURI_CALL(for_flags, stream_wait_value, Stream, std::uint64_t* /*flag*/, std::uint64_t)
// Sets the stream's device, if the handle has one. Otherwise suri takes the device that the user names.
SURI_CALL(optional, stream_device, InOut<int>, Stream)
// For a backend that has other handles than null for its default streams.
SURI_QUERY(optional, bool, is_default_stream, Stream)

// Events.
SURI_CALL(always, event_create, Out<Event>, EventKind)
SURI_CALL(always, event_destroy, Event)
SURI_CALL(always, event_record, Event, Stream)
SURI_CALL(always, event_query, Event)
SURI_CALL(always, event_synchronize, Event)
SURI_CALL(always, event_elapsed, Out<std::int64_t> /*nanoseconds*/, Event /*start*/, Event /*end*/)

// Memory.
// Aligns to 256 bytes. Pinned memory is coherent, and mapped into every device.
SURI_CALL(always, allocate, Out<void*>, std::size_t /*bytes*/, MemoryKind)
SURI_CALL(always, deallocate, void*, MemoryKind)
// Whether a free waits for the device. Without it: `is_gpu`.
SURI_QUERY(optional, bool, deallocate_waits, MemoryKind)
// Gives `ordinary`, and succeeds, for a pointer that it does not know.
SURI_CALL(always, locate, Out<MemoryLocation>, const void*)
SURI_CALL(always, copy, Stream, const void* /*from*/, void* /*to*/, std::size_t /*bytes*/)
// The next two take boxes of any rank and strides, and leave the gaps alone.
SURI_CALL(always, copy_box, Stream, const BoxCopy&)
SURI_CALL(always, fill_box, Stream, const BoxFill&)

// Launches.
SURI_CALL(on_host, launch_loop, Stream, const HostLoop&)
SURI_CALL(on_gpu, launch_kernel, Stream, const KernelLaunch&)
SURI_CALL(on_gpu, kernel_limits, Out<KernelLimits>, const void* /*kernel*/)
SURI_CALL(on_gpu, kernel_allow_shared, const void* /*kernel*/, std::size_t /*bytes*/)
SURI_VALUE(on_gpu, GridLimits, grid_limits)

// Graphs.
SURI_CALL(always, capture_begin, Stream)
// The same number, not 0, for all streams in one capture.
SURI_CALL(always, capture_id, Out<std::uint64_t>, Stream)
// Makes the graph, updates it if there is one, or discards the capture if the pointer is null. It leaves no
// stream capturing, even on a failure.
SURI_CALL(always, capture_end, InOut<Graph>, Stream)
// Has the function called once the graph being captured and all its executable graphs are gone. Without it,
// memory that suri uses in a native capture is kept until the process ends.
SURI_CALL(optional, capture_keep, Stream, HostFunction /*release*/, void* /*data*/)
SURI_CALL(always, graph_launch, Graph, Stream)
SURI_CALL(always, graph_destroy, Graph)

// The vendor's profiler.
SURI_QUERY(always, void, range_push, const char* /*label*/)
SURI_QUERY(always, void, range_pop)

#undef SURI_VALUE
#undef SURI_CALL
#undef SURI_QUERY
