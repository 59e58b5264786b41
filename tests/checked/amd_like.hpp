// A backend that behaves as AMD's runtime does where that differs from NVIDIA's.
#pragma once

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <suri/default_api.hpp>
#include <suri/intercepted.hpp>

/// A type of its own, so that a check clears this backend's last error.
enum class AmdStatus {};

struct AmdLike : suri::Intercepted<suri::BackendApi, AmdLike, AmdStatus> {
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

  static const char* error_name(Status status) noexcept { return Base::error_name(Base::Status(status)); }
  static const char* error_description(Status status) noexcept {
    return Base::error_description(Base::Status(status));
  }
  static suri::ErrorKind error_kind(Status status) noexcept { return Base::error_kind(Base::Status(status)); }
  static void clear_last_error() noexcept {
    Base::clear_last_error();
    last_error = success;
  }

  /// Streams have no identity.
  static Status stream_id(std::uint64_t* id, NativeStream /*stream*/) noexcept {
    *id = 0;
    return last_error = success;
  }

  static Status stream_add_callback(NativeStream stream, Callback callback, void* data) {
    using Target = std::pair<Callback, void*>;
    auto target = std::make_unique<Target>(callback, data);
    const auto relay = [](NativeStream on, Base::Status status, void* held) {
      const std::unique_ptr<Target> to{static_cast<Target*>(held)};
      to->first(on, Status(status), to->second);
    };
    if (Intercepted::stream_add_callback(stream, +relay, target.get()) == success) {
      static_cast<void>(target.release());
    }
    return last_error;
  }

  /// Every status is stored: success and not-ready too.
  template <suri::ApiCall Call, class Proceed, class... Arguments>
  static Status intercept(Proceed proceed, const Arguments&... arguments) {
    if (!admits<Call>(arguments...)) return last_error = error_invalid_value;
    return last_error = Status(proceed());
  }

  static inline thread_local Status last_error = success;
  /// Calls that would have crashed. Unless a test takes them back, they fail the process at its end.
  static inline std::atomic<int> crashes{0};

 private:
  struct Records {
    std::mutex mutex;
    /// The stream that each event was last recorded on, or `destroyed`.
    std::map<const void*, const void*> stream_of;
  };
  static constexpr const void* destroyed = &crashes;

  static Records& records() {
    static Records& never_destroyed = *new Records;
    return never_destroyed;
  }

  template <suri::ApiCall Call, class... Arguments>
  static bool admits([[maybe_unused]] const Arguments&... arguments) {
    using Is = suri::ApiCall;
    if constexpr (Call == Is::deallocate) return is_not_null(arguments...);
    if constexpr (Call == Is::launch_kernel) return fits_grid(arguments...);
    if constexpr (Call == Is::event_query || Call == Is::event_synchronize) return has_stream(arguments...);
    if constexpr (Call == Is::event_elapsed) return have_streams(arguments...);
    if constexpr (Call == Is::event_record) note_record(arguments...);
    if constexpr (Call == Is::event_destroy) note_event_destroyed(arguments...);
    if constexpr (Call == Is::stream_destroy) note_stream_destroyed(arguments...);
    return true;
  }

  static bool is_not_null(const void* pointer, suri::MemoryKind /*kind*/) { return pointer != nullptr; }

  /// The threads along each axis are counted in 32 bits.
  template <class Launch>
  static bool fits_grid(NativeStream /*stream*/, const Launch& launch) {
    for (int axis = 0; axis < 3; ++axis) {
      if (std::uint64_t{launch.grid[axis]} * launch.block[axis] > UINT32_MAX) return false;
    }
    return true;
  }

  static bool has_stream(NativeEvent event) {
    const std::scoped_lock lock{records().mutex};
    const auto found = records().stream_of.find(event);
    if (found == records().stream_of.end() || found->second != destroyed) return true;
    ++crashes;
    return false;
  }
  static bool have_streams(std::int64_t* /*time*/, NativeEvent start, NativeEvent end) {
    return has_stream(start) && has_stream(end);
  }

  static void note_record(NativeEvent event, NativeStream stream) {
    const std::scoped_lock lock{records().mutex};
    records().stream_of[event] = stream;
  }
  static void note_event_destroyed(NativeEvent event) {
    const std::scoped_lock lock{records().mutex};
    records().stream_of.erase(event);
  }
  static void note_stream_destroyed(NativeStream stream) {
    const std::scoped_lock lock{records().mutex};
    for (auto& [event, recorded_on] : records().stream_of) {
      if (stream != nullptr && recorded_on == stream) recorded_on = destroyed;
    }
  }
};

template <>
struct suri::detail::ApiOfStatus<AmdStatus> {
  using Type = AmdLike;
  using Yield = AmdStatus;
};

[[gnu::destructor]] static void fail_if_amd_would_have_crashed() {
  if (AmdLike::crashes == 0) return;
  static_cast<void>(std::fputs("an event was asked about after its stream had been destroyed\n", stderr));
  std::_Exit(EXIT_FAILURE);
}
