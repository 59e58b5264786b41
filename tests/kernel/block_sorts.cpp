#include <numeric>

#include "algorithm/cases.hpp"

namespace block_sort_tests {
namespace {

/// Goes by tens, so that many keys are equal. With `breaks` it is no order.
struct ByTens {
  SURI_FN bool operator()(int a, int b) const {
    return breaks ? (static_cast<unsigned>(a) * 31 + static_cast<unsigned>(b)) * 2654435761U >> 31 != 0
                  : a / 10 < b / 10;
  }

  bool breaks;
};

struct SortInGlobal {
  SURI_FN void operator()(suri::Block<1, suri::dynamic_threads>& block, View<int> keys,
                          View<int> values) const {
    block.sort_by_key(keys, values, less);
  }

  ByTens less;
};

struct SortInShared {
  SURI_FN void operator()(suri::Block<1, 64>& block, View<float> keys) const {
    block.shared<float[3000]>([&](float* memory) {
      block.each(keys.size(), [&](Index i) { memory[i] = keys[i]; });
      block.sort(View{memory, keys.size()});
      block.each(keys.size(), [&](Index i) { keys[i] = memory[i]; });
    });
  }
};

DEVICE_TEST("a block's sort is stable at any length, and loses nothing if the comparison is no order") {
  const Stream stream;
  for (const auto& [threads, size] : {std::pair{1, 50},
                                      {3, 0},
                                      {3, 1},
                                      {3, 15},
                                      {3, 16},
                                      {3, 30},
                                      {3, 31},
                                      {3, 500},
                                      {33, 160},
                                      {33, 1000},
                                      {256, 1281},
                                      {1024, 700}}) {
    for (const bool breaks : {false, true}) {
      CAPTURE(threads, size, breaks);
      const std::vector<int> keys = random_values<int>(size, size, 1000);
      std::vector<int> order(size);
      std::iota(order.begin(), order.end(), 0);
      Padded<int> sorted{stream, keys, 1};
      Padded<int> places{stream, order, 2};
      suri::launch(stream, suri::Grid{1, threads}, SortInGlobal{{breaks}}, sorted.view(), places.view());
      std::vector<int> moved = places.values();
      REQUIRE(std::ranges::is_permutation(moved, order));
      CHECK(std::ranges::equal(sorted.values(), moved, [&](int key, int from) { return key == keys[from]; }));
      std::ranges::stable_sort(order, {}, [&](int i) { return keys[i] / 10; });
      if (!breaks) CHECK(first_difference(moved, order) == -1);
    }
  }
}

DEVICE_TEST("a block sorts floats in shared memory, with NaNs at the ends") {
  const Stream stream;
  for (const int size : {2, 576, 577, 1088, 1089, 3000}) {
    CAPTURE(size);
    std::vector<float> keys = random_values<float>(size, size, 10'000);
    keys.front() = std::bit_cast<float>(0x7fc0'0000U);
    keys.back() = std::bit_cast<float>(0xffc0'0000U);
    Buffer<float> sorted = upload(stream, keys);
    suri::launch(stream, suri::Grid<1, 64>{1}, SortInShared{}, sorted);
    std::swap(keys.front(), keys.back());
    std::sort(keys.begin() + 1, keys.end() - 1);
    const auto bits = [](float key) { return std::bit_cast<int>(key); };
    CHECK(std::ranges::equal(download(stream, sorted), keys, {}, bits, bits));
  }
}

}  // namespace
}  // namespace block_sort_tests
