// The CPU backend's memory, events and graphs beside their nearest plain equivalents.
#include <future>
#include <memory>

#include "runtime/loops.hpp"
#include "runtime/open_mp.hpp"

namespace bench {
namespace {

using Cpu = suri::CpuApi;
using Floats = suri::Buffer<float, 1, Cpu>;

/// Calls `part(first, count)` on each OpenMP thread.
template <class F>
void in_shares(Index size, F part) {
#pragma omp parallel
  {
    const Index first = size * omp_get_thread_num() / omp_get_num_threads();
    part(first, size * (omp_get_thread_num() + 1) / omp_get_num_threads() - first);
  }
}

template <bool Copies>
void transfer(Trial& trial, Index size) {
  const suri::Stream<Cpu> stream;
  Floats from{stream, size};
  Floats to{stream, size};
  suri::fill(stream, from, 1.5F);
  stream.synchronize();
  const auto plain = [&] {
    in_shares(size, [&](Index first, Index count) {
      Copies ? std::copy_n(from.data() + first, count, to.data() + first)
             : std::fill_n(to.data() + first, count, 1.5F);
    });
  };
  const auto ours = [&] {
    Copies ? suri::copy(stream, from, to) : suri::fill(stream, to, 1.5F);
    stream.synchronize();
  };
  trial.run({.baseline = plain, .suri = ours, .bytes = (Copies ? 8 : 4) * size});
}

void allocate(Trial& trial) {
  constexpr Index size = 1 << 18;
  const suri::Stream<Cpu> stream;
  trial.run({.baseline = [] { keep(std::make_unique_for_overwrite<float[]>(size)); },
             .suri = [&] { keep(Floats{stream, size}); }});
}

void event(Trial& trial) {
  const suri::Stream<Cpu> stream;
  const auto promise = [] {
    std::promise<void> done;
    done.set_value();
    done.get_future().wait();
  };
  trial.run({.baseline = promise, .suri = [&] { stream.record_event().wait(); }});
}

void host_function(Trial& trial) {
  const suri::Stream<Cpu> stream;
  trial.run({.baseline = [] { std::async(std::launch::async, [] {}).wait(); },
             .suri =
                 [&] {
                   stream.enqueue([] {});
                   stream.synchronize();
                 }});
}

void replay(Trial& trial) {
  constexpr int loops = 200;
  const suri::Stream<Cpu> stream;
  suri::Buffer<float, 2, Cpu> arrays{stream, {3, small_size}};
  suri::fill(stream, arrays, 1);
  stream.synchronize();
  const auto rows = arrays.view();
  const suri::Graph graph = suri::capture(stream, [&] {
    for (int i = 0; i < loops; ++i) suri::for_each(stream, small_size, Triad{}, rows[1], rows[2], rows[0]);
  });
  const auto plain = [&] {
    for (int i = 0; i < loops; ++i) OpenMp::triad(rows[1].data(), rows[2].data(), rows[0].data(), small_size);
  };
  trial.run({.baseline = plain, .suri = [&] { graph.launch(stream), stream.synchronize(); }});
}

const Suite suite{[] {
  for (const Index size : {Index{1} << 12, Index{1} << 18, Index{1} << 26}) {
    const Target target = size < 1 << 26 ? time_at_most(2) : rate_at_least(0.95);
    compare<Cpu>("copy/" + size_name(4 * size), target, [=](Trial& trial) { transfer<true>(trial, size); });
    compare<Cpu>("fill/" + size_name(4 * size), target, [=](Trial& trial) { transfer<false>(trial, size); });
  }
  compare<Cpu>("allocate/1MiB", no_target, allocate);
  compare<Cpu>("event/new+record+wait", no_target, event);
  compare<Cpu>("callback/enqueue+synchronize", no_target, host_function);
  compare<Cpu>("replay/200x4096", time_at_most(2), replay);
}};

}  // namespace
}  // namespace bench
