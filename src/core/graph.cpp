#include <algorithm>
#include <suri/detail/operation.hpp>
#include <suri/kernel/graph.hpp>

#include "checked/checker.hpp"
#include "core/runtime.hpp"

namespace suri::detail {

class GraphState {
 public:
  GraphState(Runtime& runtime, int device) : runtime_{runtime}, device_{device} {}
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState() {
    if (runtime_.checker != nullptr) runtime_.checker->forget_graph(this);
    retire(native_);
  }

  void record(const StreamHandle& stream, void (*body)(void*), void* function, Site site) {
    auto capture = std::make_shared<Capture>();
    auto task_uses = std::make_shared<Allocation>();
    begin_capture(stream, *capture, site);
    std::unique_lock lock{mutex_, std::defer_lock};
    try {
      body(function);
      lock.lock();
      end_capture(stream, site);
    } catch (...) {
      runtime_.driver.capture_abandon(stream.native);
      runtime_.captures.end(*capture);
      if (runtime_.checker != nullptr) runtime_.checker->end_capture(*capture, nullptr);
      throw;
    }
    runtime_.captures.end(*capture);
    if (runtime_.checker != nullptr) runtime_.checker->end_capture(*capture, this);
    retire(nullptr);
    capture_ = std::move(capture);
    task_uses_ = std::move(task_uses);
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
    if (!capture_->tasks.empty()) operation.keeps(*task_uses_);
    if (checked::Operands* operands = operation.checked_operands()) operands->graph = this;
    operation.begin();
    runtime_.driver.graph_launch(native_, stream.native);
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
    const Context context{stream, "capture", site};
    const DeviceScope scope{runtime_, device_};
    require_own_device(stream);
    if (stream.native == nullptr) fail(ErrorKind::invalid_argument, "the default stream cannot be captured");
    if (runtime_.driver.stream_is_capturing(stream.native))
      fail(ErrorKind::invalid_state, "the stream is already capturing");
    runtime_.captures.begin(stream, capture);
  }

  void end_capture(const StreamHandle& stream, Site site) {
    const Context context{stream, "capture", site};
    const DeviceScope scope{runtime_, device_};
    runtime_.driver.capture_end(native_, stream.native);
  }

  /// Memory goes back at once, as it knows its own uses. The rest waits for pending launches.
  void retire(void* native) noexcept {
    if (capture_ == nullptr) return;
    capture_->let_go();
    runtime_.clean_up(
        [&runtime = runtime_, capture = std::move(capture_), uses = std::move(task_uses_), native] {
          if (uses->has_lost_use && !runtime.synchronize_used_devices()) return false;
          if (!std::ranges::all_of(uses->uses, poll)) return false;
          if (native != nullptr) runtime.driver.graph_destroy(native);
          return true;
        });
  }

  Runtime& runtime_;
  const int device_;
  std::mutex mutex_;
  void* native_ = nullptr;
  std::shared_ptr<Capture> capture_;
  /// No memory: it gathers the launches that the host functions must outlive.
  std::shared_ptr<Allocation> task_uses_;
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
