// The CPU backend's selections, argmin and reduce_by_key beside the standard library and OpenMP.
#include <algorithm>
#include <suri/algorithm/extrema.hpp>
#include <suri/algorithm/partition.hpp>
#include <suri/algorithm/reduce_by_key.hpp>
#include <suri/algorithm/tuple.hpp>
#include <suri/algorithm/unique.hpp>

#include "kernel/inputs.hpp"

namespace cpu_selection_benchmarks {
namespace {

using bench::Index;
using bench::Trial;
using Cpu = suri::CpuApi;

constexpr Index size = 1 << 23;
constexpr auto is_small = [](float value) { return value < 5; };

/// Digits, so half are small and a tenth equal the one before.
struct Arrays {
  /// Both sides return a count or an index.
  template <class Baseline, class Suri>
  void run(Trial& trial, const Baseline& baseline, const Suri& suri) {
    Index theirs = -1;
    Index ours = -2;
    trial.run({.baseline = [&] { theirs = baseline(); }, .suri = [&] { ours = suri(); }});
    bench::require(ours == theirs, "the two counts differ");
    bench::require_same(stream, expected.subview(0, ours), result.subview(0, ours));
  }

  [[nodiscard]] suri::Buffer<float, 1, Cpu> digits() const {
    return bench::random_buffer<float, 1>(stream, size, bench::Digit{});
  }

  suri::Stream<Cpu> stream;
  suri::Buffer<float, 1, Cpu> in = digits(), expected = digits(), result = digits();
  const float* first = in.data();
  const float* end = first + size;
  float* out = expected.data();
};

void copy_if(Trial& trial) {
  Arrays x;
  x.run(
      trial, [&] { return std::copy_if(x.first, x.end, x.out, is_small) - x.out; },
      [&] { return suri::copy_if(x.stream, x.in, x.result, is_small).get(); });
}

void partition(Trial& trial) {
  Arrays x;
  const auto standard = [&] {
    const Index passed = std::count_if(x.first, x.end, is_small);
    std::partition_copy(x.first, x.end, x.out, x.out + passed, is_small);
    return passed;
  };
  x.run(trial, standard, [&] { return suri::partition(x.stream, x.in, x.result, is_small).get(); });
  bench::require_same(x.stream, x.expected, x.result);
}

/// Both sides copy fresh data first.
void remove_if(Trial& trial) {
  Arrays x;
  const auto standard = [&] {
    return std::remove_if(x.out, std::copy(x.first, x.end, x.out), is_small) - x.out;
  };
  x.run(trial, standard, [&] {
    suri::copy(x.stream, x.in, x.result);
    return suri::remove_if(x.stream, x.result, is_small).get();
  });
}

void unique(Trial& trial) {
  Arrays x;
  x.run(
      trial, [&] { return std::unique_copy(x.first, x.end, x.out) - x.out; },
      [&] { return suri::unique(x.stream, x.in, x.result).get(); });
}

void reduce_by_key(Trial& trial, unsigned run_length) {
  Arrays x;
  auto keys = bench::random_buffer<int, 1>(x.stream, size,
                                           [=](std::uint32_t bits) { return bits % run_length == 0; });
  suri::inclusive_scan(x.stream, keys, keys);
  suri::Buffer<int, 1, Cpu> heads{x.stream, size};
  x.stream.synchronize();
  const auto serial = [&, key = keys.data(), head = heads.data()] {
    Index runs = 0;
    for (Index i = 0; i < size; ++runs) {
      const int own = head[runs] = key[i];
      float sum = 0;
      for (; i < size && key[i] == own; ++i) sum += x.first[i];
      x.out[runs] = sum;
    }
    return runs;
  };
  x.run(trial, serial, [&] { return suri::reduce_by_key(x.stream, keys, x.in, heads, x.result).get(); });
}

/// OpenMP finds the least value alone.
void argmin(Trial& trial) {
  const suri::Stream<Cpu> stream;
  const auto in = bench::random_buffer<float, 1>(stream, size, bench::Unit{});
  const float* values = in.data();
  const auto open_mp = [=] {
    float least = 1;
#pragma omp parallel for simd reduction(min : least)
    for (Index i = 0; i < size; ++i) least = values[i] < least ? values[i] : least;
    bench::keep(least);
  };
  Index found = -1;
  trial.run({.baseline = open_mp, .suri = [&] { found = suri::argmin(stream, in).get().index; }});
  bench::require(found == std::min_element(values, values + size) - values, "the two minima differ");
}

void sum_and_range(Trial& trial) {
  const Arrays x;
  suri::Tuple<float, float, float> apart{};
  suri::Tuple<float, float, float> together{};
  const auto three_passes = [&] {
    apart = {suri::reduce(x.stream, x.in, 0.F).get(), suri::reduce(x.stream, x.in, 9.F, suri::minimum).get(),
             suri::reduce(x.stream, x.in, 0.F, suri::maximum).get()};
  };
  const auto one_pass = [&] {
    const auto op = suri::elementwise(suri::plus, suri::minimum, suri::maximum);
    together = suri::reduce(x.stream, x.in, suri::Tuple{0.F, 9.F, 0.F}, op).get();
  };
  trial.run({.baseline = three_passes, .suri = one_pass});
  bench::require(apart == together, "the two results differ");
}

const bench::Suite suite{[] {
  constexpr bench::Target level = bench::rate_at_least(1);
  bench::compare<Cpu>("copy_if/beside-serial", level, copy_if);
  bench::compare<Cpu>("partition/beside-serial", level, partition);
  bench::compare<Cpu>("remove_if/beside-serial", level, remove_if);
  bench::compare<Cpu>("unique/beside-serial", level, unique);
  for (const unsigned length : {2U, 1000U}) {
    bench::compare<Cpu>("reduce_by_key/beside-serial/runs-of-" + std::to_string(length), level,
                        [=](Trial& trial) { reduce_by_key(trial, length); });
  }
  bench::compare<Cpu>("argmin/beside-openmp-minimum", level, argmin);
  bench::compare<Cpu>("reduce/sum,min,max/beside-three-passes", level, sum_and_range);
}};

}  // namespace
}  // namespace cpu_selection_benchmarks
