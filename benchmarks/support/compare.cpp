#include "support/compare.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>
#include <vector>

namespace bench {
namespace {

constexpr Index max_enqueued_calls = 256;
constexpr int min_rounds = 5;
constexpr int cpu_rounds = 8;
/// libgomp's idle threads spin 300,000 times before they sleep.
constexpr std::chrono::milliseconds until_threads_sleep{30};
constexpr double cpu_warm_up_seconds = 5e-3;

class Runner {
 public:
  Runner(const Comparison& comparison, const Side& side) : comparison_{comparison}, side_{side} {}

  /// Finds how many calls fill a batch.
  void calibrate() {
    const Index most = comparison_.timed == Timed::enqueue ? max_enqueued_calls : Index{1} << 24;
    time_batch();
    // One slow batch may be a hiccup.
    const auto is_short = [&] { return std::min(time_batch(), time_batch()) < comparison_.batch_seconds; };
    while (calls < most && is_short()) calls *= 2;
  }

  void warm_up(double seconds) {
    while (seconds > 0) seconds -= seconds_of([&] { time_batch(); });
  }

  /// Takes one sample or more, and returns how long that took.
  double sample(double seconds) {
    double spent = 0;
    do {
      spent += seconds_of([&] { samples_.push_back(time_batch() / static_cast<double>(calls)); });
    } while (spent < seconds);
    return spent;
  }

  double median() {
    std::ranges::sort(samples_);
    return (samples_[samples_.size() / 2] + samples_[(samples_.size() - 1) / 2]) / 2;
  }

  Index calls = 1;

 private:
  double time_batch() {
    const double calling = side_.batch(calls);
    const double waiting = seconds_of(comparison_.synchronize);
    return comparison_.timed == Timed::throughput ? calling + waiting : calling;
  }

  const Comparison& comparison_;
  const Side& side_;
  std::vector<double> samples_;
};

using Runners = std::array<Runner, 2>;

/// The order is AB BA AB..., so that neither side always follows the other.
Runner& in_turn(Runners& runners, int turn) { return runners[(turn + 1) / 2 % 2]; }

void sample_on_gpu(Runners& runners, double seconds) {
  for (Runner& runner : runners) runner.calibrate();
  // Sides of like speed spread the cost of the synchronize over as many calls.
  const auto [few, many] = std::minmax({runners[0].calls, runners[1].calls});
  if (many <= 4 * few) runners[0].calls = runners[1].calls = many;
  for (int turn = 0; turn < 2 * min_rounds || seconds > 0; ++turn)
    seconds -= in_turn(runners, turn).sample(0);
}

/// The sides have their own threads, which must not compete for cores.
void sample_on_cpu(Runners& runners, double seconds) {
  const Runner* awake = nullptr;
  for (int turn = 0; turn < 2 * cpu_rounds; ++turn) {
    Runner& runner = in_turn(runners, turn);
    if (&runner != std::exchange(awake, &runner)) {
      std::this_thread::sleep_for(until_threads_sleep);
      runner.warm_up(cpu_warm_up_seconds);
    }
    if (turn < 2) runner.calibrate();
    runner.sample(seconds / (2 * cpu_rounds));
  }
}

}  // namespace

std::string size_name(Index bytes) {
  if (bytes % (1 << 20) == 0) return std::to_string(bytes >> 20) + "MiB";
  return bytes % 1024 == 0 ? std::to_string(bytes >> 10) + "KiB" : std::to_string(bytes) + "B";
}

void require(bool is_right, const char* otherwise) {
  if (!is_right) throw std::runtime_error{otherwise};
}

void Trial::run(const Comparison& comparison) {
  Runners runners{Runner{comparison, comparison.baseline}, Runner{comparison, comparison.suri}};
  (is_on_gpu_ ? sample_on_gpu : sample_on_cpu)(runners, comparison.total_seconds);
  result_ = {.baseline = runners[0].median(), .suri = runners[1].median(), .bytes = comparison.bytes};
}

}  // namespace bench
