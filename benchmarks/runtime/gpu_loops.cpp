// Hand-written kernels, each with one element a thread.
#include "runtime/loops.hpp"
#include "support/native.hpp"

namespace bench {
namespace {

constexpr unsigned block = 256;

unsigned blocks_for(Index size, unsigned threads = block) {
  return static_cast<unsigned>(suri::divide_up(size, threads));
}

__global__ void triad_kernel(const float* __restrict__ b, const float* __restrict__ c, float* __restrict__ a,
                             unsigned size) {
  const unsigned i = blockIdx.x * block + threadIdx.x;
  if (i < size) a[i] = b[i] + 3 * c[i];
}

__global__ void stencil_kernel(const float* __restrict__ u, float* __restrict__ to, int size) {
  const auto x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const auto y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  if (x < 1 || y < 1 || x >= size - 1 || y >= size - 1) return;
  const int i = y * size + x;
  to[i] = u[i - size] + u[i + size] + u[i - 1] + u[i + 1] - 4 * u[i];
}

/// A flat grid keeps every thread busy at any shape.
template <int Rank>
__global__ void add_indices_kernel(const float* __restrict__ from, float* __restrict__ to, unsigned size,
                                   unsigned height, unsigned width) {
  const unsigned i = blockIdx.x * block + threadIdx.x;
  const unsigned row = i / width;
  const unsigned sum = Rank == 1 ? i : i % width + (Rank == 2 ? row : row % height + row / height);
  if (i < size) to[i] = from[i] + static_cast<float>(sum);
}

struct Kernels {
  using Api = suri::DefaultApi;

  void triad(const float* b, const float* c, float* a, Index size) const {
    triad_kernel<<<blocks_for(size), block, 0, stream.get()>>>(b, c, a, size);
  }

  void stencil(const float* u, float* to, int size) const {
    const dim3 threads{128, 2};
    const dim3 blocks{blocks_for(size, threads.x), blocks_for(size, threads.y)};
    stencil_kernel<<<blocks, threads, 0, stream.get()>>>(u, to, size);
  }

  template <int Rank>
  void add_indices(const float* from, float* to, suri::Extents<3> box) const {
    const Index size = box.product();
    add_indices_kernel<Rank><<<blocks_for(size), block, 0, stream.get()>>>(from, to, size, box[1], box[2]);
  }

  void synchronize() const { native::synchronize(stream); }

  native::Stream stream = native::make_stream();
};

const Suite suite{[] {
  Loops<Kernels>::compare_triad("triad", rate_at_least(1.05), Index{1} << 28);
  Loops<Kernels>::compare_stencil(rate_at_least(1), 8192);
  Loops<Kernels>::compare_shapes(no_slower, rate_at_least(0.98));
}};

}  // namespace
}  // namespace bench
