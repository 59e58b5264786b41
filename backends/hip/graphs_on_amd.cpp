// ROCm's calls for the end of a capture.
#include <suri/gpu/intrinsics.hpp>

#include "backends/hip/capture_end.hpp"

namespace suri {
namespace {

constexpr unsigned memset_threads = 256;

template <class Element>
__global__ void __launch_bounds__(memset_threads) memset_kernel(const hipMemsetParams set) {
  const std::size_t step = std::size_t{gridDim.x} * memset_threads;
  for (std::size_t i = blockIdx.x * memset_threads + threadIdx.x; i < set.width; i += step)
    static_cast<Element*>(set.dst)[i] = static_cast<Element>(set.value);
}

struct HipGraphs {
  using Status = hipError_t;
  using Stream = hipStream_t;
  using Graph = hipGraph_t;
  using Node = hipGraphNode_t;
  using Executable = hipGraphExec_t;

  static constexpr Status success = hipSuccess;
  static constexpr Status error_unjoined = hipErrorStreamCaptureUnjoined;
  static constexpr Status error_invalidated = hipErrorStreamCaptureInvalidated;
  static constexpr Status error_out_of_memory = hipErrorOutOfMemory;

  struct Failure {
    Status status;
  };
  static void require(Status status) {
    if (status != success) throw Failure{status};
  }

  /// For calls that give a count when asked for nothing.
  template <class Handle>
  static std::vector<Node> list(Status (*get)(Handle, Node*, std::size_t*), Handle handle) {
    std::size_t count = 0;
    require(get(handle, nullptr, &count));
    std::vector<Node> nodes(count);
    if (count > 0) require(get(handle, nodes.data(), &count));
    return nodes;
  }

  static rocm::CaptureInfo<Graph, Node> describe(Stream stream) {
    hipStreamCaptureStatus state{};
    Graph graph = nullptr;
    const Node* frontier = nullptr;
    std::size_t count = 0;
    require(hipStreamGetCaptureInfo_v2(stream, &state, nullptr, &graph, &frontier, &count));
    return {state == hipStreamCaptureStatusActive, graph, {frontier, frontier + count}};
  }
  static void extend_frontier(Stream stream, std::vector<Node> nodes) {
    require(hipStreamUpdateCaptureDependencies(stream, nodes.data(), nodes.size(),
                                               hipStreamAddCaptureDependencies));
  }
  static void clear_frontier(Stream stream) {
    require(hipStreamUpdateCaptureDependencies(stream, nullptr, 0, hipStreamSetCaptureDependencies));
  }
  static void begin(Stream stream) { require(HipApi::capture_begin(stream)); }
  static Graph end(Stream stream) {
    Graph graph = nullptr;
    require(hipStreamEndCapture(stream, &graph));
    return graph;
  }

  static std::vector<Node> nodes(Graph graph) { return list(hipGraphGetNodes, graph); }
  static std::vector<Node> predecessors(Node node) { return list(hipGraphNodeGetDependencies, node); }
  static void link(Graph graph, Node from, Node to) {
    require(hipGraphAddDependencies(graph, &from, &to, 1));
  }
  static void unlink(Graph graph, Node from, Node to) {
    require(hipGraphRemoveDependencies(graph, &from, &to, 1));
  }

  static hipMemsetParams parameters_of(Node memset) {
    hipMemsetParams set{};
    require(hipGraphMemsetNodeGetParams(memset, &set));
    return set;
  }

  /// A pitched memset does not count, since its parameters hide its depth.
  static bool is_memset(Node node) {
    hipGraphNodeType type{};
    require(hipGraphNodeGetType(node, &type));
    if (type != hipGraphNodeTypeMemset) return false;
    const hipMemsetParams set = parameters_of(node);
    return set.height <= 1 && set.pitch == 0;
  }

  static Node replace_by_kernel(Graph graph, Node memset) {
    constexpr std::size_t most_blocks = 1024;
    hipMemsetParams set = parameters_of(memset);
    void* arguments[] = {&set};
    hipKernelNodeParams kernel{};
    kernel.func = reinterpret_cast<void*>(set.elementSize == 1   ? memset_kernel<std::uint8_t>
                                          : set.elementSize == 2 ? memset_kernel<std::uint16_t>
                                                                 : memset_kernel<std::uint32_t>);
    kernel.gridDim = {static_cast<unsigned>(std::min(set.width / memset_threads + 1, most_blocks)), 1, 1};
    kernel.blockDim = {memset_threads, 1, 1};
    kernel.kernelParams = arguments;
    Node made = nullptr;
    require(hipGraphAddKernelNode(&made, graph, nullptr, 0, &kernel));
    require(hipGraphDestroyNode(memset));
    return made;
  }

  static Executable instantiate(Graph graph) {
    Executable executable = nullptr;
    require(hipGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
  }
  static void destroy(Graph graph) noexcept { static_cast<void>(hipGraphDestroy(graph)); }
};

}  // namespace

hipError_t HipVendor::capture_end(hipGraphExec_t* graph, hipStream_t stream) noexcept {
  const gpu::RelaxedCaptureMode relaxed;
  return rocm::CaptureEnd<HipGraphs>::run(graph, stream);
}

}  // namespace suri
