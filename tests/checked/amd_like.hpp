// A backend that behaves as AMD's runtime does where that differs from NVIDIA's. `AmdRuntime` is the
// bare runtime, and `AmdLike` has the HIP backend's own mends on top.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <suri/intercepted.hpp>

#include "backends/hip/callback_watch.hpp"
#include "checked/amd_like_captures.hpp"

struct AmdRuntime : suri::Intercepted<suri::BackendApi, AmdRuntime, AmdStatus> {
  using Base = suri::BackendApi;
  using Status = AmdStatus;
  using Callback = void (*)(NativeStream, Status, void*);

  static constexpr bool events_outlive_streams = false;

  static constexpr auto success = Status(Base::success);
  static constexpr auto error_not_ready = Status(Base::error_not_ready);
  static constexpr auto error_invalid_value = Status(Base::error_invalid_value);
  static constexpr auto error_invalid_device = Status(Base::error_invalid_device);
  static constexpr auto error_out_of_memory = Status(Base::error_out_of_memory);
  static constexpr auto error_device_fault = Status(Base::error_device_fault);

  static const char* error_name(Status status) noexcept {
    return is_of_capture(status) ? "capture_error" : Base::error_name(Base::Status(status));
  }
  static const char* error_description(Status status) noexcept {
    if (status == Status::unjoined) return "a stream that forked from the capture was not joined back";
    return is_of_capture(status) ? "not permitted in a capture"
                                 : Base::error_description(Base::Status(status));
  }
  static suri::ErrorKind error_kind(Status status) noexcept {
    return is_of_capture(status) ? suri::ErrorKind::invalid_state : Base::error_kind(Base::Status(status));
  }
  static void clear_last_error() noexcept {
    Base::clear_last_error();
    last_error = success;
  }

  /// Streams have no identity.
  static Status stream_id(std::uint64_t* id, NativeStream /*stream*/) noexcept {
    *id = 0;
    return last_error = success;
  }

  /// It waits for the stream's work.
  static Status stream_destroy(NativeStream stream) {
    if (stream != nullptr) static_cast<void>(Base::stream_synchronize(stream));
    return Intercepted::stream_destroy(stream);
  }

  static bool deallocate_waits(suri::MemoryKind /*kind*/) noexcept { return true; }

  static Status deallocate(void* pointer, suri::MemoryKind kind) {
    return device_drain() == success ? Intercepted::deallocate(pointer, kind) : last_error;
  }

  /// A free waits for the device, and invalidates no capture.
  static Status device_drain() { return last_error = Status(drain<Base>()); }

  static Status stream_is_capturing(bool* is_capturing, NativeStream stream) {
    if (Intercepted::stream_is_capturing(is_capturing, stream) != success) return last_error;
    const std::scoped_lock lock{AmdCaptures::mutex()};
    *is_capturing = AmdCaptures::is_capturing(stream);
    return success;
  }

  /// A callback is handed success, or never runs.
  static Status stream_add_callback(NativeStream stream, Callback callback, void* data) {
    using Target = std::pair<Callback, void*>;
    auto target = std::make_unique<Target>(callback, data);
    const auto relay = [](NativeStream on, Base::Status status, void* held) {
      const std::unique_ptr<Target> to{static_cast<Target*>(held)};
      status == Base::success ? to->first(on, success, to->second) : void(fault = Status(status));
    };
    if (Intercepted::stream_add_callback(stream, +relay, target.get()) == success) {
      static_cast<void>(target.release());
      ++callbacks;
    }
    return last_error;
  }

  static Status stream_wait_event(NativeStream stream, NativeEvent event) {
    const std::scoped_lock lock{AmdCaptures::mutex()};
    if (AmdCaptures::is_captured(event)) {
      if (Intercepted::stream_wait_event(stream, event) == success) AmdCaptures::wait(stream, event);
      return last_error;
    }
    const NativeStream source = records().stream_of[event];
    if (AmdCaptures::is_capturing(source)) return last_error = Status::illegal_in_capture;
    // The wait is skipped for a stream that is gone, and left out of a graph.
    if (source == destroyed() || AmdCaptures::is_capturing(stream)) return last_error = success;
    return Intercepted::stream_wait_event(stream, event);
  }

  /// It spins, whatever the event's kind.
  static Status event_synchronize(NativeEvent event) {
    while (event_query(event) == error_not_ready) continue;
    return last_error;
  }

  static Status capture_begin(NativeStream stream) try {
    const std::scoped_lock lock{AmdCaptures::mutex()};
    AmdCaptures::begin(stream);
    return last_error = success;
  } catch (const AmdCaptures::Failure& failure) {
    return last_error = failure.status;
  }

  static Status capture_end(NativeGraph* graph, NativeStream stream) try {
    const std::scoped_lock lock{AmdCaptures::mutex()};
    const AmdCaptures::Graph recorded = AmdCaptures::end(stream);
    if (graph != nullptr) *graph = AmdCaptures::instantiate(recorded);
    AmdCaptures::destroy(recorded);
    return last_error = success;
  } catch (const AmdCaptures::Failure& failure) {
    return last_error = failure.status;
  }

  /// The real backend orders a graph's launches, so this finds out whether anything else did.
  static Status graph_launch(NativeGraph graph, NativeStream stream) {
    const std::scoped_lock lock{AmdCaptures::mutex()};
    if (AmdCaptures::has_defect(graph)) AmdMishaps::note("a graph with two roots or a memset was launched");
    Launches& launches = records().launches[graph];
    const auto start = [](void* counts) {
      if (static_cast<Launches*>(counts)->running++ > 0) AmdMishaps::note("launches of one graph overlapped");
    };
    const auto finish = [](void* counts) {
      --static_cast<Launches*>(counts)->running;
      --static_cast<Launches*>(counts)->pending;
    };
    if (Intercepted::stream_host_function(stream, +start, &launches) != success) return last_error;
    ++launches.pending;
    const Status status = Intercepted::graph_launch(graph, stream);
    return Intercepted::stream_host_function(stream, +finish, &launches) == success ? last_error = status
                                                                                    : last_error;
  }

  /// Every status is stored: success and not-ready too.
  template <suri::ApiCall Call, class Proceed, class... Arguments>
  static Status intercept(Proceed proceed, const Arguments&... arguments) {
    std::unique_lock lock{AmdCaptures::mutex()};
    if (const Status refusal = before<Call>(arguments...); refusal != success) return last_error = refusal;
    lock.unlock();
    return last_error = Status(proceed());
  }

  static inline thread_local Status last_error = success;
  /// The fault that has kept a callback from running.
  static inline std::atomic<Status> fault{success};
  /// Each of these stalls its stream.
  static inline std::atomic<int> callbacks{0};

 private:
  struct Launches {
    std::atomic<int> pending{0};
    std::atomic<int> running{0};
  };

  struct Records {
    /// The stream that each event was last recorded on.
    std::map<NativeEvent, NativeStream> stream_of;
    /// A record takes a while even on an idle stream.
    std::set<NativeStream> recording;
    std::map<NativeGraph, Launches> launches;
  };

  static Records& records() {
    static Records& never_destroyed = *new Records;
    return never_destroyed;
  }

  template <class TApi>
  static typename TApi::Status drain() {
    if constexpr (requires { TApi::device_drain(); }) {
      return TApi::device_drain();
    } else {
      return TApi::device_synchronize();
    }
  }

  static NativeStream destroyed() { return reinterpret_cast<NativeStream>(&records()); }
  static bool is_of_capture(Status status) { return status >= Status::unjoined; }
  static Status unless(bool is_illegal) { return is_illegal ? Status::illegal_in_capture : success; }

  template <suri::ApiCall Call, class... Arguments>
  static Status before([[maybe_unused]] const Arguments&... arguments) {
    using Is = suri::ApiCall;
    constexpr bool adds_node = Call == Is::launch_kernel || Call == Is::launch_loop || Call == Is::copy ||
                               Call == Is::copy_box || Call == Is::fill_box ||
                               Call == Is::stream_host_function;
    if constexpr (adds_node) AmdCaptures::add_node(first_of(arguments...), Call == Is::fill_box);
    if constexpr (Call == Is::deallocate)
      return first_of(arguments...) != nullptr ? success : error_invalid_value;
    if constexpr (Call == Is::launch_kernel) return fits_grid(arguments...) ? success : error_invalid_value;
    if constexpr (Call == Is::event_query) return read_stream_of(arguments...);
    if constexpr (Call == Is::stream_query) return query(arguments...);
    if constexpr (Call == Is::stream_synchronize) records().recording.erase(arguments...);
    if constexpr (Call == Is::stream_synchronize || Call == Is::stream_add_callback)
      return unless(AmdCaptures::invalidate(first_of(arguments...)));
    if constexpr (Call == Is::device_synchronize)
      return records().recording.clear(), unless(AmdCaptures::invalidate_all());
    if constexpr (Call == Is::event_record) note_record(arguments...);
    if constexpr (Call == Is::event_destroy)
      records().stream_of.erase(arguments...), AmdCaptures::forget(arguments...);
    if constexpr (Call == Is::stream_destroy) note_destroyed(arguments...);
    if constexpr (Call == Is::graph_destroy) note_destroyed(arguments...);
    return success;
  }

  static auto first_of(const auto& first, const auto&... /*rest*/) { return first; }

  /// The threads along each axis are counted in 32 bits.
  template <class Launch>
  static bool fits_grid(NativeStream /*stream*/, const Launch& launch) {
    for (int axis = 0; axis < 3; ++axis) {
      if (std::uint64_t{launch.grid[axis]} * launch.block[axis] > UINT32_MAX) return false;
    }
    return true;
  }

  static Status read_stream_of(NativeEvent event) {
    const NativeStream stream = records().stream_of[event];
    if (stream == destroyed()) {
      AmdMishaps::note("an event was asked about after its stream had been destroyed");
      return error_invalid_value;
    }
    records().recording.erase(stream);
    return unless(AmdCaptures::invalidate(stream));
  }

  static Status query(NativeStream stream) {
    if (AmdCaptures::invalidate(stream)) return Status::illegal_in_capture;
    return records().recording.erase(stream) > 0 ? error_not_ready : success;
  }

  static void note_record(NativeEvent event, NativeStream stream) {
    records().stream_of[event] = stream;
    if (!AmdCaptures::is_capturing(stream)) records().recording.insert(stream);
    AmdCaptures::record(event, stream);
  }

  static void note_destroyed(NativeStream stream) {
    records().recording.erase(stream);
    for (auto& [event, recorded_on] : records().stream_of) {
      if (stream != nullptr && recorded_on == stream) recorded_on = destroyed();
    }
  }

  static void note_destroyed(NativeGraph graph) {
    if (records().launches[graph].pending > 0)
      AmdMishaps::note("a graph was destroyed under a pending launch");
    AmdCaptures::forget(graph);
  }
};

struct AmdLike : AmdRuntime {
  static constexpr bool has_fragile_graphs = true;
  static constexpr suri::GridLimits grid_limits{{INT32_MAX, 65535, 65535}, {1024, 1024, 64}, UINT32_MAX};

  static Status stream_add_callback(NativeStream stream, Callback callback, void* data) {
    return suri::rocm::CallbackWatch<Callbacks>::add(stream, callback, data);
  }

  static Status capture_end(NativeGraph* graph, NativeStream stream) {
    if (graph != nullptr && *graph != nullptr) AmdMishaps::note("a graph was updated in place");
    const std::scoped_lock lock{AmdCaptures::mutex()};
    return last_error = suri::rocm::CaptureEnd<AmdCaptures>::run(graph, stream);
  }

 private:
  struct Callbacks {
    using Status = AmdStatus;
    using Stream = NativeStream;
    static constexpr Status success = AmdRuntime::success;
    static constexpr auto add_callback = AmdRuntime::stream_add_callback;
    static Status fault() { return AmdRuntime::fault; }
  };
};

template <>
struct suri::detail::ApiOfStatus<AmdStatus> {
  using Type = AmdLike;
  using Yield = AmdStatus;
};

[[gnu::destructor]] static void fail_if_amd_would_have_failed() {
  if (AmdMishaps::count == 0) return;
  static_cast<void>(
      std::fprintf(stderr, "on ROCm this would have gone wrong: %s\n", AmdMishaps::latest.load()));
  std::_Exit(EXIT_FAILURE);
}
