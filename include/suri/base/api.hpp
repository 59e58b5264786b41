// What a backend's traits struct supplies, and the plain types that its functions exchange.
#pragma once

#include <suri/base/box.hpp>
#include <suri/base/concepts.hpp>
#include <suri/base/error.hpp>
#include <suri/base/launch.hpp>

// After the other headers.
#include <suri/base/hide_macros.inc>

namespace suri {

struct DeviceProperties {
  char name[256];
  std::size_t memory_bytes;
  /// The most shared memory that one block can have.
  std::size_t shared_bytes;
  /// Multiprocessors on a GPU, compute threads on a CPU.
  int compute_units;
  int warp_size;
  int max_block_threads;
};

struct MemoryInfo {
  std::size_t free_bytes;
  std::size_t total_bytes;
};

enum class MemoryKind : std::uint8_t {
  /// A foreign pointer, which suri asks the runtime about when it needs to know.
  unknown,
  ordinary,
  pinned,
  device,
  managed,
};

struct MemoryLocation {
  MemoryKind kind;
  int device;
};

/// Tells backends apart. A traits struct that wraps another keeps its identity: they share streams and
/// memory.
class BackendId {
 public:
  constexpr BackendId() = default;
  /// From a name of up to eight characters that no other backend has.
  template <std::size_t Size>
    requires(Size <= 9)
  explicit constexpr BackendId(const char (&name)[Size]) noexcept {
    for (std::size_t i = 0; i + 1 < Size; ++i) letters_ = letters_ << 8 | static_cast<unsigned char>(name[i]);
  }

  friend constexpr bool operator==(BackendId, BackendId) = default;
  friend constexpr bool operator<(BackendId a, BackendId b) noexcept { return a.letters_ < b.letters_; }

 private:
  std::uint64_t letters_ = 0;
};

enum class Priority { normal, high };

enum class EventKind {
  plain,
  timed,
  /// A thread that waits for it sleeps.
  sleeping,
};

/// docs/architecture.md says what each function must do.
template <class T>
concept RuntimeApi =
    requires(typename T::Status status, typename T::NativeStream stream, typename T::NativeEvent event,
             typename T::NativeGraph graph, int number, std::uint64_t id, std::int64_t nanoseconds, bool flag,
             void* pointer, std::size_t bytes) {
      T::name;
      T::setup_advice;
      T::is_gpu;
      T::events_outlive_streams;
      T::self_staged_bytes;
      status = T::success;
      status = T::error_not_ready;
      status = T::error_invalid_value;
      status = T::error_invalid_device;
      status = T::error_out_of_memory;
      status = T::error_device_fault;
      T::error_name(status);
      T::error_description(status);
      T::error_kind(status);
      T::clear_last_error();

      status = T::device_count(&number);
      status = T::get_device(&number);
      status = T::set_device(number);
      status = T::device_properties(static_cast<DeviceProperties*>(nullptr), number);
      status = T::memory_info(static_cast<MemoryInfo*>(nullptr));
      status = T::device_synchronize();
      status = T::enable_peer_access(&flag, number);

      status = T::stream_create(&stream, Priority::normal);
      status = T::stream_destroy(stream);
      status = T::stream_id(&id, stream);
      status = T::stream_is_capturing(&flag, stream);
      status = T::stream_query(stream);
      status = T::stream_synchronize(stream);
      status = T::stream_wait_event(stream, event);
      status = T::stream_add_callback(stream, nullptr, pointer);
      status = T::stream_host_function(stream, nullptr, pointer);

      status = T::event_create(&event, EventKind::plain);
      status = T::event_destroy(event);
      status = T::event_record(event, stream);
      status = T::event_query(event);
      status = T::event_synchronize(event);
      status = T::event_elapsed(&nanoseconds, event, event);

      status = T::allocate(&pointer, bytes, MemoryKind::device);
      status = T::deallocate(pointer, MemoryKind::device);
      status = T::locate(static_cast<MemoryLocation*>(nullptr), pointer);
      status = T::copy(stream, pointer, pointer, bytes);
      status = T::copy_box(stream, BoxCopy{});
      status = T::fill_box(stream, BoxFill{});

      status = T::capture_begin(stream);
      status = T::capture_id(&id, stream);
      status = T::capture_end(&graph, stream);
      status = T::graph_launch(graph, stream);
      status = T::graph_destroy(graph);

      T::range_push("");
      T::range_pop();
    };

namespace detail {
/// Whether the traits struct asks for the care that ROCm's captures and graphs need.
template <class TApi>
concept HasFragileGraphs = TApi::has_fragile_graphs;

/// Specialised by each backend, so that a check finds the backend from a status.
template <class Status>
struct ApiOfStatus;
}  // namespace detail

}  // namespace suri

#include <suri/base/restore_macros.inc>
