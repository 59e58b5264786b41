#pragma once

#include <suri/stream.hpp>

namespace suri {

namespace detail {

class GraphState;

/// Records `body(function)` into `graph`, which is made if it is null.
void capture_into(GraphState*& graph, const StreamHandle& stream, void (*body)(void*), void* function,
                  Site site);
void launch_graph(GraphState* graph, const StreamHandle& stream, Site site);
void drop_graph(GraphState* graph) noexcept;

template <class F, class TApi>
concept CaptureBody = std::is_invocable_v<F&> || std::is_invocable_v<F&, StreamRef<TApi>>;

}  // namespace detail

/// Recorded work that can be replayed. It keeps alive the buffers that it uses.
template <RuntimeApi TApi = DefaultApi>
class Graph {
 public:
  explicit Graph(NoInit /*empty*/) noexcept {}
  Graph(Graph&& other) noexcept : state_{detail::take(other.state_)} {}
  Graph& operator=(Graph&& other) noexcept {
    detail::GraphState* taken = detail::take(other.state_);
    detail::drop_graph(state_);
    state_ = taken;
    return *this;
  }
  ~Graph() { detail::drop_graph(state_); }

  /// Launches of one graph run one after another, also on different streams.
  void launch(const StreamBase<TApi>& stream, Site site = Site::here()) const {
    detail::launch_graph(state_, detail::Access::handle(stream), site);
  }

  /// Records the work anew. If only arguments and sizes differ, CUDA does not rebuild the graph. Launches
  /// already enqueued keep their arguments.
  template <detail::CaptureBody<TApi> F>
  void update(const StreamBase<TApi>& stream, F&& record, Site site = Site::here()) {
    auto body = [&] {
      if constexpr (std::is_invocable_v<F&>) {
        record();
      } else {
        record(stream.unlabelled());
      }
    };
    const auto call = [](void* function) { (*static_cast<decltype(body)*>(function))(); };
    detail::capture_into(state_, detail::Access::handle(stream), call, &body, site);
  }

  explicit operator bool() const noexcept { return state_ != nullptr; }

 private:
  detail::GraphState* state_ = nullptr;
};

/// Records what `record()` or `record(stream)` enqueues on the stream, and on streams that wait for
/// it, without running it.
template <RuntimeApi TApi, detail::CaptureBody<TApi> F>
[[nodiscard]] Graph<TApi> capture(const StreamBase<TApi>& stream, F&& record, Site site = Site::here()) {
  Graph<TApi> graph{no_init};
  graph.update(stream, record, site);
  return graph;
}

}  // namespace suri
