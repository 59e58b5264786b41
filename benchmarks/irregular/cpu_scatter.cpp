// Scatters on the CPU, beside OpenMP's private copies for small grids and serial code for the rest.
#include <omp.h>

#include <algorithm>
#include <vector>

#include "irregular/scatter_inputs.hpp"

namespace bench::scatter {
namespace {

using Cpu = suri::CpuApi;

[[gnu::noinline]] void add_serially(const int* places, const float* values, Index begin, Index end,
                                    float* grid) {
  for (Index i = begin; i < end; ++i) grid[places[i]] += values[i];
}

void beside_private_copies(Trial& trial, const Case& which, Through through) {
  Problem<Cpu> problem{which};
  const Index pitch = which.cells + 1056;
  std::vector<float> copies(pitch * omp_get_max_threads());
  problem.compare(trial, through, [&] {
    float* grid = problem.expected.data();
#pragma omp parallel
    {
      const Index thread = omp_get_thread_num();
      const Index threads = omp_get_num_threads();
      float* own = copies.data() + thread * pitch;
      std::fill_n(own, which.cells, 0.F);
      add_serially(problem.places.data(), problem.values.data(), which.items * thread / threads,
                   which.items * (thread + 1) / threads, own);
#pragma omp barrier
      const Index end = which.cells * (thread + 1) / threads;
      for (Index copy = 0; copy < threads; ++copy) {
        for (Index cell = which.cells * thread / threads; cell < end; ++cell)
          grid[cell] += copies[copy * pitch + cell];
      }
    }
  });
}

void beside_serial(Trial& trial, const Case& which, Through through) {
  Problem<Cpu> problem{which};
  problem.compare(trial, through, [&] {
    add_serially(problem.places.data(), problem.values.data(), 0, which.items, problem.expected.data());
  });
}

const Suite suite{[] {
  using enum Spread;
  for (const Through through : {Through::scatter_add, Through::accumulator}) {
    for (const Case which :
         {Case{1 << 23, 64, uniform}, Case{1 << 23, 4096, uniform}, Case{1 << 23, 4096, sorted},
          Case{1 << 23, 1 << 18, uniform}, Case{1 << 18, 4096, uniform}}) {
      compare<Cpu>(name_of(through, which) + "/private_copies", time_at_most(1.1),
                   [=](Trial& trial) { beside_private_copies(trial, which, through); });
    }
    for (const Case which :
         {Case{1 << 22, 1 << 24, uniform}, Case{1 << 22, 1 << 24, skewed}, Case{1 << 22, 1 << 22, sorted},
          Case{1 << 22, 1 << 24, equal}, Case{100'000, 1'000'000, uniform}, Case{10'000, 1'000'000, uniform},
          Case{10'000, 1000, uniform}}) {
      compare<Cpu>(name_of(through, which) + "/serial", time_at_most(1.5),
                   [=](Trial& trial) { beside_serial(trial, which, through); });
    }
  }
}};

}  // namespace
}  // namespace bench::scatter
