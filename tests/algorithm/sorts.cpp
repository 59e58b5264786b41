#include <bit>
#include <limits>
#include <numeric>
#include <suri/algorithm/sort.hpp>

#include "algorithm/cases.hpp"

namespace {

struct ByLastDigit {
  SURI_FN bool operator()(const Triple& x, const Triple& y) const { return x.a % 10 < y.a % 10; }
};

struct Descending {
  template <class T>
  SURI_FN bool operator()(const T& x, const T& y) const {
    return x > y;
  }
};

/// So large that a tile has fewer threads than usual.
struct Record {
  explicit Record(std::uint64_t seed) : key{static_cast<int>(seed)} {}
  SURI_FN friend bool operator>(const Record& x, const Record& y) { return x.key > y.key; }

  int key;
  int payload[74]{};
};

std::vector<int> iota(Index count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Where each key was before the sort.
template <class... Less>
std::vector<int> sorted_order(const std::vector<float>& keys, Index offset = 0, Less... less) {
  const Stream stream;
  Padded<float> on_device{stream, keys, offset};
  Buffer<int> order = upload(stream, iota(std::ssize(keys)));
  suri::sort_by_key(stream, on_device.view(), order, less...);
  return download(stream, order);
}

/// Runs the GPUs' merge sort on any backend, where checked mode can watch it too.
template <class Key, class Less>
std::vector<int> merge_sorted_order(const std::vector<Key>& unsorted, const Less& less,
                                    Index most_unprepared) {
  const Stream stream;
  const Index size = std::ssize(unsorted);
  Buffer<Key> keys = upload(stream, unsorted);
  Buffer<Key> spare_keys{stream, size};
  Padded<int> values{stream, iota(size), 3};
  Buffer<int> spare_values{stream, size};
  Buffer<suri::detail::TileState> states{stream, size};
  // Small tiles make many passes of few keys.
  const suri::detail::MergeSort<suri::detail::SortTile<Key, int, 16, false>, Less> sort{
      {keys.data(), values.view().data()},
      {spare_keys.data(), spare_values.data()},
      states.data(),
      size,
      less};
  suri::detail::merge_sort(
      sort, [&](const auto& grid, const auto& kernel) { suri::launch(stream, grid, kernel); },
      most_unprepared);
  return values.values();
}

template <class Key>
void check_merge_sort(Index size, unsigned seed) {
  CAPTURE(sizeof(Key), size);
  const std::vector<Key> unsorted = random_values<Key>(size, seed, seed % 2 == 0 ? 10 : 1 << 30);
  std::vector<int> order = iota(size);
  std::ranges::stable_sort(order, [&](int a, int b) { return unsorted[a] > unsorted[b]; });
  for (const Index most_unprepared : {Index{0}, size})
    CHECK(first_difference(merge_sorted_order(unsorted, Descending{}, most_unprepared), order) == -1);
}

struct ByLowByte {
  SURI_FN bool operator()(int a, int b) const { return (a & 255) < (b & 255); }
};

/// Comparisons that are no strict weak order, on keys with NaNs.
struct NoOrder {
  SURI_FN bool operator()(const float& x, const float& y) const {
    const auto hash =
        static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(&x)) + suri::bit_cast<unsigned>(y);
    return kind == 0 ? x > y : kind == 1 ? !(y < x) : kind == 2 || (hash * 2654435761U >> 31) != 0;
  }

  int kind;
};

struct alignas(128) Aligned {
  explicit Aligned(std::uint64_t seed) : key{static_cast<int>(seed)} {}
  /// Sorts the other way if a key is misplaced.
  SURI_FN friend bool operator<(const Aligned& x, const Aligned& y) {
    const volatile std::uintptr_t addresses =
        reinterpret_cast<std::uintptr_t>(&x) | reinterpret_cast<std::uintptr_t>(&y);
    return addresses % 128 == 0 ? x.key < y.key : x.key > y.key;
  }

  int key;
};

}  // namespace

DEVICE_TEST("the merge sort is stable across tiles and runs", "[sort]") {
  unsigned seed = 0;
  for (const Index size : {2, 8, 271, 272, 273, 545, 1791, 3585, 7169}) check_merge_sort<int>(size, ++seed);
  for (const Index size : {109, 144, 145, 1000}) check_merge_sort<Record>(size, ++seed);
}

DEVICE_TEST("keys alone sort stably on both sides of a tile's length", "[sort]") {
  const Stream stream;
  constexpr Index tile = suri::detail::MergeSortTile<int, void>::size;
  constexpr Index long_tile = suri::detail::LongMergeSortTile<int, void>::size;
  for (const Index size : {tile - 1, tile, tile + 1, 2 * tile + 16, scaled(125, 1) * long_tile + 1}) {
    CAPTURE(size);
    std::vector<int> keys = random_values<int>(size, 5, 1 << 20);
    Padded<int> sorted{stream, keys, 1};
    suri::sort(stream, sorted.view(), ByLowByte{});
    std::ranges::stable_sort(keys, ByLowByte{});
    CHECK(first_difference(sorted.values(), keys) == -1);
  }
}

DEVICE_TEST("a sort gives a permutation, whatever the comparison", "[sort]") {
  const Stream stream;
  for (int kind = 0; kind < 4; ++kind) {
    for (const Index size : {Index{30}, Index{4000}, scaled(600'000, 20'000)}) {
      CAPTURE(kind, size);
      std::vector<float> keys = random_values<float>(size, kind, 1000);
      for (Index i = 0; i < size; i += 23) keys[i] = std::numeric_limits<float>::quiet_NaN();
      Buffer<float> sorted = upload(stream, keys);
      Buffer<int> places = upload(stream, iota(size));
      suri::sort_by_key(stream, sorted, places, NoOrder{kind});
      const std::vector<float> moved = download(stream, sorted);
      const auto is_permutation = [&](std::vector<int> order) {
        return std::ranges::sort(order), order == iota(size);
      };
      const std::vector<int> order = download(stream, places);
      REQUIRE(is_permutation(order));
      CHECK(std::ranges::equal(moved, order, [&](float key, int from) {
        return std::bit_cast<int>(key) == std::bit_cast<int>(keys[from]);
      }));
      for (const Index most_unprepared : {Index{0}, size}) {
        if (size < 5000) CHECK(is_permutation(merge_sorted_order(keys, NoOrder{kind}, most_unprepared)));
      }
    }
  }
}

DEVICE_TEST("a sort keeps its keys aligned", "[sort]") {
  const Stream stream;
  for (const Index size : {5, 100, 1000, 9000}) {
    Buffer<Aligned> keys = upload(stream, random_values<Aligned>(size, 1, 1000));
    suri::sort(stream, keys);
    std::vector sorted(size, Aligned{0});
    suri::copy(stream, keys, sorted);
    CHECK(std::ranges::is_sorted(sorted, {}, &Aligned::key));
  }
}

DEVICE_TEST("sorts agree with std::stable_sort", "[sort]") {
  const Stream stream;
  for (const auto [size, in_offset, out_offset, seed] : awkward_cases(60'000)) {
    CAPTURE(size, in_offset);
    std::vector<std::int8_t> bytes = random_values<std::int8_t>(size, seed, 256);
    Padded<std::int8_t> small{stream, bytes, in_offset};
    suri::sort(stream, small.view());
    std::ranges::sort(bytes);
    CHECK(first_difference(small.values(), bytes) == -1);

    std::vector<Triple> triples = random_values<Triple>(size, seed, 1000);
    Padded<Triple> large{stream, triples, in_offset};
    suri::sort(stream, large.view(), ByLastDigit{});
    std::ranges::stable_sort(triples, ByLastDigit{});
    CHECK(first_difference(large.values(), triples) == -1);

    const std::vector<float> keys = random_values<float>(size, seed);
    std::vector<int> order = iota(size);
    std::ranges::stable_sort(order, {}, [&](int i) { return keys[i]; });
    CHECK(first_difference(sorted_order(keys, out_offset), order) == -1);
  }
}

DEVICE_TEST("zeros sort as equals, and NaNs go to the end of their sign") {
  CHECK(sorted_order({0.F, -0.F, 0.F, -0.F, -1.F}) == std::vector{4, 0, 1, 2, 3});
  const float least = std::bit_cast<float>(UINT32_MAX);
  CHECK(sorted_order({least, 0.F, -0.F, 0.F, 1.F}, 0, std::greater<float>{}) == std::vector{4, 1, 2, 3, 0});

  constexpr float infinity = std::numeric_limits<float>::infinity();
  const float nan = std::bit_cast<float>(0x7fc0'0000U);
  const std::vector<float> ascending{std::bit_cast<float>(0xffc0'0000U), -infinity, -1, 0, 1, infinity, nan};
  for (const Index size : {1023, 1281, 5120, 5121, 300'007}) {
    const std::vector<int> ranks = random_values<int>(size, 9, ascending.size());
    std::vector<float> keys;
    for (const int rank : ranks) keys.push_back(rank == 3 && keys.size() % 2 == 0 ? -0.F : ascending[rank]);
    std::vector<int> order = iota(size);
    std::ranges::stable_sort(order, {}, [&](int i) { return ranks[i]; });
    CHECK(first_difference(sorted_order(keys), order) == -1);
    CHECK(first_difference(sorted_order(keys, 0, std::ranges::less{}), order) == -1);
    std::ranges::stable_sort(order, {}, [&](int i) { return -ranks[i]; });
    CHECK(first_difference(sorted_order(keys, 0, std::greater{}), order) == -1);
  }
}

DEVICE_TEST("the greatest 64-bit keys keep their values") {
  const Stream stream;
  const double last = std::bit_cast<double>(INT64_MAX);
  for (const Index size : {3, 511, 2047, 2049}) {
    CAPTURE(size);
    std::vector<double> keys(size, last);
    keys.back() = 1;
    Buffer<int> order = upload(stream, iota(size));
    suri::sort_by_key(stream, upload(stream, keys), order);
    std::vector<int> expected = iota(size);
    std::ranges::rotate(expected, expected.end() - 1);
    CHECK(first_difference(download(stream, order), expected) == -1);
  }
}

DEVICE_TEST("sort_by_key refuses unequal lengths") {
  const Stream stream;
  CHECK_ERROR(invalid_argument, "{3} and {4}",
              suri::sort_by_key(stream, Buffer<float>{stream, 3}, Buffer<int>{stream, 4}));
}
