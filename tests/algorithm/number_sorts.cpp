// Sorts of numbers in the standard orders, which every backend gives to a sort of its own.
#include <numeric>
#include <suri/algorithm/segmented_sort.hpp>
#include <suri/graph.hpp>

#include "algorithm/cases.hpp"

namespace {
namespace number_sorts {

enum class Shape { any_bits, skewed, few_distinct, special, sorted, reversed, equal };
constexpr Shape shapes[] = {Shape::any_bits, Shape::skewed,   Shape::few_distinct, Shape::special,
                            Shape::sorted,   Shape::reversed, Shape::equal};

/// The documented order: a float's sign and magnitude as one integer, so that its zeros are equal.
template <class Key>
auto rank_of(Key key) {
  if constexpr (std::is_integral_v<Key>) {
    return key;
  } else {
    using Bits = std::conditional_t<sizeof(Key) == 4, std::int32_t, std::int64_t>;
    const auto bits = std::bit_cast<Bits>(key);
    const Bits magnitude = bits & std::numeric_limits<Bits>::max();
    return bits < 0 ? -magnitude : magnitude;
  }
}

template <class Key>
std::vector<Key> keys_of(Shape shape, Index size) {
  constexpr std::uint64_t sign = std::uint64_t{1} << (8 * sizeof(Key) - 1);
  constexpr std::uint64_t infinity = sizeof(Key) == 4 ? 0x7f80'0000 : 0x7ff0'0000'0000'0000;
  constexpr std::uint64_t special[] = {0, sign, 1, sign + 1, sign - 1, UINT64_MAX, infinity, infinity | sign};
  std::mt19937_64 random{static_cast<std::uint64_t>(size)};
  std::vector<Key> keys(size);
  for (Key& key : keys) {
    std::uint64_t bits = random();
    if (shape == Shape::skewed) bits = (bits >> bits % 64) ^ (bits & 64 ? sign : 0);
    if (shape == Shape::few_distinct) bits = bits % 3 * 0x0123'4567'89ab'cdef;
    if (shape == Shape::special || (shape == Shape::any_bits && bits % 11 == 0)) bits = special[bits % 8];
    if (shape == Shape::equal) bits = 7;
    std::memcpy(&key, &bits, sizeof key);
  }
  if (shape == Shape::sorted) std::ranges::sort(keys, std::less{}, rank_of<Key>);
  if (shape == Shape::reversed) std::ranges::sort(keys, std::greater{}, rank_of<Key>);
  return keys;
}

template <class Key>
bool have_same_bits(const std::vector<Key>& a, const std::vector<Key>& b) {
  return std::memcmp(a.data(), b.data(), a.size() * sizeof(Key)) == 0;
}

/// Keys, their positions as values, and both after a stable sort of each segment.
template <class Key, class Value>
struct Problem {
  template <class Less>
  Problem(Shape shape, const std::vector<Index>& offsets, Index size, Less less)
      : keys{keys_of<Key>(shape, size)} {
    std::vector<std::pair<Key, Index>> pairs;
    pairs.reserve(size);
    for (Index i = 0; i < size; ++i) pairs.emplace_back(keys[i], i);
    for (std::size_t s = 1; s < offsets.size(); ++s)
      std::stable_sort(
          pairs.begin() + offsets[s - 1], pairs.begin() + offsets[s],
          [&](const auto& a, const auto& b) { return less(rank_of(a.first), rank_of(b.first)); });
    for (Index i = 0; i < size; ++i) {
      values.push_back(static_cast<Value>(i));
      sorted_keys.push_back(pairs[i].first);
      sorted_values.push_back(static_cast<Value>(pairs[i].second));
    }
  }

  void check(StreamRef stream, const Buffer<Key>& alone, const Buffer<Key>& paired,
             Padded<Value>& moved) const {
    CHECK(have_same_bits(download(stream, alone), sorted_keys));
    CHECK(have_same_bits(download(stream, paired), sorted_keys));
    CHECK(first_difference(moved.values(), sorted_values) == -1);
  }

  std::vector<Key> keys, sorted_keys;
  std::vector<Value> values, sorted_values;
};

template <class Key, class Value, class Less>
void check_sort(Shape shape, Index size, Less less) {
  CAPTURE(sizeof(Key), sizeof(Value), shape, size);
  const Stream stream;
  const Problem<Key, Value> problem{shape, {0, size}, size, less};
  Buffer<Key> alone = upload(stream, problem.keys);
  Buffer<Key> paired = upload(stream, problem.keys);
  Padded<Value> values{stream, problem.values, 1};
  suri::sort(stream, alone, less);
  suri::sort_by_key(stream, paired, values.view(), less);
  problem.check(stream, alone, paired, values);
}

template <class Key, class Value, class Less>
void check_all_shapes(Less less) {
  for (const Shape shape : shapes) {
    for (const Index size : {Index{2}, Index{9}, Index{48}, Index{49}, Index{1000}, scaled(12'309, 2000)})
      check_sort<Key, Value>(shape, size, less);
  }
  for (const Shape shape : {Shape::any_bits, Shape::skewed})
    check_sort<Key, Value>(shape, scaled(150'001, 6000), less);
}

DEVICE_TEST("numbers sort stably, whatever their distribution", "[sort]") {
  check_all_shapes<float, int>(std::less{});
  check_all_shapes<float, int>(std::greater{});
  check_all_shapes<double, Triple>(std::greater{});
  check_all_shapes<std::int8_t, int>(std::greater{});
  check_all_shapes<std::uint16_t, std::uint8_t>(std::less{});
  check_all_shapes<std::int64_t, std::uint64_t>(std::less{});
}

DEVICE_TEST("segments of numbers sort stably, however long", "[sort]") {
  const Stream stream;
  std::vector<Index> offsets{5};
  for (const Index length : {0, 1, 30, 13'000, 2, 700, 60'000, 49, 0, 40'001, 12'288, 3})
    offsets.push_back(offsets.back() + scaled(length, length % 1000));
  const Buffer<Index> ends = upload(stream, offsets);
  for (const Shape shape : shapes) {
    CAPTURE(shape);
    const Problem<float, int> problem{shape, offsets, offsets.back() + 4, std::less{}};
    Buffer<float> alone = upload(stream, problem.keys);
    Buffer<float> paired = upload(stream, problem.keys);
    Padded<int> values{stream, problem.values, 1};
    suri::segmented_sort(stream, alone, ends);
    suri::segmented_sort_by_key(stream, paired, values.view(), ends);
    problem.check(stream, alone, paired, values);
  }
}

DEVICE_TEST("a captured sort of numbers sorts new keys in each replay", "[sort]") {
  const Stream stream;
  const Index size = scaled(50'000, 6000);
  Buffer<float> keys{stream, size};
  const auto graph = suri::capture(stream, [&] { suri::sort(stream, keys); });
  for (const Shape shape : {Shape::skewed, Shape::special, Shape::any_bits}) {
    const Problem<float, int> problem{shape, {0, size}, size, std::less{}};
    suri::copy(stream, problem.keys, keys);
    graph.launch(stream);
    CHECK(have_same_bits(download(stream, keys), problem.sorted_keys));
  }
}

TEST_CASE("the CPU sorts numbers on any number of threads", "[sort]") {
  using suri::cpu::NumberSort;
  // With one thread, and with many, a bucket has more keys than a worker has room for.
  const Index size = scaled(1'500'000, 20'000);
  const Problem<float, int> problem{Shape::any_bits, {0, size}, size, std::less{}};
  for (const int threads : {1, 3, 300}) {
    CAPTURE(threads);
    std::vector keys = problem.keys;
    std::vector values = problem.values;
    NumberSort sort{suri::detail::number_arrays<suri::detail::Ascending>(keys.data(), values.data(), size),
                    threads};
    struct alignas(NumberSort::scratch_alignment) Line {};
    std::vector<Line> scratch(sort.scratch_bytes() / sizeof(Line));
    NumberSort::Counters counters{};
    sort.use(scratch.data(), &counters);
    sort.start(0, 0, size);
    for (const auto step : NumberSort::steps) {
      for (int worker = sort.workers() - 1; worker >= 0; --worker) sort.run(step, worker);
    }
    CHECK(have_same_bits(keys, problem.sorted_keys));
    CHECK(first_difference(values, problem.sorted_values) == -1);
  }
}

}  // namespace number_sorts
}  // namespace
