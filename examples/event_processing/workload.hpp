// A made-up detector: its data, what is computed from them, and the right answers.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <suri/base/extents.hpp>
#include <vector>

#include "threads.hpp"

namespace events {

using suri::Index;
/// Fixed point, so that every backend gives the same bits.
using Energy = std::uint32_t;
using Checksum = std::uint64_t;

struct Hit {
  std::uint16_t channel;
  std::uint16_t signal;
};

struct Calibration {
  std::uint16_t pedestal;
  std::uint16_t gain;
};

inline constexpr Index channel_count = 1 << 16;
inline constexpr Index min_hits = 256;
inline constexpr Index max_hits = 32768;
inline constexpr Index hits_per_cluster = 8;

SURI_FN inline Energy calibrate(Hit hit, const Calibration* table) {
  const Calibration channel = table[hit.channel];
  return hit.signal > channel.pedestal ? Energy(hit.signal - channel.pedestal) * channel.gain >> 8 : 0;
}

constexpr Index cluster_count(Index hits) { return suri::divide_up(hits, hits_per_cluster); }

SURI_FN inline Energy cluster(Index number, const Energy* energies, Index hits) {
  const Index first = number * hits_per_cluster;
  Energy sum = 0;
  for (Index i = first; i < first + hits_per_cluster && i < hits; ++i) sum += energies[i];
  return sum;
}

/// Depends on the order too.
inline Checksum checksum(std::span<const Energy> clusters) {
  Checksum sum = 0;
  for (std::size_t i = 0; i < clusters.size(); ++i) sum += (2 * i + 1) * clusters[i];
  return sum;
}

class Workload {
 public:
  Workload() {
    std::mt19937 random{1};  // The same data in every run.
    const auto draw = [&](unsigned below) { return static_cast<std::uint16_t>(random() % below); };
    for (Calibration& channel : calibrations_) channel = {.pedestal = draw(512), .gain = draw(1024)};
    for (Hit& hit : hits_) hit = {.channel = draw(channel_count), .signal = draw(4096)};

    std::vector<Energy> energies(hits_.size());
    std::ranges::transform(hits_, energies.begin(),
                           [&](Hit hit) { return calibrate(hit, calibrations_.data()); });
    // Most items are small, and a few are a hundred times larger.
    std::uniform_real_distribution<double> log_size{std::log(min_hits), std::log(max_hits)};
    for (Item& item : items_) {
      const auto size = static_cast<Index>(std::exp(log_size(random)));
      const std::size_t first = random() % (hits_.size() - size);
      std::vector<Energy> clusters(cluster_count(size));
      for (Index i = 0; i < std::ssize(clusters); ++i) clusters[i] = cluster(i, &energies[first], size);
      item = {std::span{hits_}.subspan(first, size), checksum(clusters)};
    }
  }
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  [[nodiscard]] std::span<const Calibration> calibrations() const { return calibrations_; }

  /// Gives each worker a thread, shares `count` items among them, and returns the seconds taken.
  /// `worker(hits)` returns the checksum of their clusters. A wrong one throws.
  template <class Worker>
  double process(std::vector<Worker>& workers, Index count) const {
    std::atomic<Index> next = 0;
    return run_together(workers.size(), [&](std::size_t thread) {
      for (Index number = next++; number < count; number = next++) {
        const Item& item = items_[number % items_.size()];
        if (workers[thread](item.hits) != item.expected) {
          throw std::runtime_error{"the result of item " + std::to_string(number) + " is wrong"};
        }
      }
    });
  }

 private:
  struct Item {
    std::span<const Hit> hits;
    Checksum expected;
  };

  std::vector<Calibration> calibrations_ = std::vector<Calibration>(channel_count);
  std::vector<Hit> hits_ = std::vector<Hit>(1 << 20);
  std::vector<Item> items_ = std::vector<Item>(1000);
};

}  // namespace events
