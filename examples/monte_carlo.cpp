#include "monte_carlo.hpp"

#include "example.hpp"

int main() {
  return run_example("Monte Carlo", [](suri::StreamRef<> stream) {
    constexpr int blocks = 32;
    constexpr double samples = double{blocks} * MonteCarlo::samples_per_block;
    suri::Buffer<double> sum{stream, 1};
    suri::fill(stream, sum, 0);
    monte_carlo(stream, blocks, sum);
    std::vector<double> result(1);
    suri::copy(stream, sum, result);

    double expected = 0;
    for (unsigned block = 0; block < blocks; ++block) {
      for (unsigned number = 0; number < MonteCarlo::samples_per_block; ++number)
        expected += MonteCarlo::sample(block, number);
    }
    std::printf("estimate %.5f, integral %.5f\n", result[0] / samples, MonteCarlo::integral);
    // The samples deviate by 0.16, so the second bound is five deviations of their mean.
    return std::abs(result[0] - expected) < 1e-6 * expected &&
           std::abs(result[0] / samples - MonteCarlo::integral) < 0.8 / std::sqrt(samples);
  });
}
