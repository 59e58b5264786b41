// The CPU backend against OpenMP loops.
#include <algorithm>
#include <suri/suri.hpp>

#include "support/compare.hpp"

namespace {

using bench::Trial;
using suri::CpuApi;
using suri::Index;
template <int Rank>
using Floats = suri::Buffer<float, Rank, CpuApi>;

void triad(Trial& trial) {
  constexpr Index size = Index{1} << 25;
  const suri::Stream<CpuApi> stream;
  Floats<1> a{stream, size};
  Floats<1> b{stream, size};
  Floats<1> c{stream, size};
  const auto loop = [&, a = a.data(), b = b.data(), c = c.data()] {
#pragma omp parallel for simd schedule(static)
    for (Index i = 0; i < size; ++i) a[i] = b[i] + 3 * c[i];
  };
  suri::fill(stream, b, 1);
  suri::fill(stream, c, 2);
  stream.synchronize();
  const auto kernel = [](Index i, suri::View<float> a, suri::View<const float> b, suri::View<const float> c) {
    a[i] = b[i] + 3 * c[i];
  };
  trial.run({.baseline = loop,
             .suri = [&] { suri::for_each(stream, size, kernel, a, b, c); },
             .synchronize = [&] { stream.synchronize(); },
             .bytes = 12 * size});
}

const bench::Suite suite{[] { bench::compare<CpuApi>("for_each/triad", bench::rate_at_least(0.95), triad); }};

}  // namespace
