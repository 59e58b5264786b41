// iota, gather, the binary searches and group_by_key.
#include <limits>
#include <numeric>
#include <suri/algorithm/binary_search.hpp>
#include <suri/algorithm/gather.hpp>
#include <suri/algorithm/group_by_key.hpp>
#include <suri/algorithm/iota.hpp>
#include <suri/kernel/half.hpp>

#include "algorithm/cases.hpp"

namespace grouping_tests {
namespace {

using Ints = std::vector<int>;

Ints random_ints(Index count, unsigned seed, Index below) {
  return random_values<int>(count, seed, static_cast<std::uint64_t>(below));
}

DEVICE_TEST("iota counts from a first value by a step") {
  const Stream stream;
  for (const Index size : {0, 1, 257, 5000}) {
    Padded out{stream, Ints(size), size % 5};
    suri::iota(stream, out.view(), 7, -3);
    Ints expected;
    for (int i = 0; i < size; ++i) expected.push_back(7 - 3 * i);
    CHECK(first_difference(out.values(), expected) == -1);
  }
  Buffer<int, 2> matrix{stream, {2, 3}};
  suri::iota(stream, matrix.view().transposed());
  CHECK(download(stream, matrix) == Ints{0, 2, 4, 1, 3, 5});

  Buffer<int> three{stream, 3};
  suri::iota(stream, three, INT32_MIN, INT32_MAX);
  CHECK_ERROR(invalid_argument, "too narrow", suri::iota(stream, three, INT32_MAX - 1, 1));
  CHECK_ERROR(invalid_argument, "too narrow", suri::iota(stream, three, Index{INT32_MAX} + 1, -1));
  CHECK(download(stream, three) == Ints{INT32_MIN, -1, INT32_MAX - 1});

  Buffer<float> floats{stream, 3};
  suri::iota(stream, floats, 0.5, 0.25);
  CHECK(download(stream, floats) == std::vector{0.5F, 0.75F, 1.0F});
}

DEVICE_TEST("gather agrees with a loop") {
  const Stream stream;
  for (const auto& [size, in_offset, out_offset, seed] : awkward_cases(50'000)) {
    INFO("size " << size);
    const Ints values = random_ints(1 + size / 3, seed, 1000);
    const Ints places = random_ints(size, seed + 1, std::ssize(values));
    Padded out{stream, Ints(size), out_offset};
    suri::gather(stream, Padded{stream, places, in_offset}.view(), upload(stream, values), out.view());
    Ints expected;
    for (const int place : places) expected.push_back(values[place]);
    CHECK(first_difference(out.values(), expected) == -1);
  }
}

DEVICE_TEST("gather takes views with gaps, and may overwrite its places") {
  const Stream stream;
  auto values = upload(stream, Ints{10, 11, 12, 13, 14, 15});
  auto places = upload(stream, Ints{2, 0, 1, 1});
  auto out = upload(stream, Ints(8, -1));
  suri::gather(stream, places, values.view().stepped(-2), out.view().stepped(2));
  CHECK(download(stream, out) == Ints{11, -1, 15, -1, 13, -1, 13, -1});
  suri::gather(stream, places, values.view().reshaped({2, 3}).transposed(), places);
  CHECK(download(stream, places) == Ints{11, 10, 13, 13});

  CHECK_ERROR(invalid_argument, "differ", suri::gather(stream, places, values, out));
  CHECK_ERROR(invalid_argument, "overlap", suri::gather(stream, places, values, values.subview(0, 4)));
}

DEVICE_TEST("gather skips bad places, and names the first") {
  const Stream stream;
  const Index size = scaled(300'000, 20'000);
  const auto values = upload(stream, Ints{5, 6});
  for (const Index first_bad : {Index{0}, Index{1300}, size - 1}) {
    Ints places(size, 1);
    Ints expected(size, 6);
    for (Index i = first_bad; i < size; ++i) {
      places[i] = i % 2 == 0 ? -1 : 2;
      expected[i] = 0;
    }
    Padded out{stream, Ints(size), 1};
    suri::gather(stream, upload(stream, places), values, out.view());
    CHECK_ERROR(invalid_argument, "places[" + std::to_string(first_bad) + "] is out of range",
                stream.synchronize());
    CHECK(first_difference(out.values(), expected) == -1);
  }
}

DEVICE_TEST("searches agree with the standard's") {
  const Stream stream;
  for (const Index size : {0, 1, 2, 3, 64, 1000, 4097}) {
    INFO("size " << size);
    Ints sorted = random_ints(size, 3, 1 + size / 2);
    std::ranges::sort(sorted);
    Ints queries = random_ints(700, 4, 3 + size / 2);
    Ints lower;
    Ints upper;
    for (int& query : queries) {
      --query;
      lower.push_back(static_cast<int>(std::ranges::lower_bound(sorted, query) - sorted.begin()));
      upper.push_back(static_cast<int>(std::ranges::upper_bound(sorted, query) - sorted.begin()));
    }
    const auto keys = upload(stream, sorted);
    auto in_place = upload(stream, queries);
    Padded out{stream, Ints(queries.size()), 3};
    suri::lower_bound(stream, keys, in_place, out.view());
    suri::upper_bound(stream, keys, in_place, in_place);
    CHECK(first_difference(out.values(), lower) == -1);
    CHECK(first_difference(download(stream, in_place), upper) == -1);
  }
}

struct Greater {
  SURI_FN bool operator()(int a, int b) const { return a > b; }
};

DEVICE_TEST("searches take a comparison and keys with gaps, and refuse a narrow output") {
  const Stream stream;
  auto keys = upload(stream, Ints{1, 3, 3, 7});
  Buffer<std::int8_t> out{stream, 4};
  suri::upper_bound(stream, keys.view().stepped(-1), keys, out, Greater{});
  CHECK(download(stream, out) == std::vector<std::int8_t>{4, 3, 3, 1});

  Buffer<int> many{stream, 128};
  CHECK_ERROR(invalid_argument, "too narrow",
              suri::upper_bound(stream, many.view().stepped(1), keys, out, Greater{}));
  CHECK_ERROR(invalid_argument, "overlap", suri::lower_bound(stream, keys, keys, keys));
  CHECK_ERROR(invalid_argument, "differ", suri::lower_bound(stream, keys, keys, many));
}

struct SearchMixedTypes {
  SURI_FN void operator()(Index /*i*/, View<const float> floats, View<const Index> integers,
                          View<Index> out) const {
    const Index found[] = {suri::lower_bound(floats, 0.0F),
                           suri::upper_bound(floats, -0.0F),
                           suri::lower_bound(floats, floats[7]),
                           suri::upper_bound(floats, suri::bit_cast<double>(0xfff8ULL << 48)),
                           suri::upper_bound(floats, suri::bit_cast<suri::Half>(std::uint16_t{0xfe00})),
                           suri::lower_bound(floats, (1 << 24) + 1),
                           suri::lower_bound(floats, 0.1),
                           suri::lower_bound(integers, 0U),
                           suri::upper_bound(integers, UINT64_MAX),
                           suri::lower_bound(integers, -0.5),
                           suri::upper_bound(integers, 0x1p60),
                           suri::lower_bound(integers, 0x1p63)};
    Index next = 0;
    for (const Index position : found) out[next++] = position;
  }
};

DEVICE_TEST("a kernel's searches order floats as sort does, and numbers of two types exactly") {
  const Stream stream;
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr float inf = std::numeric_limits<float>::infinity();
  const auto floats = upload(stream, std::vector{-nan, -inf, -0.0F, 0.0F, 0.1F, 0x1p24F, inf, nan});
  const auto integers = upload(stream, std::vector<Index>{-1, 0, 1L << 60, (1L << 60) + 1, INT64_MAX});
  Buffer<Index> out{stream, 12};
  suri::for_each(stream, 1, SearchMixedTypes{}, floats, integers, out);
  CHECK(download(stream, out) == std::vector<Index>{2, 4, 7, 1, 1, 6, 4, 1, 5, 1, 3, 5});
}

TEST_CASE("the standard's searches take a view's iterators unqualified") {
  Ints keys{1, 0, 3, 0, 5, 0};
  const auto view = View{keys}.stepped(2);
  using namespace suri;  // NOLINT(*-using-namespace)
  using std::lower_bound, std::upper_bound, std::iota;
  CHECK(*lower_bound(view.begin(), view.end(), 3) == 3);
  CHECK(*upper_bound(view.begin(), view.end(), 3, std::less{}) == 5);
  iota(view.begin(), view.end(), 1);
  CHECK(lower_bound(view, 3) == 2);
}

template <class T>
struct Groups {
  std::vector<T> offsets;
  std::vector<T> members;
};

template <class T, class Key>
Groups<T> group_in_a_loop(const std::vector<Key>& keys, Index groups) {
  const auto group_of = [&](Key key) { return key >= 0 && key < groups ? Index{key} : 0; };
  Groups<T> result{std::vector<T>(groups + 1), std::vector<T>(keys.size())};
  for (const Key key : keys) ++result.offsets[group_of(key) + 1];
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  std::vector<T> next = result.offsets;
  for (Index i = 0; i < std::ssize(keys); ++i) result.members[next[group_of(keys[i])]++] = static_cast<T>(i);
  return result;
}

template <class T, class Key>
void check_grouping(StreamRef stream, const std::vector<Key>& keys, Index groups, Index first_bad = -1) {
  INFO(keys.size() << " keys in " << groups << " groups");
  Padded offsets{stream, std::vector<T>(groups + 1, 9), 1};
  Padded members{stream, std::vector<T>(keys.size(), 9), 3};
  suri::group_by_key(stream, Padded{stream, keys, 1}.view(), offsets.view(), members.view());
  if (first_bad >= 0)
    CHECK_ERROR(invalid_argument, "keys[" + std::to_string(first_bad) + "] is out of range",
                stream.synchronize());
  const auto expected = group_in_a_loop<T>(keys, groups);
  CHECK(first_difference(offsets.values(), expected.offsets) == -1);
  CHECK(first_difference(members.values(), expected.members) == -1);
}

/// Even, skewed, nearly sorted or all equal, as the seed has it.
Ints random_keys(Index size, Index groups, unsigned seed) {
  Ints keys = random_ints(size, seed, groups);
  for (Index i = 0; i < size; ++i) {
    if (seed % 4 == 1) keys[i] >>= static_cast<int>(i * 7 % 20);
    if (seed % 4 == 2) keys[i] = static_cast<int>((i * groups / size + keys[i] % 3) % groups);
    if (seed % 4 == 3) keys[i] = keys[0];
  }
  return keys;
}

DEVICE_TEST("group_by_key agrees with a counting sort") {
  const Stream stream;
  unsigned seed = 0;
  for (const Index groups : {1, 2, 7, 511, 512, 513, 4097, 20'000}) {
    for (const Index size : {0, 1, 300, 4096, 4097, 17'000}) {
      check_grouping<int>(stream, random_keys(size, groups, seed), groups);
      seed += size == 0 ? 2 : 1;
    }
  }
  // The CPU's threads share the items, without buckets and with them.
  for (const Index groups : {200, 40'001}) {
    for (unsigned spread = 0; spread < 4; ++spread)
      check_grouping<int>(stream, random_keys(scaled(150'000, 5000), groups, spread), groups);
  }
  // Three passes on a GPU, and several tiles for each block.
  check_grouping<int>(stream, random_keys(17'000, 270'000, 0), 270'000);
  for (const Index groups : {Index{300}, scaled(7'000'000, 70'000)})
    check_grouping<int>(stream, random_keys(scaled(2'000'000, 20'000), groups, 1), groups);
}

DEVICE_TEST("group_by_key takes narrow keys and wide offsets") {
  const Stream stream;
  // Then there are more groups than the keys can name, and a negative key's bits are one of them.
  for (const Index groups : {100, 300, 70'000}) {
    auto keys = random_values<std::int8_t>(9000, 1, 100);
    check_grouping<Index>(stream, keys, groups);
    keys[5000] = -100;
    check_grouping<Index>(stream, keys, groups, 5000);
  }
}

DEVICE_TEST("group_by_key puts bad keys in the first group, and names the first") {
  const Stream stream;
  for (const Index size : {Index{2000}, scaled(200'000, 17'000)}) {
    for (const int groups : {5, 9000}) {
      for (const Index first_bad : {Index{0}, size / 2 + 33, size - 1}) {
        Ints keys = random_keys(size, groups, 0);
        for (Index i = first_bad; i < size; ++i) keys[i] = i % 2 == 0 ? groups : -1;
        check_grouping<int>(stream, keys, groups, first_bad);
      }
    }
  }
}

DEVICE_TEST("group_by_key takes views with gaps, and refuses what cannot work") {
  const Stream stream;
  auto keys = upload(stream, Ints{1, 2, 0, 1});
  auto offsets = upload(stream, Ints(8, -1));
  Buffer<int> members{stream, 4};
  suri::group_by_key(stream, keys.view().stepped(-1), offsets.view().stepped(2), members.view().stepped(-1));

  CHECK_ERROR(invalid_argument, "one more offset",
              suri::group_by_key(stream, keys, offsets.subview(0, 1), members));
  CHECK_ERROR(invalid_argument, "as many members",
              suri::group_by_key(stream, keys, offsets, members.subview(0, 3)));
  CHECK_ERROR(invalid_argument, "overlap", suri::group_by_key(stream, keys, offsets, keys));
  CHECK_ERROR(invalid_argument, "overlap", suri::group_by_key(stream, keys, keys, members));
  CHECK_ERROR(invalid_argument, "overlap", suri::group_by_key(stream, keys, offsets, offsets.subview(1, 4)));
  CHECK(download(stream, offsets) == Ints{0, -1, 1, -1, 3, -1, 4, -1});
  CHECK(download(stream, members) == Ints{2, 3, 0, 1});

  Buffer<int> many{stream, 257};
  Buffer<std::uint8_t> narrow{stream, 257};
  Buffer<int> wide{stream, 257};
  CHECK_ERROR(invalid_argument, "offsets is too narrow",
              suri::detail::require_groupable(many.subview(0, 256), narrow.view(), wide.subview(0, 256)));
  CHECK_ERROR(invalid_argument, "members is too narrow",
              suri::detail::require_groupable(many.view(), wide.view(), narrow.view()));
}

DEVICE_TEST("a graph groups, gathers and searches the keys that it finds") {
  const Stream stream;
  constexpr Index size = 9000;
  constexpr Index groups = 600;
  Buffer<int> keys{stream, size};
  Buffer<int> members{stream, size};
  Buffer<int> sorted{stream, size};
  Buffer<int> offsets{stream, groups + 1};
  Buffer<int> found{stream, groups + 1};
  const auto graph = suri::capture(stream, [&] {
    suri::group_by_key(stream, keys, offsets, members);
    suri::gather(stream, members, keys, sorted);
    suri::iota(stream, found);
    suri::lower_bound(stream, sorted, found, found);
  });
  for (const unsigned seed : {0U, 1U}) {
    const Ints values = random_keys(size, groups, seed);
    suri::copy(stream, values, keys);
    graph.launch(stream);
    const auto expected = group_in_a_loop<int>(values, groups);
    CHECK(first_difference(download(stream, members), expected.members) == -1);
    CHECK(first_difference(download(stream, offsets), expected.offsets) == -1);
    CHECK(first_difference(download(stream, found), expected.offsets) == -1);
  }
}

}  // namespace
}  // namespace grouping_tests
