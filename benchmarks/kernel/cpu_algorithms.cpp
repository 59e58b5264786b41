// The CPU backend's algorithms beside OpenMP.

#include <omp.h>

#include "kernel/inputs.hpp"
#include "support/parallel_region.hpp"

namespace {

using bench::Index;
using Cpu = suri::CpuApi;

/// Compares bytes a second: the algorithm moves `passes` arrays, and the triad three.
template <class T, class F>
void beside_triad(const std::string& name, double target, double passes, F algorithm) {
  bench::compare<Cpu>(name, bench::rate_at_least(target), [=](bench::Trial& trial) {
    constexpr Index size = 3 << 25;
    const auto triad_size = static_cast<Index>(passes * size * sizeof(T) / 12);
    const suri::Stream<Cpu> stream;
    const auto in = bench::random_buffer<T, 1>(stream, size, bench::Digit{});
    auto out = bench::random_buffer<T, 1>(stream, size, bench::Digit{});
    auto arrays = bench::random_buffer<float, 2>(stream, {3, triad_size}, bench::Unit{});
    const auto triad = [a = arrays.data(), triad_size] {
#pragma omp parallel for simd
      for (Index i = 0; i < triad_size; ++i) a[i] = a[triad_size + i] + 3 * a[2 * triad_size + i];
    };
    const auto run = [&] {
      algorithm(stream, in, out);
      stream.synchronize();
    };
    trial.run({.baseline = triad, .suri = run, .bytes = 12 * triad_size});
  });
}

template <class T>
void add_rows(const std::string& type) {
  beside_triad<T>("reduce/" + type, 1.0, 1, [](auto& stream, auto& in, auto& /*out*/) {
    bench::keep(suri::reduce(stream, in, 0).get());
  });
  beside_triad<T>("inclusive_scan/" + type, 0.5, 2,
                  [](auto& stream, auto& in, auto& out) { suri::inclusive_scan(stream, in, out); });
  // Keeps half, and so moves an array and a half.
  beside_triad<T>("copy_if/" + type, 0, 1.5, [](auto& stream, auto& in, auto& out) {
    bench::keep(suri::copy_if(stream, in, out, [](T value) { return value < 5; }).get());
  });
}

void transform(bench::Trial& trial) {
  static constexpr Index size = 1 << 26;
  const suri::Stream<Cpu> stream;
  auto arrays = bench::random_buffer<float, 2>(stream, {3, size}, bench::Unit{});
  const auto rows = arrays.view();
  const auto triad = [a = arrays.data()] {
#pragma omp parallel for simd
    for (Index i = 0; i < size; ++i) a[i] = a[size + i] + 3 * a[2 * size + i];
  };
  const auto run = [&] {
    suri::transform(stream, rows[1], rows[2], rows[0], [](float b, float c) { return b + 3 * c; });
    stream.synchronize();
  };
  trial.run({.baseline = triad, .suri = run, .bytes = 12 * size});
}

void small_reduce(bench::Trial& trial) {
  const suri::Stream<Cpu> stream;
  const auto in = bench::random_buffer<float, 1>(stream, 1 << 16, bench::Unit{});
  const auto open_mp = [values = in.data(), size = in.size()] {
    float total = 0;
    bench::parallel_region([=, &total]() SURI_INLINE_LAMBDA {
      float sum = 0;
      const Index threads = omp_get_num_threads();
      const Index first = size * omp_get_thread_num() / threads;
      const Index end = size * (omp_get_thread_num() + 1) / threads;
#pragma omp simd reduction(+ : sum)
      for (Index i = first; i < end; ++i) sum += values[i];
#pragma omp atomic
      total += sum;
    });
    bench::keep(total);
  };
  trial.run({.baseline = open_mp, .suri = [&] { bench::keep(suri::reduce(stream, in, 0.F).get()); }});
}

const bench::Suite suite{[] {
  add_rows<float>("float");
  add_rows<int>("int");
  bench::compare<Cpu>("transform/triad", bench::rate_at_least(0.95), transform);
  bench::compare<Cpu>("reduce/2^16", bench::time_at_most(2), small_reduce);
}};

}  // namespace
