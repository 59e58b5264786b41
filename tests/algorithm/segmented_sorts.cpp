#include <numeric>
#include <suri/algorithm/prepared_offsets.hpp>
#include <suri/algorithm/segmented_sort.hpp>

#include "algorithm/cases.hpp"

namespace segmented_sort_tests {
namespace {

/// Goes by tens, so that many keys are equal. With `breaks` it is no order among negative keys.
struct ByTens {
  SURI_FN bool operator()(int a, int b) const {
    if (!breaks || a >= 0) return a / 10 < b / 10;
    return (static_cast<unsigned>(a) * 31 + static_cast<unsigned>(b)) * 2654435761U >> 31 != 0;
  }

  bool breaks = false;
};

/// Too large to move through registers.
struct Wide {
  explicit Wide(std::uint64_t seed) : number{static_cast<int>(seed)} {}
  friend bool operator==(const Wide&, const Wide&) = default;

  int number;
  int payload[9]{};
};

/// Lengths up to `longest`, and of every order of magnitude below.
std::vector<unsigned> random_offsets(Index size, unsigned longest, unsigned seed) {
  std::mt19937 random{seed};
  std::vector offsets{seed % 3};
  while (offsets.back() + longest < size) {
    const auto length = static_cast<unsigned>(random() % (longest + 1));
    offsets.push_back(offsets.back() + (length >> (seed % 2 == 0 ? random() % 12 : 0)));
  }
  return offsets;
}

template <class Value>
void check_sort(const std::vector<unsigned>& offsets, Index size, unsigned seed) {
  CAPTURE(offsets.size(), size, seed);
  const Stream stream;
  const std::vector<int> keys = random_values<int>(size, seed, 5000);
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  const auto values_in = [&] { return std::vector<Value>(order.begin(), order.end()); };
  Padded<int> sorted_keys{stream, keys, 1};
  Padded<Value> sorted_values{stream, values_in(), 3};
  const auto sort_with = [&](const auto& bounds) {
    suri::segmented_sort_by_key(stream, sorted_keys.view(), sorted_values.view(), bounds, ByTens{});
  };
  seed % 4 == 3 ? sort_with(suri::PreparedOffsets{stream, offsets, size})
                : sort_with(upload(stream, offsets));
  for (std::size_t i = 1; i < offsets.size(); ++i)
    std::stable_sort(order.begin() + offsets[i - 1], order.begin() + offsets[i],
                     [&](int a, int b) { return ByTens{}(keys[a], keys[b]); });
  CHECK(first_difference(sorted_values.values(), values_in()) == -1);
  CHECK(
      std::ranges::equal(sorted_keys.values(), order, [&](int key, int from) { return key == keys[from]; }));
}

DEVICE_TEST("segmented sorts agree with std::stable_sort", "[sort]") {
  unsigned seed = 0;
  for (const unsigned longest : {2, 17, 40, 300, 5000, 20'000}) {
    const Index size = scaled(100'000, 3000) + 2 * Index{longest};
    for (int repeat = 0; repeat < 2; ++repeat, ++seed)
      check_sort<int>(random_offsets(size, longest, seed), size, seed);
  }
  check_sort<int>({0, 4352, 8705, 8705, 17'409}, 17'409, 1);
  check_sort<int>({0, 5376, 10'753}, 10'753, 3);
  check_sort<Wide>({2, 2, 9, 300, 4700, 14'000, 14'001}, 14'005, 2);
}

DEVICE_TEST("a segmented sort takes empty segments, or none", "[sort]") {
  check_sort<int>({}, 5, 0);
  check_sort<int>({3}, 5, 0);
  check_sort<int>({0, 0}, 0, 0);
  const Index size = scaled(300'000, 20'000);
  std::vector<unsigned> offsets(scaled(1'000'000, 3000), 1);
  offsets.resize(2 * offsets.size(), static_cast<unsigned>(size));
  check_sort<int>(offsets, size, 0);
}

DEVICE_TEST("a comparison that is no order in one segment leaves the others sorted", "[sort]") {
  const Stream stream;
  const std::vector<unsigned> offsets{0, 200, 400, 600, 14'000, 24'000};
  std::vector<int> keys = random_values<int>(offsets.back(), 1, 100'000);
  for (const int broken : {1, 3})
    for (unsigned i = offsets[broken]; i < offsets[broken + 1]; ++i) keys[i] = -1 - keys[i];
  Buffer<int> sorted = upload(stream, keys);
  Buffer<int> values = upload(stream, keys);
  suri::segmented_sort_by_key(stream, sorted, values, upload(stream, offsets), ByTens{true});
  std::vector<int> result = download(stream, sorted);
  CHECK(first_difference(download(stream, values), result) == -1);
  for (int i = 0; i < 5; ++i) {
    if (i % 2 == 0)
      CHECK(std::is_sorted(result.begin() + offsets[i], result.begin() + offsets[i + 1], ByTens{}));
    for (auto* all : {&keys, &result}) std::sort(all->begin() + offsets[i], all->begin() + offsets[i + 1]);
  }
  CHECK(first_difference(result, keys) == -1);
}

DEVICE_TEST("bad offsets leave a segmented sort's keys untouched", "[sort]") {
  const Stream stream;
  const std::vector<int> keys = random_values<int>(9000, 1);
  Buffer<int> sorted = upload(stream, keys);
  for (const auto& offsets : {std::vector{0U, 5000U, 4000U, 3000U}, {0U, 5000U, 9001U, 9002U}}) {
    CHECK_ERROR(invalid_argument, "offsets[2]",
                suri::segmented_sort(stream, sorted, upload(stream, offsets), std::greater{}),
                stream.synchronize());
    CHECK(first_difference(download(stream, sorted), keys) == -1);
  }
  CHECK_ERROR(invalid_argument, "{9000} and {4}",
              suri::segmented_sort_by_key(stream, sorted, Buffer<int>{stream, 4}, Buffer<unsigned>{stream, 2},
                                          ByTens{}));
}

DEVICE_TEST("a graph's segmented sort reads the offsets of each launch", "[sort]") {
  const Stream stream;
  const std::vector<int> keys = random_values<int>(9000, 1);
  Buffer<int> sorted{stream, keys.size()};
  Buffer<unsigned> offsets{stream, 2};
  auto graph = suri::capture(stream, [&] { suri::segmented_sort(stream, sorted, offsets, std::greater{}); });
  for (const unsigned end : {9000U, 100U, 5000U}) {
    const std::vector ends{0U, end};
    suri::copy(stream, keys, sorted);
    suri::copy(stream, ends, offsets);
    graph.launch(stream);
    std::vector<int> expected = keys;
    std::sort(expected.begin(), expected.begin() + end);
    std::reverse(expected.begin(), expected.begin() + end);
    CHECK(first_difference(download(stream, sorted), expected) == -1);
  }
}

}  // namespace
}  // namespace segmented_sort_tests
