#include "histogram.hpp"

#include "example.hpp"

int main() {
  return run_example("histogram", [](suri::StreamRef<> stream) {
    const std::vector<float> values = random_floats(1'000'003);
    suri::Buffer<float> on_device{stream, values.size()};
    suri::Buffer<unsigned> counts{stream, Histogram::bins};
    suri::copy(stream, values, on_device);
    suri::fill(stream, counts, 0);
    histogram(stream, on_device, counts);
    std::vector<unsigned> result(Histogram::bins);
    suri::copy(stream, counts, result);

    std::vector<unsigned> expected(Histogram::bins);
    for (const float value : values) ++expected[Histogram::bin_of(value)];
    return result == expected;
  });
}
