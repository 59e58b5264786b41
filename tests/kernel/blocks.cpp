#include <algorithm>
#include <bit>
#include <catch2/generators/catch_generators.hpp>
#include <cstring>
#include <future>
#include <numeric>
#include <suri/kernel/half.hpp>
#include <suri/kernel/random.hpp>

#include "support/affine.hpp"
#include "support/gate.hpp"

using suri::dynamic_threads;
using AnyBlock = suri::Block<1, dynamic_threads>;

namespace {

// The checks of a checked build take registers, which lowers a GPU's limit.
#if defined(SURI_CHECKED)
constexpr int largest_block = 640;
#else
constexpr int largest_block = 1024;
#endif

template <class T>
Buffer<T> zeros(StreamRef stream, Index count) {
  Buffer<T> buffer{stream, count};
  suri::fill(stream, buffer, T{});
  return buffer;
}

struct CountBlocks {
  SURI_FN void operator()(suri::Block<3, 32>& block, View<int, 3> cells) const {
    block.once([&] {
      cells(block.index(0), block.index(1), block.index(2)) += block.blocks(2) == cells.extent(2) ? 1 : 100;
    });
  }
};

/// Notes the thread that each index of a shape falls to.
struct NoteThreads {
  SURI_FN void operator()(AnyBlock& block, View<int, 3> solid, View<int, 2> plane, View<int> line) const {
    auto threads = block.per_thread<int>();
    block.each_thread([](int thread, int& own) { own = thread; }, threads);
    block.each(
        solid.extents(), [&](Index z, Index y, Index x, int thread) { solid(z, y, x) = thread; }, threads);
    block.each(plane.extents(), [&](Index y, Index x, int thread) { plane(y, x) = thread; }, threads);
    block.each(line.size(), [&](Index i, int thread) { line[i] = thread; }, threads);
  }
};

/// Each round moves the elements one place on, through memory that both views may name.
struct RotateInBlock {
  SURI_FN void operator()(suri::Block<>& block, View<const int> from, View<int> to) const {
    auto values = block.per_thread<int>();
    for (int round = 0; round < 2; ++round) {
      block.each_thread([&](int i, int& value) { value = from[i] + to[i]; }, values);
      block.each_thread([&](int i, int value) { to[(i + 1) % 256] = value; }, values);
    }
  }
};

struct Votes {
  SURI_FN void operator()(AnyBlock& block, int count, View<Index> results) const {
    const Index answers[] = {block.any(count, [&](int i) { return i == count - 1; }),
                             block.any(count, [](int) { return false; }),
                             block.all(count, [](int) { return true; }),
                             block.all(count, [&](int i) { return i != count - 1; }),
                             block.count(count, [](int i) { return i % 3 == 0; }),
                             block.once([&] { return count; })};
    block.each(6, [&](int i) { results[i] = answers[i]; });
  }
};

struct Collectives {
  /// Rows: inclusive, exclusive, then reduce, both totals and broadcast, then the warp's scan, total and
  /// shuffle.
  SURI_FN void operator()(AnyBlock& block, View<const Affine> in, View<Affine, 2> out,
                          View<std::uint64_t> masks) const {
    auto values = block.per_thread<Affine>();
    auto votes = block.per_thread<bool>();
    auto neighbours = block.per_thread<int>();
    block.each_thread(
        [&](int t, Affine& value, bool& vote, int& neighbour) {
          value = in[t];
          vote = t % 5 != 1;
          neighbour = t % block.warp_size() - 1;
        },
        values, votes, neighbours);
    const auto store = [&](int row, auto results) {
      block.each_thread([&](int t, Affine value) { out(row, t) = value; }, results);
    };
    auto inclusive = values;
    auto exclusive = values;
    store(2, block.per_thread(block.reduce(values, Compose{})));
    store(3, block.per_thread(block.inclusive_scan(inclusive, Compose{})));
    store(4, block.per_thread(block.exclusive_scan(exclusive, Affine{3, 4}, Compose{})));
    store(0, inclusive);
    store(1, exclusive);
    store(5, block.per_thread(block.broadcast(values, block.threads() / 2)));
    store(6, block.warp_inclusive_scan(values, Compose{}));
    store(7, block.warp_reduce(values, Compose{}));
    store(8, block.warp_shuffle(values, neighbours));
    auto ballots = block.warp_ballot(votes);
    block.each_thread([&](int t, std::uint64_t mask) { masks[t] = mask; }, ballots);
  }
};

/// As a library's function might: it brings shared memory of the same type as its caller's.
SURI_FN int sum_through_shared(suri::Block<>& block, const int* values) {
  return block.shared<int[300]>([&](int* own) {
    block.each(300, [&](int i) { own[i] = values[i]; });
    block.inclusive_scan(View<int>{own, 300});
    return block.once([&] { return own[299]; });
  });
}

struct Nested {
  SURI_FN void operator()(suri::Block<>& block, View<int> out) const {
    auto kept = block.per_thread<int[2]>();
    block.each_thread([](int t, int* own) { own[0] = t, own[1] = -t; }, kept);
    block.shared<int[300]>([&](int* values) {
      block.each(300, [&](int i) { values[i] = i; });
      const int sum = sum_through_shared(block, values);
      block.each(
          300, [&](int i, const int* own) { out[i] = sum + values[299 - i] + 2 * own[0] + own[1]; }, kept);
    });
  }
};

struct LargeShared {
  SURI_FN void operator()(suri::Block<>& block, View<int> faults) const {
    const View<std::uint8_t> bytes = block.dynamic_shared<std::uint8_t>();
    block.shared<int[4]>([&](int* fixed) {
      block.each(4, [&](int i) { fixed[i] = i; });
      block.each(bytes.size(), [&](Index i) { bytes[i] = static_cast<std::uint8_t>(i * 7); });
      const bool is_right = block.all(bytes.size(), [&](Index i) {
        const Index other = bytes.size() - 1 - i;
        return bytes[other] == static_cast<std::uint8_t>(other * 7) && fixed[i % 4] == i % 4;
      });
      block.once([&] { faults[0] += is_right ? 0 : 1, faults[1] = static_cast<int>(bytes.size()); });
    });
  }
};

struct SumInLastBlock {
  SURI_FN void operator()(suri::Block<2>& block, View<int> parts, View<unsigned> counter,
                          View<int> sum) const {
    const Index own = block.index(0) * block.blocks(1) + block.index(1);
    block.each(7, [&](int i) { parts[own * 7 + i] = i; });
    if (!block.is_last(counter[0])) return;
    auto sums = block.per_thread(0);
    block.each(parts.size(), [&](Index i, int& value) { value += parts[i]; }, sums);
    const int total = block.reduce(sums);
    block.once([&] { sum[0] += total; });
  }
};

SURI_FN int count_to(AnyBlock& block, int n) {
  return block.shared<int>([&](int& count) {
    block.once([&] { count = 0; });
    block.each(n, [&](int /*i*/) { suri::BlockAtomicRef<int>{count}.fetch_add(1, suri::relaxed); });
    return count;
  });
}

/// Each kind of phase changes what has just been read between phases.
struct ReadThenChange {
  SURI_FN void operator()(AnyBlock& block, View<int, 2> cells, View<int, 2> out) const {
    const View<int> own = cells[block.index()];
    const auto bump = [&](int /*i*/) { return ++own[0] < 0; };
    int sum = count_to(block, 100) + count_to(block, 20) + own[0];
    block.once([&] { own[0] += 1; });
    sum += own[0];
    block.each(1, bump);
    sum += own[0];
    block.any(1, bump);
    sum += own[0];
    block.all(1, bump);
    sum += own[0];
    block.count(1, bump);
    sum += own[2];
    block.inclusive_scan(own);
    block.each_thread([&](int t) { out(block.index(), t) = sum; });
  }
};

/// Whether `Bytes` of shared memory keep their contents while `inner()` runs.
template <int Bytes, class T = int, class F>
SURI_FN bool keeps(suri::Block<>& block, F inner) {
  constexpr int count = Bytes / 4;
  return block.shared<T[Bytes / sizeof(T)]>([&](T* elements) {
    int* words = reinterpret_cast<int*>(elements);
    block.each_unsynced(count, [&](int i) { words[i] = Bytes + i; });
    block.sync();
    const bool is_right = inner() && reinterpret_cast<std::uintptr_t>(elements) % alignof(T) == 0;
    return block.count(count, [&](int i) { return words[count - 1 - i] == Bytes + count - 1 - i; }) ==
               count &&
           is_right;
  });
}

struct alignas(512) Aligned {
  int words[128];
};

struct Scopes {
  SURI_FN void operator()(suri::Block<>& block, View<int> out) const {
    const View<int> dynamic = block.dynamic_shared<int>();
    block.each(dynamic.size(), [&](Index i) { dynamic[i] = 5; });
    const auto none = [] { return true; };
    const bool is_right =
        keeps<30 << 10>(block, none) && keeps<48 << 10>(block, none) &&
        keeps<16 << 10>(block,
                        [&] { return keeps<16 << 10>(block, none) && keeps<32 << 10>(block, none); }) &&
        keeps<4>(block, [&] { return keeps<1024, Aligned>(block, none); }) &&
        block.all(dynamic.size(), [&](Index i) { return dynamic[i] == 5; });
    block.once([&] { out[block.index()] = is_right ? 1 : 0; });
  }
};

struct SmallScopes {
  SURI_FN void operator()(suri::Block<>& block) const {
    block.shared<int[1024]>([](int* /*words*/) {});
    block.shared<float[2048]>([](float* /*words*/) {});
    block.shared<double[1024]>([](double* /*words*/) {});
  }
};

/// 16 MiB for a CPU block, which is more than a thread's stack.
struct LargePerThread {
  using State = int[2048];

  SURI_FN void operator()(AnyBlock& block, View<int> out) const {
    auto first = block.per_thread<State>();
    block.each_thread(
        [](int t, State& state) {
          for (int i = 0; i < 2048; ++i) state[i] = t + i;
        },
        first);
    auto second = first;
    block.each_thread([](Index t, State& state) { state[31 * t] = 0; }, first);
    block.each_thread([&](Index t, State& a, State& b) { out[t] = a[31 * t] + b[31 * t]; }, first, second);
  }
};

template <int Width>
struct Floats {
  SURI_FN friend Floats operator+(Floats a, const Floats& b) {
    for (int i = 0; i < Width; ++i) a.at[i] += b.at[i];
    return a;
  }
  float at[Width];
};

template <class T>
struct FloatCollectives {
  /// Rows: reduce, the inclusive scan, and the exclusive scan from the first value.
  template <int Threads>
  SURI_FN void operator()(suri::Block<1, Threads>& block, View<const T> in, View<T, 2> out) const {
    auto inclusive = block.template per_thread<T>();
    block.each_thread([&](int t, T& value) { value = in[t]; }, inclusive);
    auto exclusive = inclusive;
    const T total = block.reduce(inclusive);
    block.inclusive_scan(inclusive);
    block.exclusive_scan(exclusive, in[0]);
    block.each_thread(
        [&](int t, const T& through, const T& before) {
          out(0, t) = total;
          out(1, t) = through;
          out(2, t) = before;
        },
        inclusive, exclusive);
  }
};

/// Of the first `count`. A scan puts the whole subtrees before the last value, the nearest first.
template <class T>
T pairwise_total(const T* values, unsigned count) {
  if (count == 1) return values[0];
  const unsigned left = std::bit_floor(count - 1);
  return pairwise_total(values, left) + pairwise_total(values + left, count - left);
}

template <class T, int Threads>
void check_pairwise_order(const suri::Grid<1, Threads>& grid) {
  const auto threads = static_cast<unsigned>(grid.threads());
  CAPTURE(threads, sizeof(T));
  std::vector<T> in(threads);
  suri::Philox random{threads};
  for (T& value : in) {
    for (float& part : value.at) part = std::ldexp(random.uniform() - 0.5F, static_cast<int>(random() % 12));
  }
  std::vector<T> expected(std::size_t{3} * threads, pairwise_total(in.data(), threads));
  for (unsigned t = 0; t < threads; ++t) {
    expected[threads + t] = pairwise_total(in.data(), t + 1);
    expected[2 * threads + t] = t == 0 ? in[0] : in[0] + pairwise_total(in.data(), t);
  }
  const Stream stream;
  Buffer<T, 2> out{stream, {3, threads}};
  suri::launch(stream, grid, FloatCollectives<T>{}, upload(stream, in), out);
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison)
  CHECK(std::memcmp(download(stream, out).data(), expected.data(), expected.size() * sizeof(T)) == 0);
}

struct Heavy {
  SURI_FN void operator()(Index i, View<double> out) const {
    double state[100];
    for (int k = 0; k < 100; ++k) state[k] = out[i] + k;
    for (Index round = 0; round < out.size() % 3 + 1; ++round) {
      SURI_UNROLL
      for (int k = 0; k < 100; ++k) state[k] += state[(k + 37) % 100];
    }
    out[i] = std::accumulate(state, state + 100, 0.0);
  }
};

struct Tagged {
  SURI_FN explicit Tagged(int value) : value{value} {}
  SURI_FN Tagged(const Tagged& other) : value{other.value} {}  // NOLINT(*-equals-default)
  int value;
};

}  // namespace

template <>
inline constexpr bool suri::is_device_copyable<Tagged> = true;

DEVICE_TEST("every block of a grid runs once, past the vendors' limits too", "[block]") {
  const auto extents = GENERATE(suri::Extents{2, 3, 5}, suri::Extents{70'000, 1, 1},
                                suri::Extents{1, 66'000, 1}, suri::Extents{3, 0, 4});
  const Stream stream;
  Buffer<int, 3> cells{stream, extents};
  suri::fill(stream, cells, 0);
  suri::launch(stream, suri::Grid<3, 32>{extents}, CountBlocks{}, cells);
  CHECK(std::ranges::count(download(stream, cells), 1) == cells.size());
}

DEVICE_TEST("index n of a phase falls to thread n modulo the threads", "[block]") {
  const int threads = GENERATE(1, 33, 256, largest_block);
  const auto shape = GENERATE(suri::Extents{3, 5, 7}, suri::Extents{2, 2, 1500}, suri::Extents{40, 32, 1},
                              suri::Extents{2, 0, 3});
  const Stream stream;
  Buffer<int, 3> solid{stream, shape};
  Buffer<int, 2> plane{stream, {shape[0] * shape[1], shape[2]}};
  Buffer<int> line{stream, shape.product()};
  suri::launch(stream, suri::Grid{1, threads}, NoteThreads{}, solid, plane, line);
  std::vector<int> expected(shape.product());
  for (int n = 0; n < shape.product(); ++n) expected[n] = n % threads;
  CHECK(download(stream, solid) == expected);
  CHECK(download(stream, plane) == expected);
  CHECK(download(stream, line) == expected);
}

DEVICE_TEST("votes and once reach the whole block", "[block]") {
  const int threads = GENERATE(1, 65, 256);
  const int count = GENERATE(1, 63, 1000);
  const Stream stream;
  Buffer<Index> results{stream, 6};
  suri::launch(stream, suri::Grid{1, threads}, Votes{}, count, results);
  CHECK(download(stream, results) == std::vector<Index>{1, 0, 1, 0, (count + 2) / 3, count});
}

DEVICE_TEST("collectives keep the order of threads at any warp width", "[block]") {
  const int threads = GENERATE(1, 31, 32, 33, 63, 64, 65, 200, largest_block);
  const Stream stream;
  const int width = stream.device().properties().warp_size;
  const std::vector<Affine> in = random_affines(threads);
  Buffer<Affine, 2> out{stream, {9, threads}};
  Buffer<std::uint64_t> masks{stream, threads};
  suri::launch(stream, suri::Grid{1, threads}, Collectives{}, upload(stream, in), out, masks);

  const auto fold = [&](int begin, int end, Affine init = {1, 0}) {
    return std::accumulate(in.begin() + begin, in.begin() + end, init, Compose{});
  };
  std::vector<Affine> expected(out.size());
  std::vector<std::uint64_t> expected_masks(threads);
  for (int t = 0; t < threads; ++t) {
    const int first = t / width * width;
    const int end = std::min(first + width, threads);
    const Affine rows[] = {fold(0, t + 1),     fold(0, t, {3, 4}),       fold(0, threads),
                           fold(0, threads),   fold(0, threads, {3, 4}), in[threads / 2],
                           fold(first, t + 1), fold(first, end),         in[t == first ? end - 1 : t - 1]};
    for (int row = 0; row < 9; ++row) expected[row * threads + t] = rows[row];
    for (int other = first; other < end; ++other)
      expected_masks[t] |= std::uint64_t{other % 5 != 1} << (other - first);
  }
  CAPTURE(threads, width);
  CHECK(download(stream, out) == expected);
  CHECK(download(stream, masks) == expected_masks);
}

DEVICE_TEST("shared memory nests, and per-thread arrays outlast phases", "[block]") {
  const Stream stream;
  Buffer<int> out{stream, 300};
  suri::launch(stream, suri::Grid{1}, Nested{}, out);
  std::vector<int> expected(300);
  for (int i = 0; i < 300; ++i) expected[i] = 299 * 150 + 299 - i + i % 256;
  CHECK(download(stream, out) == expected);
}

DEVICE_TEST("a phase may change what was read before it between phases", "[block]") {
  const Index blocks = Api::is_gpu ? scaled(2000, 2) : 2;
  const Stream stream;
  Buffer<int, 2> cells{stream, {blocks, 3}};
  Buffer<int, 2> out{stream, {blocks, largest_block}};
  suri::fill(stream, cells, 1);
  suri::launch(stream, suri::Grid{blocks, largest_block}, ReadThenChange{}, cells, out);
  CHECK(all_equal(download(stream, out), 120 + 1 + 2 + 3 + 4 + 5 + 1));
}

DEVICE_TEST("a phase sees what others wrote to a view, also through a const one", "[block]") {
  const Stream stream;
  std::vector<int> numbers(256);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Buffer<int> apart = zeros<int>(stream, 256);
  for (const bool is_same : {false, true}) {
    Buffer<int> to = upload(stream, numbers);
    suri::launch(stream, suri::Grid{1}, RotateInBlock{}, is_same ? std::as_const(to).view() : apart.view(),
                 to);
    std::vector<int> expected(256);
    for (int i = 0; i < 256; ++i) expected[(i + 2) % 256] = is_same ? 4 * i : i;
    CHECK(download(stream, to) == expected);
  }
}

DEVICE_TEST("shared scopes that follow one another reuse their memory", "[block]") {
  const Stream stream;
  Buffer<int> out{stream, 2};
  suri::launch(stream, suri::Grid{2}.with_shared<int>(1000), Scopes{}, out);
  CHECK(all_equal(download(stream, out), 1));
  const auto whole = static_cast<Index>(stream.device().properties().shared_bytes);
  CHECK(whole - suri::max_shared_bytes(stream, suri::Grid{1}, SmallScopes{}) < 12 << 10);
}

DEVICE_TEST("per-thread values may be large", "[block]") {
  const Stream stream;
  Buffer<int> out{stream, 64};
  suri::launch(stream, suri::Grid{1, 64}, LargePerThread{}, out);
  std::vector<int> expected(64);
  for (int t = 0; t < 64; ++t) expected[t] = 32 * t;
  CHECK(download(stream, out) == expected);
}

DEVICE_TEST("a block adds floats in the pairwise order", "[block]") {
  for (const int threads : {1, 33, 100, std::min(1000, largest_block), largest_block})
    check_pairwise_order<Floats<1>>(suri::Grid{1, threads});
  for (const int threads : {1, 33, 100}) check_pairwise_order<Floats<5>>(suri::Grid{1, threads});
  check_pairwise_order<Floats<5>>(suri::Grid<1, 1000>{1});
  // Small blocks of small values have a path of their own.
  check_pairwise_order<Floats<1>>(suri::Grid<1, 200>{1});
}

DEVICE_TEST("dynamic shared memory goes up to the device's limit and no further", "[block]") {
  const Stream stream;
  Buffer<int> faults = zeros<int>(stream, 2);
  const Index most = suri::max_shared_bytes(stream, suri::Grid{1}, LargeShared{}, faults);
  REQUIRE(most > 60 << 10);
  for (const Index bytes : {Index{48} << 10, std::min(most, Index{64} << 10), most}) {
    suri::launch(stream, suri::Grid{1}.with_shared(bytes), LargeShared{}, faults);
    CHECK(download(stream, faults) == std::vector<int>{0, static_cast<int>(bytes)});
  }
  CHECK_ERROR(invalid_argument, "up to " + std::to_string(most),
              suri::launch(stream, suri::Grid{1}.with_shared(most + 1), LargeShared{}, faults));

  const auto alternate = [&](Index bytes) {
    const Stream own;
    Buffer<int> own_faults = zeros<int>(own, 2);
    for (int i = 0; i < 20; ++i)
      suri::launch(own, suri::Grid{1}.with_shared(i % 2 == 0 ? bytes : 4), LargeShared{}, own_faults);
    return download(own, own_faults)[0];
  };
  auto other = std::async(std::launch::async, alternate, 4);
  CHECK(alternate(std::min(most, Index{64} << 10)) == 0);
  CHECK(other.get() == 0);
}

DEVICE_TEST("the last block sees what all others wrote", "[block]") {
  const Stream stream;
  Buffer<int> parts{stream, 7 * 600};
  Buffer<unsigned> counter = zeros<unsigned>(stream, 1);
  Buffer<int> sum = zeros<int>(stream, 1);
  for (int run = 0; run < 3; ++run) {
    suri::fill(stream, parts, -1);
    suri::launch(stream, suri::Grid<2>{{20, 30}}, SumInLastBlock{}, parts, counter, sum);
  }
  CHECK(download(stream, sum)[0] == 3 * 21 * 600);
}

DEVICE_TEST("an illegal launch is an error at the call, with its label and line", "[block]") {
  const Stream stream;
  Buffer<Index> results = zeros<Index>(stream, 6);
  const auto launch = [&](int blocks, int threads) {
    suri::launch(stream.labelled("50%n votes"), suri::Grid{blocks, threads}, Votes{}, 5, results);
  };
  CHECK_ERROR(invalid_argument, "1 to 1024", launch(1, 1025));
  CHECK_ERROR(invalid_argument, "0 threads", launch(1, 0));
  CHECK_ERROR(invalid_argument, "{-1}", launch(-1, 32));
  CHECK_ERROR(invalid_argument, "\"50%n votes\" at " __FILE__, launch(1, 2048));
  CHECK_ERROR(invalid_argument, "negative", suri::Grid{1}.with_shared<int>(-1));
  CHECK(download(stream, results) == std::vector<Index>(6, 0));
}

DEVICE_TEST("a body with many registers launches") {
  const Stream stream;
  Buffer<double> out = zeros<double>(stream, 3000);
  suri::for_each(stream, out.size(), Heavy{}, out);
  std::vector<double> expected(3000);
  for (Index i = 0; i < 3000; ++i) Heavy{}(i, expected);
  CHECK(download(stream, out) == expected);
}

DEVICE_TEST("arguments are copied at the call", "[spins]") {
  const Stream stream;
  Buffer<int> out{stream, 1};
  const auto store = []
      SURI_FN(Index i, int plain, const Tagged& tagged, View<int> to) { to[i] = plain * tagged.value; };
  int value = 7;
  Tagged tagged{10};
  Gate gate{stream};
  suri::for_each(stream, 1, store, value, tagged, out);
  value = tagged.value = 0;
  gate.open();
  CHECK(download(stream, out)[0] == 70 + value);
}

template <int Threads, int Length, class T>
struct ScanOnes {
  SURI_FN void operator()(suri::Block<1, Threads>& block, View<float> out) const {
    block.template shared<T[Length]>([&](T* tile) {
      block.each(Length, [&](int i) { tile[i] = T(suri::maximum(1, i - Length)); });
      block.inclusive_scan(View<T>{tile, Length});
      block.each(Length, [&](int i) { out[i] = static_cast<float>(tile[i]); });
    });
  }
};

template <int Threads, int Length, class T = int>
void check_scan_of_ones() {
  CAPTURE(Threads, Length);
  const Stream stream;
  Buffer<float> out{stream, Length};
  suri::launch(stream, suri::Grid<1, Threads>{1}, ScanOnes<Threads, Length, T>{}, out);
  int count = 0;
  CHECK(std::ranges::all_of(download(stream, out),
                            [&](float sum) { return sum == static_cast<float>(T(++count)); }));
}

DEVICE_TEST("a block with a short last warp scans a view of a constant length", "[block]") {
  check_scan_of_ones<33, 20>();
  check_scan_of_ones<100, 100>();
  check_scan_of_ones<1023, 1000>();
}

DEVICE_TEST("a block scans 16-bit floats in float", "[block]") {
  check_scan_of_ones<1, 600, suri::Bfloat16>();
}

#if SURI_DEVICE_COMPILER

__global__ void add_place(int* out, short base, View<const int> offset) {
  extern __shared__ int room[];
  const unsigned place = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
  room[14'000 + threadIdx.x] = base + offset[0];
  out[place] = room[14'000 + threadIdx.x] + static_cast<int>(place);
}

DEVICE_TEST("a native kernel runs on a suri stream, checked") {
  const Stream stream;
  Buffer<int> out{stream, 6 * 64};
  const Buffer<int> offset = upload(stream, std::vector{100});
  const auto launch = [&](const suri::NativeGrid& grid) {
    suri::launch_native(stream, grid, add_place, out, short{5}, offset);
  };
  launch({dim3{3, 2}, 64, 60'000});
  launch({0, 64});
  std::vector<int> expected(out.size());
  std::iota(expected.begin(), expected.end(), 105);
  CHECK(download(stream, out) == expected);
  CHECK_ERROR(invalid_argument, "1 to 1024", launch({1, {32, 33}}));
  CHECK_ERROR(invalid_argument, "65535", launch({{1, 65'536}, 64}));
  CHECK_ERROR(invalid_argument, "shared memory", launch({1, 64, 1 << 20}));
}

#endif
