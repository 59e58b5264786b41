// Sums along an axis beside the flat sum of the same array.
#include "irregular/axes.hpp"

namespace {

using bench::Index;

void sum_along_axis(bench::Trial& trial, const bench::AxisSum& sum) {
  const suri::Stream stream;
  const auto in = bench::random_buffer<float>(stream, sum.shape(), bench::Unit{});
  suri::Buffer<float, 2> out{stream, {sum.outer, sum.inner}};
  suri::Buffer<float> total{stream, 1};
  trial.run({.baseline = [&] { suri::reduce(stream, in.view().flat(), suri::into(total, 0.F)); },
             .suri = [&] { suri::reduce_axes(stream, in, 1, out, 0.F); },
             .synchronize = [&] { stream.synchronize(); }});
  // The sums along an axis also write their output.
  const auto times = trial.result();
  const auto pace = [](Index bytes, double seconds) { return seconds * 1e15 / static_cast<double>(bytes); };
  trial.report(pace(4 * in.size(), times.baseline), pace(sum.bytes(), times.suri), "fs/B",
               "time " + std::to_string(times.suri / times.baseline));
  const float expected = suri::reduce(stream, total.view(), 0.F).get();
  bench::require(std::abs(suri::reduce(stream, out.view().flat(), 0.F).get() / expected - 1) < 1e-5,
                 "the sums do not add up to the flat sum");
}

const bench::Suite suite{[] {
  for (const auto& sum : bench::axis_sums({{8192, 8192},
                                           {1 << 24, 4},
                                           {4, 1 << 24},
                                           {3, 10'000'000},
                                           {10'000'000, 3},
                                           {1000, 67'001},
                                           {100'003, 300},
                                           {2047, 2049},
                                           {2048, 2048},
                                           {1000, 1000},
                                           {100, 100}},
                                          {{400, 400, 400}, {5000, 4000, 3}})) {
    bench::compare(sum.name, bench::rate_at_least(0.9),
                   [=](bench::Trial& trial) { sum_along_axis(trial, sum); });
  }
}};

}  // namespace
