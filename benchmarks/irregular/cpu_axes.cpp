// Sums along an axis beside the OpenMP loop that suits each shape.
#include <omp.h>

#include <algorithm>

#include "irregular/axes.hpp"
#include "support/parallel_region.hpp"

namespace {

using bench::Index;

constexpr Index most_private_sums = 8192;

void add_rows(const float* in, Index rows, Index stride, Index width, float* __restrict out) {
  std::fill_n(out, width, 0.F);
  for (Index row = 0; row < rows; ++row) {
#pragma omp simd
    for (Index i = 0; i < width; ++i) out[i] += in[row * stride + i];
  }
}

float sum_of(const float* in, Index length) {
  float total = 0;
  if (length < 16) {
    for (Index i = 0; i < length; ++i) total += in[i];
  } else {
#pragma omp simd reduction(+ : total)
    for (Index i = 0; i < length; ++i) total += in[i];
  }
  return total;
}

void sum_with_open_mp(const bench::AxisSum& sum, const float* in, float* out) {
  const Index outer = sum.outer;
  const Index length = sum.length;
  const Index inner = sum.inner;
  const Index threads = omp_get_max_threads();
  // Short rows are faster with narrow vectors.
  using enum suri::detail::InstructionSet;
  const auto widest = (inner == 1 ? length : inner) < 32 ? baseline : avx512;
  const auto in_parallel = [&](const auto& body) { bench::parallel_region(body, widest); };
  if (inner == 1 && outer >= threads) {
    in_parallel([=]() SURI_INLINE_LAMBDA {
#pragma omp for nowait
      for (Index row = 0; row < outer; ++row) out[row] = sum_of(in + row * length, length);
    });
  } else if (inner == 1 || (outer == 1 && inner <= most_private_sums)) {
    // The threads share the summed axis.
    std::fill_n(out, outer * inner, 0.F);
    in_parallel([=]() SURI_INLINE_LAMBDA {
      const Index first = length * omp_get_thread_num() / threads;
      const Index count = length * (omp_get_thread_num() + 1) / threads - first;
      if (inner == 1) {
        for (Index row = 0; row < outer; ++row) {
          const float own = sum_of(in + row * length + first, count);
#pragma omp atomic
          out[row] += own;
        }
      } else {
        float own[most_private_sums];
        add_rows(in + first * inner, count, inner, inner, own);
#pragma omp critical
        for (Index i = 0; i < inner; ++i) out[i] += own[i];
      }
    });
  } else {
    in_parallel([=]() SURI_INLINE_LAMBDA {
      constexpr Index tile = 2048;
#pragma omp for collapse(2) nowait
      for (Index plane = 0; plane < outer; ++plane) {
        for (Index first = 0; first < inner; first += tile)
          add_rows(in + plane * length * inner + first, length, inner, std::min(tile, inner - first),
                   out + plane * inner + first);
      }
    });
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
