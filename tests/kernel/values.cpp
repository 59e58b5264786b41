// Atomics, random numbers and constant tables, as kernels see them.
#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <numeric>
#include <suri/kernel/half.hpp>
#include <suri/kernel/random.hpp>

#include "on_device.hpp"

using suri::AtomicRef;
using suri::Scope;

namespace {

template <class T, Scope S>
struct Contend {
  SURI_FN void operator()(Index i, View<T> cells) const {
    const auto at = [&](int cell) { return AtomicRef<T, S>{cells[cell]}; };
    const auto value = static_cast<T>(i - (std::is_signed_v<T> ? 500 : 0));
    at(0).fetch_add(2, suri::relaxed);
    at(1) -= 1;
    at(2).fetch_min(value, std::memory_order_acq_rel);
    at(3).fetch_max(value);
    at(5) += at(4).exchange(1, suri::acquire);
    for (T seen = at(6).load(suri::relaxed);
         !at(6).compare_exchange_weak(seen, seen + 1, suri::release, suri::acquire);) {
    }
    if constexpr (std::is_integral_v<T>) {
      at(7).fetch_or(static_cast<T>(T{1} << i % 30));
      at(8) &= ~(T{1} << i % 4);
      at(9) ^= static_cast<T>(i == 9 ? 1 : 2);
    }
  }
};

template <class T>
struct ContendInBlock {
  SURI_FN void operator()(suri::Block<>& block, View<T> cells) const {
    block.shared<T[10]>([&](T* shared) {
      block.each(10, [&](int i) { shared[i] = cells[i]; });
      block.each(1000, [&](int i) { Contend<T, Scope::block>{}(i, View<T>{shared, 10}); });
      block.each(10, [&](int i) { cells[i] = shared[i]; });
    });
  }
};

template <class T>
std::vector<T> contention_start() {
  return {0, 5000, 100, 100, 0, 0, 0, 0, 255, 0};
}

template <class T>
std::vector<T> contention_end() {
  const T least = std::is_signed_v<T> ? static_cast<T>(-500) : 0;
  std::vector<T> cells{2000, 4000, least, static_cast<T>(least + 999), 1, 999, 1000, 0, 255, 0};
  if constexpr (std::is_integral_v<T>)
    std::ranges::copy(std::vector<T>{static_cast<T>((1 << 30) - 1), 240, 3}, cells.begin() + 7);
  return cells;
}

template <class T>
void check_contention() {
  const Stream stream;
  const std::vector<T> start = contention_start<T>();
  const std::vector<T> expected = contention_end<T>();
  Buffer<T> cells = upload(stream, start);
  suri::for_each(stream, 1000, Contend<T, Scope::device>{}, cells);
  CHECK(download(stream, cells) == expected);
  suri::copy(stream, start, cells);
  suri::launch(stream, suri::Grid{1}, ContendInBlock<T>{}, cells);
  CHECK(download(stream, cells) == expected);
}

/// The message-passing litmus test. Polling is bounded, since the other side may not be running.
template <Scope S>
struct PassMessage {
  enum class Way { store_and_load, updates, fences };
  /// An atomic access would evict the payload if the two shared a cache line.
  struct Cell {
    /// Reading it brings the payload into the reader's cache before that is written.
    alignas(128) int neighbour;
    int payload;
    alignas(128) int is_ready;
    int flag;
  };
  static constexpr int unseen = -1;
  static constexpr int polls = 200;
  /// Writers and readers alternate in runs of this many indices, which on a GPU are different blocks.
  static constexpr Index run = 1024;

  SURI_FN void operator()(Index i, View<Cell> cells, View<int> received) const {
    const Index group = i / (2 * run);
    const Index pair = group * run + i % run;
    if (i / run % 2 == group % 2) {
      write(cells[pair]);
    } else {
      received[pair] = read(cells[pair]);
    }
  }

  SURI_FN void write(Cell& cell) const {
    const AtomicRef<int, S> flag{cell.flag};
    for (int k = 0; k < polls && AtomicRef<int, S>{cell.is_ready}.load(suri::relaxed) == 0; ++k) {
    }
    cell.payload = 1;
    if (way == Way::store_and_load) flag.store(1, writing);
    if (way == Way::updates) flag.fetch_add(1, writing);
    if (way == Way::fences) suri::fence<S>(writing), flag.store(1, suri::relaxed);
  }

  SURI_FN int read(Cell& cell) const {
    const AtomicRef<int, S> flag{cell.flag};
    AtomicRef<int, S>{cell.is_ready}.store(1 + cell.neighbour, suri::relaxed);
    for (int k = 0; k < polls; ++k) {
      const int seen = way == Way::updates ? flag.fetch_or(0, reading)
                                           : flag.load(way == Way::fences ? suri::relaxed : reading);
      if (seen == 0) continue;
      if (way == Way::fences) suri::fence<S>(reading);
      return cell.payload;
    }
    return unseen;
  }

  Way way;
  suri::Ordering writing;
  suri::Ordering reading;
};

template <Scope S>
void check_message_passing(suri::Ordering writing, suri::Ordering reading) {
  using Test = PassMessage<S>;
  const Stream stream;
  const Index pairs = scaled(16, 2) * Test::run;
  for (const auto way : {Test::Way::store_and_load, Test::Way::updates, Test::Way::fences}) {
#if defined(__SANITIZE_THREAD__)
    // It does not model fences, and would report the payload.
    if (way == Test::Way::fences) continue;
#endif
    CAPTURE(S, way, writing);
    Buffer<typename Test::Cell> cells = upload(stream, std::vector<typename Test::Cell>(pairs));
    Buffer<int> received{stream, pairs};
    suri::for_each(stream, 2 * pairs, Test{way, writing, reading}, cells, received);
    const std::vector<int> payloads = download(stream, received);
    CHECK(std::ranges::count(payloads, 0) == 0);
    CHECK(std::ranges::count(payloads, 1) > 0);
  }
}

}  // namespace

DEVICE_TEST("a thread that acquires a flag sees what was written before its release") {
  check_message_passing<Scope::device>(suri::release, suri::acquire);
  check_message_passing<Scope::device>(suri::seq_cst, suri::seq_cst);
  check_message_passing<Scope::system>(suri::release, suri::acquire);
}

DEVICE_TEST("atomics give the same results for every type and scope") {
  check_contention<std::int16_t>();
  check_contention<int>();
  check_contention<std::uint64_t>();
  check_contention<std::int64_t>();
  check_contention<float>();
  check_contention<double>();
}

DEVICE_TEST("atomics work on pinned and managed memory") {
  const Stream stream;
  const auto check_on = [&]<class Memory>(Memory cells) {
    using T = typename Memory::value_type;
    std::ranges::copy(contention_start<T>(), cells.begin());
    suri::for_each(stream, 1000, Contend<T, Scope::device>{}, cells);
    stream.synchronize();
    CHECK(std::ranges::equal(cells, contention_end<T>()));
  };
  check_on(HostBuffer<std::uint16_t>{10});
  check_on(HostBuffer<int>{10});
  check_on(HostBuffer<float>{10});
  check_on(suri::ManagedBuffer<std::uint64_t, 1, Api>{10});
  check_on(suri::ManagedBuffer<double, 1, Api>{10});
}

DEVICE_TEST("16-bit atomics leave their neighbours to plain stores") {
  using suri::Half;
  const Stream stream;
  Buffer<Half> cells = upload(stream, std::vector<Half>(7, Half{0}));
  Buffer<suri::Bfloat16> total = upload(stream, std::vector{suri::Bfloat16{0}});
  const auto update = [] SURI_FN(Index i, View<Half> halves, View<suri::Bfloat16> sum) {
    AtomicRef{halves[0]}.fetch_add(Half{0.5F}, suri::relaxed);
    AtomicRef{halves[3]}.fetch_max(Half{i});
    AtomicRef { halves[4] }
    --;
    if (i == 300) halves[1] = halves[2] = halves[5] = Half{7};
    if (i == 400) AtomicRef{halves[6]}.store(Half{9}, suri::release);
    if (i % 4 == 0) AtomicRef{sum[0]} += suri::Bfloat16{1};
  };
  suri::for_each(stream, 1000, update, cells, total);
  const std::vector<Half> found = download(stream, cells);
  CHECK(std::vector<float>(found.begin(), found.end()) == std::vector<float>{500, 7, 7, 999, -1000, 7, 9});
  CHECK(float{download(stream, total)[0]} == 250);
}

template <class T>
concept Storable = requires(T atomic) { atomic.store(0); };

DEVICE_TEST("an atomic load through a const view sees the updates of its phase") {
  static_assert(Storable<AtomicRef<short>> && !Storable<AtomicRef<const short>>);
  const Stream stream;
  Buffer<short> counter = upload(stream, std::vector<short>{0});
  Buffer<int> gains{stream, 64};
  const auto count = [] SURI_FN(suri::Block<> & block, View<short> cells, View<int> out) {
    const View<const short> read_only = cells;
    block.each(64, [&](int i) {
      const int before = AtomicRef { cells[0] }
      ++;
      out[i] = AtomicRef{read_only[0]}.load(suri::acquire) - before;
    });
  };
  suri::launch(stream, suri::Grid{1}, count, counter, gains);
  CHECK(std::ranges::all_of(download(stream, gains), [](int gain) { return gain >= 1 && gain <= 64; }));
}

DEVICE_TEST("atomics move pointers, keep subnormals and leave NaNs alone") {
  const Stream stream;
  Buffer<double> slots{stream, 100};
  Buffer<double*> cursor = upload(stream, std::vector{slots.data()});
  const float tiny = std::numeric_limits<float>::denorm_min();
  Buffer<float> floats = upload(stream, std::vector{0.F, 1.F});
  const auto update = [tiny] SURI_FN(Index /*i*/, View<double*> next, View<float> cells) {
    *AtomicRef<double*, Scope::system> { next[0] }
    ++= 1;
    suri::fence<Scope::system>();
    AtomicRef{cells[0]}.fetch_add(tiny);
    AtomicRef{cells[0]}.fetch_add(0.F);
    AtomicRef{cells[1]}.fetch_min(NAN);
  };
  suri::for_each(stream, 100, update, cursor, floats);
  CHECK(download(stream, floats) == std::vector{100 * tiny, 1.F});
  CHECK(download(stream, slots) == std::vector<double>(100, 1));
  CHECK(download(stream, cursor)[0] == slots.data() + 100);
}

DEVICE_TEST("Philox gives the known answers published with Random123") {
  const auto words = on_device(12, [] SURI_FN(Index i) {
    const suri::PhiloxWords counters[] = {
        {}, {{~0U, ~0U, ~0U, ~0U}}, {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}}};
    const std::uint64_t keys[] = {0, ~std::uint64_t{0}, 0x299f31d0'a4093822};
    return suri::philox(counters[i / 4], keys[i / 4]).at[i % 4];
  });
  CHECK(words == std::vector<std::uint32_t>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8, 0x408f276d,
                                            0x41c83b0e, 0xa20bc7c6, 0x6d5451fd, 0xd16cfe09, 0x94fdcceb,
                                            0x5001e420, 0x24126ea1});
}

DEVICE_TEST("a generator can skip, and gives a kernel the host's numbers") {
  constexpr Index count = 20'000;
  const auto uniform = on_device(count, [] SURI_FN(Index i) {
    suri::Philox random{42, 7};
    random();
    random.discard(2 * i);
    return random.uniform<double>();
  });
  suri::Philox random{42, 7};
  random();
  CHECK(std::ranges::all_of(
      uniform, [&](double value) { return value == random.uniform<double>() && value >= 0 && value < 1; }));

  const auto normal = on_device(count, [] SURI_FN(Index i) { return suri::Philox(1, i).normal(); });
  CHECK(std::abs(std::accumulate(normal.begin(), normal.end(), 0.0) / count) < 0.03);
  CHECK(std::abs(std::inner_product(normal.begin(), normal.end(), normal.begin(), 0.0) / count - 1) < 0.04);
}

namespace tables {

struct Link {
  short next;
  double weight;
};

SURI_CONSTANT int steps[3][2] = {{1, -2}, {3, -4}, {5, -6}};
SURI_CONSTANT Link links[3] = {{2, 0.5}, {0, 1.5}, {1, 2.5}};
SURI_CONSTANT auto squares = [] {
  std::array<int, 3000> values{};
  for (int i = 0; i < 3000; ++i) values[i] = i * i;
  return values;
}();
template <class T>
SURI_CONSTANT T halves[2] = {T{1} / 2, T{3} / 2};
SURI_CONSTANT int limit = 7;
SURI_CONSTANT int never_read[2] = {steps[1][1], squares[2]};

// Without SURI_FN, as the standard library's functions are.
constexpr int step(Index i) { return steps[i % 3][i % 2]; }
static_assert(step(1) == -4 && never_read[1] == 4);

SURI_FN double look_up(Index i) {
  return step(i) + links[links[i % 3].next].weight + squares[i] + halves<double>[i % 2] +
         std::min(limit, int(i));
}

struct LookUp {
  SURI_FN void operator()(Index i, View<double> values, View<const int*> places) const {
    values[i] = look_up(i);
    places[i] = &squares[i];
  }
};

struct Follow {
  SURI_FN void operator()(Index i, View<double> values, View<const int* const> places) const {
    values[i] = *places[i];
  }
};

}  // namespace tables

DEVICE_TEST("kernels read constant tables as the host does, and from memory that outlives a thread") {
  constexpr Index size = tables::squares.size();
  const Stream stream;
  Buffer<double> values{stream, size};
  Buffer<const int*> places{stream, size};
  suri::for_each(stream, size, tables::LookUp{}, values, places);
  std::vector<double> expected(size);
  for (Index i = 0; i < size; ++i) expected[i] = tables::look_up(i);
  CHECK(download(stream, values) == expected);

  suri::for_each(stream, size, tables::Follow{}, values, places);
  CHECK(download(stream, values) == std::vector<double>(tables::squares.begin(), tables::squares.end()));
}
