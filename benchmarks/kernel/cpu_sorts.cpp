// The CPU's sorts beside GNU's parallel sort, with as many threads.
#include <algorithm>
#include <array>
#include <bit>
#include <parallel/algorithm>
#include <suri/algorithm/segmented_sort.hpp>
#include <thread>

#include "kernel/sort_timing.hpp"

namespace {
namespace cpu_sorts {

using bench::Index;
using Cpu = suri::CpuApi;
template <class T>
using Buffer = suri::Buffer<T, 1, Cpu>;

enum class Shape { uniform, skewed, few_distinct, sorted, reversed, equal };

template <class Key>
Key key_at(Shape shape, Index i, Index size) {
  const std::uint32_t bits = suri::Philox(1, i)();
  switch (shape) {
    case Shape::uniform:
      return static_cast<Key>(static_cast<std::int32_t>(bits));
    case Shape::skewed:
      return static_cast<Key>(bits >> bits % 32);
    case Shape::few_distinct:
      return static_cast<Key>(bits % 10);
    case Shape::sorted:
      return static_cast<Key>(i);
    case Shape::reversed:
      return static_cast<Key>(size - i);
    default:
      return 1;
  }
}

/// Times `sort(copy)` for fresh copies of `unsorted`. Short inputs take turns, or the branch predictor would
/// learn them.
template <class Fill, class Sort>
bench::Side on_copies(Index inputs, Fill fill, Sort sort) {
  return [=, next = Index{0}](Index calls) mutable {
    double seconds = 0;
    for (Index call = 0; call < calls; ++call) {
      fill(next++ % inputs);
      seconds += bench::seconds_of(sort);
    }
    return seconds;
  };
}

template <class Key>
struct Pair {
  Key key;
  int value;
};

/// Segments have `length` keys. With `length == size` it is one plain sort.
template <class Key, bool HasValues, class Less = std::less<>>
void time_sort(bench::Trial& trial, Shape shape, Index size, Index length) {
  using Item = std::conditional_t<HasValues, Pair<Key>, Key>;
  const suri::Stream<Cpu> stream;
  const Index inputs = std::max<Index>(1, (1 << 18) / size);
  const Index segments = size / length;
  Buffer<Key> unsorted{stream, inputs * size};
  Buffer<Key> keys{stream, size};
  Buffer<int> values{stream, HasValues ? size : 0};
  Buffer<Item> item_buffer{stream, size};
  Buffer<Index> offsets{stream, segments + 1};
  suri::for_each(stream, unsorted.size(),
                 [=, to = unsorted.data()](Index i) { to[i] = key_at<Key>(shape, i, size); });
  suri::for_each(stream, segments + 1, [=, to = offsets.data()](Index i) { to[i] = i * length; });
  stream.synchronize();
  Item* const items = item_buffer.data();

  const auto fill_items = [&](Index input) {
    const Key* const from = unsorted.data() + input * size;
#pragma omp parallel for if (size > 10'000)
    for (Index i = 0; i < size; ++i) {
      if constexpr (HasValues) {
        items[i] = {from[i], static_cast<int>(i)};
      } else {
        items[i] = from[i];
      }
    }
  };
  const auto by_key = [](const auto& a, const auto& b) { return a.key < b.key; };
  const auto gnu = [&] {
    if (segments > 1) {
#pragma omp parallel for schedule(guided)
      for (Index s = 0; s < segments; ++s) {
        if constexpr (HasValues) {
          std::stable_sort(items + s * length, items + (s + 1) * length, by_key);
        } else {
          std::sort(items + s * length, items + (s + 1) * length);
        }
      }
    } else if constexpr (HasValues) {
      __gnu_parallel::stable_sort(items, items + size, by_key);
    } else {
      __gnu_parallel::sort(items, items + size);
    }
  };
  const auto fill_buffers = [&](Index input) {
    suri::copy(stream, unsorted.subview(input * size, size), keys);
    if (HasValues)
      suri::for_each(stream, size, [to = values.data()](Index i) { to[i] = static_cast<int>(i); });
    stream.synchronize();
  };
  const auto run = [&] {
    if constexpr (HasValues) {
      segments > 1 ? suri::segmented_sort_by_key(stream, keys, values, offsets, Less{})
                   : suri::sort_by_key(stream, keys, values, Less{});
    } else {
      segments > 1 ? suri::segmented_sort(stream, keys, offsets, Less{}) : suri::sort(stream, keys, Less{});
    }
    stream.synchronize();
  };
  if (size < (1 << 22)) {
    trial.run({.baseline = on_copies(inputs, fill_items, gnu), .suri = on_copies(inputs, fill_buffers, run)});
  } else {
    // A trial's many rounds of the baseline would take seconds. Each side's median of three, in turn.
    std::array<double, 3> theirs{};
    std::array<double, 3> ours{};
    for (std::size_t round = 0; round < 3; ++round) {
      // OpenMP's threads spin for a while after a loop.
      std::this_thread::sleep_for(std::chrono::milliseconds{30});
      ours[round] = on_copies(1, fill_buffers, run).batch(1);
      theirs[round] = on_copies(1, fill_items, gnu).batch(1);
    }
    std::ranges::sort(theirs);
    std::ranges::sort(ours);
    trial.report(theirs[1], ours[1], nullptr);
  }
  if (inputs > 1) {
    on_copies(1, fill_items, gnu).batch(1);
    on_copies(1, fill_buffers, run).batch(1);
  }
  for (Index i = 0; i < size; ++i) {
    if constexpr (HasValues) {
      bench::require(keys.data()[i] == items[i].key && values.data()[i] == items[i].value,
                     "the pairs differ");
    } else {
      bench::require(keys.data()[i] == items[i], "the keys differ");
    }
  }
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of std::function's memory.

template <class Key, bool HasValues = false, class Less = std::less<>>
void add(const std::string& name, double target, Shape shape, Index size, Index length = 0) {
  const bool is_power = size >= 1024 && std::has_single_bit(static_cast<std::uint64_t>(size));
  const std::string size_name =
      is_power ? "2^" + std::to_string(std::countr_zero(static_cast<std::uint64_t>(size)))
               : std::to_string(size);
  bench::compare<Cpu>(name + "/" + size_name, bench::rate_at_least(target), [=](bench::Trial& trial) {
    time_sort<Key, HasValues, Less>(trial, shape, size, length > 0 ? length : size);
  });
}

const bench::Suite suite{[] {
  add<int>("sort/int", 6, Shape::uniform, 1 << 24);
  add<float>("sort/float", 6, Shape::uniform, 1 << 24);
  add<double>("sort/double", 6, Shape::uniform, 1 << 24);
  for (const Index size : {100, 3000, 12'000, 13'000, 100'000, 1'000'000})
    add<float>("sort/float", 0, Shape::uniform, size);
  constexpr Index size = 1 << 22;
  add<std::int8_t>("sort/int8", 0, Shape::uniform, size);
  add<int>("sort/skewed", 0, Shape::skewed, size);
  add<int>("sort/few_distinct", 0, Shape::few_distinct, size);
  add<int>("sort/sorted", 0, Shape::sorted, size);
  add<int>("sort/reversed", 0, Shape::reversed, size);
  add<int>("sort/equal", 0, Shape::equal, size);
  add<float, true>("sort_by_key/float", 0, Shape::uniform, size);
  add<double, true>("sort_by_key/double", 0, Shape::uniform, size);
  for (const Index few : {Index{10'000}, size}) {
    add<float, false, bench::Less>("sort/comparison", 0, Shape::uniform, few);
    add<float, true, bench::Less>("sort_by_key/comparison", 0, Shape::uniform, few);
  }
  for (const Index length : {8, 32, 64, 4096}) {
    const std::string rows = "/rows_of_" + std::to_string(length);
    add<float>("segmented_sort" + rows, 0, Shape::uniform, size, length);
    add<float, true>("segmented_sort_by_key" + rows, 0, Shape::uniform, size, length);
  }
}};

}  // namespace cpu_sorts
}  // namespace
