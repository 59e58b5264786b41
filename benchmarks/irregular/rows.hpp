// Rows of uneven length, for the benchmarks of segments.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <suri/algorithm/segmented_reduce.hpp>

#include "kernel/inputs.hpp"

namespace bench {

struct RowShape {
  const char* name;
  /// The length of a row, from a number between 0 and 1.
  double (*length_of)(double);
};

inline constexpr RowShape short_rows{"0_to_16", [](double u) { return 17 * u; }};
inline constexpr RowShape long_rows{"4096", [](double /*u*/) { return 4096.0; }};
inline constexpr RowShape power_law_rows{"power_law", [](double u) { return std::pow(u + 1e-7, -0.95); }};
inline constexpr RowShape other_rows[] = {
    {"1", [](double /*u*/) { return 1.0; }},
    {"27", [](double /*u*/) { return 27.0; }},
    {"50_to_150", [](double u) { return 50 + 100 * u; }},
    {"300_to_900", [](double u) { return 300 + 600 * u; }},
    {"5000_to_50000", [](double u) { return 5000 + 45'000 * u; }},
    {"empty_and_huge", [](double u) { return u < 1e-6 ? 1e9 : 0; }},
};

inline std::vector<int> offsets_of(const RowShape& shape, Index elements) {
  std::mt19937_64 random{3};
  std::vector<int> offsets{0};
  while (offsets.back() < elements) {
    const auto length = static_cast<Index>(shape.length_of(std::generate_canonical<double, 53>(random)));
    offsets.push_back(static_cast<int>(std::min(offsets.back() + length, elements)));
  }
  return offsets;
}

struct ColumnBelow {
  SURI_FN std::uint32_t operator()(std::uint32_t bits) const { return bits % columns; }
  std::uint32_t columns;
};

struct TimesVector {
  SURI_FN float operator()(float value, int column) const { return value * x[column]; }
  suri::View<const float> x;
};

/// A matrix in CSR form with random columns, and a vector.
template <class TApi>
struct SparseProblem {
  SparseProblem(const RowShape& shape, Index elements, Index width)
      : on_host{offsets_of(shape, elements)},
        offsets{stream, on_host.size()},
        values{random_buffer<float, 1>(stream, elements, Unit{})},
        columns{random_buffer<int, 1>(stream, elements, ColumnBelow{static_cast<std::uint32_t>(width)})},
        x{random_buffer<float, 1>(stream, width, Unit{})} {
    suri::copy(stream, on_host, offsets);
  }

  void sum() { suri::segmented_reduce(stream, values, offsets, y, 0.0F); }
  void multiply() {
    suri::segmented_transform_reduce(stream, values, columns, offsets, y, 0.0F, suri::plus, TimesVector{x});
  }

  suri::Stream<TApi> stream;
  std::vector<int> on_host;
  suri::Buffer<int, 1, TApi> offsets;
  suri::Buffer<float, 1, TApi> values;
  suri::Buffer<int, 1, TApi> columns;
  suri::Buffer<float, 1, TApi> x;
  suri::Buffer<float, 1, TApi> y{stream, offsets.size() - 1};
  suri::Buffer<float, 1, TApi> expected{stream, y.size()};
};

}  // namespace bench
