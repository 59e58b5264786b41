// A 7-point stencil with default options, against the fastest of several tilings in OpenMP.
#include <algorithm>
#include <array>
#include <suri/cpu/api.hpp>
#include <suri/suri.hpp>

#include "support/compare.hpp"

#if defined(__x86_64__)
#define WITH_WIDEST_VECTORS [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define WITH_WIDEST_VECTORS
#endif

namespace bench {
namespace {

using suri::Extents;
using Field = suri::Buffer<float, 3, suri::CpuApi>;

struct Laplacian {
  void operator()(Index z, Index y, Index x, suri::View<const float, 3> u, suri::View<float, 3> to) const {
    to(z, y, x) = u(z - 1, y, x) + u(z + 1, y, x) + u(z, y - 1, x) + u(z, y + 1, x) + u(z, y, x - 1) +
                  u(z, y, x + 1) - 6 * u(z, y, x);
  }
};

struct Tile {
  Index depth;
  Index height;
};

WITH_WIDEST_VECTORS void run_tile(const float* u, float* to, Extents<3> shape, Index front, Index top,
                                  Tile tile) {
  const Index row = shape[2];
  const Index plane = shape[1] * row;
  for (Index z = front; z < std::min(front + tile.depth, shape[0] - 1); ++z) {
    for (Index y = top; y < std::min(top + tile.height, shape[1] - 1); ++y) {
      const Index first = z * plane + y * row;
#pragma omp simd
      for (Index i = first + 1; i < first + row - 1; ++i)
        to[i] = u[i - plane] + u[i + plane] + u[i - row] + u[i + row] + u[i - 1] + u[i + 1] - 6 * u[i];
    }
  }
}

void run_tiles(const float* u, float* to, Extents<3> shape, Tile tile) {
#pragma omp parallel for collapse(2) schedule(static)
  for (Index front = 1; front < shape[0] - 1; front += tile.depth) {
    for (Index top = 1; top < shape[1] - 1; top += tile.height) run_tile(u, to, shape, front, top, tile);
  }
}

Tile fastest_tile(const float* u, float* to, Extents<3> shape) {
  const std::array<Tile, 6> tiles{{{1, shape[1]}, {10, 16}, {25, 25}, {50, 16}, {50, 50}, {shape[0], 25}}};
  std::array<double, tiles.size()> seconds{};
  seconds.fill(1e9);
  for (int round = 0; round < 2; ++round) {
    for (std::size_t k = 0; k < tiles.size(); ++k)
      seconds[k] = std::min(seconds[k], seconds_of([&] { run_tiles(u, to, shape, tiles[k]); }));
  }
  return tiles[std::ranges::min_element(seconds) - seconds.begin()];
}

void compare_stencil(Extents<3> shape, Target target) {
  compare<suri::CpuApi>("for_each/stencil-7/" + shape_name(shape), target, [=](Trial& trial) {
    const suri::Stream<suri::CpuApi> stream;
    Field u{stream, shape};
    Field to{stream, shape};
    // Small whole numbers, so that both sides are exact.
    suri::for_each(
        stream, u.size(), [](Index i, suri::View<float> v) { v[i] = static_cast<float>(i % 97); },
        u.view().flat());
    const suri::Bounds<3> interior{{1, 1, 1}, {shape[0] - 1, shape[1] - 1, shape[2] - 1}};
    const auto ours = [&] { suri::for_each(stream, interior, Laplacian{}, u, to); };
    const auto checksum = [&] {
      const auto weighted = [](Index i, suri::View<const float> v) {
        return static_cast<Index>(v[i]) * (i % 1021);
      };
      return suri::transform_reduce(stream, suri::indices(to.size()), Index{0}, suri::plus, weighted,
                                    to.view().flat())
          .get();
    };
    suri::fill(stream, to, 0);
    ours();
    const Index our_sum = checksum();
    suri::fill(stream, to, 0);
    stream.synchronize();
    const Tile tile = fastest_tile(u.data(), to.data(), shape);
    require(checksum() == our_sum, "the results differ");
    trial.run({.baseline = [&] { run_tiles(u.data(), to.data(), shape, tile); },
               .suri = ours,
               .synchronize = [&] { stream.synchronize(); },
               .bytes = 8 * shape.product()});
  });
}

const Suite suite{[] {
  compare_stencil({400, 400, 400}, time_at_most(1));
  compare_stencil({131, 127, 129}, no_target);
  compare_stencil({37, 1031, 1021}, no_target);
}};

}  // namespace
}  // namespace bench
