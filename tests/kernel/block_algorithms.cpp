#include <cstring>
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

DEVICE_TEST("a list's counter does not wrap, and a negative one takes nothing", "[append]") {
  const Stream stream;
  constexpr int most = suri::AppendList<int, int>::most_wanted;
  Buffer<int> fitted{stream, 3000};
  Buffer<int> values{stream, 10};
  for (const int start : {most - 100, -5}) {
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

}  // namespace
}  // namespace block_algorithms_tests
