#include <algorithm>
#include <optional>
#include <suri/detail/operation.hpp>
#include <suri/graph.hpp>
#include <utility>

#include "runtime/observation.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {

/// Observers are told under a graph's lock. One that uses the graph then gets an error, and not a deadlock.
class GraphMutex {
 public:
  void lock() {
    if (owner_.load(std::memory_order_relaxed) == std::this_thread::get_id())
      fail(ErrorKind::invalid_state,
           "an observer cannot launch or update the graph that it is being told of");
    mutex_.lock();
    owner_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  }
  void unlock() noexcept {
    owner_.store({}, std::memory_order_relaxed);
    mutex_.unlock();
  }

 private:
  std::mutex mutex_;
  std::atomic<std::thread::id> owner_;
};

class GraphState {
 public:
  GraphState(Runtime& runtime, int device) : runtime_{runtime}, device_{device} {}
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState() {
    notify(runtime_, [&](Observer& observer) { observer.on_graph_drop(this); }, Observers::Topic::lifetime);
    retire(std::move(capture_), std::move(launches_), native_);
  }

  void record(const StreamHandle& stream, void (*body)(void*), void* function, Site site) {
    auto capture = std::make_shared<Capture>(stream, false);
    auto launches = std::make_shared<Allocation>();
    begin_capture(stream, *capture, site);
    // ROCm's update accepts changed edges, and overwrites what pending launches still read.
    const bool rebuilds = runtime_.api.traits.has_fragile_graphs;
    void* rebuilt = nullptr;
    std::unique_lock lock{mutex_, std::defer_lock};
    bool has_ended = false;
    try {
      body(function);
      lock.lock();
      const CurrentCall current_call{stream, "capture", site};
      const DeviceScope scope{runtime_, device_};
      has_ended = true;
      runtime_.api.capture_end(rebuilds ? &rebuilt : &native_, stream.native);
    } catch (...) {
      if (!has_ended) runtime_.api.abandon_capture(stream.native);
      runtime_.captures.end(*capture);
      notify(runtime_, [&](Observer& observer) { observer.on_capture_end(capture.get(), nullptr); });
      throw;
    }
    runtime_.captures.end(*capture);
    notify(runtime_, [&](Observer& observer) { observer.on_capture_end(capture.get(), this); });
    std::swap(capture_, capture);
    std::swap(launches_, launches);
    if (rebuilds) std::swap(native_, rebuilt);
    lock.unlock();
    retire(std::move(capture), std::move(launches), rebuilt);
  }

  void launch(const StreamHandle& stream, Site site) {
    require_not_forked();
    const std::scoped_lock lock{mutex_};
    Operation operation{stream, "graph launch", site};
    require_own_device(stream);
    if (operation.capture() != nullptr)
      fail(ErrorKind::unsupported, "a graph cannot be launched inside a capture");
    if (native_ == nullptr) fail(ErrorKind::invalid_state, "the graph was lost in an update that failed");
    for (Allocation* allocation : capture_->held()) operation.keeps(*allocation);
    operation.keeps(*launches_);
    if (Observation* observation = operation.observation()) observation->graph = this;
    operation.begin();
    const PooledEvent& last_launch =
        last_launch_ ? *last_launch_ : last_launch_.emplace(stream, EventKind::plain);
    follow_earlier_work(operation, last_launch);
    if (capture_->input_checks.word) operation.launches_checks(capture_->input_checks);
    runtime_.api.graph_launch(native_, stream.native);
    last_launch.record(stream);
    last_stream_ = operation.counter();
    if (!capture_->tasks.empty()) capture_->tasks.forward_failure(stream, site);
  }

 private:
  void require_own_device(const StreamHandle& stream) const {
    if (stream.device != device_) {
      fail(ErrorKind::invalid_argument, "a graph of device %d cannot use a stream of device %d", device_,
           stream.device);
    }
  }

  void begin_capture(const StreamHandle& stream, Capture& capture, Site site) {
    const CurrentCall current_call{stream, "capture", site};
    const DeviceScope scope{runtime_, device_};
    require_own_device(stream);
    if (stream.native == nullptr) fail(ErrorKind::invalid_argument, "the default stream cannot be captured");
    if (runtime_.api.stream_is_capturing(stream.native))
      fail(ErrorKind::invalid_state, "the stream is already capturing");
    runtime_.captures.begin(stream, capture);
  }

  /// ROCm does not order the launches of one graph, and no runtime does across a rebuild.
  void follow_earlier_work(const Operation& operation, const PooledEvent& last_launch) {
    const StreamHandle& stream = operation.stream();
    if (operation.counter() != last_stream_) last_launch.enqueue_wait_on(stream);
    for (const Point point : capture_->prerequisites()) {
      if (!has_passed(point)) point.counter->enqueue_wait_on(stream.native, point.tick);
    }
  }

  /// Memory goes back at once, as it knows its own uses. The rest waits for pending launches.
  void retire(std::shared_ptr<Capture> capture, std::shared_ptr<Allocation> launches, void* native) noexcept {
    if (capture == nullptr) return;
    capture->release_hold();
    runtime_.clean_up(
        [&runtime = runtime_, capture = std::move(capture), launches = std::move(launches), native] {
          if (!std::ranges::all_of(launches->uses, poll)) return false;
          if (native != nullptr) runtime.api.graph_destroy(native);
          return true;
        });
  }

  Runtime& runtime_;
  const int device_;
  GraphMutex mutex_;
  void* native_ = nullptr;
  std::shared_ptr<Capture> capture_;
  /// No memory: it gathers the launches that the native graph and its host functions must outlive.
  std::shared_ptr<Allocation> launches_;
  std::optional<PooledEvent> last_launch_;
  /// A counter passes to another stream only once that follows all its work.
  const WorkCounter* last_stream_ = nullptr;
};

void capture_into(GraphState*& graph, const StreamHandle& stream, void (*body)(void*), void* function,
                  Site site) {
  if (graph != nullptr) return require(stream), graph->record(stream, body, function, site);
  auto made = std::make_unique<GraphState>(require(stream), stream.device);
  made->record(stream, body, function, site);
  graph = made.release();
}

void launch_graph(GraphState* graph, const StreamHandle& stream, Site site) {
  if (graph == nullptr) fail(ErrorKind::invalid_state, "the graph is empty or was moved from");
  graph->launch(stream, site);
}

void drop_graph(GraphState* graph) noexcept {
  if (!is_forked_child) delete graph;
}

}  // namespace suri::detail
