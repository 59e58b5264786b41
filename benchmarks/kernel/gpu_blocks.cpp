// Hand-written CUDA or HIP twins of the block-kernel examples.
#include "kernel/blocks.hpp"
#include "kernel/shuffle.hpp"

namespace {

using bench::Index;
using Label = Components::Label;

__global__ void __launch_bounds__(256)
    transpose_kernel(const float* __restrict__ in, float* __restrict__ out, int height, int width) {
  __shared__ float tile[32][33];
  const int top = blockIdx.y * 32;
  const int left = blockIdx.x * 32;
  const int x = threadIdx.x;
#pragma unroll
  for (int k = 0; k < 32; k += 8) {
    const int y = threadIdx.y + k;
    if (top + y < height && left + x < width) tile[y][x] = in[Index{top + y} * width + left + x];
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < 32; k += 8) {
    const int y = threadIdx.y + k;
    if (left + y < width && top + x < height) out[Index{left + y} * height + top + x] = tile[x][y];
  }
}

__global__ void __launch_bounds__(256)
    gravity_kernel(const Body* __restrict__ bodies, float* __restrict__ out, int count) {
  __shared__ Body tile[256];
  const int i = blockIdx.x * 256 + threadIdx.x;
  const Body own = i < count ? bodies[i] : Body{};
  float ax = 0, ay = 0, az = 0;
  for (int start = 0; start < count; start += 256) {
    tile[threadIdx.x] = start + static_cast<int>(threadIdx.x) < count ? bodies[start + threadIdx.x] : Body{};
    __syncthreads();
    for (int j = 0; j < 256; ++j) add_pull(tile[j], own.x, own.y, own.z, ax, ay, az);
    __syncthreads();
  }
  if (i >= count) return;
  out[i] = ax;
  out[count + i] = ay;
  out[2 * count + i] = az;
}

__global__ void __launch_bounds__(256)
    histogram_kernel(const float* __restrict__ values, Index size, unsigned* counts) {
  __shared__ unsigned own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  const Index first = blockIdx.x * Histogram::values_per_block;
  const auto count = static_cast<int>(suri::min(Histogram::values_per_block, size - first));
  for (int i = threadIdx.x; i < count; i += 256) atomicAdd(&own[Histogram::bin_of(values[first + i])], 1U);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

__global__ void __launch_bounds__(256) monte_carlo_kernel(double* sum) {
  __shared__ float sums[256];
  float own = 0;
  for (int number = threadIdx.x; number < MonteCarlo::samples_per_block; number += 256)
    own += MonteCarlo::sample(blockIdx.x, number);
  sums[threadIdx.x] = own;
  for (unsigned half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(sum, double{sums[0]});
}

__global__ void __launch_bounds__(256)
    components_kernel(const std::uint8_t* __restrict__ images, Label* __restrict__ labels) {
  constexpr int edge = Components::edge;
  __shared__ Components::Plane planes[2];
  const Index first = Index{blockIdx.x} * edge * edge;
  const int x = threadIdx.x % edge;
  const int top = threadIdx.x / edge;
  for (int i = threadIdx.x; i < 2 * (edge + 2) * (edge + 2); i += 256)
    reinterpret_cast<Label*>(planes)[i] = Components::dark;
  __syncthreads();
#pragma unroll
  for (int k = 0; k < edge; k += 4) {
    const int pixel = (top + k) * edge + x;
    planes[0][top + k + 1][x + 1] = images[first + pixel] != 0 ? static_cast<Label>(pixel) : Components::dark;
  }
  __syncthreads();
  int now = 0;
  for (bool changed = true; changed; now = 1 - now) {
    bool own = false;
#pragma unroll
    for (int k = 0; k < edge; k += 4) own |= Components::spread(planes[now], planes[1 - now], top + k, x);
    changed = __syncthreads_or(own) != 0;
  }
#pragma unroll
  for (int k = 0; k < edge; k += 4) labels[first + (top + k) * edge + x] = planes[now][top + k + 1][x + 1];
}

__global__ void __launch_bounds__(256) scan_kernel(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float4 runs[256];
  __shared__ float totals[8];
  float* tile = reinterpret_cast<float*>(runs);
  const Index first = Index{blockIdx.x} * 1024 + threadIdx.x;
  const unsigned lane = threadIdx.x % 32;
  const unsigned warp = threadIdx.x / 32;
#pragma unroll
  for (int k = 0; k < 1024; k += 256) tile[k + threadIdx.x] = in[first + k];
  __syncthreads();
  for (int repeat = 0; repeat < bench::ScanTiles::repeats; ++repeat) {
    float4 run = runs[threadIdx.x];
    run.y += run.x, run.z += run.y, run.w += run.z;
    float through = run.w;
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
      const float other = SHUFFLE(up, through, distance, 32);
      if (lane >= distance) through += other;
    }
    if (lane == 31) totals[warp] = through;
    float before = SHUFFLE(up, through, 1, 32);
    if (lane == 0) before = 0;
    __syncthreads();
#pragma unroll
    for (unsigned other = 0; other < 7; ++other) {
      if (other < warp) before += totals[other];
    }
    runs[threadIdx.x] = make_float4(before + run.x, before + run.y, before + run.z, before + run.w);
    __syncthreads();
  }
#pragma unroll
  for (int k = 0; k < 1024; k += 256) out[first + k] = tile[k + threadIdx.x];
}

template <int Lanes>
__global__ void __launch_bounds__(256)
    rows_kernel(const int* __restrict__ offsets, const float* __restrict__ in, float* __restrict__ out) {
  const int lane = threadIdx.x % Lanes;
  for (int own = threadIdx.x / Lanes; own < bench::rows_per_block; own += 256 / Lanes) {
    const int row = blockIdx.x * bench::rows_per_block + own;
    float total = 0;
    for (int i = offsets[row] + lane; i < offsets[row + 1]; i += Lanes) total += in[i] * in[i];
#pragma unroll
    for (int distance = Lanes / 2; distance > 0; distance /= 2)
      total += SHUFFLE(down, total, distance, Lanes);
    if (lane == 0) out[row] = total;
  }
}

struct NativeTwins {
  static unsigned blocks(Index count, Index size) {
    return static_cast<unsigned>(suri::divide_up(count, size));
  }

  void transpose(const float* in, float* out, int height, int width) const {
    transpose_kernel<<<dim3(blocks(width, 32), blocks(height, 32)), dim3(32, 8), 0, stream.get()>>>(
        in, out, height, width);
  }
  void gravity(const Body* bodies, float* out, int count) const {
    gravity_kernel<<<blocks(count, 256), 256, 0, stream.get()>>>(bodies, out, count);
  }
  void histogram(const float* values, Index size, unsigned* counts) const {
    histogram_kernel<<<blocks(size, Histogram::values_per_block), 256, 0, stream.get()>>>(values, size,
                                                                                          counts);
  }
  void scan_tiles(const float* in, float* out, int count) const {
    scan_kernel<<<count, 256, 0, stream.get()>>>(in, out);
  }
  template <int Lanes>
  void sum_rows(const int* offsets, const float* in, float* out, int count) const {
    rows_kernel<Lanes><<<count, 256, 0, stream.get()>>>(offsets, in, out);
  }
  void monte_carlo(int count, double* sum) const { monte_carlo_kernel<<<count, 256, 0, stream.get()>>>(sum); }
  void components(const std::uint8_t* images, Label* labels, int count) const {
    components_kernel<<<count, 256, 0, stream.get()>>>(images, labels);
  }

  suri::StreamRef<> stream;
};

const bench::Suite suite{[] {
  bench::compare_blocks<NativeTwins>(
      bench::rate_at_least(0.98),
      {.bodies = 100'000, .values = 1 << 28, .sample_blocks = 4000, .images = 5000});
}};

}  // namespace
