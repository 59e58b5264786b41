// The event-processing example against two native twins.
#include "event_processing/worker.hpp"
#include "support/compare.hpp"
#include "support/native.hpp"

namespace bench {
namespace {

using events::Calibration;
using events::Checksum;
using events::Energy;
using events::Hit;

constexpr int threads = 16;
constexpr unsigned block = 256;

__global__ void calibrate(const Hit* __restrict__ hits, const Calibration* __restrict__ table,
                          Energy* __restrict__ energies, Index size) {
  const Index i = blockIdx.x * block + threadIdx.x;
  if (i < size) energies[i] = events::calibrate(hits[i], table);
}

__global__ void cluster(const Energy* __restrict__ energies, Energy* __restrict__ clusters, Index size) {
  const Index i = blockIdx.x * block + threadIdx.x;
  if (i * events::hits_per_cluster < size) clusters[i] = events::cluster(i, energies, size);
}

/// What an item of up to `size` hits needs.
struct Resources {
  Resources(const native::Stream& stream, Index size)
      : input{native::pinned_array<Hit>(size)},
        output{native::pinned_array<Energy>(events::cluster_count(size))},
        hits{native::async_array<Hit>(stream, size)},
        energies{native::async_array<Energy>(stream, size)},
        clusters{native::async_array<Energy>(stream, events::cluster_count(size))} {}

  native::PinnedArray<Hit> input;
  native::PinnedArray<Energy> output;
  native::AsyncArray<Hit> hits;
  native::AsyncArray<Energy> energies;
  native::AsyncArray<Energy> clusters;
  native::Event done = native::make_event();
};

template <bool InAdvance>
class NativeWorker {
 public:
  explicit NativeWorker(const events::SharedTable& table) : table_{table.calibrations.data()} {
    table.ready.wait();
  }

  Checksum operator()(std::span<const Hit> item) const {
    return InAdvance ? process(item, kept_) : process(item, {stream_, std::ssize(item)});
  }

 private:
  Checksum process(std::span<const Hit> item, const Resources& use) const {
    const Index size = std::ssize(item);
    const std::span output{use.output.get(), static_cast<std::size_t>(events::cluster_count(size))};
    const auto blocks_for = [](Index count) { return static_cast<unsigned>(suri::divide_up(count, block)); };
    const native::StreamHandle stream = stream_.get();
    std::ranges::copy(item, use.input.get());
    NATIVE(MemcpyAsync, use.hits.get(), use.input.get(), item.size_bytes(), SURI_GPU(MemcpyHostToDevice),
           stream);
    calibrate<<<blocks_for(size), block, 0, stream>>>(use.hits.get(), table_, use.energies.get(), size);
    cluster<<<blocks_for(std::ssize(output)), block, 0, stream>>>(use.energies.get(), use.clusters.get(),
                                                                  size);
    NATIVE(MemcpyAsync, output.data(), use.clusters.get(), output.size_bytes(), SURI_GPU(MemcpyDeviceToHost),
           stream);
    NATIVE(EventRecord, use.done.get(), stream);
    NATIVE(EventSynchronize, use.done.get());
    return events::checksum(output);
  }

  const Calibration* table_;
  native::Stream stream_ = native::make_stream();
  /// Unused, it still keeps the driver from giving its pinned pages back after each item.
  Resources kept_{stream_, events::max_hits};
};

template <class Worker>
std::vector<Worker> hire(const events::SharedTable& table) {
  std::vector<Worker> workers;
  workers.reserve(threads);
  for (int i = 0; i < threads; ++i) workers.emplace_back(table);
  return workers;
}

template <bool InAdvance>
void against_twin(Trial& trial) {
  const native::WarmPool pool;
  const events::Workload workload;
  const events::SharedTable table{workload.calibrations()};
  auto twins = hire<NativeWorker<InAdvance>>(table);
  auto ours = hire<events::Worker>(table);
  workload.process(twins, 4 * threads);
  workload.process(ours, 1000);
  trial.run({.baseline = [&](Index items) { return workload.process(twins, items); },
             .suri = [&](Index items) { return workload.process(ours, items); },
             .batch_seconds = 0.03});
}

const Suite suite{[] {
  compare("event_processing/native_allocating", rate_at_least(2), against_twin<false>);
  compare("event_processing/native_in_advance", rate_at_least(0.9), against_twin<true>);
}};

}  // namespace
}  // namespace bench
