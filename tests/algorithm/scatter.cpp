#include <complex>
#include <random>
#include <suri/algorithm/accumulate.hpp>
#include <suri/algorithm/histogram.hpp>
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

DEVICE_TEST("scatter_add takes complex numbers, and strided, pinned and managed memory") {
  using Complex = std::complex<double>;
  const Stream stream;
  const Index items = scaled(100'000, 3000);
  const auto check_on = [&](auto memory) {
    const Index cells = memory.size() / 2;
    const std::vector<int> places = random_places(items, cells, Spread::skewed);
    std::vector<Complex> expected(memory.size(), Complex{1, 2});
    suri::copy(stream, expected, memory);
    for (const int place : places) expected[expected.size() - 1 - 2 * std::size_t(place)] += Complex{0, -3};
    suri::scatter_add(stream, upload(stream, places), upload(stream, std::vector(items, Complex{0, -3})),
                      memory.view().stepped(-2));
    CHECK((download(stream, memory) == expected));
  };
  for (const Index size : {20, 40'000}) {
    check_on(HostBuffer<Complex>{size});
    check_on(suri::ManagedBuffer<Complex, 1, Api>{size});
  }
}

DEVICE_TEST("scatter_add keeps subnormals, and rounds 16-bit floats once") {
  using suri::Half;
  const Stream stream;
  const float tiny = std::numeric_limits<float>::denorm_min();
  const auto places = upload(stream, std::vector(5000, 1));
  for (const Index cells : {3, 100'000}) {
    Buffer<float> floats = upload(stream, std::vector(cells, -0.F));
    suri::scatter_add(stream, places, upload(stream, std::vector(5000, tiny)), floats);
    CHECK(download(stream, floats)[1] == 5000 * tiny);
    CHECK(std::signbit(download(stream, floats)[2]));

    // One by one, the sum would stop at 2048.
    Buffer<Half> halves = upload(stream, std::vector(cells, Half{8}));
    const auto ones = upload(stream, std::vector(5000, Half{1}));
    for (int call = 0; call < 2; ++call) suri::scatter_add(stream, places, ones, halves);
    const std::vector<Half> found = download(stream, halves);
    CHECK(std::vector<float>(found.begin(), found.begin() + 3) == std::vector<float>{8, 10'008, 8});
  }
}

DEVICE_TEST("scatter_add skips places out of range, and names the first") {
  const Stream stream;
  const Index items = scaled(1'000'000, 5000);
  const auto ones = upload(stream, std::vector(items, 1.F));
  for (const int cells : {0, 10, 100'000}) {
    for (const Index first_bad : {Index{0}, items / 3, items - 1}) {
      if (cells == 0 && first_bad > 0) continue;
      std::vector<int> places(items, 0);
      for (Index i = first_bad; i < items; ++i) places[i] = i % 2 == 0 ? -1 : cells;
      std::vector<float> expected(cells + 2);
      Buffer<float> memory = upload(stream, expected);
      suri::scatter_add(stream, upload(stream, places), ones, memory.subview(1, cells));
      CHECK_ERROR(invalid_argument, "places[" + std::to_string(first_bad) + "] is out of range",
                  stream.synchronize());
      expected[1] = static_cast<float>(first_bad);
      CHECK((download(stream, memory) == expected));
    }
  }
  Buffer<float> floats{stream, 4};
  CHECK_ERROR(invalid_argument, "differ", suri::scatter_add(stream, Buffer<int>{stream, 3}, ones, floats));
  CHECK_ERROR(invalid_argument, "overlap", suri::scatter_add(stream, Buffer<int>{stream, 4}, floats, floats));
}

using Field = suri::Complex<float>;

/// Some lanes add and others do not, and neighbouring items share cells.
struct Deposit {
  template <class Charge, class Fields>
  SURI_FN static void deposit(Index item, const Charge& charge, const Fields& fields) {
    const Index cell = item / 5 * 7;
    const Index y = cell / 3 % charge.extent(1);
    const Index x = cell % (charge.extent(2) - 1);
    charge(cell % charge.extent(0), y, x) += 2;
    if (item % 7 != 3) charge(0, y, x + 1) -= 1;
    if (item % 3 != 0) fields(cell % fields.size()) += Field{1, static_cast<float>(item % 4)};
  }

  SURI_FN void operator()(Index y, Index x, Accumulator<int, 3> charge, Index width,
                          Accumulator<Field> fields) const {
    deposit((y - 2) * width + x, charge, fields);
  }

  SURI_FN void operator()(suri::Block<>& block, Accumulator<int, 3> charge, Index width,
                          Accumulator<Field> fields) const {
    block.each(static_cast<int>(width), [&](int x) { deposit(block.index() * width + x, charge, fields); });
  }
};

DEVICE_TEST("kernels add into several accumulators of any layout, also in a graph") {
  const Stream stream;
  constexpr Index width = 301;
  const std::pair<Index, Index> rows_and_sides[] = {
      {1, 40}, {scaled(400, 9), 4}, {scaled(400, 9), 15}, {9, scaled(140, 30)}};
  for (const auto& sizes : rows_and_sides) {
    const Index rows = sizes.first;
    const Index side = sizes.second;
    for (const bool has_gaps : {false, true}) {
      CAPTURE(rows, side, has_gaps);
      const suri::Extents<3> extents{side, side + 1, side + 2};
      const auto window = [&](View<int> memory) {
        return memory.reshaped(extents).stepped({1, has_gaps ? -2 : 1, 1}).permuted({2, 0, 1});
      };
      std::vector<int> expected_charge(extents.product(), 1);
      std::vector<Field> expected_fields(50, Field{1});
      Buffer<int> charge = upload(stream, expected_charge);
      Buffer<Field> fields = upload(stream, expected_fields);
      const auto graph = suri::capture(stream, [&] {
        suri::for_each(stream, suri::Bounds<2>{{2, 0}, {rows + 2, width}}, Deposit{},
                       suri::accumulate(window(charge)), width, suri::accumulate(fields));
      });
      graph.launch(stream);
      graph.launch(stream);
      suri::launch(stream, suri::Grid{suri::min<Index>(rows, 3)}, Deposit{}, suri::accumulate(window(charge)),
                   width, suri::accumulate(fields));
      for (const Index done_rows : {rows, rows, suri::min<Index>(rows, 3)}) {
        for (Index item = 0; item < done_rows * width; ++item)
          Deposit::deposit(item, window(expected_charge), View<Field>{expected_fields});
      }
      CHECK((download(stream, charge) == expected_charge));
      CHECK((download(stream, fields) == expected_fields));
    }
  }
}

struct AddToRow {
  SURI_FN void operator()(Index i, Accumulator<double, 2> grid, View<const double> weight) const {
    grid.add(i % 2, i / 100, weight[0]);
  }
  SURI_FN void operator()(suri::Block<>& block, Accumulator<double, 2> grid) const {
    block.each(10, [&](int x) { grid.add(block.index(), x % grid.extent(1), 1); });
  }
};

DEVICE_TEST("an accumulator skips indices out of range, and names the first iteration or block") {
  const Stream stream;
  suri::Buffer<double, 2, suri::ColumnMajor, Api> memory{stream, {3, 6}};
  const auto grid = memory.subview({0, 0}, {2, 5});
  const auto weight = upload(stream, std::vector{0.5});
  const auto count = upload(stream, std::vector{400});
  const auto check_rows = [&](double first_four, double fifth) {
    const std::vector row{first_four, first_four, first_four, first_four, fifth, 0.};
    std::vector<double> expected(18);
    std::ranges::copy(row, std::ranges::copy(row, expected.begin()).out);
    CHECK(download(stream, memory) == expected);
  };
  suri::fill(stream, memory, 0.);
  suri::for_each(stream, suri::count_in(count), AddToRow{}, suri::accumulate(grid), weight);
  check_rows(25, 0);
  suri::for_each(stream, scaled(1'000'000, 3000), AddToRow{}, suri::accumulate(grid), weight,
                 suri::Options{}.schedule(suri::Schedule::dynamic));
  CHECK_ERROR(invalid_argument, "iteration 500 gives an accumulator an index out of range",
              stream.synchronize());
  check_rows(50, 25);
  suri::launch(stream, suri::Grid{5}, AddToRow{}, suri::accumulate(grid));
  CHECK_ERROR(invalid_argument, "block 2 gives an accumulator", stream.synchronize());
  check_rows(52, 27);

  const View<double> inside = memory.view().flat().subview(1, 1);
  CHECK_ERROR(invalid_argument, "overlap",
              suri::for_each(stream, 1, AddToRow{}, suri::accumulate(grid), inside));
}

/// The counts of a histogram, which start out as rubbish.
template <class... Rule>
std::vector<unsigned> counts_of(StreamRef stream, auto samples, Index bins, const Rule&... rule) {
  Buffer<unsigned> counts = upload(stream, std::vector(bins, 77U));
  suri::histogram(stream, samples, counts, rule...);
  return download(stream, counts);
}

DEVICE_TEST("histograms agree with a plain loop") {
  const Stream stream;
  for (const auto [items, bins] : shapes()) {
    for (const Spread spread : {Spread::uniform, Spread::skewed}) {
      CAPTURE(items, bins, spread);
      // The samples lie on the edges and between them. One place in front and one behind are outside.
      const std::vector<int> places = random_places(items + 1, bins + 2, spread);
      std::vector<float> samples;
      std::vector<unsigned> expected(bins);
      for (const int place : places) {
        if (!samples.empty() && place >= 1 && place <= bins) ++expected[place - 1];
        samples.push_back(static_cast<float>(7 * (place - 1) + static_cast<int>(samples.size() % 7)));
      }
      std::vector<float> edges(bins + 1);
      for (Index k = 0; k <= bins; ++k) edges[k] = static_cast<float>(7 * k);
      const Buffer<float> memory = upload(stream, samples);
      const auto unaligned = memory.subview(1, items);
      CHECK((counts_of(stream, unaligned, bins, Index{0}, 7 * bins) == expected));
      CHECK((counts_of(stream, unaligned, bins, upload(stream, edges)) == expected));
    }
  }
}

DEVICE_TEST("even bins are exact for integers") {
  const Stream stream;
  std::mt19937_64 random{1};
  const auto check_range = [&]<class T>(T /*type*/, Index low, Index high, Index bins) {
    CAPTURE(sizeof(T), low, high, bins);
    const __int128_t width = __int128_t{high} - low;
    std::vector<T> samples;
    std::vector<unsigned> expected(bins);
    for (int i = 0; i < 700; ++i) {
      const __int128_t edge = low + width * (random() % (bins + 1)) / bins;
      const __int128_t distance =
          samples.emplace_back(static_cast<T>(edge + random() % 3 - 1)) - __int128_t{low};
      if (distance >= 0 && distance < width) ++expected[distance * bins / width];
    }
    const Buffer<T> memory = upload(stream, samples);
    CHECK(counts_of(stream, memory.view(), bins, low, high) == expected);
  };
  for (const Index bins : {1, 7, 3000}) {
    for (const Index width : {Index{5}, Index{49}, Index{UINT32_MAX}, Index{UINT32_MAX} + 2, INT64_MAX})
      check_range(Index{}, -3, width - 3, bins);
    check_range(Index{}, INT64_MIN, INT64_MAX, bins);
    check_range(std::int8_t{}, -100, 77, bins);
    check_range(std::int8_t{}, -1000, 300, bins);
    check_range(std::int8_t{}, 200, 300, bins);
    check_range(std::uint16_t{}, 0, 65'536, bins);
    check_range(unsigned{}, 0, Index{1} << 32, bins);
    check_range(int{}, INT32_MIN, Index{INT32_MAX} + 1, bins);
    check_range(std::uint64_t{}, -5, INT64_MAX, bins);
  }
  // Ranges far wider than the samples' type, with an edge on a sample or as close above it as can be.
  for (int i = 0; i < 60; ++i) {
    const auto bins = static_cast<Index>(2 + random() % 50);
    const auto width = static_cast<Index>(random() >> (1 + i % 32));
    const auto bin = static_cast<Index>(1 + random() % (bins - 1));
    const auto sample = static_cast<int>(random());
    const Index low = sample - static_cast<Index>(__int128_t{width} * bin / bins);
    CAPTURE(bins, width, bin, sample);
    std::vector<unsigned> expected(bins);
    const std::vector samples{INT32_MIN, sample - 1, sample, sample + 1, INT32_MAX};
    for (const int each : samples) {
      if (each >= low && each < low + width) ++expected[(each - __int128_t{low}) * bins / width];
    }
    CHECK(counts_of(stream, upload(stream, samples).view(), bins, low, low + width) == expected);
  }
}

struct LastDigit {
  SURI_FN int operator()(int sample) const { return sample % 10; }
};

DEVICE_TEST("histograms leave out NaNs, and take functions, weights and uneven edges") {
  using Counts = std::vector<unsigned>;
  const Stream stream;
  const Buffer<float> samples =
      upload(stream, std::vector{NAN, -INFINITY, -0.F, 0.5F, 1.F, 3.9999998F, 4.F, INFINITY});
  CHECK(counts_of(stream, samples.view(), 4, Index{0}, Index{4}) == Counts{2, 1, 0, 1});
  CHECK(counts_of(stream, samples.view(), 4,
                  upload(stream, std::vector{-INFINITY, 0.5F, 0.5F, 4.F, INFINITY})) == Counts{2, 0, 3, 1});
  const Buffer<int> numbers = upload(stream, std::vector{-1, 0, 12, 0, 22, 0, 13, 0, 10});
  CHECK(counts_of(stream, numbers.view().stepped(2), 3, LastDigit{}) == Counts{1, 0, 2});

  const Buffer<float> weights = upload(stream, std::vector<float>{1, 2, 4, 8, 16, 32, 64, 128});
  Buffer<double> sums{stream, 2};
  const auto graph =
      suri::capture(stream, [&] { suri::weighted_histogram(stream, samples, weights, sums, 0, 4); });
  graph.launch(stream);
  graph.launch(stream);
  CHECK(download(stream, sums) == std::vector<double>{28, 32});
}

Index histogram(StreamRef /*stream*/, View<const float> samples, View<unsigned> /*counts*/) {
  return samples.size();
}

DEVICE_TEST("a program keeps its own function named histogram") {
  const Stream stream;
  Buffer<float> samples{stream, 3};
  Buffer<unsigned> counts{stream, 2};
  CHECK(histogram(stream, samples, counts) == 3);
}

DEVICE_TEST("a histogram refuses bad bins") {
  const Stream stream;
  const Buffer<float> samples = upload(stream, std::vector{1.F, 2.F});
  const auto with_edges = [&](const std::vector<float>& edges) {
    counts_of(stream, samples.view(), 3, upload(stream, edges));
  };
  CHECK_ERROR(invalid_argument, "3 bins need 4 edges, not 3", with_edges({0, 1, 2}));
  CHECK_ERROR(invalid_argument, "edges[2] is a NaN, or less", with_edges({0, 5, 4, 3}));
  CHECK_ERROR(invalid_argument, "edges[0] is a NaN", with_edges({NAN, 1, 2, 3}));
  CHECK_ERROR(invalid_argument, "low < high", counts_of(stream, samples.view(), 3, Index{1}, Index{1}));
  CHECK_ERROR(invalid_argument, "has 9223372036854775807 and 9223372036854775806",
              counts_of(stream, View<const Index>{}, 3, INT64_MAX, INT64_MAX - 1));
}

}  // namespace
}  // namespace scatter_tests
