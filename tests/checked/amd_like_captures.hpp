// How ROCm keeps track of captures, with its defects. The real backend records the work alongside.
#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <suri/default_api.hpp>
#include <utility>
#include <vector>

#include "backends/hip/capture_end.hpp"

/// A type of its own, so that a check clears this backend's last error.
enum class AmdStatus { unjoined = 9001, invalidated, illegal_in_capture };

/// Calls that would have crashed or given wrong results on ROCm. Unless a test takes them back, they
/// fail the process at its end.
struct AmdMishaps {
  static void note(const char* what) {
    latest = what;
    ++count;
  }

  static inline std::atomic<int> count{0};
  static inline std::atomic<const char*> latest{""};
};

/// The calls that suri::rocm::CaptureEnd needs, and the state behind them. All need `mutex()` held.
class AmdCaptures {
  using Base = suri::BackendApi;
  struct NodeState;
  struct GraphState;

 public:
  using Status = AmdStatus;
  using Stream = Base::NativeStream;
  using Event = Base::NativeEvent;
  using Executable = Base::NativeGraph;
  using Graph = GraphState*;
  using Node = NodeState*;

  static constexpr auto success = Status(Base::success);
  static constexpr auto error_out_of_memory = Status(Base::error_out_of_memory);
  static constexpr auto error_unjoined = Status::unjoined;
  static constexpr auto error_invalidated = Status::invalidated;

  struct Failure {
    Status status;
  };

  static std::recursive_mutex& mutex() { return state().mutex; }

  static bool is_capturing(Stream stream) { return state().members.contains(stream); }

  /// Says whether the stream was capturing.
  static bool invalidate(Stream stream) {
    if (!is_capturing(stream)) return false;
    return state().members[stream].is_invalidated = true;
  }

  static bool invalidate_all() {
    for (auto& [stream, member] : state().members) member.is_invalidated = true;
    return !state().members.empty();
  }

  static void add_node(Stream stream, bool is_memset) {
    if (!is_capturing(stream)) return;
    Member& member = state().members[stream];
    if (member.graph == nullptr)
      return AmdMishaps::note("work was captured into a graph that a failed end had freed");
    member.frontier = {&member.graph->nodes.emplace_back(member.frontier, is_memset)};
  }

  static void record(Event event, Stream stream) {
    Record& record = state().records[event];
    record.stream = stream;
    record.is_captured = is_capturing(stream);
    if (!record.is_captured) return;
    const Member& member = state().members[stream];
    // An empty frontier leaves the nodes of an earlier capture in place.
    record.is_stale =
        member.frontier.empty() && !record.nodes.empty() && record.graph != member.graph->serial;
    if (!member.frontier.empty()) record.nodes = member.frontier;
    if (!record.is_stale) record.graph = member.graph->serial;
  }

  static void forget(Event event) { state().records.erase(event); }

  static bool is_captured(Event event) { return state().records[event].is_captured; }

  /// For an event that is captured.
  static void wait(Stream stream, Event event) {
    const Record& record = state().records[event];
    if (record.is_stale) return AmdMishaps::note("an event carried its nodes into another capture");
    Member& source = state().members[record.stream];
    Member& member = state().members[stream];
    if (!member.is_origin) {
      member.graph = source.graph;
      source.forks.insert(stream);
    }
    extend_frontier(stream, record.nodes);
  }

  static bool has_defect(Executable executable) { return state().defective.contains(executable); }
  static void forget(Executable executable) { state().defective.erase(executable); }

  static suri::rocm::CaptureInfo<Graph, Node> describe(Stream stream) {
    if (!is_capturing(stream)) return {};
    const Member& member = state().members[stream];
    return {!member.is_invalidated, member.graph, member.frontier};
  }

  static void extend_frontier(Stream stream, const std::vector<Node>& nodes) {
    std::vector<Node>& frontier = state().members[stream].frontier;
    for (const Node node : nodes) {
      if (std::ranges::count(frontier, node) == 0) frontier.push_back(node);
    }
  }
  static void clear_frontier(Stream stream) { state().members[stream].frontier.clear(); }

  static void begin(Stream stream) {
    require(Base::capture_begin(stream));
    Member& member = state().members[stream];
    member.graph = new GraphState{++state().graphs_made};
    member.is_origin = true;
    member.is_invalidated = false;
  }

  /// A failure frees the graph, and leaves every stream capturing.
  static Graph end(Stream stream) {
    if (!is_capturing(stream)) throw Failure{Status(Base::error_invalid_value)};
    Member& origin = state().members[stream];
    if (origin.graph == nullptr) {
      AmdMishaps::note("a capture was ended twice");
      throw Failure{error_invalidated};
    }
    std::unique_ptr<GraphState> graph{std::exchange(origin.graph, nullptr)};
    join_in_base(stream, graph.get());
    const bool is_whole = !origin.is_invalidated && is_joined(*graph, origin.frontier);
    const auto status = Base::capture_end(is_whole ? &graph->executable : nullptr, stream);
    if (!is_whole) throw Failure{origin.is_invalidated ? error_invalidated : error_unjoined};
    std::vector<Stream> path;
    if (has_cycle(stream, path)) AmdMishaps::note("waits between captured streams formed a cycle");
    reset(stream);
    require(status);
    return graph.release();
  }

  static std::vector<Node> nodes(Graph graph) {
    std::vector<Node> all;
    // Newest first, as no order is promised.
    for (NodeState& node : graph->nodes) all.insert(all.begin(), &node);
    return all;
  }
  static std::vector<Node> predecessors(Node node) { return node->predecessors; }
  static void link(Graph /*graph*/, Node from, Node to) { to->predecessors.push_back(from); }
  static void unlink(Graph /*graph*/, Node from, Node to) {
    std::erase(to->predecessors, from);
    to->must_follow.push_back(from);
  }
  static bool is_memset(Node node) { return node->is_memset; }
  static Node replace_by_kernel(Graph /*graph*/, Node node) { return node->is_memset = false, node; }

  /// Memsets replay stale patterns, and roots after the first do not wait for the launching stream.
  static Executable instantiate(Graph graph) {
    const auto is_root = [](const NodeState& node) { return node.predecessors.empty(); };
    if (std::ranges::any_of(graph->nodes, &NodeState::is_memset) ||
        std::ranges::count_if(graph->nodes, is_root) > 1)
      state().defective.insert(graph->executable);
    for (const NodeState& node : graph->nodes) {
      for (const Node earlier : node.must_follow) {
        if (!follows(node, earlier)) AmdMishaps::note("a graph lost one of its dependencies");
      }
    }
    return std::exchange(graph->executable, nullptr);
  }

  static void destroy(Graph graph) noexcept {
    if (graph->executable != nullptr) static_cast<void>(Base::graph_destroy(graph->executable));
    delete graph;
  }

 private:
  struct NodeState {
    NodeState(std::vector<Node> predecessors, bool is_memset)
        : predecessors{std::move(predecessors)}, is_memset{is_memset} {}

    std::vector<Node> predecessors;
    bool is_memset;
    /// Predecessors whose edges were removed.
    std::vector<Node> must_follow;
  };

  struct GraphState {
    int serial;
    std::list<NodeState> nodes{};
    Executable executable = nullptr;
  };

  struct Member {
    Graph graph = nullptr;
    std::vector<Node> frontier;
    /// Each stream but the origin that has waited for this one.
    std::set<Stream> forks;
    bool is_origin = false;
    bool is_invalidated = false;
  };

  struct Record {
    Stream stream = nullptr;
    std::vector<Node> nodes;
    int graph = 0;
    bool is_captured = false;
    bool is_stale = false;
  };

  struct State {
    std::recursive_mutex mutex;
    std::map<Stream, Member> members;
    std::map<Event, Record> records;
    std::set<Executable> defective;
    int graphs_made = 0;
  };

  static State& state() {
    static State& never_destroyed = *new State;
    return never_destroyed;
  }

  static void require(Base::Status status) {
    if (status != Base::success) throw Failure{Status(status)};
  }

  static bool follows(const NodeState& node, Node earlier) {
    return std::ranges::any_of(node.predecessors,
                               [&](Node before) { return before == earlier || follows(*before, earlier); });
  }

  static bool is_joined(GraphState& graph, const std::vector<Node>& frontier) {
    std::set<Node> followed{frontier.begin(), frontier.end()};
    for (const NodeState& node : graph.nodes)
      followed.insert(node.predecessors.begin(), node.predecessors.end());
    return std::ranges::all_of(graph.nodes, [&](NodeState& node) { return followed.contains(&node); });
  }

  static void join_in_base(Stream origin, Graph graph) {
    for (auto& [stream, member] : state().members) {
      if (member.graph != graph) continue;
      Event joined{};
      require(Base::event_create(&joined, suri::EventKind::plain));
      require(Base::event_record(joined, stream));
      require(Base::stream_wait_event(origin, joined));
      require(Base::event_destroy(joined));
      member.graph = nullptr;
    }
  }

  static bool has_cycle(Stream stream, std::vector<Stream>& path) {
    if (std::ranges::count(path, stream) > 0) return true;
    path.push_back(stream);
    const bool found = std::ranges::any_of(state().members[stream].forks,
                                           [&](Stream fork) { return has_cycle(fork, path); });
    path.pop_back();
    return found;
  }

  static void reset(Stream stream) {
    const auto member = state().members.extract(stream);
    if (!member) return;
    for (auto& [event, record] : state().records) {
      if (record.stream == stream) record.is_captured = false;
    }
    for (const Stream fork : member.mapped().forks) reset(fork);
  }
};
