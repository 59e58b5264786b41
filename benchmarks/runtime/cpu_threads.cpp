// The CPU backend among a program's other threads: a framework's, and OpenMP's.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <ctime>
#include <suri/suri.hpp>
#include <thread>
#include <vector>

#include "support/compare.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;
using CpuStream = suri::Stream<suri::CpuApi>;
using Floats = suri::Buffer<float, 1, suri::CpuApi>;

/// A step towards 2. The square root bounds its speed, whatever the width of the vectors.
struct Converge {
  static float step(float x) { return std::sqrt(x + 2); }
  void operator()(Index i, suri::View<float> values) const { values[i] = step(values[i]); }
};

struct Converging {
  Converging(Index size, suri::Execution execution) : stream{execution}, values{stream, size} {
    suri::fill(stream, values, 0);
    stream.synchronize();
  }

  void launch() { suri::for_each(stream, values.size(), Converge{}, values); }
  void run_on_suri() { launch(), stream.synchronize(); }

  [[gnu::noinline]] void run_serially() {
    float* const data = values.data();
    for (Index i = 0, size = values.size(); i < size; ++i) data[i] = Converge::step(data[i]);
  }

  void run_on_open_mp() {
    float* const data = values.data();
    const Index size = values.size();
#pragma omp parallel for simd schedule(static)
    for (Index i = 0; i < size; ++i) data[i] = Converge::step(data[i]);
  }

  void verify() {
    suri::fill(stream, values, 194);
    launch();
    run_on_suri();
    require(std::count(values.data(), values.data() + values.size(), 4) == values.size(),
            "the result is wrong");
  }

  CpuStream stream;
  Floats values;
};

/// A thread on each core, each with its own stream. A task is four kernels and a wait.
void framework_threads(Trial& trial, suri::Execution execution, Index size) {
  constexpr int kernels = 4;
  const int count = suri::Device<suri::CpuApi>{0}.properties().compute_units;
  std::vector<Converging> states;
  states.reserve(count);
  for (int thread = 0; thread < count; ++thread) states.emplace_back(size, execution);
  const auto on_all_threads = [&](auto task) {
    return [&, task](Index calls) {
      std::atomic<int> warming_up{count};
      std::atomic<double> seconds{0};
      std::vector<std::jthread> threads;
      threads.reserve(count);
      for (Converging& state : states) {
        threads.emplace_back([&] {
          task(state);
          for (--warming_up; warming_up > 0;) task(state);
          seconds += seconds_of([&] {
            for (Index call = 0; call < calls; ++call) task(state);
          });
        });
      }
      threads.clear();
      return seconds / count;
    };
  };
  const auto serial = [](Converging& state) {
    for (int kernel = 0; kernel < kernels; ++kernel) state.run_serially();
  };
  const auto ours = [](Converging& state) {
    for (int kernel = 0; kernel < kernels; ++kernel) state.launch();
    state.stream.synchronize();
  };
  trial.run({.baseline = on_all_threads(serial), .suri = on_all_threads(ours), .batch_seconds = 4e-3});
  for (Converging& state : states) state.verify();
}

/// The time of a call, once the threads that the last case woke are asleep. Each sample is a mean over
/// several time slices, so that stalls count.
template <class F>
double settled_time(F call) {
  std::this_thread::sleep_for(40ms);
  std::array<double, 6> samples{};
  for (double& seconds : samples) {
    double calls = 0;
    for (; seconds < 0.012; ++calls) seconds += seconds_of(call);
    seconds /= calls;
  }
  // The first is the warm-up.
  std::sort(samples.begin() + 1, samples.end());
  return samples[3];
}

void in_turn_with_open_mp(Trial& trial, Index size) {
  Converging state{size, suri::Execution::asynchronous};
  const double open_mp = settled_time([&] { state.run_on_open_mp(); });
  const double ours = settled_time([&] { state.run_on_suri(); });
  const double both = settled_time([&] { state.run_on_open_mp(), state.run_on_suri(); });
  state.verify();
  trial.report(1e6 * std::max(open_mp, ours), 1e6 * both / 2, "us");
}

void one_loop(Trial& trial, Index size) {
  Converging state{size, suri::Execution::asynchronous};
  trial.run({.baseline = [&] { state.run_on_open_mp(); }, .suri = [&] { state.run_on_suri(); }});
  state.verify();
}

/// The process's CPU time in percent of one core, with a call every 2 ms.
template <class F>
void mostly_idle(Trial& trial, Index size, F call) {
  Converging state{size, suri::Execution::asynchronous};
  state.verify();
  std::this_thread::sleep_for(40ms);
  const std::clock_t began = std::clock();
  const double seconds = seconds_of([&] {
    for (int round = 0; round < 100; ++round) call(state), std::this_thread::sleep_for(2ms);
  });
  trial.report(100, 100 * static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC / seconds, "%");
  state.verify();
}

const Suite suite{[] {
  using suri::CpuApi;
  using suri::Execution;
  const auto add = [](const std::string& name, Index size, Target target, auto set_up) {
    compare<CpuApi>(name + '/' + std::to_string(size), target, [=](Trial& trial) { set_up(trial, size); });
  };
  for (const Index size : {100, 1000, 10'000, 100'000}) {
    // Below that, a kernel takes less time than any call that can check its arguments.
    const bool outweighs_launch = size >= 10'000;
    add("framework_threads/on_caller", size, outweighs_launch ? time_at_most(1.05) : no_target,
        [](Trial& trial, Index n) { framework_threads(trial, Execution::on_caller, n); });
    add("framework_threads/asynchronous", size, outweighs_launch ? time_at_most(1.2) : no_target,
        [](Trial& trial, Index n) { framework_threads(trial, Execution::asynchronous, n); });
  }
  for (const Index size : {10'000, 100'000, 1'000'000, 30'000'000})
    add("open_mp/in_turn", size, time_at_most(1.3), in_turn_with_open_mp);
  for (const Index size : {3000, 10'000, 30'000, 300'000, 3'000'000})
    add("open_mp/one_loop", size, time_at_most(1.3), one_loop);
  for (const Index size : {1000, 30'000}) {
    add("idle/kernel_and_wait", size, amount_at_most(0.5),
        [](Trial& trial, Index n) { mostly_idle(trial, n, [](Converging& state) { state.run_on_suri(); }); });
    add("idle/kernel", size, amount_at_most(0.5),
        [](Trial& trial, Index n) { mostly_idle(trial, n, [](Converging& state) { state.launch(); }); });
  }
}};

}  // namespace
}  // namespace bench
