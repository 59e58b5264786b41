// How the pools bear many threads and long runs. The baselines are suri's own figures.
#include <algorithm>
#include <future>
#include <memory>
#include <numeric>
#include <suri/suri.hpp>
#include <thread>

#include "event_processing/threads.hpp"
#include "runtime/random_sizes.hpp"
#include "support/compare.hpp"

namespace bench {
namespace {

using Bytes = suri::Buffer<std::byte>;
constexpr Index mebibyte = 1 << 20;

/// More threads than cores would time the scheduler.
std::size_t thread_count() { return std::clamp(std::thread::hardware_concurrency(), 1U, 16U); }

template <bool IsPinned>
void threads_against_one(Trial& trial) {
  const std::vector<suri::Stream<>> streams(thread_count());
  const auto on = [&](std::size_t threads) {
    return [&streams, threads](Index calls) {
      std::vector<double> seconds(threads);
      events::run_together(threads, [&](std::size_t thread) {
        Side allocate{[&stream = streams[thread]] {
          IsPinned ? keep(suri::HostBuffer<std::byte>{mebibyte}) : keep(Bytes{stream, mebibyte});
        }};
        allocate.batch(1);
        seconds[thread] = allocate.batch(calls);
      });
      return std::reduce(seconds.begin(), seconds.end()) / static_cast<double>(threads);
    };
  };
  trial.run({.baseline = on(1), .suri = on(streams.size()), .batch_seconds = 5e-3});
}

/// The seconds that one allocation takes while so many dropped blocks wait for two streams that are held.
double allocate_beside_pending(Index pending) {
  constexpr Index calls = 1000;
  const suri::Stream first;
  const suri::Stream second;
  std::promise<void> opening;
  first.enqueue([opened = opening.get_future()] { opened.wait(); });
  second.wait_event(first.record_event());
  Side allocate{[&] {
    const Bytes buffer{first, 512};
    suri::declare_use(first, buffer);
    suri::declare_use(second, buffer);
  }};
  allocate.batch(pending);
  const double seconds = allocate.batch(calls) / calls;
  opening.set_value();
  second.synchronize();
  return seconds;
}

void many_pending_against_few(Trial& trial) {
  const auto least_of_five = [](Index pending) {
    double least = 1;
    for (int run = 0; run < 5; ++run) least = std::min(least, allocate_beside_pending(pending));
    return 1e9 * least;
  };
  const double few = least_of_five(1000);
  trial.report(few, least_of_five(100'000), "ns");
}

/// The peaks so far, in MiB.
struct Peaks {
  double in_use;
  double held;
};

constexpr int allocations_per_step = 1000;

/// The peaks after each step of a million allocations, or of as many as fit in the time.
std::vector<Peaks> churn(bool fills) {
  constexpr std::size_t live = 64;
  constexpr double most_seconds = 3;
  const suri::Stream stream;
  RandomReplacements random{live, 256 * mebibyte};
  std::vector<Bytes> buffers;
  for (std::size_t i = 0; i < live; ++i) buffers.emplace_back(stream, 0);
  Index in_use = 0;
  Index peak = 0;
  Side replace{[&] {
    const auto [slot, bytes] = random();
    in_use += bytes - buffers[slot].size();
    peak = std::max(peak, in_use);
    buffers[slot] = Bytes{suri::no_init};
    buffers[slot] = Bytes{stream, bytes};
    // A small fill is enough for the buffer to be dropped with work pending.
    if (fills) suri::fill(stream, buffers[slot].subview(0, std::min<Index>(bytes, 4096)), std::byte{1});
  }};

  suri::device_pool().trim();
  std::vector<Peaks> history;
  for (double seconds = 0; seconds < most_seconds && history.size() < 1'000'000 / allocations_per_step;) {
    seconds += replace.batch(allocations_per_step);
    const std::size_t held = suri::device_pool().statistics().peak_held;
    history.push_back({static_cast<double>(peak) / mebibyte, static_cast<double>(held) / mebibyte});
  }
  return history;
}

void compare_churn(const std::string& name, bool fills) {
  const auto history = [fills, kept = std::make_shared<std::vector<Peaks>>()]() -> const auto& {
    if (kept->empty()) *kept = churn(fills);
    return *kept;
  };
  compare(name + "/held_to_in_use", amount_at_most(1.5), [=](Trial& trial) {
    trial.report(history().back().in_use, history().back().held, "MiB",
                 "after " + std::to_string(history().size() * allocations_per_step));
  });
  // What is held for each byte in use, at the end against halfway.
  compare(name + "/creep", amount_at_most(1.05), [=](Trial& trial) {
    const auto percent = [](Peaks peaks) { return 100 * peaks.held / peaks.in_use; };
    trial.report(percent(history()[history().size() / 2]), percent(history().back()), "%");
  });
}

const Suite suite{[] {
  const std::string threads = std::to_string(thread_count()) + "_threads_to_1";
  compare("allocate/device/" + threads, time_at_most(2), threads_against_one<false>);
  compare("allocate/pinned/" + threads, time_at_most(2), threads_against_one<true>);
  compare("allocate/pending/10^5_to_10^3", amount_at_most(2), many_pending_against_few);
  compare_churn("churn/idle", false);
  compare_churn("churn/filled", true);
}};

}  // namespace
}  // namespace bench
