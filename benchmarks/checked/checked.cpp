// What order checking adds to an operation, and to the heap. In these lines the baseline is the budget.
#include <algorithm>
#include <vector>

#include "checked/long_runs.hpp"
#include "support/compare.hpp"

namespace {

using suri::Index;

constexpr double budget_nanoseconds = 2000;
constexpr double budget_kibibytes = 256;

/// Each `step` is one operation, with the records and waits that go with it.
template <class TApi>
struct Work {
  using Stream = suri::Stream<TApi>;
  using Buffer = suri::Buffer<int, 1, TApi>;

  void fill(Index /*i*/) { suri::fill(streams[0], x, 1); }
  void labelled_copy(Index /*i*/) { suri::copy(streams[0].labelled("a label of some length"), x, y); }

  void copy_after_wait(Index i) {
    streams[i % 2].wait_event(streams[1 - i % 2].record_event());
    suri::copy(streams[i % 2], x, y);
  }

  /// No tile makes another needless, so both buffers' histories are full.
  void copy_of_tiles(Index i) {
    const Index first = i % 1024 * 4;
    suri::copy(streams[i % 16], x.subview(first, 4), y.subview(first, 4));
  }

  void fill_on_new_stream(Index /*i*/) {
    const Stream stream;
    Buffer own{stream, 4};
    suri::fill(stream, own, 1);
  }

  Stream streams[16];
  Buffer x{streams[0], 4096};
  Buffer y{streams[0], 4096};
};

template <class TApi, class Step>
double median_nanoseconds(Step step) {
  constexpr Index batch = 1024;
  Work<TApi> work;
  std::vector<double> seconds(101);
  for (double& sample : seconds) {
    sample = bench::seconds_of([&] {
      for (Index i = 0; i < batch; ++i) step(work, i);
    });
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2] / batch * 1e9;
}

/// The backend's copies and fills do nothing, which leaves only the checker's cost to differ.
template <class Step>
void add_time(const char* name, Step step) {
  bench::compare<suri::CpuApi>(
      std::string{"checking adds/"} + name, bench::amount_at_most(1), [step](bench::Trial& trial) {
        const double added =
            median_nanoseconds<long_runs::Api>(step) - median_nanoseconds<long_runs::Idle>(step);
        trial.report(budget_nanoseconds, added, "ns");
      });
}

void add_growth(const char* name, Index (*growth)(Index), Index count) {
  bench::compare<suri::CpuApi>(
      std::string{"checker grows/"} + name, bench::amount_at_most(1), [=](bench::Trial& trial) {
        // The report takes no zero.
        trial.report(budget_kibibytes, static_cast<double>(std::max<Index>(growth(count), 1)) / 1024, "KiB");
      });
}

/// Here the baseline is the same call on the unchecked backend.
void enqueue_on_backend(bench::Trial& trial) {
  Work<suri::BackendApi> plain;
  Work<suri::Checked<suri::BackendApi>> checked;
  trial.run({.baseline = [&] { plain.fill(0); },
             .suri = [&] { checked.fill(0); },
             .synchronize = [&] { plain.streams[0].synchronize(), checked.streams[0].synchronize(); },
             .timed = bench::Timed::enqueue});
}

const bench::Suite suite{[] {
  add_time("fill", [](auto& work, Index i) { work.fill(i); });
  add_time("labelled copy", [](auto& work, Index i) { work.labelled_copy(i); });
  add_time("record, wait, copy", [](auto& work, Index i) { work.copy_after_wait(i); });
  add_time("tiles on 16 streams", [](auto& work, Index i) { work.copy_of_tiles(i); });
  add_time("stream, buffer, fill", [](auto& work, Index i) { work.fill_on_new_stream(i); });
  add_growth("10M operations", long_runs::growth_over_operations, 10'000'000);
  add_growth("1M streams", long_runs::growth_over_streams, 1'000'000);
  bench::compare("checked fill beside unchecked", bench::no_target, enqueue_on_backend);
}};

}  // namespace
