// Sums along an axis beside the OpenMP loop that suits each shape.
#include <omp.h>

#include <algorithm>

#include "irregular/axes.hpp"

namespace {

using bench::Index;

void add_rows(const float* in, Index rows, Index stride, Index width, float* __restrict out) {
  std::fill_n(out, width, 0.F);
  for (Index row = 0; row < rows; ++row) {
#pragma omp simd
    for (Index i = 0; i < width; ++i) out[i] += in[row * stride + i];
  }
}

void sum_with_open_mp(const bench::AxisSum& sum, const float* in, float* out) {
  const Index length = sum.length;
  const Index inner = sum.inner;
  const Index threads = omp_get_max_threads();
  if (inner == 1 && sum.outer < threads) {
    for (Index row = 0; row < sum.outer; ++row) {
      float total = 0;
#pragma omp parallel for simd reduction(+ : total)
      for (Index i = 0; i < length; ++i) total += in[row * length + i];
      out[row] = total;
    }
  } else if (inner == 1) {
#pragma omp parallel for
    for (Index row = 0; row < sum.outer; ++row) {
      float total = 0;
      if (length < 16) {
        for (Index i = 0; i < length; ++i) total += in[row * length + i];
      } else {
#pragma omp simd reduction(+ : total)
        for (Index i = 0; i < length; ++i) total += in[row * length + i];
      }
      out[row] = total;
    }
  } else if (sum.outer == 1 && inner <= 8192) {
    std::fill_n(out, inner, 0.F);
#pragma omp parallel for reduction(+ : out[ : inner])
    for (Index row = 0; row < length; ++row) {
#pragma omp simd
      for (Index i = 0; i < inner; ++i) out[i] += in[row * inner + i];
    }
  } else {
    constexpr Index tile = 2048;
#pragma omp parallel for collapse(2)
    for (Index plane = 0; plane < sum.outer; ++plane) {
      for (Index first = 0; first < inner; first += tile)
        add_rows(in + plane * length * inner + first, length, inner, std::min(tile, inner - first),
                 out + plane * inner + first);
    }
  }
}

void sum_along_axis(bench::Trial& trial, const bench::AxisSum& sum) {
  const suri::Stream<suri::CpuApi> stream;
  const auto in = bench::random_buffer<float>(stream, sum.shape(), bench::Unit{});
  suri::Buffer<float, 2, suri::CpuApi> expected{stream, {sum.outer, sum.inner}};
  suri::Buffer<float, 2, suri::CpuApi> out{stream, expected.extents()};
  trial.run({.baseline = [&] { sum_with_open_mp(sum, in.data(), expected.data()); },
             .suri = [&] { suri::reduce_axes(stream, in, 1, out, 0.F), stream.synchronize(); },
             .bytes = sum.bytes()});
  // The baseline's serial sums are far less exact.
  bench::require_same(stream, expected, out, 1e-2);
}

const bench::Suite suite{[] {
  for (const auto& sum : bench::axis_sums({{4096, 8192},
                                           {1 << 22, 4},
                                           {3, 10'000'000},
                                           {500, 67'001},
                                           {100'003, 300},
                                           {1'000'000, 20},
                                           {100, 100}},
                                          {{300, 300, 300}, {2000, 4000, 3}})) {
    bench::compare<suri::CpuApi>(sum.name, bench::rate_at_least(0.9),
                                 [=](bench::Trial& trial) { sum_along_axis(trial, sum); });
  }
}};

}  // namespace
