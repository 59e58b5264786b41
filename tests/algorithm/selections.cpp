// partition, remove_if, unique, argmin, argmax, reduce_by_key and reductions of tuples.
#include <cmath>
#include <numeric>
#include <suri/algorithm/extrema.hpp>
#include <suri/algorithm/partition.hpp>
#include <suri/algorithm/reduce_by_key.hpp>
#include <suri/algorithm/segmented_reduce.hpp>
#include <suri/algorithm/tuple.hpp>
#include <suri/algorithm/unique.hpp>

#include "algorithm/cases.hpp"
#include "support/affine.hpp"

namespace selection_tests {
namespace {

using suri::Extremum;
using suri::Tuple;

SURI_FN int number_of(int value) { return value; }
SURI_FN int number_of(const Triple& value) { return static_cast<int>(value.a); }

/// Counts its calls, unless `calls` is empty.
struct Counted {
  SURI_FN void count() const {
    if (!calls.empty()) suri::AtomicRef{calls[0]}.fetch_add(1, suri::relaxed);
  }

  View<int> calls;
};

struct IsBelow {
  template <class T>
  SURI_FN bool operator()(const T& value) const {
    return counted.count(), number_of(value) < limit;
  }

  int limit;
  Counted counted{};
};

/// Tells elements of one run apart, so that a test sees which was kept.
struct SameTens {
  template <class T>
  SURI_FN bool operator()(const T& a, const T& b) const {
    return counted.count(), number_of(a) / 10 == number_of(b) / 10;
  }

  Counted counted{};
};

/// Runs for `SameTens` of about that length, with a few that are far longer.
template <class T>
std::vector<T> random_runs(Index size, unsigned seed) {
  const unsigned lengths[] = {1U, 2U, 9U, 300U, 40'000U, ~0U};
  const unsigned length = lengths[seed % 6];
  std::minstd_rand random{seed + 1};
  std::vector<T> values;
  for (unsigned tens = 0, steady = 0; std::ssize(values) < size; steady -= steady > 0 ? 1 : 0) {
    if (length == 9 && random() % 30'000 == 0) steady = 20'000;
    if (steady == 0 && random() % length == 0) tens = (tens + 1 + random() % 20) % 25;
    values.push_back(static_cast<T>(10 * tens + static_cast<unsigned>(random() % 10)));
  }
  return values;
}

/// What an output that held `old` has after as much of `front` as fits is written to it.
template <class T>
std::vector<T> overlaid(std::vector<T> old, const std::vector<T>& front) {
  std::copy_n(front.begin(), std::min(old.size(), front.size()), old.begin());
  return old;
}

/// Enough, too little or nothing.
Index room_for(Index count, unsigned seed) {
  return std::array{count + 3, count, count / 2, std::max<Index>(count - 1, 0), Index{0}}[seed % 5];
}

template <class T>
void check_selections() {
  const Stream stream;
  for (const auto [size, in_offset, out_offset, seed] :
       awkward_cases(1'200'000 / std::max<Index>(sizeof(T), 4))) {
    const IsBelow test{std::array{0, 50, 1, 100, 99}[seed % 5]};
    CAPTURE(sizeof(T), size, in_offset, out_offset, seed);
    const std::vector<T> values = random_values<T>(size, seed);
    Padded<T> in{stream, values, in_offset};
    Padded<T> out{stream, std::vector(size, T(255)), out_offset};
    std::vector<T> expected;
    std::vector<T> rejected;
    for (const T& value : values) (test(value) ? expected : rejected).push_back(value);
    CHECK(suri::partition(stream, in.view(), out.view(), test).get() == std::ssize(expected));
    expected.insert(expected.end(), rejected.begin(), rejected.end());
    CHECK(first_difference(out.values(), expected) == -1);
    CHECK(suri::remove_if(stream, in.view(), test).get() == std::ssize(rejected));
    CHECK(first_difference(in.values(), overlaid(values, rejected)) == -1);

    const std::vector<T> runs = random_runs<T>(size, seed);
    std::vector<T> heads;
    std::ranges::unique_copy(runs, std::back_inserter(heads), SameTens{});
    const std::vector blank(room_for(std::ssize(heads), seed), T(255));
    in = {stream, runs, in_offset};
    out = {stream, blank, out_offset};
    CHECK(suri::unique(stream, in.view(), out.view(), SameTens{}).get() == std::ssize(heads));
    CHECK(first_difference(out.values(), overlaid(blank, heads)) == -1);
    CHECK(suri::unique(stream, in.view(), SameTens{}).get() == std::ssize(heads));
    CHECK(first_difference(in.values(), overlaid(runs, heads)) == -1);
  }
}

struct NansLast {
  SURI_FN bool operator()(float a, float b) const { return a < b || (std::isnan(b) && !std::isnan(a)); }
};

struct FewerTens {
  template <class T>
  SURI_FN bool operator()(const T& a, const T& b) const {
    return number_of(a) / 10 < number_of(b) / 10;
  }
};

/// Floats of many magnitudes, whose sum depends on the order.
std::vector<float> rough_floats(Index size, unsigned seed) {
  std::vector<float> values;
  for (const int bits : random_values<int>(size, seed, 1 << 24))
    values.push_back(static_cast<float>(bits - (1 << 23)) / static_cast<float>(3 << bits % 16));
  return values;
}

struct ValueAndParity {
  SURI_FN Tuple<float, int> operator()(Index i, View<const float> values) const {
    return {values[i], i % 2 == 0 ? INT32_MAX : 0};
  }
};

}  // namespace

DEVICE_TEST("partition, remove_if and unique agree with plain loops") {
  check_selections<std::uint8_t>();
  check_selections<int>();
  check_selections<Triple>();
}

DEVICE_TEST("a partition of more tiles than a GPU runs at once is stable") {
  const Stream stream;
  std::vector<Triple> values = random_values<Triple>(scaled(2'500'000, 40'000), 1, 1 << 30);
  Buffer<Triple> out{stream, values.size()};
  const IsBelow test{1 << 28};
  const Index passed = suri::partition(stream, upload(stream, values), out, test).get();
  CHECK(passed == std::stable_partition(values.begin(), values.end(), test) - values.begin());
  std::vector<Triple> found = values;
  suri::copy(stream, out, found);
  CHECK(first_difference(found, values) == -1);
}

DEVICE_TEST("selections test each element once") {
  const Stream stream;
  constexpr int size = 35'000;
  Buffer<int> data = upload(stream, random_runs<int>(size, 1));
  Buffer<int> out{stream, size};
  Buffer<int> calls = upload(stream, std::vector(4, 0));
  const auto counted = [&](Index i) { return Counted{calls.subview(i, 1)}; };
  static_cast<void>(suri::partition(stream, data, out, IsBelow{100, counted(0)}));
  static_cast<void>(suri::unique(stream, data, out, SameTens{counted(1)}));
  static_cast<void>(suri::unique(stream, data, SameTens{counted(2)}));
  static_cast<void>(suri::remove_if(stream, data, IsBelow{100, counted(3)}));
  CHECK(download(stream, calls) == std::vector{size, size - 1, size - 1, size});
}

DEVICE_TEST("selections take any layout, and leave their results on the device in a graph") {
  const Stream stream;
  Buffer<int> memory{stream, 6};
  const auto data = memory.view().reshaped({3, 2}).transposed();
  Buffer<int> split{stream, 6};
  Buffer<int> keys{stream, 3};
  Buffer<Index> sums{stream, 3};
  Buffer<short> counts{stream, 4};
  Buffer<Extremum<int>> least{stream, 1};
  const auto graph = suri::capture(stream, [&] {
    suri::partition(stream, data, split, IsBelow{5}, suri::into(counts.subview(0, 1)));
    suri::argmin(stream, data, suri::into(least));
    suri::reduce_by_key(stream, data, data, keys, sums, suri::into(counts.subview(1, 1)));
    suri::unique(stream, data, suri::into(counts.subview(2, 1)));
    suri::remove_if(stream, data, IsBelow{5}, suri::into(counts.subview(3, 1)));
  });
  for (const int big : {7, INT32_MAX}) {
    // In the order of the indices: big, big, 2, 2, 2, 3.
    suri::copy(stream, std::vector{big, 2, big, 2, 2, 3}, memory);
    graph.launch(stream);
    CHECK(download(stream, counts) == std::vector<short>{4, 3, 3, 1});
    CHECK(download(stream, split) == std::vector{2, 2, 2, 3, big, big});
    CHECK(download(stream, least)[0].index == 2);
    CHECK(download(stream, keys) == std::vector{big, 2, 3});
    CHECK(download(stream, sums) == std::vector<Index>{2 * Index{big}, 6, 3});
    CHECK(download(stream, memory) == std::vector{big, 2, 2, 2, 3, 3});
  }
}

DEVICE_TEST("selections refuse wrong sizes and overlap") {
  const Stream stream;
  Buffer<int> memory = upload(stream, std::vector(40'000, 1));
  Buffer<Index> sums{stream, 4};
  Buffer<short> count{stream, 1};
  const auto part = [&](Index first, Index size) { return memory.subview(first, size); };
  CHECK_ERROR(invalid_argument, "has 5 elements, but the output has 4",
              suri::partition(stream, part(0, 5), part(5, 4), IsBelow{1}));
  CHECK_ERROR(invalid_argument, "overlap", suri::partition(stream, memory, memory, IsBelow{1}));
  CHECK_ERROR(invalid_argument, "overlap",
              suri::remove_if(stream, memory, IsBelow{1}, suri::into(part(4, 1))));
  CHECK_ERROR(invalid_argument, "overlap", suri::unique(stream, part(0, 5), part(4, 1), SameTens{}));
  CHECK_ERROR(invalid_argument, "cannot hold 40000",
              suri::remove_if(stream, memory, IsBelow{5}, suri::into(count)));
  CHECK_ERROR(invalid_argument, "{4} and {5}",
              suri::reduce_by_key(stream, part(0, 4), part(4, 5), part(9, 4), sums, suri::into(count)));
  CHECK_ERROR(invalid_argument, "overlap",
              suri::reduce_by_key(stream, part(0, 4), part(4, 4), part(7, 4), sums, suri::into(count)));
  CHECK(download(stream, memory) == std::vector(40'000, 1));
}

DEVICE_TEST("argmin and argmax give the first of equals, and the first NaN") {
  const Stream stream;
  for (const auto [size, offset, nans, seed] : awkward_cases()) {
    CAPTURE(size, offset, seed);
    std::vector<float> values = random_values<float>(size, seed, seed % 2 == 0 ? 1 << 24 : size / 3 + 1);
    if (seed % 7 == 3) std::ranges::sort(values, std::greater{});
    if (size > 0 && seed % 7 == 5) values.back() = -1;
    Padded<float> in{stream, values, offset};
    const auto check = [&](const Extremum<float>& found, auto expected) {
      CHECK(found.index == (size == 0 ? -1 : expected - values.begin()));
      CHECK(std::bit_cast<int>(found.value) == (size == 0 ? 0 : std::bit_cast<int>(*expected)));
    };
    check(suri::argmin(stream, in.view()).get(), std::ranges::min_element(values));
    check(suri::argmax(stream, in.view()).get(), std::ranges::max_element(values));
    if (size == 0) continue;

    for (const Index at : random_values<Index>(nans + 1, seed, size)) values[at] = NAN;
    in = {stream, values, offset};
    const auto first_nan = std::ranges::find_if(values, [](float value) { return std::isnan(value); });
    check(suri::argmin(stream, in.view()).get(), first_nan);
    check(suri::argmax(stream, in.view()).get(), first_nan);
    check(suri::argmin(stream, in.view(), NansLast{}).get(), std::ranges::min_element(values, NansLast{}));
  }
}

DEVICE_TEST("argmax takes a comparison, and counts in the order of the indices") {
  const Stream stream;
  const std::vector<std::uint8_t> bytes = random_values<std::uint8_t>(300 * 301, 1, 240);
  for (const Index winner : random_values<Index>(6, 2, 300 * 299)) {
    std::vector<std::uint8_t> values = bytes;
    values[winner] = 251;
    values[winner + 301] = 255;
    const Buffer<std::uint8_t> in = upload(stream, values);
    const auto matrix = in.view().reshaped({300, 301});
    const auto by_rows = suri::argmax(stream, matrix, FewerTens{}).get();
    CHECK((by_rows.index == winner && by_rows.value == 251));
    const auto by_columns = suri::argmax(stream, matrix.transposed(), FewerTens{}).get();
    CHECK((by_columns.index == winner % 301 * 300 + winner / 301 && by_columns.value == 251));
  }
}

DEVICE_TEST("reduce_by_key agrees with a plain loop, and keeps the order of operands") {
  const Stream stream;
  for (const auto [size, in_offset, out_offset, seed] : awkward_cases(250'000)) {
    CAPTURE(size, in_offset, out_offset, seed);
    const auto keys = random_runs<std::uint8_t>(size, seed);
    const std::vector<Affine> values = random_affines(size);
    std::vector<std::uint8_t> heads;
    std::vector<Affine> totals;
    for (Index i = 0; i < size; ++i) {
      if (i > 0 && SameTens{}(keys[i - 1], keys[i])) {
        totals.back() = Compose{}(totals.back(), values[i]);
      } else {
        heads.push_back(keys[i]);
        totals.push_back(values[i]);
      }
    }
    const std::vector<std::uint8_t> blank_keys(room_for(std::ssize(heads), seed / 2), 255);
    const std::vector<Affine> blank_totals(room_for(std::ssize(heads), seed));
    Padded in_keys{stream, keys, in_offset};
    Padded in_values{stream, values, out_offset};
    Padded out_keys{stream, blank_keys, out_offset};
    Padded out_totals{stream, blank_totals, in_offset};
    const auto runs = suri::reduce_by_key(stream, in_keys.view(), in_values.view(), out_keys.view(),
                                          out_totals.view(), Compose{}, SameTens{});
    CHECK(runs.get() == std::ssize(heads));
    CHECK(first_difference(out_keys.values(), overlaid(blank_keys, heads)) == -1);
    CHECK(first_difference(out_totals.values(), overlaid(blank_totals, totals)) == -1);
  }
}

DEVICE_TEST("reduce_by_key gives the same bits on every backend") {
  const Stream stream;
  constexpr Index size = 200'003;
  const Buffer<float> values = upload(stream, rough_floats(size, 1));
  Buffer<float> sums{stream, size};
  std::uint32_t hash = 0;
  for (unsigned seed = 2; seed < 6; ++seed) {
    const Index runs = suri::reduce_by_key(stream, upload(stream, random_runs<int>(size, seed)), values,
                                           View<int>{}, sums, suri::plus, SameTens{})
                           .get();
    for (const float sum : download(stream, sums.subview(0, runs)))
      hash = hash * 31 + std::bit_cast<std::uint32_t>(sum);
  }
  CHECK(hash == 0x3dd9'cbb3U);
}

DEVICE_TEST("each part of a reduction has the bits and the type that it would have alone") {
  const Stream stream;
  constexpr auto sum_and_range = suri::elementwise(suri::plus, suri::minimum, suri::maximum);
  Buffer<Tuple<float, float, float>> placed{stream, 1};
  for (const auto [size, offset, unused, seed] : awkward_cases(200'000)) {
    CAPTURE(size, offset);
    std::vector<float> values = rough_floats(size, seed);
    Padded<float> in{stream, values, offset};
    const float alone = suri::reduce(stream, in.view(), 0.F).get();
    const float least = size > 0 ? std::ranges::min(values) : INFINITY;
    const float most = size > 0 ? std::ranges::max(values) : -INFINITY;
    suri::reduce(stream, in.view(), suri::into(placed), sum_and_range);
    CHECK((download(stream, placed)[0] == Tuple{alone, least, most}));

    const auto [sum, evens] = suri::transform_reduce(stream, suri::indices(size), Tuple{0.F, 5}, suri::plus,
                                                     ValueAndParity{}, in.view())
                                  .get();
    STATIC_CHECK(std::is_same_v<decltype(evens), const std::int64_t>);
    CHECK(sum == alone);
    CHECK(evens == 5 + (size + 1) / 2 * INT32_MAX);
  }
}

DEVICE_TEST("scans and segmented reductions take tuples") {
  const Stream stream;
  using Pair = Tuple<Index, int>;
  constexpr auto sum_and_most = suri::elementwise(suri::plus, suri::maximum);
  const std::vector<int> values = random_values<int>(20'000, 1, INT32_MAX);
  std::vector<Pair> expected{{0, -1}};
  for (const int value : values) expected.push_back(sum_and_most(expected.back(), Pair{value}));
  const Buffer<int> in = upload(stream, values);
  Buffer<Pair> out{stream, expected.size()};
  suri::exclusive_scan(stream, in, out, Tuple{0, -1}, sum_and_most);
  CHECK(first_difference(download(stream, out), expected) == -1);
  suri::segmented_reduce(stream, in, upload(stream, std::vector{0, 0, 15'000}), out.subview(0, 2),
                         Tuple{0, -1}, sum_and_most);
  CHECK(first_difference(download(stream, out.subview(0, 2)), {expected[0], expected[15'000]}) == -1);
}

}  // namespace selection_tests
