// The compiled library is written once for all traits structs. It reaches one through this table.
#pragma once

#include <suri/default_api.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri::detail {

/// The calls of a traits struct on untyped handles. Each throws an Error on failure.
class Driver {
 public:
  /// What a stream calls when it reaches a point. `failure` is null unless the device has failed.
  struct Callback {
    void (*run)(Callback* self, const FailedCall* failure) noexcept;
  };

  struct Traits {
    const char* name;
    const char* setup_advice;
    bool is_gpu;
    bool events_outlive_streams;
    bool has_fragile_graphs;
    Index self_staged_bytes;
    bool is_checked;
  };

  explicit Driver(Traits of_backend) : traits{of_backend} {}
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual int device_count() = 0;
  virtual int get_device() = 0;
  /// Selects the device, and returns what `leave_device` needs to undo that.
  virtual std::intptr_t enter_device(int device, int current) = 0;
  virtual void leave_device(std::intptr_t saved) noexcept = 0;
  virtual bool was_reset(int device) noexcept = 0;
  virtual DeviceProperties device_properties(int device) = 0;
  virtual void device_synchronize() = 0;
  /// Like device_synchronize, but invalidates nobody's capture.
  virtual void device_drain() = 0;
  virtual bool enable_peer_access(int peer) = 0;

  virtual void* stream_create(Priority priority) = 0;
  virtual void stream_destroy(void* stream) = 0;
  virtual std::uint64_t stream_id(void* stream) = 0;
  /// Negative if the handle does not tell.
  virtual int stream_device(void* stream) = 0;
  virtual bool stream_is_capturing(void* stream) = 0;
  virtual bool stream_is_done(void* stream) = 0;
  virtual void stream_synchronize(void* stream) = 0;
  virtual void stream_wait_event(void* stream, void* event) = 0;
  virtual void stream_add_callback(void* stream, Callback* callback) = 0;
  virtual void stream_host_function(void* stream, void (*function)(void*), void* data) = 0;
  /// These two are called only where events do not outlive streams.
  virtual void stream_write_value(void* stream, std::uint64_t* flag, std::uint64_t value) = 0;
  virtual void stream_wait_value(void* stream, std::uint64_t* flag, std::uint64_t least) = 0;

  virtual void* event_create(EventKind kind) = 0;
  virtual void event_destroy(void* event) = 0;
  virtual void event_record(void* event, void* stream) = 0;
  virtual bool event_is_done(void* event) = 0;
  virtual void event_synchronize(void* event) = 0;
  virtual std::int64_t event_elapsed(void* start, void* end) = 0;

  /// Null when memory has run out.
  virtual void* allocate(std::size_t bytes, MemoryKind kind) = 0;
  virtual void deallocate(void* pointer, MemoryKind kind) = 0;
  virtual bool deallocate_waits(MemoryKind kind) noexcept = 0;
  virtual MemoryLocation locate(const void* pointer) = 0;
  virtual void copy(void* stream, const void* from, void* to, std::size_t bytes) = 0;
  virtual void copy_box(void* stream, const BoxCopy& copy) = 0;
  virtual void fill_box(void* stream, const BoxFill& fill) = 0;

  virtual void capture_begin(void* stream) = 0;
  virtual std::uint64_t capture_id(void* stream) = 0;
  /// Has `release(data)` called once the graph being captured and all made of it are gone, or never.
  virtual void capture_keep(void* stream, void (*release)(void*), void* data) = 0;
  virtual void capture_end(void*& graph, void* stream) = 0;
  virtual void capture_abandon(void* stream) noexcept = 0;
  virtual void graph_launch(void* graph, void* stream) = 0;
  virtual void graph_destroy(void* graph) = 0;

  virtual void range_push(const char* label) noexcept = 0;
  virtual void range_pop() noexcept = 0;

  const Traits traits;
};

/// `saved` comes in as the current device. A backend with contexts replaces it by the current context.
template <class TApi>
typename TApi::Status enter_device([[maybe_unused]] std::intptr_t* saved, int device) {
  if constexpr (requires { TApi::enter_context(saved, device); }) {
    return typename TApi::Status(TApi::enter_context(saved, device));
  } else {
    return TApi::set_device(device);
  }
}

template <class TApi>
typename TApi::Status leave_device(std::intptr_t saved) {
  if constexpr (requires { TApi::leave_context(saved); }) {
    return typename TApi::Status(TApi::leave_context(saved));
  } else {
    return TApi::set_device(static_cast<int>(saved));
  }
}

template <RuntimeApi TApi>
class DriverFor final : public Driver {
  using Stream = typename TApi::NativeStream;
  using Event = typename TApi::NativeEvent;
  using Graph = typename TApi::NativeGraph;

 public:
  DriverFor()
      : Driver{{TApi::name, TApi::setup_advice, TApi::is_gpu, TApi::events_outlive_streams,
                HasFragileGraphs<TApi>, TApi::self_staged_bytes, CheckedApi<TApi>}} {}

  int device_count() override {
    int count = 0;
    SURI_CHECK(TApi::device_count(&count));
    return count;
  }
  int get_device() override {
    int device = 0;
    SURI_CHECK(TApi::get_device(&device));
    return device;
  }
  std::intptr_t enter_device(int device, int current) override {
    std::intptr_t saved = current;
    SURI_CHECK(detail::enter_device<TApi>(&saved, device));
    return saved;
  }
  void leave_device(std::intptr_t saved) noexcept override {
    SURI_CHECK_NOEXCEPT(detail::leave_device<TApi>(saved));
  }
  bool was_reset([[maybe_unused]] int device) noexcept override {
    if constexpr (requires { TApi::was_reset(device); }) return TApi::was_reset(device);
    return false;
  }
  DeviceProperties device_properties(int device) override {
    DeviceProperties properties{};
    SURI_CHECK(TApi::device_properties(&properties, device));
    return properties;
  }
  void device_synchronize() override { SURI_CHECK(TApi::device_synchronize()); }
  void device_drain() override {
    if constexpr (requires { TApi::device_drain(); }) {
      SURI_CHECK(TApi::device_drain());
    } else {
      device_synchronize();
    }
  }
  bool enable_peer_access(int peer) override {
    bool enabled = false;
    SURI_CHECK(TApi::enable_peer_access(&enabled, peer));
    return enabled;
  }

  void* stream_create(Priority priority) override {
    Stream stream{};
    SURI_CHECK(TApi::stream_create(&stream, priority));
    return stream;
  }
  void stream_destroy(void* stream) override { SURI_CHECK(TApi::stream_destroy(Stream(stream))); }
  std::uint64_t stream_id(void* stream) override {
    std::uint64_t id = 0;
    SURI_CHECK(TApi::stream_id(&id, Stream(stream)));
    return id;
  }
  int stream_device([[maybe_unused]] void* stream) override {
    int device = -1;
    if constexpr (requires { TApi::stream_device(&device, Stream{}); })
      SURI_CHECK(TApi::stream_device(&device, Stream(stream)));
    return device;
  }
  bool stream_is_capturing(void* stream) override {
    bool is_capturing = false;
    SURI_CHECK(TApi::stream_is_capturing(&is_capturing, Stream(stream)));
    return is_capturing;
  }
  bool stream_is_done(void* stream) override {
    return SURI_CHECK_IGNORE(TApi::stream_query(Stream(stream)), TApi::error_not_ready) == TApi::success;
  }
  void stream_synchronize(void* stream) override { SURI_CHECK(TApi::stream_synchronize(Stream(stream))); }
  void stream_wait_event(void* stream, void* event) override {
    SURI_CHECK(TApi::stream_wait_event(Stream(stream), Event(event)));
  }
  void stream_add_callback(void* stream, Callback* callback) override {
    SURI_CHECK(TApi::stream_add_callback(Stream(stream), &call_back, callback));
  }
  void stream_host_function(void* stream, void (*function)(void*), void* data) override {
    SURI_CHECK(TApi::stream_host_function(Stream(stream), function, data));
  }
  void stream_write_value([[maybe_unused]] void* stream, [[maybe_unused]] std::uint64_t* flag,
                          [[maybe_unused]] std::uint64_t value) override {
    if constexpr (!TApi::events_outlive_streams)
      SURI_CHECK(TApi::stream_write_value(Stream(stream), flag, value));
  }
  void stream_wait_value([[maybe_unused]] void* stream, [[maybe_unused]] std::uint64_t* flag,
                         [[maybe_unused]] std::uint64_t least) override {
    if constexpr (!TApi::events_outlive_streams)
      SURI_CHECK(TApi::stream_wait_value(Stream(stream), flag, least));
  }

  void* event_create(EventKind kind) override {
    Event event{};
    SURI_CHECK(TApi::event_create(&event, kind));
    return event;
  }
  void event_destroy(void* event) override { SURI_CHECK(TApi::event_destroy(Event(event))); }
  void event_record(void* event, void* stream) override {
    SURI_CHECK(TApi::event_record(Event(event), Stream(stream)));
  }
  bool event_is_done(void* event) override {
    return SURI_CHECK_IGNORE(TApi::event_query(Event(event)), TApi::error_not_ready) == TApi::success;
  }
  void event_synchronize(void* event) override { SURI_CHECK(TApi::event_synchronize(Event(event))); }
  std::int64_t event_elapsed(void* start, void* end) override {
    std::int64_t nanoseconds = 0;
    SURI_CHECK(TApi::event_elapsed(&nanoseconds, Event(start), Event(end)));
    return nanoseconds;
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    void* pointer = nullptr;
    const auto status = SURI_CHECK_IGNORE(TApi::allocate(&pointer, bytes, kind), TApi::error_out_of_memory);
    return status == TApi::success ? pointer : nullptr;
  }
  void deallocate(void* pointer, MemoryKind kind) override { SURI_CHECK(TApi::deallocate(pointer, kind)); }
  bool deallocate_waits([[maybe_unused]] MemoryKind kind) noexcept override {
    if constexpr (requires { TApi::deallocate_waits(kind); }) return TApi::deallocate_waits(kind);
    return TApi::is_gpu;
  }
  MemoryLocation locate(const void* pointer) override {
    MemoryLocation location{};
    SURI_CHECK(TApi::locate(&location, pointer));
    return location;
  }
  void copy(void* stream, const void* from, void* to, std::size_t bytes) override {
    SURI_CHECK(TApi::copy(Stream(stream), from, to, bytes));
  }
  void copy_box(void* stream, const BoxCopy& copy) override {
    SURI_CHECK(TApi::copy_box(Stream(stream), copy));
  }
  void fill_box(void* stream, const BoxFill& fill) override {
    SURI_CHECK(TApi::fill_box(Stream(stream), fill));
  }

  void capture_begin(void* stream) override { SURI_CHECK(TApi::capture_begin(Stream(stream))); }
  std::uint64_t capture_id(void* stream) override {
    std::uint64_t id = 0;
    SURI_CHECK(TApi::capture_id(&id, Stream(stream)));
    return id;
  }
  void capture_keep([[maybe_unused]] void* stream, [[maybe_unused]] void (*release)(void*),
                    [[maybe_unused]] void* data) override {
    if constexpr (requires { TApi::capture_keep(Stream{}, release, data); })
      SURI_CHECK(TApi::capture_keep(Stream(stream), release, data));
  }
  void capture_end(void*& graph, void* stream) override {
    auto native = Graph(graph);
    const auto status = TApi::capture_end(&native, Stream(stream));
    graph = native;
    detail::check<true>("TApi::capture_end(&graph, stream)", __FILE__, __LINE__, status);
  }
  void capture_abandon(void* stream) noexcept override {
    if (TApi::capture_end(nullptr, Stream(stream)) != TApi::success) TApi::clear_last_error();
  }
  void graph_launch(void* graph, void* stream) override {
    SURI_CHECK(TApi::graph_launch(Graph(graph), Stream(stream)));
  }
  void graph_destroy(void* graph) override { SURI_CHECK(TApi::graph_destroy(Graph(graph))); }

  void range_push(const char* label) noexcept override { TApi::range_push(label); }
  void range_pop() noexcept override { TApi::range_pop(); }

 private:
  static void call_back(Stream /*stream*/, typename TApi::Status status, void* data) {
    auto* callback = static_cast<Callback*>(data);
    if (status == TApi::success) return callback->run(callback, nullptr);
    const FailedCall failure = detail::describe(status, "work before a callback", Site::here(), -1);
    callback->run(callback, &failure);
  }
};

/// The pools and other state of one traits struct. It is never destroyed, so handles outlive main.
class Runtime;

/// Makes the runtime in `slot` unless another thread has.
Runtime& start_runtime(Runtime*& slot, Driver* (*make_driver)());

// Unconstrained, as GCC and Clang mangle a constrained template's name differently.
template <class TApi>
Runtime& runtime() {
  static Runtime* slot = nullptr;
  if (Runtime* started = __atomic_load_n(&slot, __ATOMIC_ACQUIRE)) return *started;
  return detail::start_runtime(slot, []() -> Driver* { return new DriverFor<TApi>; });
}

// The backends' libraries hold these, so that all of a process's libraries share one runtime for each.
extern template Runtime& runtime<CpuApi>();
extern template Runtime& runtime<BackendApi>();
#if defined(SURI_CHECKED)
extern template Runtime& runtime<Checked<CpuApi>>();
extern template Runtime& runtime<Checked<BackendApi>>();
#endif

}  // namespace suri::detail

#include <suri/base/restore_macros.inc>
