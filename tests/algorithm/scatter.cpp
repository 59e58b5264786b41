#include <complex>
#include <random>
#include <suri/algorithm/accumulate.hpp>
#include <suri/algorithm/scatter_add.hpp>
#include <suri/kernel/complex.hpp>
#include <suri/kernel/half.hpp>

#include "support/suite.hpp"

namespace scatter_tests {
namespace {

using suri::Accumulator;

enum class Spread { uniform, sorted, equal, skewed };
constexpr Spread spreads[] = {Spread::uniform, Spread::sorted, Spread::equal, Spread::skewed};

std::vector<int> random_places(Index count, Index cells, Spread spread) {
  std::mt19937_64 random{static_cast<std::uint64_t>(count + cells)};
  std::vector<int> places(count);
  for (Index i = 0; i < count; ++i) {
    const auto any = static_cast<Index>(random() % cells);
    places[i] = static_cast<int>(spread == Spread::uniform  ? any
                                 : spread == Spread::sorted ? i * cells / count
                                 : spread == Spread::equal  ? cells - 1
                                                            : any >> random() % 24);
  }
  return places;
}

struct Shape {
  Index items;
  Index cells;
};

/// These lead to one thread, copies with and without replicas, caches, and plain atomics.
std::vector<Shape> shapes() {
  const Index many = scaled(300'001, 9001);
  return {{0, 3}, {1, 1}, {77, 5000}, {many, 1}, {many, 37}, {many, 3000}, {many, scaled(2'200'000, 20'000)}};
}

/// `value_at(i)` must give values whose sums are exact in any order.
template <class T, class F>
void check_scatter_add(F value_at) {
  const Stream stream;
  for (const auto [items, cells] : shapes()) {
    for (const Spread spread : spreads) {
      CAPTURE(items, cells, spread);
      const std::vector<int> places = random_places(items, cells, spread);
      std::vector<T> values(items);
      std::vector<T> expected(cells, value_at(5));
      Buffer<T> out = upload(stream, expected);
      for (Index i = 0; i < items; ++i) expected[places[i]] += values[i] = value_at(i);
      suri::scatter_add(stream, upload(stream, places), upload(stream, values), out);
      CHECK((download(stream, out) == expected));
    }
  }
}

DEVICE_TEST("scatter_add agrees with a plain loop") {
  check_scatter_add<float>([](Index i) { return static_cast<float>(i % 7 - 2); });
  // The low halves carry.
  check_scatter_add<Index>([](Index i) { return (i % 7 - 2) * 0x1'7654'3210; });
}

}  // namespace
}  // namespace scatter_tests
