// Per-thread values: their starts, and their extrema.
#include <limits>
#include <numeric>
#include <random>

#include "support/suite.hpp"

namespace per_thread {

struct StartArrays {
  SURI_FN void operator()(suri::Block<>& block, View<int> out) const {
    auto zeros = block.per_thread<int[2][3]>({});
    auto given = block.per_thread<int[3]>({5, 7});
    block.each(
        out.size(),
        [&](Index i, int(&visits)[2][3], const int* own) {
          out[i] = 1000 * visits[1][2]++ + visits[0][0] + 100 * own[2] + 10 * own[1] + own[0];
        },
        zeros, given);
  }
};

DEVICE_TEST("a per-thread array starts from a value", "[block]") {
  const Stream stream;
  Buffer<int> out{stream, 600};
  suri::launch(stream, suri::Grid{1}, StartArrays{}, out);
  std::vector<int> expected(600);
  for (int i = 0; i < 600; ++i) expected[i] = 1000 * (i / 256) + 75;
  CHECK(download(stream, out) == expected);
}

struct RowExtrema {
  template <int Threads, class T>
  SURI_FN void operator()(suri::Block<1, Threads>& block, View<T, 2> rows, View<T, 2> extrema) const {
    auto values = block.template per_thread<T>();
    block.each_thread([&](int thread, T& own) { own = rows(block.index(), thread); }, values);
    const T least = block.reduce(values, suri::minimum);
    const T most = block.reduce(values, suri::maximum);
    block.once([&] { extrema(block.index(), 0) = least, extrema(block.index(), 1) = most; });
  }
};

/// Each row is drawn from a few neighbours among `choices`, and has one odd one out.
template <class T, int Threads>
void check_extrema(const suri::Grid<1, Threads>& grid, const std::vector<T>& choices) {
  const Index count = grid.blocks()[0];
  const Index threads = grid.threads();
  std::mt19937 random{17};
  std::vector<T> rows;
  std::vector<T> expected;
  for (Index row = 0; row < count; ++row) {
    for (Index i = 0; i < threads; ++i) rows.push_back(choices[(row + random() % 2) % choices.size()]);
    const auto first = rows.end() - threads;
    first[static_cast<Index>(random() % threads)] = choices[random() % choices.size()];
    expected.push_back(std::accumulate(first + 1, rows.end(), *first, suri::minimum));
    expected.push_back(std::accumulate(first + 1, rows.end(), *first, suri::maximum));
  }
  const Stream stream;
  Buffer<T, 2> on_device{stream, {count, threads}};
  Buffer<T, 2> extrema{stream, {count, 2}};
  suri::copy(stream, View<const T, 2>{rows.data(), {count, threads}}, on_device);
  suri::launch(stream, grid, RowExtrema{}, on_device, extrema);
  std::vector<T> found(expected.size());
  suri::copy(stream, extrema, View<T, 2>{found.data(), {count, 2}});
  stream.synchronize();
  CHECK(std::ranges::equal(std::as_bytes(std::span{found}), std::as_bytes(std::span{expected})));
}

DEVICE_TEST("a block's extrema have the bits of a serial loop's", "[block]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::vector floats{
      -infinity, -1.F, -0.F, 0.F, 2.F, infinity, std::numeric_limits<float>::quiet_NaN()};
  check_extrema(suri::Grid{28}, floats);
  for (const int threads : {1, 64, 100, 512}) {
    CAPTURE(threads);
    check_extrema(suri::Grid{14, threads}, floats);
    check_extrema<std::int64_t>(suri::Grid{5, threads}, {INT64_MIN, -1, 0, INT64_C(1) << 32, INT64_MAX});
  }
}

}  // namespace per_thread
