// Typical CUDA kernels with shared memory, each beside its port to a block kernel.
#include "kernel/blocks.hpp"
#include "kernel/shuffle.hpp"

namespace bench::ports {
namespace {

using suri::Block;
using suri::View;

unsigned blocks_for(Index count, Index size) { return static_cast<unsigned>(suri::divide_up(count, size)); }

/// How a port writes a phase of a few instructions that follows another.
enum class Step { each, unsynced };

template <Step Kind>
SURI_FN SURI_INLINE void step(auto& block, int count, const auto& phase) {
  if constexpr (Kind == Step::each) {
    block.each(count, phase);
  } else {
    block.each_unsynced(count, phase);
    block.sync();
  }
}

constexpr int edge = 16;

__global__ void product_kernel(const float* __restrict__ a, const float* __restrict__ b,
                               float* __restrict__ c, int n) {
  __shared__ float left[edge][edge];
  __shared__ float right[edge][edge];
  const int y = threadIdx.y, x = threadIdx.x;
  const int row = blockIdx.y * edge + y, column = blockIdx.x * edge + x;
  float sum = 0;
  for (int start = 0; start < n; start += edge) {
    left[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
    right[y][x] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int k = 0; k < edge; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  if (row < n && column < n) c[row * n + column] = sum;
}

struct Product {
  SURI_FN void operator()(Block<2>& block, View<const float, 2> a, View<const float, 2> b,
                          View<float, 2> c) const {
    const Index n = a.extent(0), top = block.index(0) * edge, first = block.index(1) * edge;
    auto sums = block.per_thread(0.F);
    block.shared<float[edge][edge], float[edge][edge]>([&](auto& left, auto& right) {
      for (Index start = 0; start < n; start += edge) {
        block.each({edge, edge}, [&](Index y, Index x) {
          left[y][x] = top + y < n && start + x < n ? a(top + y, start + x) : 0;
          right[y][x] = start + y < n && first + x < n ? b(start + y, first + x) : 0;
        });
        const auto multiply = [&](Index y, Index x, float& sum) {
          for (int k = 0; k < edge; ++k) sum += left[y][k] * right[k][x];
        };
        block.each({edge, edge}, multiply, sums);
      }
    });
    const auto store = [&](Index y, Index x, float sum) {
      if (top + y < n && first + x < n) c(top + y, first + x) = sum;
    };
    block.each({edge, edge}, store, sums);
  }
};

constexpr int halo = 2;
constexpr int tile_height = 8;
constexpr int tile_width = 32;
using Tile = float[tile_height + 2 * halo][tile_width + 2 * halo];

SURI_FN SURI_INLINE float blurred(const Tile& tile, int y, int x) {
  float sum = 0;
  for (int dy = 0; dy <= 2 * halo; ++dy) {
    for (int dx = 0; dx <= 2 * halo; ++dx) sum += tile[y + dy][x + dx];
  }
  return sum / 32;
}

__global__ void blur_kernel(const float* __restrict__ in, float* __restrict__ out, int n) {
  __shared__ Tile tile;
  constexpr int width = tile_width + 2 * halo;
  const int top = blockIdx.y * tile_height, left = blockIdx.x * tile_width;
  const int y = threadIdx.y, x = threadIdx.x;
  for (int i = y * tile_width + x; i < (tile_height + 2 * halo) * width; i += 256) {
    const int row = top + i / width - halo, column = left + i % width - halo;
    tile[i / width][i % width] = row >= 0 && row < n && column >= 0 && column < n ? in[row * n + column] : 0;
  }
  __syncthreads();
  if (top + y < n && left + x < n) out[(top + y) * n + left + x] = blurred(tile, y, x);
}

struct Blur {
  SURI_FN void operator()(Block<2>& block, View<const float, 2> in, View<float, 2> out) const {
    const auto n = static_cast<int>(in.extent(0));
    const auto top = static_cast<int>(block.index(0)) * tile_height;
    const auto left = static_cast<int>(block.index(1)) * tile_width;
    block.shared<Tile>([&](Tile& tile) {
      block.each({tile_height + 2 * halo, tile_width + 2 * halo}, [&](int y, int x) {
        const int row = top + y - halo, column = left + x - halo;
        tile[y][x] = row >= 0 && row < n && column >= 0 && column < n ? in(row, column) : 0;
      });
      block.each({tile_height, tile_width}, [&](int y, int x) {
        if (top + y < n && left + x < n) out(top + y, left + x) = blurred(tile, y, x);
      });
    });
  }
};

constexpr int sorted_keys = 512;

SURI_FN SURI_INLINE void bitonic_step(float* keys, int pair, int length, int distance) {
  const int low = 2 * pair - (pair & (distance - 1));
  const float a = keys[low], b = keys[low + distance];
  if ((a > b) == ((low & length) == 0)) keys[low] = b, keys[low + distance] = a;
}

__global__ void bitonic_kernel(const float* __restrict__ in, float* __restrict__ out) {
  __shared__ float keys[sorted_keys];
  const int first = blockIdx.x * sorted_keys, own = threadIdx.x;
  for (int k = 0; k < sorted_keys; k += 256) keys[own + k] = in[first + own + k];
  __syncthreads();
  for (int length = 2; length <= sorted_keys; length *= 2) {
    for (int distance = length / 2; distance > 0; distance /= 2) {
      bitonic_step(keys, own, length, distance);
      __syncthreads();
    }
  }
  for (int k = 0; k < sorted_keys; k += 256) out[first + own + k] = keys[own + k];
}

template <Step Kind>
struct Bitonic {
  SURI_FN void operator()(Block<>& block, View<const float> in, View<float> out) const {
    const Index first = block.index() * sorted_keys;
    block.shared<float[sorted_keys]>([&](float* keys) {
      block.each(sorted_keys, [&](int i) { keys[i] = in[first + i]; });
      for (int length = 2; length <= sorted_keys; length *= 2) {
        for (int distance = length / 2; distance > 0; distance /= 2)
          step<Kind>(block, 256, [&](int pair) { bitonic_step(keys, pair, length, distance); });
      }
      block.each(sorted_keys, [&](int i) { out[first + i] = keys[i]; });
    });
  }
};

__global__ void tree_kernel(const float* __restrict__ in, float* __restrict__ out, int size) {
  __shared__ float sums[256];
  const int own = threadIdx.x, i = blockIdx.x * 256 + own;
  sums[own] = i < size ? in[i] : 0;
  __syncthreads();
  for (int half = 128; half > 0; half /= 2) {
    if (own < half) sums[own] += sums[own + half];
    __syncthreads();
  }
  if (own == 0) out[blockIdx.x] = sums[0];
}

template <Step Kind>
struct Tree {
  SURI_FN void operator()(Block<>& block, View<const float> in, View<float> out) const {
    const Index first = block.index() * 256;
    block.shared<float[256]>([&](float* sums) {
      block.each_thread([&](int i) { sums[i] = first + i < in.size() ? in[first + i] : 0; });
      for (int half = 128; half > 0; half /= 2) {
        step<Kind>(block, 256, [&](int i) {
          if (i < half) sums[i] += sums[i + half];
        });
      }
      block.once([&] { out[block.index()] = sums[0]; });
    });
  }
};

/// The same with the block's size and shared memory given at run time.
__global__ void dynamic_tree_kernel(const float* __restrict__ in, float* __restrict__ out, int size) {
  extern __shared__ float partial[];
  const unsigned own = threadIdx.x;
  const int i = blockIdx.x * blockDim.x + own;
  partial[own] = i < size ? in[i] : 0;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (own < half) partial[own] += partial[own + half];
    __syncthreads();
  }
  if (own == 0) out[blockIdx.x] = partial[0];
}

template <Step Kind>
struct DynamicTree {
  SURI_FN void operator()(Block<1, suri::dynamic_threads>& block, View<const float> in,
                          View<float> out) const {
    const Index first = block.index() * block.threads();
    const View<float> sums = block.dynamic_shared<float>();
    block.each_thread([&](int i) { sums[i] = first + i < in.size() ? in[first + i] : 0; });
    for (int half = block.threads() / 2; half > 0; half /= 2)
      step<Kind>(block, half, [&](int i) { sums[i] += sums[i + half]; });
    block.once([&] { out[block.index()] = sums[0]; });
  }
};

/// A module has up to this many hits, sorted by x. Those within `reach` in both x and y form a cluster.
constexpr int most_hits = 600;
constexpr float reach = 0.02F;

struct Hits {
  float x[most_hits];
  float y[most_hits];
  int label[most_hits];
};

SURI_FN SURI_INLINE bool join_neighbours(Hits& hits, int i, int count) {
  bool has_changed = false;
  for (int j = i + 1; j < count && hits.x[j] - hits.x[i] <= reach; ++j) {
    if (suri::fabs(hits.y[j] - hits.y[i]) > reach) continue;
    const suri::BlockAtomicRef<int> own{hits.label[i]}, other{hits.label[j]};
    const int label = own.load(suri::relaxed);
    const int old = other.fetch_min(label, suri::relaxed);
    if (old < label) own.fetch_min(old, suri::relaxed);
    has_changed |= old != label;
  }
  return has_changed;
}

__global__ void cluster_kernel(const int* __restrict__ offsets, const float* __restrict__ x,
                               const float* __restrict__ y, int* __restrict__ labels) {
  __shared__ Hits hits;
  const int first = offsets[blockIdx.x], count = offsets[blockIdx.x + 1] - first;
  for (int i = threadIdx.x; i < count; i += 256)
    hits.x[i] = x[first + i], hits.y[i] = y[first + i], hits.label[i] = i;
  __syncthreads();
  for (bool has_changed = true; has_changed;) {
    bool own = false;
    for (int i = threadIdx.x; i < count; i += 256) own |= join_neighbours(hits, i, count);
    has_changed = __syncthreads_or(own) != 0;
  }
  for (int i = threadIdx.x; i < count; i += 256) labels[first + i] = hits.label[i];
}

struct Cluster {
  SURI_FN void operator()(Block<>& block, View<const int> offsets, View<const float> x, View<const float> y,
                          View<int> labels) const {
    const int first = offsets[block.index()], count = offsets[block.index() + 1] - first;
    block.shared<Hits>([&](Hits& hits) {
      block.each(count,
                 [&](int i) { hits.x[i] = x[first + i], hits.y[i] = y[first + i], hits.label[i] = i; });
      while (block.any(count, [&](int i) { return join_neighbours(hits, i, count); })) {
      }
      block.each(count, [&](int i) { labels[first + i] = hits.label[i]; });
    });
  }
};

/// Counts a hit's neighbours in its own module and the next, in global memory, and stops at four.
SURI_FN SURI_INLINE void count_neighbours(int module, int i, const auto& offsets, const auto& x,
                                          const auto& y, const auto& counts) {
  counts[i] = 0;
  for (int other = module; other <= module + 1; ++other) {
    for (int j = offsets[other]; j < offsets[other + 1]; ++j) {
      if (x[j] < x[i] - reach) continue;
      if (x[j] > x[i] + reach) break;
      if (suri::fabs(y[j] - y[i]) <= reach && ++counts[i] == 4) return;
    }
  }
}

__global__ void search_kernel(const int* __restrict__ offsets, const float* __restrict__ x,
                              const float* __restrict__ y, int* __restrict__ counts) {
  const int module = blockIdx.x;
  for (int i = offsets[module] + threadIdx.x; i < offsets[module + 1]; i += 256)
    count_neighbours(module, i, offsets, x, y, counts);
}

struct Search {
  SURI_FN void operator()(Block<>& block, View<const int> offsets, View<const float> x, View<const float> y,
                          View<int> counts) const {
    const auto module = static_cast<int>(block.index());
    const int first = offsets[module];
    block.each(offsets[module + 1] - first,
               [&](int i) { count_neighbours(module, first + i, offsets, x, y, counts); });
  }
};

/// A matrix times a vector with a block for each row, as a Kokkos team would have it.
__global__ void team_kernel(const float* __restrict__ matrix, const float* __restrict__ vector,
                            float* __restrict__ out, int width) {
  __shared__ float totals[8];
  const float* row = matrix + Index{blockIdx.x} * width;
  float sum = 0;
  for (int i = threadIdx.x; i < width; i += 256) sum += row[i] * vector[i];
  for (int distance = 16; distance > 0; distance /= 2) sum += SHUFFLE(down, sum, distance, 32);
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < 8; ++warp) sum += totals[warp];
  out[blockIdx.x] = sum;
}

struct Team {
  SURI_FN void operator()(Block<>& block, View<const float, 2> matrix, View<const float> vector,
                          View<float> out) const {
    auto sums = block.per_thread(0.F);
    block.each(
        vector.size(), [&](Index i, float& sum) { sum += matrix(block.index(), i) * vector[i]; }, sums);
    const float total = block.reduce(sums);
    block.once([&] { out[block.index()] = total; });
  }
};

constexpr Target target = time_at_most(1.05);

void compare_product(Trial& trial, int n) {
  const suri::Stream stream;
  const auto a = random_buffer<float, 2>(stream, {n, n}, Digit{});
  const unsigned tiles = blocks_for(n, edge);
  run_beside_twin<float>(
      trial, stream, a.extents(),
      [&](float* c) {
        product_kernel<<<dim3(tiles, tiles), dim3(edge, edge), 0, stream.get()>>>(a.data(), a.data(), c, n);
      },
      [&](auto c) { suri::launch(stream, suri::Grid<2>{{tiles, tiles}}, Product{}, a, a, c); }, 0);
}

void compare_blur(Trial& trial, int n) {
  const suri::Stream stream;
  const auto in = random_buffer<float, 2>(stream, {n, n}, Digit{});
  const dim3 blocks(blocks_for(n, tile_width), blocks_for(n, tile_height));
  run_beside_twin<float>(
      trial, stream, in.extents(),
      [&](float* out) {
        blur_kernel<<<blocks, dim3(tile_width, tile_height), 0, stream.get()>>>(in.data(), out, n);
      },
      [&](auto out) { suri::launch(stream, suri::Grid<2>{{blocks.y, blocks.x}}, Blur{}, in, out); }, 0);
}

template <Step Kind>
void compare_bitonic(Trial& trial, int blocks) {
  const suri::Stream stream;
  const auto in = random_buffer<float, 1>(stream, blocks * sorted_keys, Unit{});
  run_beside_twin<float>(
      trial, stream, in.extents(),
      [&](float* out) { bitonic_kernel<<<blocks, 256, 0, stream.get()>>>(in.data(), out); },
      [&](auto out) { suri::launch(stream, suri::Grid{blocks}, Bitonic<Kind>{}, in, out); }, 0);
}

template <Step Kind>
void compare_tree(Trial& trial, int size) {
  const suri::Stream stream;
  const auto in = random_buffer<float, 1>(stream, size, Digit{});
  const unsigned blocks = blocks_for(size, 256);
  run_beside_twin<float, 1>(
      trial, stream, blocks,
      [&](float* out) { tree_kernel<<<blocks, 256, 0, stream.get()>>>(in.data(), out, size); },
      [&](auto out) { suri::launch(stream, suri::Grid{blocks}, Tree<Kind>{}, in, out); }, 0);
}

template <Step Kind>
void compare_dynamic_tree(Trial& trial, int size) {
  const suri::Stream stream;
  const auto in = random_buffer<float, 1>(stream, size, Digit{});
  const unsigned blocks = blocks_for(size, 256);
  const auto grid = suri::Grid{blocks, 256}.with_shared<float>(256);
  run_beside_twin<float, 1>(
      trial, stream, blocks,
      [&](float* out) {
        dynamic_tree_kernel<<<blocks, 256, grid.shared_bytes(), stream.get()>>>(in.data(), out, size);
      },
      [&](auto out) { suri::launch(stream, grid, DynamicTree<Kind>{}, in, out); }, 0);
}

template <class Kernel, auto Twin>
void compare_on_hits(Trial& trial, int modules) {
  const suri::Stream stream;
  std::vector<int> starts{0};
  std::vector<float> sorted;
  suri::Philox random{1};
  for (int module = 0; module < modules; ++module) {
    const auto count = static_cast<int>(random() % most_hits);
    for (int i = 0; i < count; ++i) sorted.push_back((i + random.uniform()) / count);
    starts.push_back(starts.back() + count);
  }
  // The last module's next is empty.
  starts.push_back(starts.back());
  suri::Buffer<int> offsets{stream, starts.size()};
  suri::Buffer<float> x{stream, sorted.size()};
  suri::copy(stream, starts, offsets);
  suri::copy(stream, sorted, x);
  const auto y = random_buffer<float, 1>(stream, x.size(), Unit{});
  run_beside_twin<int>(
      trial, stream, x.extents(),
      [&](int* out) { Twin<<<modules, 256, 0, stream.get()>>>(offsets.data(), x.data(), y.data(), out); },
      [&](auto out) { suri::launch(stream, suri::Grid{modules}, Kernel{}, offsets, x, y, out); }, 0);
}

void compare_team(Trial& trial, int width) {
  const suri::Stream stream;
  const int height = 50'000'000 / width;
  const auto matrix = random_buffer<float, 2>(stream, {height, width}, Digit{});
  const auto vector = random_buffer<float, 1>(stream, width, Digit{});
  run_beside_twin<float, 1>(
      trial, stream, height,
      [&](float* out) {
        team_kernel<<<height, 256, 0, stream.get()>>>(matrix.data(), vector.data(), out, width);
      },
      [&](auto out) { suri::launch(stream, suri::Grid{height}, Team{}, matrix, vector, out); }, 0);
}

void compare_port(const std::string& name, void (*set_up)(Trial&, int), std::initializer_list<int> sizes) {
  for (const int size : sizes)
    compare("port/" + name + '/' + std::to_string(size), target, [=](Trial& trial) { set_up(trial, size); });
}

const Suite suite{[] {
  compare_port("matrix-product", compare_product, {500, 2000});
  compare_port("blur", compare_blur, {1500, 6001});
  compare_port("bitonic-sort", compare_bitonic<Step::each>, {20'000});
  compare_port("bitonic-sort-unsynced", compare_bitonic<Step::unsynced>, {20'000});
  compare_port("tree-sum", compare_tree<Step::each>, {10'000'019});
  compare_port("tree-sum-unsynced", compare_tree<Step::unsynced>, {10'000'019});
  compare_port("dynamic-tree-sum", compare_dynamic_tree<Step::each>, {10'000'019});
  compare_port("dynamic-tree-sum-unsynced", compare_dynamic_tree<Step::unsynced>, {10'000'019});
  compare_port("clusters", compare_on_hits<Cluster, cluster_kernel>, {1800, 10'000});
  compare_port("neighbour-search", compare_on_hits<Search, search_kernel>, {1800, 10'000});
  compare_port("team-product", compare_team, {300, 1000, 10'000});
}};

}  // namespace
}  // namespace bench::ports
