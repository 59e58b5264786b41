#pragma once

#include <cuda_runtime_api.h>

namespace suri {

/// Has `release(data)` called once the graph being captured, all made of it and their launches are gone.
inline cudaError_t keep_in_captured_graph(cudaStream_t stream, void (*release)(void*), void* data) noexcept {
  cudaStreamCaptureStatus state{};
  cudaGraph_t graph = nullptr;
  cudaUserObject_t object = nullptr;
  cudaError_t status = cudaStreamGetCaptureInfo(stream, &state, nullptr, &graph);
  if (status == cudaSuccess)
    status = cudaUserObjectCreate(&object, data, release, 1, cudaUserObjectNoDestructorSync);
  return status == cudaSuccess ? cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove)
                               : status;
}

}  // namespace suri
