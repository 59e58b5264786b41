#include "sweep/sweep.hpp"

#include <algorithm>
#include <optional>
#include <vector>

namespace bench::sweep {
namespace {

constexpr Index largest_size = 1'000'000'000;
/// The operands and the scratch memory of a sort.
constexpr Index bytes_per_element = 40;
/// Past every threshold and cache. Finer steps above it would take minutes on a CPU.
constexpr Index finely_swept = suri::DefaultApi::is_gpu ? 300'000'000 : 20'000'000;
constexpr Index step_percent = 23;
constexpr double sample_seconds = 200e-6;
constexpr int confirming_rounds = 3;

Index most_that_fits() {
  static const Index most =
      static_cast<Index>(suri::Device<>::current().memory().free_bytes) / bytes_per_element;
  return most;
}

/// The largest store takes seconds to fill, so it is made only if its size is asked for.
Operands operands_of(Index size) {
  static std::optional<OperandStore> store;
  const Index most = size <= finely_swept ? std::min(finely_swept, most_that_fits()) : largest_size;
  if (!store || store->most() < size) store.emplace(most);
  return store->first(size);
}

/// The least time of a call among some batches, since noise only adds.
double seconds_per_call(Call call, Index size, int batches) {
  const Operands operands = operands_of(size);
  const auto time_batch = [&](Index calls) {
    return seconds_of([&] {
             for (Index i = 0; i < calls; ++i) call(operands);
             operands.stream.synchronize();
           }) /
           static_cast<double>(calls);
  };
  // The first call may load code or allocate.
  time_batch(1);
  double least = time_batch(1);
  // A long call has little noise.
  if (least > 0.05) return least;
  const Index calls = std::clamp(static_cast<Index>(sample_seconds / least), Index{1}, Index{16});
  for (int batch = 0; batch < batches; ++batch) least = std::min(least, time_batch(calls));
  return least;
}

/// A geometric series, and both sides of each power of two, where thresholds tend to lie.
std::vector<Index> sizes_up_to(Index most) {
  std::vector<Index> sizes;
  for (Index size = 1; size <= most; size += std::max(size * step_percent / 100, Index{1}))
    sizes.push_back(size);
  for (Index power = 256; power < most; power *= 2) sizes.insert(sizes.end(), {power - 1, power, power + 1});
  std::ranges::sort(sizes);
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

struct Sample {
  Index size;
  double seconds;
};

struct Step {
  /// The time should not fall with the size, nor grow faster than it.
  [[nodiscard]] double cliff() const {
    const double growth = larger.seconds / smaller.seconds;
    return std::max(1 / growth,
                    growth * static_cast<double>(smaller.size) / static_cast<double>(larger.size));
  }

  Sample smaller;
  Sample larger;
};

Step worst_step(Call call, Index most) {
  std::vector<Step> steps;
  Sample last{1, seconds_per_call(call, 1, 3)};
  for (const Index size : sizes_up_to(most)) {
    const Sample sample{size, seconds_per_call(call, size, 2)};
    steps.push_back({std::exchange(last, sample), sample});
  }
  // Most suspects are hiccups, so each step that could be the worst is timed again.
  const auto retime = [&](Sample& sample) {
    sample.seconds = std::min(sample.seconds, seconds_per_call(call, sample.size, 2));
  };
  std::ranges::sort(steps, std::greater{}, &Step::cliff);
  double worst_confirmed = 0;
  for (Step& step : steps) {
    if (step.cliff() <= worst_confirmed) break;
    for (int round = 0; round < confirming_rounds; ++round) {
      retime(step.smaller);
      retime(step.larger);
    }
    worst_confirmed = std::max(worst_confirmed, step.cliff());
  }
  return std::ranges::max(steps, {}, &Step::cliff);
}

void dense_copy(const Operands& operands) { suri::copy(operands.stream, operands.in, operands.out); }

}  // namespace

void add(const std::string& name, Call call, Index most) {
  for (Index size = 1, exponent = 0; size <= most; size *= 1000, exponent += 3) {
    compare("sweep/" + name + "/1e" + std::to_string(exponent), no_target, [=](Trial& trial) {
      if (size > most_that_fits()) return trial.skip("the device has too little memory");
      trial.report(seconds_per_call(dense_copy, size, 4), seconds_per_call(call, size, 4), nullptr);
    });
  }
  compare("sweep/" + name + "/cliff", no_target, [=](Trial& trial) {
    const Step step = worst_step(call, std::min({most, finely_swept, most_that_fits()}));
    const bool falls = step.larger.seconds < step.smaller.seconds;
    trial.report(step.smaller.seconds, step.smaller.seconds * step.cliff(), nullptr,
                 (falls ? "falls at " : "rises at ") + std::to_string(step.larger.size));
  });
}

}  // namespace bench::sweep
