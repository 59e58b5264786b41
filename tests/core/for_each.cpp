// for_each, and what else takes a kernel to show.
#include <numeric>

#include "support/gate.hpp"

/// Adds one more than its position to each cell, so a visit that is missed, repeated or astray shows.
struct AddPosition {
  SURI_FN void operator()(Index x, View<int> cells) const { cells[x] += static_cast<int>(x + 1); }
  SURI_FN void operator()(Index y, Index x, View<int, 2> cells) const {
    cells(y, x) += static_cast<int>(y * cells.extent(1) + x + 1);
  }
  SURI_FN void operator()(Index z, Index y, Index x, View<int, 3> cells) const {
    cells(z, y, x) += static_cast<int>((z * cells.extent(1) + y) * cells.extent(2) + x + 1);
  }
};

/// Stores through one view, and then loads through the other. It adds 3 if they are one view.
struct StoreThenLoad {
  SURI_FN void operator()(Index i, View<int> stored, View<const int> loaded) const {
    stored[i] = loaded[i] + 1;
    stored[i] = loaded[i] + 2;
  }
};

struct StoreThenLoadCaptured {
  SURI_FN void operator()(Index i, View<int> stored) const { StoreThenLoad{}(i, stored, loaded); }
  View<const int> loaded;
};

struct StoreThenLoadPointer {
  SURI_FN void operator()(Index i, View<int> stored, const int* loaded) const {
    StoreThenLoad{}(i, stored, View<const int>{loaded, stored.size()});
  }
};

struct Set {
  SURI_FN void operator()(Index i, View<int> cells, int value) const { cells[i] = value; }
};

struct SetCaptured {
  SURI_FN void operator()(Index i) const { cells[i] = value; }
  View<int> cells;
  int value;
};

struct RunArgument {
  SURI_FN void operator()(Index i, const SetCaptured& set) const { set(i); }
};

struct SumBelow1000 {
  SURI_FN void operator()(Index /*only*/, View<int> sum) const {
    sum[0] = 0;
    for (int i = 0; i < 1000; ++i) sum[0] += i;
  }
};

struct SumOfMany {
  template <class... Views>
  SURI_FN void operator()(Index i, View<int> sum, Views... terms) const {
    sum[i] = (... + terms[i]);
  }
};

/// Keeps 96 doubles alive at once.
struct ManyRegisters {
  SURI_FN void operator()(Index i, View<double> cells) const {
    constexpr int count = 96;
    double live[count];
    SURI_UNROLL
    for (int k = 0; k < count; ++k) live[k] = cells[i] + k;
    for (int round = 0; round < rounds; ++round) {
      SURI_UNROLL
      for (int k = 0; k < count; ++k) live[k] += live[(k + 37) % count];
    }
    cells[i] = live[0];
  }
  int rounds;
};

namespace {

constexpr int unrolled_size = (1 << 21) + 777;

std::vector<int> counting_from(int first, Index size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Runs over a window with a border, which must stay as it was.
template <int Rank>
void check_visits(const suri::Extents<Rank>& extents) {
  CAPTURE(Rank, extents[0], extents[Rank - 1]);
  suri::Extents<Rank> whole = extents;
  for (int d = 0; d < Rank; ++d) ++whole[d];
  const Stream stream;
  Buffer<int, Rank> cells{stream, whole};
  const View<int, Rank> window = cells.subview({}, extents);
  suri::fill(stream, cells, 0);
  suri::for_each(stream, extents, AddPosition{}, window);
  CHECK((download(stream, window) == counting_from(1, window.size())));
  suri::fill(stream, window, 0);
  CHECK(all_equal(download(stream, cells), 0));
}

/// `use(stream, buffer)` enqueues a write of 1s behind a gate. No one else may get that memory.
template <class F>
void check_is_kept(F use) {
  const Stream home;
  const Stream held;
  Buffer<int> buffer{home, 1000};
  Gate gate{held};
  use(held, buffer);
  buffer = Buffer<int>{suri::no_init};
  Buffer<int> next{home, 1000};
  suri::fill(home, next, 2);
  home.synchronize();
  gate.open();
  held.synchronize();
  CHECK(all_equal(download(home, next), 2));
}

void check_sum_works(StreamRef stream) {
  Buffer<int> sum{stream, 1};
  suri::for_each(stream, 1, SumBelow1000{}, sum);
  CHECK(download(stream, sum)[0] == 499500);
}

}  // namespace

DEVICE_TEST("for_each visits each index once") {
  for (const int size : {1, 2, 31, 256, 257, 4095, 4097, 100'003}) check_visits<1>(size);
  for (const suri::Extents<2> extents : {suri::Extents{1, 1}, {3, 5}, {1, 1000}, {1000, 1}, {65, 129}})
    check_visits(extents);
  for (const suri::Extents<3> extents : {suri::Extents{1, 1, 1}, {2, 3, 5}, {300, 1, 1}, {17, 33, 65}})
    check_visits(extents);
}

#if SURI_HAS_GPU && !defined(SURI_TEST_API_HEADER)
/// A real GPU's limit along x can take 2^31 blocks to cross.
struct SmallGrids : Api {
  static constexpr suri::GridLimits grid_limits{{5, 3, 2}, {1024, 1024, 4}, INT64_MAX};

  static Status launch_kernel(NativeStream stream, const suri::KernelLaunch& launch) noexcept {
    for (int axis = 0; axis < 3; ++axis) {
      exceeded = exceeded || launch.grid[axis] > grid_limits.blocks[axis] ||
                 launch.block[axis] > grid_limits.block_threads[axis];
    }
    return Api::launch_kernel(stream, launch);
  }

  static inline bool exceeded = false;
};

DEVICE_TEST("for_each splits a grid at the backend's limits, along every axis") {
  const suri::Stream<SmallGrids> stream;
  for (const suri::Extents<3> extents : {suri::Extents{5, 7, 3000}, {100, 2, 2}}) {
    suri::Buffer<int, 3, SmallGrids> cells{stream, extents};
    suri::fill(stream, cells, 0);
    suri::for_each(stream, extents, AddPosition{}, cells);
    std::vector<int> values(cells.size());
    suri::copy(stream, cells, values);
    CHECK((values == counting_from(1, cells.size())));
  }
  CHECK(!SmallGrids::exceeded);
}
#endif

DEVICE_TEST("for_each covers long axes") {
  check_visits<2>({2, 131072});
  check_visits<2>({131072, 2});
  check_visits<2>({70000, 256});
  check_visits<3>({70000, 2, 2});
  check_visits<3>({70000, 8, 32});
}

DEVICE_TEST("for_each covers large extents, in place") {
  check_visits<1>(1 << 21);
  check_visits<1>(unrolled_size);
  check_visits<2>({2051, 1027});
  check_visits<2>({3, 1 << 20});
  check_visits<3>({129, 131, 133});
  check_visits<3>({200'003, 3, 2});
  check_visits<3>({7, 1, 150'001});
}

DEVICE_TEST("for_each is right whether or not its views alias") {
  const Stream stream;
  for (const int size : {1000, unrolled_size}) {
    CAPTURE(size);
    Buffer<int> a = upload(stream, counting_from(0, size));
    Buffer<int> b{stream, size};
    const auto counts_from = [&](int first) { return download(stream, b) == counting_from(first, size); };
    suri::for_each(stream, size, StoreThenLoad{}, b, std::as_const(a));
    CHECK(counts_from(2));
    suri::for_each(stream, size, StoreThenLoad{}, b, b);
    CHECK(counts_from(5));
    suri::for_each(stream, size, StoreThenLoad{}, b, View{b.data(), size});
    CHECK(counts_from(8));
    suri::for_each(stream, size, StoreThenLoadCaptured{b.view()}, b);
    CHECK(counts_from(11));
    suri::for_each(stream, size, StoreThenLoadPointer{}, b, b.data());
    CHECK(counts_from(14));
    suri::for_each(stream, size, StoreThenLoadCaptured{a.view()}, b);
    CHECK(counts_from(2));

    const View<const int> captured = b.view();
    suri::for_each(
        stream, size, [captured] SURI_FN(Index i, View<int> stored) { StoreThenLoad{}(i, stored, captured); },
        b);
    CHECK(counts_from(5));
    suri::for_each(stream, size, SumOfMany{}, b, std::as_const(a), std::as_const(a), std::as_const(a),
                   std::as_const(a), std::as_const(a), std::as_const(a), std::as_const(a), std::as_const(a),
                   std::as_const(a));
    CHECK(download(stream, b).back() == 9 * (size - 1));
  }
}

DEVICE_TEST("for_each over nothing does nothing, and bad extents are named") {
  const Stream stream;
  Buffer<int> cell = upload(stream, std::vector{7});
  const View<int, 2> plane{cell.data(), {1, 1}};
  const View<int, 3> volume{cell.data(), {1, 1, 1}};
  suri::for_each(stream, 0, AddPosition{}, cell);
  suri::for_each(stream, {0, 5}, AddPosition{}, plane);
  suri::for_each(stream, {5, 0}, AddPosition{}, plane);
  suri::for_each(stream, {3, 0, 4}, AddPosition{}, volume);
  CHECK_ERROR(invalid_argument, "{-1}", suri::for_each(stream, -1, AddPosition{}, cell));
  CHECK_ERROR(invalid_argument, "overflow",
              suri::for_each(stream, {1LL << 32, 1LL << 32}, AddPosition{}, plane));
  CHECK_ERROR(invalid_argument, "for_each \"step\" at " __FILE__,
              suri::for_each(stream.labelled("step"), -1, AddPosition{}, cell));
  CHECK(download(stream, cell)[0] == 7);
}

DEVICE_TEST("for_each refuses memory that it cannot use") {
  const Stream stream;
  int ordinary = 0;
  CHECK_MISUSE(invalid_argument, "ordinary",
               suri::for_each(stream, 1, Set{}, View{&ordinary, 1, suri::MemoryKind::ordinary}, 1));
  const View<int> dropped = Buffer<int>{stream, 1}.view();
  CHECK_MISUSE(invalid_state, "dropped", suri::for_each(stream, 1, Set{}, dropped, 1));
}

DEVICE_TEST("a kernel writes mapped and managed memory") {
  const Stream stream;
  HostBuffer<int> mapped{1000};
  suri::ManagedBuffer<int, 1, Api> managed{1000};
  suri::for_each(stream, 1000, Set{}, mapped, 3);
  suri::for_each(stream, 1000, Set{}, managed, 4);
  stream.synchronize();
  CHECK(all_equal(mapped, 3));
  CHECK(all_equal(managed, 4));
}

DEVICE_TEST("a register-heavy body launches") {
  const Stream stream;
  double expected = 1;
  ManyRegisters{2}(0, View{&expected, 1});
  Buffer<double> cells{stream, 5000};
  suri::fill(stream, cells, 1);
  suri::for_each(stream, cells.size(), ManyRegisters{2}, cells);
  CHECK(all_equal(download(stream, cells), expected));
}

DEVICE_TEST("arguments are taken at the launch", "[spins]") {
  const Stream stream;
  Buffer<int> cell{stream, 1};
  Gate gate{stream};
  int value = 7;
  suri::for_each(stream, 1, Set{}, cell, value);
  value = 8;
  gate.open();
  CHECK(download(stream, cell)[0] == value - 1);
}

DEVICE_TEST("a buffer that a kernel on another stream uses can be dropped at once", "[spins]") {
  check_is_kept(
      [](StreamRef stream, Buffer<int>& buffer) { suri::for_each(stream, 1000, Set{}, buffer, 1); });
  check_is_kept([](StreamRef stream, Buffer<int>& buffer) {
    suri::for_each(stream, 10, Set{}, buffer.subview(500, 10), 1);
  });
  check_is_kept([](StreamRef stream, Buffer<int>& buffer) {
    suri::for_each(stream, 1000, RunArgument{}, SetCaptured{buffer, 1});
  });
  check_is_kept([](StreamRef stream, Buffer<int>& buffer) {
    suri::for_each(stream, 1000, SetCaptured{buffer, 1});
    suri::declare_use(stream, buffer);
  });
  check_is_kept(
      [](StreamRef stream, Buffer<int>& buffer) { suri::fill(StreamRef{stream.get()}, buffer, 1); });
}

DEVICE_TEST("a wait binds to the record that was current", "[spins]") {
  const Stream a;
  const Stream b;
  const Event event;
  SpinGate gate_b{b};
  Gate gate_a{a};
  event.record(a);
  b.wait_event(event);
  gate_a.open();
  event.record(b);
  a.synchronize();
  CHECK_FALSE(event.is_done());
  gate_b.open();
  b.synchronize();
  CHECK(event.is_done());
}

DEVICE_TEST("another call's error is not blamed on a launch", "[errors]") {
  const Stream stream;
  CHECK(Api::set_device(999) != Api::success);
  check_sum_works(stream);
  Api::clear_last_error();
}

DEVICE_TEST("a failed allocation leaves no error behind", "[errors]") {
  const Stream stream;
  constexpr std::size_t pebibyte = std::size_t{1} << 50;
  CHECK_ERROR(out_of_memory, std::to_string(pebibyte), Buffer<char>{stream, pebibyte});
  void* pointer = nullptr;
  CHECK_ERROR(out_of_memory, "allocate",
              SURI_CHECK(Api::allocate(&pointer, pebibyte, suri::MemoryKind::device)));
#if SURI_HAS_GPU
  if (Api::is_gpu) CHECK(SURI_GPU(PeekAtLastError)() == suri::GpuApi::success);
#endif
  check_sum_works(stream);
}
