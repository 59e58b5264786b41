// Monte Carlo integration over the four-dimensional unit cube. A sample's point depends only on its
// number, so every backend visits the same points.
#pragma once

#include <suri/kernel/random.hpp>
#include <suri/suri.hpp>

struct MonteCarlo {
  static constexpr int samples_per_block = 1 << 16;
  static constexpr std::uint64_t seed = 1946;
  /// Of the product of 1 / (1 + x^2) over the four coordinates: (pi / 4)^4.
  static constexpr double integral = 0.38050426185157202;

  SURI_FN static float sample(unsigned block, unsigned number) {
    float product = 1;
    for (const std::uint32_t word : suri::philox({{number, block, 0, 0}}, seed).at) {
      const float x = suri::to_unit_float(word);
      product *= 1 + x * x;
    }
    return 1 / product;
  }

  SURI_FN void operator()(suri::Block<>& block, suri::View<double> sum) const {
    const auto index = static_cast<unsigned>(block.index());
    auto sums = block.per_thread(0.F);
    block.each_unsynced(
        samples_per_block, [&](int number, float& own) { own += sample(index, number); }, sums);
    const float total = block.reduce(sums);
    block.once([&] { suri::AtomicRef{sum[0]}.fetch_add(total, suri::relaxed); });
  }
};

/// Adds the samples of so many blocks to the one element of `sum`.
inline void monte_carlo(suri::StreamRef<> stream, int blocks, suri::View<double> sum) {
  suri::launch(stream, suri::Grid{blocks}, MonteCarlo{}, sum);
}
