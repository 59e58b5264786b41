// Loops whose indices differ in cost, with default options, beside OpenMP's dynamic schedule.
#include <algorithm>
#include <suri/suri.hpp>
#include <vector>

#include "support/compare.hpp"

namespace bench {
namespace {

/// Both sides call the same code, so that only the schedules differ.
[[gnu::noinline]] unsigned scramble(Index seed, int rounds) {
  auto bits = static_cast<unsigned>(seed);
  for (int round = 0; round < rounds; ++round) bits = (bits ^ bits >> 15) * 2654435761U + 1;
  return bits;
}

struct Shape {
  const char* name;
  double (*weight)(Index i, Index count);
};

constexpr Shape shapes[] = {
    {"rising", [](Index i, Index) { return static_cast<double>(i); }},
    {"falling", [](Index i, Index count) { return static_cast<double>(count - i); }},
    {"heavy_first", [](Index i, Index count) { return i < std::max<Index>(count / 50, 16) ? 1000. : 1.; }},
    {"heavy_last",
     [](Index i, Index count) { return count - i <= std::max<Index>(count / 50, 16) ? 1000. : 1.; }},
    {"few_heavy", [](Index i, Index count) {
       return i >= count / 3 && i < count / 3 + 32 ? static_cast<double>(count) : 1.;
     }}};

std::vector<int> rounds_of(const Shape& shape, Index count) {
  constexpr double all_rounds = 1e7;
  double total = 0;
  for (Index i = 0; i < count; ++i) total += shape.weight(i, count);
  std::vector<int> rounds(count);
  for (Index i = 0; i < count; ++i) rounds[i] = static_cast<int>(all_rounds * shape.weight(i, count) / total);
  return rounds;
}

void uneven(Trial& trial, const Shape& shape, Index count, bool uses_blocks) {
  const std::vector<int> rounds = rounds_of(shape, count);
  std::vector<unsigned> expected(count);
  std::vector<unsigned> results(count);
  const auto in_chunks = [&](Index chunk) {
#pragma omp parallel for schedule(dynamic, chunk)
    for (Index i = 0; i < count; ++i) expected[i] = scramble(i, rounds[i]);
  };
  // The baseline gets the chunk size that suits it best.
  Index best_chunk = 1;
  double best_seconds = 1e9;
  for (Index chunk = 1; chunk == 1 || chunk <= count / 1024; chunk *= 4) {
    const auto time = [&] { return seconds_of([&] { in_chunks(chunk); }); };
    if (const double seconds = std::min(time(), time()); seconds < best_seconds)
      best_chunk = chunk, best_seconds = seconds;
  }
  const auto plain = [&] { in_chunks(best_chunk); };
  const suri::Stream<suri::CpuApi> stream;
  const auto body = [in = rounds.data(), out = results.data()](Index i) { out[i] = scramble(i, in[i]); };
  const auto ours = [&] {
    if (uses_blocks) {
      suri::launch(stream, suri::Grid{count},
                   [body](suri::Block<>& block) { block.once([&] { body(block.index()); }); });
    } else {
      suri::for_each(stream, count, body);
    }
    stream.synchronize();
  };
  trial.run({.baseline = plain, .suri = ours, .total_seconds = 0.04});
  require(results == expected, "the results differ");
}

const Suite suite{[] {
  const auto add = [](const std::string& kind, const Shape& shape, Index count) {
    compare<suri::CpuApi>("uneven/" + kind + '_' + shape.name + '/' + std::to_string(count),
                          time_at_most(1.1),
                          [=](Trial& trial) { uneven(trial, shape, count, kind == "blocks"); });
  };
  for (const Shape& shape : shapes) {
    for (const Index count : {64, 5000, 300'000}) add("for_each", shape, count);
    add("blocks", shape, 1000);
  }
}};

}  // namespace
}  // namespace bench
