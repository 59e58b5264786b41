// Follows the order that a program sets up, and finds the accesses that it leaves unordered.
//
// It is told only of the program's own records and waits. Those of the pools depend on timing, and
// would hide a hazard on some runs.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <suri/memory/view.hpp>
#include <suri/observer.hpp>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "observers/checker/history.hpp"

namespace suri::detail {

/// One serves all checked runtimes, as they share the host.
class Checker final : public Observer {
 public:
  static Checker& instance();

  /// Throws the hazard, if there is one, and then has taken note of nothing.
  void on_begin(const ObservedOperation& operation) override;
  void on_end(const ObservedOperation& operation) override;
  void on_kernel_argument(const ObservedOperation& operation, const ObservedArgument& argument) override;
  void on_misuse(const ObservedMisuse& misuse) override;
  void on_allocate(const ObservedBuffer& buffer) override;
  void on_drop(const void* data) override;
  void on_stream_change(const ObservedStream& stream, StreamChange change) override;
  void on_record(const ObservedEvent& event, const ObservedStream& stream, const void* capture) override;
  void on_stream_wait(const ObservedStream& stream, const ObservedEvent& event) override;
  void on_capture_wait(const void* capture, const ObservedEvent& event) override;
  void on_event_drop(const void* native) override;
  void on_stream_done(const ObservedStream& stream) override;
  void on_event_done(const ObservedEvent& event) override;
  void on_device_done(const ObservedDevice& device) override;
  void on_host_function_begin(const void* host_function, bool is_completion) override;
  void on_host_function_end(const void* host_function) override;
  void on_capture_end(const void* capture, const void* graph) override;
  void on_graph_drop(const void* graph) override;

  [[noreturn]] void fail_dead_view(const ViewHeader& view);
  void check_host(const Box& box, bool writes);
  void report_live_buffers() noexcept;

 private:
  using TrackPointer = std::shared_ptr<checked::Track>;
  /// A graph keeps the memory of a dropped buffer, and so its history too.
  using BufferPointer = std::shared_ptr<checked::CheckedBuffer>;

  struct StreamKey {
    explicit StreamKey(const StreamHandle& stream) noexcept;
    friend bool operator<(const StreamKey& a, const StreamKey& b) noexcept {
      return std::tie(a.native, a.device, a.backend) < std::tie(b.native, b.device, b.backend);
    }

    std::uintptr_t native;
    // Each device has a default stream with the same handle.
    int device;
    BackendId backend;
  };

  /// Recorded work is ordered only among itself, so it has tracks and histories of its own.
  struct Recording {
    std::map<StreamKey, TrackPointer> streams;
    std::map<BufferPointer, checked::History> histories;
    checked::Clock prerequisites;
  };

  /// An access that each launch of a graph makes.
  struct GraphAccess {
    BufferPointer buffer;
    std::shared_ptr<const checked::BoxUse> use;
  };

  struct Record {
    checked::Clock clock;
    const void* capture = nullptr;
  };

  /// Where a host function stands in its stream.
  struct HostFunction {
    checked::Clock after;
    checked::Tick enqueued;
  };

  Checker() = default;

  /// Finds out whether a borrowed stream is a new one at an old address. It must not be capturing.
  void identify(const StreamHandle& stream);
  /// Whether a buffer has ever had that record, which is then safe to read.
  bool knows(const Allocation* allocation);

  /// The host function that this thread is running, or null.
  static thread_local const HostFunction* running_;

  // These need the mutex.
  const TrackPointer& track_of(const StreamHandle& stream, const void* capture = nullptr);
  BufferPointer buffer_at(const std::byte* address) noexcept;
  void add_record(const void* event, bool is_exposed, checked::Clock& clock);
  void record(const void* event, checked::Track& track, const void* capture);
  void prune();

  std::mutex mutex_;
  checked::Tick now_ = 0;
  checked::Tracks tracks_;
  std::map<StreamKey, TrackPointer> streams_;
  /// By native event. A graph is here too, as its launches follow each other.
  std::unordered_map<const void*, Record> records_;
  std::size_t prune_at_ = 0;
  std::unordered_map<const void*, HostFunction> host_functions_;
  std::map<const void*, Recording> recordings_;
  std::unordered_map<const void*, std::vector<GraphAccess>> graphs_;
  /// By the address of the first element.
  std::map<const std::byte*, BufferPointer> buffers_;
  std::unordered_set<const Allocation*> allocations_;
  std::uint64_t buffers_made_ = 0;
  /// The latest to be dropped, for reports.
  std::deque<checked::BufferFacts> dropped_;
};

}  // namespace suri::detail
