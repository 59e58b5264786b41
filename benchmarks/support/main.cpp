// Runs comparisons under Google Benchmark, and prints a line for each.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <suri/pool.hpp>
#include <vector>

#include "support/compare.hpp"

namespace bench {
namespace {

bool has_failed = false;

template <class... Values>
std::string format(const char* pattern, Values... values) {
  char text[128];
  std::snprintf(text, sizeof text, pattern, values...);
  return text;
}

std::string figure(double value, const Trial::Result& result) {
  if (result.unit != nullptr) return format("%8.1f %-4s", value, result.unit);
  if (result.bytes > 0) return format("%8.1f GB/s", static_cast<double>(result.bytes) / value / 1e9);
  if (value < 1e-6) return format("%8.1f ns  ", value * 1e9);
  return value < 1e-3 ? format("%8.2f us  ", value * 1e6) : format("%8.2f ms  ", value * 1e3);
}

void publish(benchmark::State& state, Target target, const Trial::Result& result) {
  if (result.is_skipped) return state.SetLabel("skipped: " + result.note);
  require(result.baseline > 0 && result.suri > 0, "nothing was measured");
  const bool is_rate = target.kind == Target::Kind::rate;
  const double ratio = is_rate ? result.baseline / result.suri : result.suri / result.baseline;
  const bool is_met = is_rate ? ratio >= target.ratio : ratio <= target.ratio;
  const char* kind = is_rate ? "rate" : target.kind == Target::Kind::time ? "time" : "size";
  std::string line = figure(result.baseline, result) + figure(result.suri, result);
  line += format(" %s %5.3f", kind, ratio);
  if (target.ratio > 0)
    line += format(" %s %.2f %s", is_rate ? ">=" : "<=", target.ratio, is_met ? "ok" : "MISS");
  state.SetLabel(result.note.empty() ? line : line + "; " + result.note);
  state.counters = {
      {"baseline", result.baseline}, {"suri", result.suri}, {kind, ratio}, {"target", target.ratio}};
}

/// So that a comparison inherits no cached memory from the last.
template <class TApi>
void trim_pools() {
  suri::Device<TApi>::current().synchronize();
  suri::device_pool<TApi>().trim();
  suri::pinned_pool<TApi>().trim();
}

void measure(benchmark::State& state, bool is_on_gpu, Target target, const SetUp& set_up) try {
  if (is_on_gpu && suri::Device<>::count() == 0) return state.SetLabel("skipped: there is no GPU");
  Trial trial{is_on_gpu};
  set_up(trial);
  if (is_on_gpu) trim_pools<suri::DefaultApi>();
  trim_pools<suri::CpuApi>();
  publish(state, target, trial.result());
} catch (const std::exception& error) {
  has_failed = true;
  state.SetLabel(std::string{"FAILED: "} + error.what());
}

class Reporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& context) override {
    if (!suri::DefaultApi::is_gpu) {
      std::puts("GPU comparisons skipped: this build has no GPU backend");
    } else if (suri::Device<>::count() > 0) {
      std::printf("%s through %s\n", suri::Device<>::current().properties().name, suri::DefaultApi::name);
    }
    std::printf("%d CPUs\n%-*s %13s%13s      ratio\n", context.cpu_info.num_cpus, name_width, "", "baseline",
                "suri");
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      std::printf("%-*s %s\n", name_width, run.run_name.function_name.c_str(), run.report_label.c_str());
    }
    std::fflush(stdout);
  }

 private:
  static constexpr int name_width = 44;
};

}  // namespace

void add_comparison(bool is_on_gpu, const std::string& name, Target target, SetUp set_up) {
  const auto run = [=, set_up = std::move(set_up)](benchmark::State& state) {
    while (state.KeepRunning()) measure(state, is_on_gpu, target, set_up);
  };
  benchmark::RegisterBenchmark(((is_on_gpu ? "gpu/" : "cpu/") + name).c_str(), run)->Iterations(1);
}

}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  if (suri::Device<>::count() > 0)
    benchmark::AddCustomContext("device", suri::Device<>::current().properties().name);
  bench::Reporter reporter;
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::Shutdown();
  return bench::has_failed ? 1 : 0;
}
