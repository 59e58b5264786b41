// Ends a stream capture and instantiates its graph, avoiding the defects of ROCm's versions.
#pragma once

#include <algorithm>
#include <new>
#include <unordered_map>
#include <vector>

namespace suri::rocm {

/// What the runtime says of a capturing stream.
template <class Graph, class Node>
struct CaptureInfo {
  bool is_active = false;
  Graph graph{};
  /// The nodes that the stream's next one would depend on.
  std::vector<Node> frontier;
};

/// `Rocm` has the runtime's calls, each of which throws its status on a failure. It is a parameter so
/// that the tests can imitate them.
template <class Rocm>
class CaptureEnd {
  using Status = typename Rocm::Status;
  using Stream = typename Rocm::Stream;
  using Graph = typename Rocm::Graph;
  using Node = typename Rocm::Node;
  using Executable = typename Rocm::Executable;

 public:
  /// Makes a new `executable` unless that is null. No stream is capturing afterwards, even on a failure.
  static Status run(Executable* executable, Stream stream) noexcept try {
    const CaptureInfo<Graph, Node> capture = Rocm::describe(stream);
    if (!capture.is_active) return reset(stream);
    const CaptureEnd recorded{capture.graph};
    // A failed end would leave all streams capturing into a freed graph.
    const std::vector<Node> unjoined = recorded.leaves_outside(capture.frontier);
    if (!unjoined.empty()) Rocm::extend_frontier(stream, unjoined);
    const Owner graph{Rocm::end(stream)};
    if (!unjoined.empty()) return Rocm::error_unjoined;
    if (executable != nullptr) *executable = recorded.instantiate_as_chain(graph.graph);
    return Rocm::success;
  } catch (const typename Rocm::Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return Rocm::error_out_of_memory;
  }

 private:
  struct Owner {
    explicit Owner(Graph graph) : graph{graph} {}
    Owner(const Owner&) = delete;
    Owner& operator=(const Owner&) = delete;
    ~Owner() { Rocm::destroy(graph); }
    Graph graph;
  };

  struct Edges {
    std::vector<Node> predecessors;
    std::vector<Node> successors;
  };

  explicit CaptureEnd(Graph graph) : nodes_{Rocm::nodes(graph)} {
    for (const Node node : nodes_) {
      edges_[node].predecessors = Rocm::predecessors(node);
      for (const Node predecessor : edges_[node].predecessors) edges_[predecessor].successors.push_back(node);
    }
  }

  /// Ending an invalidated capture fails and resets no stream. Ending an empty one after it does.
  static Status reset(Stream stream) try {
    const Owner none{Rocm::end(stream)};
    return Rocm::error_invalidated;
  } catch (const typename Rocm::Failure& failure) {
    if (failure.status != Rocm::error_invalidated) throw;
    Rocm::begin(stream);
    Rocm::clear_frontier(stream);
    const Owner empty{Rocm::end(stream)};
    return failure.status;
  }

  [[nodiscard]] std::vector<Node> leaves_outside(const std::vector<Node>& frontier) const {
    std::vector<Node> leaves;
    for (const Node node : nodes_) {
      if (edges_.at(node).successors.empty() && std::ranges::count(frontier, node) == 0)
        leaves.push_back(node);
    }
    return leaves;
  }

  [[nodiscard]] std::vector<Node> in_topological_order() const {
    std::vector<Node> order;
    std::unordered_map<Node, std::size_t> placed_predecessors;
    for (const Node node : nodes_) {
      if (edges_.at(node).predecessors.empty()) order.push_back(node);
    }
    for (std::size_t next = 0; next < order.size(); ++next) {
      for (const Node successor : edges_.at(order[next]).successors) {
        if (++placed_predecessors[successor] == edges_.at(successor).predecessors.size())
          order.push_back(successor);
      }
    }
    return order;
  }

  /// ROCm runs a chain on the launching stream. It gives branches streams of their own, and in 7.2 those
  /// do not wait for earlier work. Memsets become kernels, as they can replay a stale pattern before 7.2.
  [[nodiscard]] Executable instantiate_as_chain(Graph graph) const {
    std::vector<Node> order = in_topological_order();
    // Last edges first, since old versions walk all that follows an edge when it changes.
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
      for (const Node predecessor : edges_.at(*node).predecessors) Rocm::unlink(graph, predecessor, *node);
    }
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (Rocm::is_memset(order[i])) order[i] = Rocm::replace_by_kernel(graph, order[i]);
      if (i > 0) Rocm::link(graph, order[i - 1], order[i]);
    }
    return Rocm::instantiate(graph);
  }

  std::vector<Node> nodes_;
  std::unordered_map<Node, Edges> edges_;
};

}  // namespace suri::rocm
