#include <bit>
#include <cmath>
#include <numeric>
#include <suri/kernel/append_list.hpp>

#include "support/affine.hpp"

namespace block_algorithms_tests {
namespace {

using AnyBlock = suri::Block<1, suri::dynamic_threads>;

template <class Count>
struct PushThirds {
  SURI_FN void operator()(Index i, suri::AppendList<int, Count> list, View<int> fitted) const {
    fitted[i] = i % 3 == 0 && list.push(static_cast<int>(i)) ? 1 : 0;
  }
};

struct Unmark {
  SURI_FN void operator()(Index i, suri::AppendList<int> list, View<int> fitted) const { --fitted[list[i]]; }
};

DEVICE_TEST("a list keeps what fits and counts what was wanted", "[append]") {
  const Stream stream;
  const Index wanted = scaled(20'000, 300);
  Buffer<int> fitted{stream, 3 * wanted};
  Buffer<Index> counter{stream, 1};
  for (const Index capacity : {Index{0}, Index{1}, wanted - 1, wanted, wanted + 5}) {
    CAPTURE(capacity);
    Buffer<int> values{stream, capacity + 8};
    const suri::AppendList list{values.subview(0, capacity), counter};
    suri::fill(stream, values, -1);
    suri::fill(stream, counter, 0);
    suri::for_each(stream, fitted.size(), PushThirds<Index>{}, list, fitted);
    CHECK(download(stream, counter)[0] == wanted);
    CHECK(std::ranges::count(download(stream, fitted), 1) == std::min(capacity, wanted));
    CHECK(all_equal(download(stream, values.subview(capacity, 8)), -1));
    suri::for_each(stream, suri::count_in(list), Unmark{}, list, fitted);
    CHECK(all_equal(download(stream, fitted), 0));
  }
  CHECK_ERROR(invalid_argument, "counter is one element", suri::AppendList{fitted, fitted});
}

DEVICE_TEST("a list's counter does not wrap, and one that is far out of range takes nothing", "[append]") {
  const Stream stream;
  constexpr int most = suri::AppendList<int, int>::most_wanted;
  Buffer<int> fitted{stream, 3000};
  Buffer<int> values{stream, 10};
  for (const int start : {most - 100, -most}) {
    auto counter = upload(stream, std::vector{start});
    suri::for_each(stream, fitted.size(), PushThirds<int>{}, suri::AppendList{values, counter}, fitted);
    CHECK(download(stream, counter)[0] == (start < 0 ? start : most));
    CHECK(all_equal(download(stream, fitted), 0));
  }
}

/// Gathers numbers in shared memory, and passes on those that fitted.
struct PushThroughShared {
  SURI_FN void operator()(AnyBlock& block, int count, View<int> values, View<int> counters) const {
    const int wanted = block.shared<char, int[50], int>([&](char& mark, auto& own, int& counter) {
      const suri::BlockAppendList<int> near{own, counter};
      block.once([&] { near.clear(), mark = 1; });
      block.each(count, [&](int i) { near.push(i); });
      block.each(near.size(), [&](Index i) { suri::AppendList{values, counters[0]}.push(near[i] + mark); });
      return static_cast<int>(near.overflowed() ? -near.wanted() : near.wanted());
    });
    block.once([&] { counters[1] = wanted; });
  }
};

DEVICE_TEST("a block appends to lists in shared and global memory", "[append]") {
  const Stream stream;
  for (const int count : {0, 50, 51, 700}) {
    auto values = upload(stream, std::vector(60, 0));
    auto counters = upload(stream, std::vector(2, 0));
    suri::launch(stream, suri::Grid{1, 96}, PushThroughShared{}, count, values, counters);
    CHECK(download(stream, counters) == std::vector{std::min(count, 50), count > 50 ? -count : count});
    auto kept = download(stream, values);
    std::erase(kept, 0);
    std::ranges::sort(kept);
    CHECK(std::ssize(kept) == std::min(count, 50));
    CHECK(std::ranges::adjacent_find(kept) == kept.end());
    CHECK(std::ranges::all_of(kept, [&](int value) { return value >= 1 && value <= count; }));
  }
}

std::vector<float> random_floats(Index count) {
  std::mt19937 random{static_cast<unsigned>(count)};
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() >> 8) / 4099.F - 2000;
  return values;
}

/// Sklansky's scan: the total of the first `count` values.
float pairwise_total(const float* values, Index count) {
  if (count == 1) return *values;
  const auto half = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(count)) / 2);
  return pairwise_total(values, half) + pairwise_total(values + half, count - half);
}

/// The manual's order for an exclusive scan of a view. The total follows the results.
std::vector<float> scanned_in_runs(const std::vector<float>& values, float carried, Index threads) {
  std::vector<float> results;
  const Index tile = 4 * std::min<Index>(threads, 256);
  for (Index first = 0; first < std::ssize(values); first += tile) {
    std::vector<float> runs;
    float base = carried;
    for (Index i = first; i < std::min(first + tile, std::ssize(values)); ++i) {
      if (i % 4 == 0 && i > first) base = carried + pairwise_total(runs.data(), std::ssize(runs));
      results.push_back(i % 4 == 0 ? base : base + runs.back());
      i % 4 == 0 ? runs.push_back(values[i]) : void(runs.back() += values[i]);
    }
    carried += pairwise_total(runs.data(), std::ssize(runs));
  }
  results.push_back(carried);
  return results;
}

/// Scans all but the last element, which takes the total.
template <class T, class Op>
struct ScanExclusively {
  SURI_FN void operator()(AnyBlock& block, View<T> values, T init) const {
    const Index count = values.size() - 1;
    const T total = block.exclusive_scan(values.subview(0, count), init, Op{});
    block.once([&] { values[count] = total; });
  }
};

struct ScanInclusively {
  SURI_FN void operator()(AnyBlock& block, View<Affine> maps) const { block.inclusive_scan(maps, Compose{}); }
};

DEVICE_TEST("a block scans a view in one order on every backend", "[block]") {
  const Stream stream;
  for (const int threads : {1, 33, 256, 600}) {
    for (const Index count : {0, 1, 3, 4, 133, 1024, 2051}) {
      if (count > scaled(3000, 10) * threads) continue;
      CAPTURE(threads, count);
      const auto exclusively = [&]<class T, class Op>(std::vector<T> values, T init, Op /*op*/) {
        values.push_back(init);
        auto buffer = upload(stream, values);
        suri::launch(stream, suri::Grid{1, threads}, ScanExclusively<T, Op>{}, buffer, init);
        return download(stream, buffer);
      };
      const auto floats = random_floats(count);
      CHECK(exclusively(floats, 0.3F, suri::plus) == scanned_in_runs(floats, 0.3F, threads));

      std::vector<int> numbers(floats.begin(), floats.end());
      std::vector<int> sums{7};
      std::inclusive_scan(numbers.begin(), numbers.end(), std::back_inserter(sums), std::plus{}, 7);
      CHECK(exclusively(numbers, 7, suri::plus) == sums);

      auto maps = random_affines(count);
      std::vector<Affine> composed{{3, 5}};
      std::inclusive_scan(maps.begin(), maps.end(), std::back_inserter(composed), Compose{}, Affine{3, 5});
      CHECK(exclusively(maps, Affine{3, 5}, Compose{}) == composed);

      auto buffer = upload(stream, maps);
      suri::launch(stream, suri::Grid{1, threads}, ScanInclusively{}, buffer);
      std::inclusive_scan(maps.begin(), maps.end(), maps.begin(), Compose{});
      CHECK(download(stream, buffer) == maps);
    }
  }
}

/// Row r has the values from number r on.
template <int Lanes>
struct ReduceRows {
  SURI_FN void operator()(AnyBlock& block, View<const int> lengths, View<const float> floats,
                          View<const Affine> maps, View<float> sums, View<Affine> composed,
                          View<int> largest) const {
    const auto length = [&](Index row) { return lengths[row]; };
    block.reduce_rows<Lanes>(
        lengths.size(), length, 1, suri::plus, [&](Index row, int i) { return floats[row + i] * floats[i]; },
        sums);
    block.reduce_rows<Lanes>(
        lengths.size(), length, Affine{3, 5}, Compose{}, [&](Index row, int i) { return maps[row + i]; },
        [&](Index row, const Affine& total) { composed[row] = total; });
    block.reduce_rows<Lanes>(
        static_cast<int>(lengths.size()), length, -1500, suri::maximum,
        [&](int row, int i) { return static_cast<int>(floats[row + i]); }, largest);
  }
};

template <int Lanes>
void check_rows(int threads, Index rows) {
  CAPTURE(Lanes, threads, rows);
  std::mt19937 random{static_cast<unsigned>(threads)};
  std::vector<int> lengths(rows);
  for (int& length : lengths) length = static_cast<int>(random() % (random() % 4 == 0 ? 200 : 12)) - 1;
  const auto floats = random_floats(rows + 200);
  const auto maps = random_affines(rows + 200);
  std::vector<float> sums;
  std::vector<Affine> composed(rows, Affine{3, 5});
  std::vector<int> largest(rows, -1500);
  for (Index row = 0; row < rows; ++row) {
    float lanes[Lanes]{};
    for (int i = 0; i < lengths[row]; ++i) {
      const volatile float product = floats[row + i] * floats[i];
      lanes[i % Lanes] += product;
      composed[row] = Compose{}(composed[row], maps[row + i]);
      largest[row] = std::max(largest[row], static_cast<int>(floats[row + i]));
    }
    for (int half = Lanes / 2; half > 0; half /= 2) {
      for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
    }
    sums.push_back(1 + lanes[0]);
  }

  const Stream stream;
  Buffer<float> found_sums{stream, rows};
  Buffer<Affine> found_maps{stream, rows};
  Buffer<int> found_largest{stream, rows};
  suri::launch(stream, suri::Grid{1, threads}, ReduceRows<Lanes>{}, upload(stream, lengths),
               upload(stream, floats), upload(stream, maps), found_sums, found_maps, found_largest);
  CHECK(download(stream, found_sums) == sums);
  CHECK(download(stream, found_maps) == composed);
  CHECK(download(stream, found_largest) == largest);
}

DEVICE_TEST("a block reduces rows of uneven length in one order on every backend", "[block]") {
  for (const int threads : {1, 6, 32, 75, 256}) {
    for (const Index rows : {Index{0}, Index{1}, scaled(150, 20)}) {
      check_rows<4>(threads, rows);
      check_rows<32>(threads, rows);
    }
  }
}

}  // namespace
}  // namespace block_algorithms_tests
