// Sixteen threads mix all features for a while. Every result is checked. In a run of a minute or
// more, memory must also stop growing.
//
// usage: soak [seconds = 300]
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <future>
#include <mutex>
#include <numeric>
#include <random>
#include <stdexcept>
#include <string>
#include <suri/algorithm/sort.hpp>
#include <suri/suri.hpp>
#include <vector>

#include "../support/random_program.hpp"

using suri::Index;
using suri::View;
using Clock = std::chrono::steady_clock;

struct AddTable {
  SURI_FN void operator()(Index i, View<const int> table, View<int> values) const {
    values[i] += table[i % table.size()];
  }
};

struct IsOdd {
  SURI_FN bool operator()(int value) const { return value % 2 != 0; }
};

struct Descending {
  SURI_FN bool operator()(int a, int b) const { return a > b; }
};

struct CountOdd {
  SURI_FN void operator()(suri::Block<>& block, View<const int> values, View<Index> count) const {
    const Index first = block.index() * 1000;
    const Index odd = block.count(suri::min<Index>(1000, values.size() - first),
                                  [&](Index i) { return IsOdd{}(values[first + i]); });
    block.once([&] { suri::AtomicRef{count[0]}.fetch_add(odd, suri::relaxed); });
  }
};

void require(bool is_right, const char* what) {
  if (!is_right) throw std::runtime_error{std::string{what} + " gave a wrong result"};
}

/// One item: a random way to change random values, and a random way to read them.
class Item {
 public:
  Item(std::mt19937& random, suri::StreamRef<> stream)
      : expected_(1 + random() % (2U << random() % 16)), values_{stream, expected_.size()} {
    std::ranges::generate(expected_, [&] { return static_cast<int>(random() % 100); });
    if (random() % 2 == 0) {
      suri::copy(stream, expected_, values_);
    } else {
      suri::HostBuffer<int> pinned{expected_.size()};
      std::ranges::copy(expected_, pinned.begin());
      suri::copy(stream.labelled("upload"), pinned, values_);
    }
  }

  void change(unsigned way, suri::StreamRef<> stream, const suri::Buffer<int>& table) {
    if (way == 0) {
      suri::for_each(stream, values_.size(), AddTable{}, table, values_);
      for (Index i = 0; i < values_.size(); ++i) expected_[i] += static_cast<int>(i % table.size());
    } else if (way == 1) {
      suri::inclusive_scan(stream, values_, values_);
      std::inclusive_scan(expected_.begin(), expected_.end(), expected_.begin());
    } else if (way == 2) {
      suri::sort(stream, values_);
      std::ranges::sort(expected_);
    } else if (way == 3) {
      swap_neighbours(stream);
    } else if (way == 4) {
      add_in_forked_graph(stream, table);
    } else if (way == 5) {
      suri::sort(stream, values_, Descending{});
      std::ranges::sort(expected_, Descending{});
    } else {
      const suri::Graph twice = suri::capture(stream, [&] {
        suri::Buffer<int> same{stream, values_.size()};
        suri::copy(stream, values_, same);
        suri::transform(stream, same, values_, values_, suri::plus);
      });
      twice.launch(stream);
      twice.launch(stream);
      for (int& value : expected_) value *= 4;
    }
  }

  void check(unsigned way, suri::StreamRef<> stream) {
    const Index odd = std::ranges::count_if(expected_, IsOdd{});
    if (way == 0) {
      const auto sum = suri::reduce(stream, suri::Buffer<int>{std::move(values_)}, 0);
      require(sum.get() == std::accumulate(expected_.begin(), expected_.end(), Index{0}), "reduce");
    } else if (way == 1) {
      require(suri::copy_if(stream, values_, suri::Buffer<int>{stream, values_.size()}, IsOdd{})
                      .get(suri::Wait::sleep) == odd,
              "copy_if");
    } else if (way == 2) {
      suri::Buffer<Index> count{stream, 1};
      suri::HostBuffer<Index> on_host{1};
      suri::fill(stream, count, 0);
      suri::launch(stream, suri::Grid{suri::divide_up(values_.size(), 1000)}, CountOdd{}, values_, count);
      suri::copy(stream, count, on_host);
      stream.enqueue([odd, result = std::move(on_host)] { require(result[0] == odd, "a block kernel"); });
      stream.synchronize();
    } else if (way == 3) {
      suri::ManagedBuffer<int> managed{values_.size()};
      suri::copy(stream, values_, managed);
      std::promise<bool> is_right;
      std::future<bool> answer = is_right.get_future();
      stream.on_completion([&, is_right = std::move(is_right)](const std::exception_ptr& error) mutable {
        is_right.set_value(!error && std::ranges::equal(managed, expected_));
      });
      require(answer.get(), "a completion");
    } else {
      const suri::Stopwatch watch{suri::autostart, stream};
      std::vector<int> result(expected_.size());
      suri::copy(stream, values_, result);
      require(result == expected_, "a copy");
    }
  }

  /// Trades the buffer for one that another thread has left, whose stream has a new owner by now.
  void leave_to_another_thread() {
    static std::mutex mutex;
    static suri::Buffer<int> left{suri::no_init};
    const std::scoped_lock lock{mutex};
    std::swap(values_, left);
  }

 private:
  void swap_neighbours(suri::StreamRef<> stream) {
    const Index rows = values_.size() / 2;
    suri::Buffer<int, 2> pairs{stream, {rows, 2}};
    suri::Buffer<int, 2> swapped{stream, {rows, 2}};
    suri::copy(stream, values_.subview(0, 2 * rows), pairs.view().flat());
    for (const int x : {0, 1})
      suri::copy(stream, pairs.subview({0, x}, {rows, 1}), swapped.subview({0, 1 - x}, {rows, 1}));
    suri::copy(stream, swapped.view().flat(), values_.subview(0, 2 * rows));
    for (Index row = 0; row < rows; ++row) std::swap(expected_[2 * row], expected_[2 * row + 1]);
  }

  void add_in_forked_graph(suri::StreamRef<> stream, const suri::Buffer<int>& table) {
    const suri::Stream side;
    const auto add_on_side = [&] {
      side.wait_event(stream.record_event());
      suri::for_each(side, values_.size(), AddTable{}, table, values_);
      stream.wait_event(side.record_event());
    };
    suri::Graph graph = suri::capture(stream, add_on_side);
    graph.launch(stream);
    graph.update(stream, add_on_side);
    graph.launch(stream);
    for (Index i = 0; i < values_.size(); ++i) expected_[i] += 2 * static_cast<int>(i % table.size());
  }

  std::vector<int> expected_;
  suri::Buffer<int> values_;
};

Index work(unsigned seed, Clock::time_point end, const suri::Buffer<int>& table) {
  std::mt19937 random{seed};
  const suri::Stream lender;
  Index items = 0;
  for (; Clock::now() < end; ++items) {
    const suri::Stream fresh{random() % 2 == 0 ? suri::Priority::high : suri::Priority::normal};
    const suri::SharedStream reader;
    const suri::Range range{"item"};
    const bool borrows = random() % 4 == 0;
    const suri::StreamRef<> writer = borrows ? suri::StreamRef<>{lender.get()} : fresh;
    Item item{random, writer};
    item.change(random() % 7, writer, table);
    reader.wait_event(writer.record_event());
    item.check(random() % 5, reader);
    if (random() % 4 == 0) item.leave_to_another_thread();
    if (random() % 16 == 0)
      require(random_program::Program<suri::DefaultApi>(random()).run(40), "a random program");
  }
  return items;
}

struct Memory {
  static double mebibytes(const suri::MemoryPool& pool) {
    return static_cast<double>(pool.statistics().peak_held) / (1 << 20);
  }
  static double resident() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) / 1024;
  }

  double device = mebibytes(suri::device_pool());
  double pinned = mebibytes(suri::pinned_pool());
  double managed = mebibytes(suri::managed_pool());
  double host = resident();
};

int main(int argc, char** argv) try {
  const std::chrono::seconds duration{argc > 1 ? std::stoi(argv[1]) : 300};
  const suri::Stream stream;
  std::vector<int> numbers(97);
  std::iota(numbers.begin(), numbers.end(), 0);
  suri::Buffer<int> table{stream, numbers.size()};
  suri::copy(stream, numbers, table);
  stream.synchronize();

  const Clock::time_point start = Clock::now();
  std::vector<std::future<Index>> threads;
  threads.reserve(16);
  for (unsigned seed = 0; seed < 16; ++seed)
    threads.push_back(std::async(std::launch::async, work, seed, start + duration, std::cref(table)));
  threads[0].wait_until(start + duration / 3);
  const Memory early;
  Index items = 0;
  for (auto& thread : threads) items += thread.get();
  const Memory late;

  std::printf("%ld items right. Peak MiB after a third of the time, and at the end:\n", items);
  bool stopped_growing = true;
  for (const auto& [name, peak] : {std::pair{"device", &Memory::device},
                                   {"pinned", &Memory::pinned},
                                   {"managed", &Memory::managed},
                                   {"host", &Memory::host}}) {
    std::printf("  %-8s %.0f, %.0f\n", name, early.*peak, late.*peak);
    stopped_growing = stopped_growing && late.*peak <= 1.05 * early.*peak + 8;
  }
  return items > 0 && (stopped_growing || duration < std::chrono::minutes{1}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "soak: %s\n", error.what());
  return 1;
}
