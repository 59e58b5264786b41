// Hand-written OpenMP loops, with the vectors that suri's kernels get.
#pragma once

#include <omp.h>

#include <suri/base/extents.hpp>
#include <suri/cpu/api.hpp>

#include "support/parallel_region.hpp"

namespace bench {

using suri::Index;

/// A loop whose time is nearly all overhead.
inline constexpr Index small_size = 4096;

struct OpenMp {
  using Api = suri::CpuApi;

  static void triad(const float* b, const float* c, float* a, Index size) {
    parallel_region([=]() SURI_INLINE_LAMBDA {
#pragma omp for simd schedule(static) nowait
      for (Index i = 0; i < size; ++i) a[i] = b[i] + 3 * c[i];
    });
  }

  static void stencil(const float* u, float* to, Index size) {
    parallel_region([=]() SURI_INLINE_LAMBDA {
#pragma omp for schedule(static) nowait
      for (Index y = 1; y < size - 1; ++y) {
#pragma omp simd
        for (Index i = y * size + 1; i < (y + 1) * size - 1; ++i) {
          to[i] = u[i - size] + u[i + size] + u[i - 1] + u[i + 1] - 4 * u[i];
        }
      }
    });
  }

  template <int Rank>
  static void add_indices(const float* from, float* to, suri::Extents<3> box) {
    const auto depth = static_cast<int>(box[0]);
    const auto height = static_cast<int>(box[1]);
    const auto width = static_cast<int>(box[2]);
    const auto add_row = [=](int z, int y, int first, int last) {
      const Index row = (Index{z} * height + y) * width;
#pragma omp simd
      for (int x = first; x < last; ++x) to[row + x] = from[row + x] + static_cast<float>(z + y + x);
    };
    const auto add_rows = [=]() SURI_INLINE_LAMBDA {
      // Few long rows are each shared among the threads.
      if (Rank == 1 || (Rank == 2 && width > 1000 * height)) {
        for (int y = 0; y < height; ++y) {
          const Index thread = omp_get_thread_num();
          const int threads = omp_get_num_threads();
          add_row(0, y, static_cast<int>(width * thread / threads),
                  static_cast<int>(width * (thread + 1) / threads));
        }
      } else if (Rank == 2) {
#pragma omp for schedule(static) nowait
        for (int y = 0; y < height; ++y) add_row(0, y, 0, width);
      } else {
#pragma omp for collapse(2) schedule(static) nowait
        for (int z = 0; z < depth; ++z) {
          for (int y = 0; y < height; ++y) add_row(z, y, 0, width);
        }
      }
    };
    // Short rows are faster with narrow vectors.
    using enum suri::detail::InstructionSet;
    parallel_region(add_rows, width < 16 ? baseline : avx512);
  }

  static void synchronize() {}
};

}  // namespace bench
