// Hand-written OpenMP twins of the block-kernel examples.
#include <algorithm>
#include <numeric>
#include <tuple>

#include "kernel/blocks.hpp"

namespace {

using bench::Index;
using Label = Components::Label;
// The twins that gain from them get the same vectors as the kernels.
using suri::detail::with_widest_vectors;

struct OpenMpTwins {
  static void transpose(const float* in, float* out, int height, int width) {
#pragma omp parallel for collapse(2)
    for (int top = 0; top < height; top += 32) {
      for (int left = 0; left < width; left += 32) {
        with_widest_vectors([=]() SURI_INLINE_LAMBDA {
          float tile[32][33];
          const int rows = std::min(32, height - top);
          const int columns = std::min(32, width - left);
          for (int y = 0; y < rows; ++y) {
#pragma omp simd
            for (int x = 0; x < columns; ++x) tile[y][x] = in[Index{top + y} * width + left + x];
          }
          for (int y = 0; y < columns; ++y) {
#pragma omp simd
            for (int x = 0; x < rows; ++x) out[Index{left + y} * height + top + x] = tile[x][y];
          }
        });
      }
    }
  }

  static void gravity(const Body* bodies, float* out, int count) {
    constexpr int group = 256;
#pragma omp parallel for
    for (int first = 0; first < count; first += group) {
      with_widest_vectors([=]() SURI_INLINE_LAMBDA {
        const int size = std::min(group, count - first);
        float x[group]{}, y[group]{}, z[group]{}, ax[group]{}, ay[group]{}, az[group]{};
        for (int i = 0; i < size; ++i)
          std::tie(x[i], y[i], z[i]) =
              std::tie(bodies[first + i].x, bodies[first + i].y, bodies[first + i].z);
        for (int j = 0; j < count; ++j) {
          const Body source = bodies[j];
#pragma omp simd
          for (int i = 0; i < group; ++i) add_pull(source, x[i], y[i], z[i], ax[i], ay[i], az[i]);
        }
        for (int i = 0; i < size; ++i)
          std::tie(out[first + i], out[count + first + i], out[2 * count + first + i]) =
              std::tie(ax[i], ay[i], az[i]);
      });
    }
  }

  static void histogram(const float* values, Index size, unsigned* counts) {
#pragma omp parallel for reduction(+ : counts[ : Histogram::bins])
    for (Index i = 0; i < size; ++i) ++counts[Histogram::bin_of(values[i])];
  }

  static void scan_tiles(const float* in, float* out, int count) {
    constexpr int size = bench::ScanTiles::size;
#pragma omp parallel for
    for (Index first = 0; first < Index{count} * size; first += size) {
      float tile[size];
      std::copy_n(in + first, size, tile);
      for (int repeat = 0; repeat < bench::ScanTiles::repeats; ++repeat)
        std::partial_sum(tile, tile + size, tile);
      std::copy_n(tile, size, out + first);
    }
  }

  template <int Lanes>
  static void sum_rows(const int* offsets, const float* in, float* out, int blocks) {
#pragma omp parallel for
    for (int row = 0; row < blocks * bench::rows_per_block; ++row) {
      float total = 0;
#pragma omp simd reduction(+ : total)
      for (int i = offsets[row]; i < offsets[row + 1]; ++i) total += in[i] * in[i];
      out[row] = total;
    }
  }

  static void monte_carlo(int blocks, double* sum) {
    double total = 0;
#pragma omp parallel for reduction(+ : total)
    for (int block = 0; block < blocks; ++block) {
      float own = 0;
#pragma omp simd reduction(+ : own)
      for (int number = 0; number < MonteCarlo::samples_per_block; ++number)
        own += MonteCarlo::sample(block, number);
      total += own;
    }
    *sum += total;
  }

  [[gnu::flatten]] SURI_INLINE static bool spread_all(const Components::Plane& from, Components::Plane& to) {
    std::uint16_t changed = 0;
    for (Index y = 0; y < Components::edge; ++y) {
#pragma GCC ivdep
      for (Index x = 0; x < Components::edge; ++x)
        changed |= static_cast<std::uint16_t>(Components::spread(from, to, y, x));
    }
    return changed != 0;
  }

  static void components(const std::uint8_t* images, Label* labels, int count) {
    constexpr int edge = Components::edge;
#pragma omp parallel for schedule(dynamic)
    for (int image = 0; image < count; ++image) {
      with_widest_vectors([=]() SURI_INLINE_LAMBDA {
        const Index first = Index{image} * edge * edge;
        Components::Plane planes[2];
        std::fill_n(reinterpret_cast<Label*>(planes), sizeof planes / sizeof(Label), Components::dark);
        for (int y = 0; y < edge; ++y) {
          for (int x = 0; x < edge; ++x)
            planes[0][y + 1][x + 1] = images[first + Index{y} * edge + x] != 0
                                          ? static_cast<Label>(y * edge + x)
                                          : Components::dark;
        }
        int now = 0;
        while (spread_all(planes[now], planes[1 - now])) now = 1 - now;
        for (int y = 0; y < edge; ++y)
          std::copy_n(&planes[now][y + 1][1], edge, labels + first + Index{y} * edge);
      });
    }
  }

  suri::StreamRef<> unused;
};

const bench::Suite suite{[] {
  bench::compare_blocks<OpenMpTwins>(bench::rate_at_least(0.95),
                                     {.bodies = 8192, .values = 1 << 25, .sample_blocks = 64, .images = 256});
}};

}  // namespace
