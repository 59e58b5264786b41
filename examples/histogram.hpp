// A histogram that each block gathers in shared memory, and adds to the whole once.
#pragma once

#include <suri/suri.hpp>

struct Histogram {
  using Index = suri::Index;
  static constexpr int bins = 256;
  static constexpr Index values_per_block = 1 << 15;

  /// For a value in [0, 1).
  SURI_FN static int bin_of(float value) { return static_cast<int>(value * bins); }

  SURI_FN void operator()(suri::Block<>& block, suri::View<const float> values,
                          suri::View<unsigned> counts) const {
    const Index first = block.index() * values_per_block;
    const auto count = static_cast<int>(suri::min(values_per_block, values.size() - first));
    block.shared<unsigned[bins]>([&](unsigned* own) {
      block.each(bins, [&](int bin) { own[bin] = 0; });
      block.each(count, [&](int i) {
        suri::BlockAtomicRef<unsigned>{own[bin_of(values[first + i])]}.fetch_add(1, suri::relaxed);
      });
      block.each_unsynced(bins,
                          [&](int bin) { suri::AtomicRef{counts[bin]}.fetch_add(own[bin], suri::relaxed); });
    });
  }
};

/// Adds to `counts`.
inline void histogram(suri::StreamRef<> stream, suri::View<const float> values, suri::View<unsigned> counts) {
  suri::launch(stream, suri::Grid{suri::divide_up(values.size(), Histogram::values_per_block)}, Histogram{},
               values, counts);
}
