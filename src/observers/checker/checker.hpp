// Follows the order that a program sets up, and finds the accesses that it leaves unordered.
//
// It is told only of the program's own records and waits. Those of the pools depend on timing, and
// would hide a hazard on some runs.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <suri/detail/operation.hpp>
#include <suri/memory/view.hpp>
#include <unordered_map>
#include <unordered_set>

#include "observers/checker/history.hpp"

namespace suri::detail {
namespace checked {

/// A view that an operation is given.
struct Operand {
  Box region;
  bool writes;
};

/// What an operation has been told, until it begins.
struct Operands {
  /// Throws if the view's buffer is gone.
  void add(const ViewHeader& view, bool writes);

  std::vector<Operand> views;
  /// The graph, if it is a launch.
  const void* graph = nullptr;
};

/// Where a host function stands in its stream.
struct Moment {
  Clock after;
  Tick enqueued;
};

/// While it lives, the thread runs the host function at that moment.
class AtMoment {
 public:
  explicit AtMoment(const Moment* moment) noexcept;
  AtMoment(const AtMoment&) = delete;
  AtMoment& operator=(const AtMoment&) = delete;
  ~AtMoment();
};

}  // namespace checked

/// One serves all checked runtimes, as they share the host.
class Checker {
 public:
  static Checker& instance();

  /// A pooled stream changes hands, or an adopted one is dropped.
  void forget(const StreamHandle& stream) noexcept;
  void note_exposed(const StreamHandle& stream);
  /// Finds out whether a borrowed stream is a new one at an old address. It must not be capturing.
  void identify(const StreamHandle& stream);
  void forget_event(const void* native) noexcept;

  void note_record(const void* event, const StreamHandle& stream, const Capture* capture);
  /// An event that `is_exposed` may have been recorded unseen.
  void note_stream_wait(const StreamHandle& stream, const void* event, bool is_exposed);
  /// Each launch of what is being captured follows the event's present record.
  void note_graph_wait(const Capture& capture, const void* event);
  void note_host_wait(const void* event, bool is_exposed);
  void note_host_wait(const StreamHandle& stream);
  void note_host_wait(const Runtime& runtime, int device);
  void note_host_wait(const checked::Moment& moment) noexcept;
  std::unique_ptr<checked::Moment> moment_of(const StreamHandle& stream);

  /// `whole` must not be empty.
  void note_allocation(const Allocation& allocation, const Box& whole, Site site);
  void note_drop(const Allocation& allocation) noexcept;
  /// Whether a buffer has ever had that record, which is then safe to read.
  bool knows(const Allocation* allocation);

  /// Throws the hazard, if there is one, and then has taken note of nothing.
  void check(const Operation& operation, const checked::Operands& operands);
  [[noreturn]] void fail_dead_view(const ViewHeader& view);
  void check_host(const Box& region, bool writes);

  /// What the recorded work accesses becomes the graph's, unless that is null.
  void end_capture(const Capture& capture, const void* graph);
  void forget_graph(const void* graph) noexcept;

  void report_live_buffers() noexcept;

 private:
  using TrackPointer = std::shared_ptr<checked::Track>;
  /// A graph keeps the memory of a dropped buffer, and so its history too.
  using BufferPointer = std::shared_ptr<checked::Watched>;

  struct StreamKey {
    explicit StreamKey(const StreamHandle& stream) noexcept;
    friend auto operator<=>(const StreamKey&, const StreamKey&) = default;

    std::uintptr_t native;
    // Each device has a default stream with the same handle.
    int device;
    bool is_gpu;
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
    std::shared_ptr<const checked::Touch> touch;
  };

  struct Record {
    checked::Clock clock;
    const Capture* capture = nullptr;
  };

  Checker() = default;

  // These need the mutex.
  const TrackPointer& track_of(const StreamHandle& stream, const Capture* capture = nullptr);
  BufferPointer buffer_at(const std::byte* address) noexcept;
  void add_record(const void* event, bool is_exposed, checked::Clock& clock);
  void record(const void* event, checked::Track& track, const Capture* capture);
  void sweep();

  std::mutex mutex_;
  checked::Tick now_ = 0;
  checked::Tracks tracks_;
  std::map<StreamKey, TrackPointer> streams_;
  /// By native event. A graph is here too, as its launches follow each other.
  std::unordered_map<const void*, Record> records_;
  std::size_t sweep_at_ = 0;
  std::map<const Capture*, Recording> recordings_;
  std::unordered_map<const void*, std::vector<GraphAccess>> graphs_;
  /// By the address of the first element.
  std::map<const std::byte*, BufferPointer> buffers_;
  std::unordered_set<const Allocation*> allocations_;
  std::uint64_t buffers_made_ = 0;
  /// The latest to be dropped, for reports.
  std::deque<checked::BufferFacts> dropped_;
};

}  // namespace suri::detail
