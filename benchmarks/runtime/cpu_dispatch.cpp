// Why the CPU backend is built as it is: three ways to start a small loop asynchronously and wait
// for it, each against the plain OpenMP loop. The way that a row names is in the report's suri column.
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "runtime/loops.hpp"
#include "runtime/open_mp.hpp"

namespace bench {
namespace {

struct SmallTriad {
  void run(Index first = 0, Index last = small_size) {
    for (Index i = first; i < last; ++i) a[i] = b[i] + 3 * c[i];
  }
  void run_on_open_mp() { OpenMp::triad(b.data(), c.data(), a.data(), small_size); }

  void compare_with_open_mp(Trial& trial, const Side& side, double batch_seconds = 1e-3) {
    side.batch(1);
    require(std::ranges::count(a, 7) == small_size, "the result is wrong");
    trial.run({.baseline = [this] { run_on_open_mp(); }, .suri = side, .batch_seconds = batch_seconds});
  }

  std::vector<float> a = std::vector<float>(small_size);
  std::vector<float> b = std::vector<float>(small_size, 1);
  std::vector<float> c = std::vector<float>(small_size, 2);
};

/// At its best: the dispatcher and the caller both spin, and the team leaves the caller a core.
/// libgomp stops spinning while it has two teams, so each batch ends the one and then the other.
void dispatcher_thread(Trial& trial) {
  SmallTriad triad;
  const auto batch = [&](Index calls) {
    const int threads = std::max(1, omp_get_max_threads() - 1);
    require(omp_pause_resource_all(omp_pause_soft) == 0, "OpenMP cannot end its threads");
    std::atomic<bool> is_pending = false;
    const std::jthread dispatcher{[&](const std::stop_token& stop) {
      omp_set_num_threads(threads);
      while (!stop.stop_requested()) {
        if (!is_pending.load(std::memory_order_acquire)) continue;
        triad.run_on_open_mp();
        is_pending.store(false, std::memory_order_release);
      }
    }};
    const Side hand_over{[&] {
      is_pending.store(true, std::memory_order_release);
      while (is_pending.load(std::memory_order_acquire)) continue;
    }};
    for (double warm = 0; warm < 3e-3;) warm += hand_over.batch(1);
    return hand_over.batch(calls);
  };
  triad.compare_with_open_mp(trial, batch, 5e-3);
}

void plain_tbb(Trial& trial) {
  SmallTriad triad;
  tbb::task_arena arena{omp_get_max_threads()};
  tbb::task_group group;
  const auto loop = [&] {
    tbb::parallel_for(
        tbb::blocked_range<Index>{0, small_size},
        [&](const auto& range) { triad.run(range.begin(), range.end()); }, tbb::static_partitioner{});
  };
  triad.compare_with_open_mp(trial, [&] {
    arena.enqueue(group.defer(loop));
    arena.execute([&] { group.wait(); });
  });
}

void suri_stream(Trial& trial) {
  SmallTriad triad;
  const suri::Stream<suri::CpuApi> stream;
  triad.compare_with_open_mp(trial, [&, a = Out<1>{triad.a}, b = In<1>{triad.b}, c = In<1>{triad.c}] {
    suri::for_each(stream, small_size, Triad{}, b, c, a);
    stream.synchronize();
  });
}

const Suite suite{[] {
  compare<suri::CpuApi>("dispatch/suri", no_slower, suri_stream);
  compare<suri::CpuApi>("dispatch/tbb_enqueue", no_target, plain_tbb);
  compare<suri::CpuApi>("dispatch/open_mp_dispatcher", no_target, dispatcher_thread);
}};

}  // namespace
}  // namespace bench
