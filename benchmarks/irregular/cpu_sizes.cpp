// Algorithms at sizes and in layouts that nobody tuned to, beside the plain serial or OpenMP way.
#include <algorithm>
#include <numeric>
#include <suri/algorithm.hpp>
#include <vector>

#include "kernel/inputs.hpp"

namespace {
namespace cpu_sizes {

using bench::Index;
using Cpu = suri::CpuApi;
using Stream = suri::Stream<Cpu>;
using Floats = suri::View<float>;
using Columns = suri::View<const float, 2, suri::ColumnMajor>;

/// Each side is `work(in, out)` and gives a number, which must agree as the outputs must.
template <class Plain, class Work>
void compare(const std::string& name, Index size, Plain plain, Work work) {
  bench::compare<Cpu>(name, bench::rate_at_least(0), [=](bench::Trial& trial) {
    const Stream stream;
    auto in = bench::random_buffer<float, 1>(stream, size, bench::Unit{});
    auto expected = bench::random_buffer<float, 1>(stream, size, bench::Unit{});
    auto out = bench::random_buffer<float, 1>(stream, size, bench::Unit{});
    double theirs = 0;
    double ours = 0;
    trial.run(
        {.baseline = [&] { bench::keep(theirs = static_cast<double>(plain(in.view(), expected.view()))); },
         .suri = [&] { ours = static_cast<double>(work(stream, in.view(), out.view())); },
         .total_seconds = 0.02});
    bench::require(std::abs(ours - theirs) <= 1e-3 * theirs, "the results differ");
    bench::require_same(stream, expected, out, 1e-2);
  });
}

constexpr auto is_low = [](float value) { return value < 0.5F; };
constexpr auto are_alike = [](float a, float b) { return is_low(a) == is_low(b); };

double sum_with_open_mp(Floats in, Floats /*out*/) {
  const float* const values = in.data();
  float sum = 0;
  if (in.size() > 16'384) {
#pragma omp parallel for simd reduction(+ : sum)
    for (Index i = 0; i < in.size(); ++i) sum += values[i];
  } else {
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < in.size(); ++i) sum += values[i];
  }
  return sum;
}

void compare_flat(Index size) {
  const std::string tail = "/beside-plain/" + std::to_string(size);
  compare("reduce" + tail, size, sum_with_open_mp,
          [](const Stream& stream, Floats in, Floats) { return suri::reduce(stream, in, 0.F).get(); });
  compare(
      "inclusive_scan" + tail, size,
      [](Floats in, Floats out) { return std::inclusive_scan(in.begin(), in.end(), out.begin()), 0; },
      [](const Stream& stream, Floats in, Floats out) {
        return suri::inclusive_scan(stream, in, out), stream.synchronize(), 0;
      });
  compare(
      "copy_if" + tail, size,
      [](Floats in, Floats out) { return std::ranges::copy_if(in, out.begin(), is_low).out - out.begin(); },
      [](const Stream& stream, Floats in, Floats out) {
        return suri::copy_if(stream, in, out, is_low).get();
      });
  compare(
      "partition" + tail, size,
      [](Floats in, Floats out) {
        const Index passed = std::ranges::count_if(in, is_low);
        std::ranges::partition_copy(in, out.begin(), out.begin() + passed, is_low);
        return passed;
      },
      [](const Stream& stream, Floats in, Floats out) {
        return suri::partition(stream, in, out, is_low).get();
      });
  // The sums go to the first half of the output, and the keys to the second.
  compare(
      "reduce_by_key" + tail, 2 * size,
      [size](Floats in, Floats out) {
        Index run = -1;
        for (Index i = 0; i < size; ++i) {
          if (i == 0 || !are_alike(in[i - 1], in[i])) {
            out[++run] = 0;
            out[size + run] = in[i];
          }
          out[run] += in[size + i];
        }
        return run + 1;
      },
      [size](const Stream& stream, Floats in, Floats out) {
        return suri::reduce_by_key(stream, in.subview(0, size), in.subview(size, size),
                                   out.subview(size, size), out.subview(0, size), suri::plus, are_alike)
            .get();
      });
}

void compare_column_major(suri::Extents<2> shape) {
  const std::string tail = "/column-major/" + bench::shape_name(shape);
  compare("reduce" + tail, shape.product(), sum_with_open_mp, [=](const Stream& stream, Floats in, Floats) {
    return suri::reduce(stream, Columns{in.data(), shape, in.kind()}, 0.F).get();
  });
  compare(
      "argmax" + tail, shape.product(),
      [](Floats in, Floats) {
        const float* const values = in.data();
        float most = 0;
#pragma omp parallel for simd reduction(max : most)
        for (Index i = 0; i < in.size(); ++i) most = values[i] > most ? values[i] : most;
        return most;
      },
      [=](const Stream& stream, Floats in, Floats) {
        return suri::argmax(stream, Columns{in.data(), shape, in.kind()}).get().value;
      });
}

template <class... Less>
void compare_block_sort(const std::string& name, Index length, Less... less) {
  const Index rows = 500'000 / length;
  compare(
      name + "/rows_of_" + std::to_string(length), rows * length,
      [=](Floats in, Floats out) {
#pragma omp parallel for
        for (Index row = 0; row < rows; ++row) {
          float* const keys = out.data() + row * length;
          std::sort(keys, std::copy_n(in.data() + row * length, length, keys), less...);
        }
        return 0;
      },
      [=](const Stream& stream, Floats in, Floats out) {
        suri::launch(stream, suri::Grid{rows}, [=](suri::Block<>& block) {
          const Floats keys = out.subview(block.index() * length, length);
          block.each(length, [&](Index i) { keys[i] = in[block.index() * length + i]; });
          block.sort(keys, less...);
        });
        return stream.synchronize(), 0;
      });
}

const bench::Suite suite{[] {
  for (const Index size : {3000, 30'000, 300'000, 3'000'000}) compare_flat(size);
  for (const auto& shape : {suri::Extents<2>{1000, 1001}, {4099, 4001}, {4'000'000, 3}, {19, 1'000'000}})
    compare_column_major(shape);
  for (const Index length : {5, 30, 70, 2000}) {
    compare_block_sort("block_sort/numbers", length);
    compare_block_sort("block_sort/comparison", length, [](float a, float b) { return a > b; });
  }
}};

}  // namespace cpu_sizes
}  // namespace
