// All that the framework asks of suri. It keeps no cache of memory or events of its own.
#pragma once

#include <suri/suri.hpp>

#include "workload.hpp"

namespace events {

/// Uploaded once, and read by every stream that has waited for `ready`.
struct SharedTable {
  explicit SharedTable(std::span<const Calibration> table) : calibrations{stream, table.size()} {
    suri::copy(stream, table, calibrations);
    ready.record(stream);
  }

  suri::Stream<> stream;
  suri::Buffer<Calibration> calibrations;
  suri::Event<> ready;
};

class Worker {
 public:
  explicit Worker(const SharedTable& table) : table_{table} { stream_.wait_event(table.ready); }

  Checksum operator()(std::span<const Hit> item) const {
    suri::HostBuffer<Hit> input{item.size()};
    std::ranges::copy(item, input.begin());
    suri::HostBuffer<Energy> output{cluster_count(input.size())};
    reconstruct(input, output).wait();
    return checksum(output);
  }

  /// The device buffers are dropped while their work is pending, which is safe.
  [[nodiscard]] suri::Event<> reconstruct(suri::View<const Hit> input, suri::View<Energy> output) const {
    suri::Buffer<Hit> hits{stream_, input.size()};
    suri::copy(stream_, input, hits);

    suri::Buffer<Energy> energies{stream_, hits.size()};
    suri::for_each(
        stream_, hits.size(),
        [] SURI_FN(Index i, suri::View<const Hit> from, suri::View<const Calibration> table,
                   suri::View<Energy> to) { to[i] = calibrate(from[i], table.data()); },
        hits, table_.calibrations, energies);

    suri::Buffer<Energy> clusters{stream_, output.size()};
    suri::for_each(
        stream_, clusters.size(),
        [] SURI_FN(Index i, suri::View<const Energy> from, suri::View<Energy> to) {
          to[i] = cluster(i, from.data(), from.size());
        },
        energies, clusters);

    suri::copy(stream_, clusters, output);
    return stream_.record_event();
  }

 private:
  const SharedTable& table_;
  suri::Stream<> stream_;
};

}  // namespace events
