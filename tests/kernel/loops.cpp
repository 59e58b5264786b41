// for_each over bounds, in every order, with options, and over a count on the device.
#include "support/random_view.hpp"
#include "support/suite.hpp"

namespace loops {

using suri::Bounds;
using suri::ColumnMajor;
using suri::Extents;
using suri::Strided;

template <int Rank>
SURI_FN int label_of(const Extents<Rank>& index) {
  Index label = 1;
  for (int d = 0; d < Rank; ++d) label = label * 7 + index[d];
  return static_cast<int>(label);
}

/// Adds a label of the index to its cell, so that a visit that is missed, repeated or astray shows.
template <class Dimensions>
struct Mark;

template <int... D>
struct Mark<std::integer_sequence<int, D...>> {
  template <class Cells>
  SURI_FN void operator()(suri::detail::IndexValue<D>... at, const Cells& cells) const {
    cells((at - first[D])...) += label_of(Extents<sizeof...(D)>{at...});
  }

  Extents<sizeof...(D)> first;
};

template <int Rank>
using MarkOf = Mark<std::make_integer_sequence<int, Rank>>;

struct MarkCaptured {
  SURI_FN void operator()(Index i, Index j, Index k) const { mark(i, j, k, cells); }

  MarkOf<3> mark;
  View<int, 3, Strided> cells;
};

/// Notes the order of the visits.
struct Stamp {
  SURI_FN void operator()(Index i, Index j, View<int, 2, Strided> cells, View<int> clock) const {
    cells(i, j) = suri::AtomicRef{clock[0]}.fetch_add(1);
  }
};

/// The small row-major table must not set the order.
struct StampCaptured {
  SURI_FN void operator()(Index i, Index j, View<const int, 2> /*table*/) const {
    Stamp{}(i, j, cells, clock);
  }

  View<int, 2, ColumnMajor> cells;
  View<int> clock;
};

/// Reverses each row of a matrix, through views that it makes with extents that are not constants.
struct ReverseRows {
  SURI_FN void operator()(Index row, View<const int, 2> from, View<int, 2, ColumnMajor> to,
                          Index step) const {
    const View<int> all = to.reshaped({to.size()});
    Index at = row * from.extent(1);
    for (const int value : from.reshaped({1, from.extent(0), from.extent(1)})
                               .slice(1, row)
                               .permuted({1, 0})
                               .slice<1>(0)
                               .stepped(step))
      all[at++] = value;
  }
};

struct AppendOnce {
  SURI_FN void operator()(Index i, View<int> visits, View<int> count) const {
    ++visits[i];
    if (!count.empty()) suri::AtomicRef{count[0]}.fetch_add(1);
  }
};

/// One index in many adds twice under a lock. No warp has two of them, since its threads cannot wait for each
/// other on every GPU.
struct AddUnderLock {
  static constexpr Index spacing = 4096;

  SURI_FN void operator()(Index i, View<int> lock, View<int> total) const {
    if (i % spacing != 0) return;
    const suri::AtomicRef held{lock[0]};
    const auto add = [&] {
      while (held.exchange(1, suri::acquire) != 0) {
      }
      ++total[0];
      held.store(0, suri::release);
    };
    add();
    add();
  }
};

namespace {

/// `loop(stream, bounds, mark, array)` must mark the placed cells of the array, and no others.
template <int Rank, class F>
void check_marks(RandomBoxes& random, const Placement<Rank>& placement, const F& loop) {
  // Some bounds are negative, and some pass 32 bits.
  Bounds<Rank> bounds;
  for (int d = 0; d < Rank; ++d) {
    bounds.first[d] = random.between(-3, 3) + random.between(-5, 5) / 5 * INT32_MAX;
    bounds.end[d] = bounds.first[d] + placement.extents[d];
  }
  std::vector<int> expected(placement.span);
  for (Extents<Rank> index : all_indices(placement.extents)) {
    int& cell = expected[placement.offset_of(index)];
    for (int d = 0; d < Rank; ++d) index[d] += bounds.first[d];
    cell = label_of(index);
  }
  const Stream stream;
  Buffer<int> array{stream, placement.span};
  suri::fill(stream, array, 0);
  loop(stream, bounds, MarkOf<Rank>{bounds.first}, array.data());
  CAPTURE(placement.extents[0], placement.extents[Rank - 1], placement.strides[0],
          placement.strides[Rank - 1]);
  CHECK((download(stream, array) == expected));
}

template <class Layout, int Rank>
void check_layout(RandomBoxes& random, const Placement<Rank>& placement) {
  check_marks(random, placement, [&](StreamRef stream, auto bounds, auto mark, int* array) {
    suri::for_each(stream, bounds, mark, placement.template in<Layout>(array));
  });
}

template <int Rank>
Placement<Rank> column_major(const Extents<Rank>& extents) {
  return {extents, suri::detail::dense_strides<ColumnMajor>(extents)};
}

}  // namespace

DEVICE_TEST("for_each visits the bounds once in any layout") {
  RandomBoxes random{21};
  for (Index round = 0; round < scaled(60, 6); ++round) {
    check_layout<Strided>(random, Placement{random, random_extents<3>(random, 40)});
    check_layout<ColumnMajor>(random, column_major(random_extents<6>(random, 5)));
    const Placement placement{random, random_extents<3>(random, 40)};
    check_marks(random, placement, [&](StreamRef stream, auto bounds, auto mark, int* array) {
      suri::for_each(stream, bounds, MarkCaptured{mark, placement.in(array)});
    });
  }
  // These are unrolled on a GPU.
  check_layout<Strided>(random, Placement{random, Extents{67, 130, 129}});
  check_layout<Strided>(random, Placement<3>{{3, 2, 180'001}, {180'001, -3 * 180'001, 1}});
  check_layout<ColumnMajor>(random, column_major<6>({35, 9, 7, 9, 8, 7}));
  check_layout<ColumnMajor>(random, column_major<6>({7, 9, 7, 35, 8, 9}));
}

DEVICE_TEST("a long for_each visits each index once, however it is shared out") {
  RandomBoxes random{23};
  for (Index round = 0; round < scaled(6, 1); ++round) {
    const Extents<1> size{random.between(1 << 20, scaled(4'000'000, 1'100'000))};
    check_layout<suri::RowMajor>(random, Placement<1>{size, {1}});
  }
}

DEVICE_TEST("a lock in a for_each guards the elements of another view") {
  const Stream stream;
  for (const Index size : {Index{1} << 18, scaled(Index{1} << 21, 4096)}) {
    Buffer<int> lock = upload(stream, std::vector{0});
    Buffer<int> total = upload(stream, std::vector{0});
    suri::for_each(stream, size, AddUnderLock{}, lock, total);
    CHECK(download(stream, total)[0] == 2 * suri::divide_up(size, AddUnderLock::spacing));
  }
}

DEVICE_TEST("options do not change what for_each visits") {
  RandomBoxes random{22};
  for (Index round = 0; round < scaled(60, 6); ++round) {
    const Placement placement{random, random_extents<2>(random, 300)};
    auto options = suri::Options{}.threads<96>().unroll<3>().schedule(static_cast<suri::Schedule>(round % 3));
    if (round % 2 == 0) options = options.tile(random_extents<2>(random, 70));
    check_marks(random, placement, [&](StreamRef stream, auto bounds, auto mark, int* array) {
      suri::for_each(stream, bounds, mark, placement.in(array), options);
    });
  }
}

DEVICE_TEST("for_each runs along its view's fastest dimension") {
  if (Api::is_gpu) SKIP("a GPU's threads run in no order");
  const Stream stream;
  Buffer<int, 2> cells{stream, {3, 4}};
  Buffer<int> clock = upload(stream, std::vector{0});
  // One tile is one thread's.
  suri::for_each(stream, {4, 3}, Stamp{}, cells.view().permuted({1, 0}), clock, suri::Options{}.tile({4, 3}));
  CHECK(std::ranges::is_sorted(download(stream, cells)));
  suri::for_each(stream, {4, 3}, StampCaptured{cells.view().transposed(), clock},
                 std::as_const(cells).subview({0, 0}, {2, 2}), suri::Options{}.tile({4, 3}));
  CHECK(std::ranges::is_sorted(download(stream, cells)));
}

DEVICE_TEST("a kernel makes views of views") {
  const Stream stream;
  const Buffer<int> from = upload(stream, std::vector{1, 2, 3, 4, 5, 6});
  suri::Buffer<int, 2, ColumnMajor, Api> to{stream, {3, 2}};
  suri::for_each(stream, 2, ReverseRows{}, from.view().reshaped({2, 3}), to, Index{-1});
  CHECK(download(stream, to) == std::vector{3, 6, 2, 5, 1, 4});
}

DEVICE_TEST("for_each refuses bad bounds and tiles, and writes nothing") {
  const Stream stream;
  Buffer<int> cell = upload(stream, std::vector{0});
  const View<int, 2, Strided> cells = cell.view().reshaped({1, 1});
  const auto options = suri::Options{}.threads<96>().unroll<3>();
  const auto loop = [&](const Bounds<2>& bounds, const auto& tuned) {
    suri::for_each(stream, bounds, MarkOf<2>{}, cells, tuned);
  };
  CHECK_ERROR(invalid_argument, "{0, 1} to {0, 0} are reversed", loop({{0, 1}, {0, 0}}, options));
  CHECK_ERROR(invalid_argument, "overflow", loop({{0, INT64_MIN}, {1, 1}}, options));
  CHECK_ERROR(invalid_argument, "not positive", options.tile({4, 0}));
  CHECK_ERROR(invalid_argument, "a loop of rank 2", loop({{0, 0}, {1, 1}}, options.tile(64)));
  loop({{5, 0}, {5, 1}}, options);
  CHECK(download(stream, cell)[0] == 0);
}

DEVICE_TEST("a graph holds a loop over a count on the device") {
  const Stream stream;
  const int most = static_cast<int>(scaled(2'000'000, 20'000));
  Buffer<int> visits{stream, most};
  Buffer<int> count{stream, 1};
  for (const Index appends : {0, 1}) {
    const auto graph = suri::capture(stream, [&] {
      suri::fill(stream, visits, 0);
      suri::for_each(stream, suri::count_in(count, most), AppendOnce{}, visits,
                     appends == 1 ? count.view() : View<int>{});
    });
    for (const int size : {-5, 0, 1, 1000, most - 1, most + 7}) {
      CAPTURE(appends, size);
      suri::fill(stream, count, size);
      graph.launch(stream);
      std::vector<int> expected(most);
      const int visited = std::clamp(size, 0, most);
      std::fill_n(expected.begin(), visited, 1);
      CHECK((download(stream, visits) == expected));
      CHECK(download(stream, count)[0] == size + appends * visited);
    }
  }
  CHECK_ERROR(invalid_argument, "one element", suri::count_in(visits));
  CHECK_ERROR(invalid_argument, "negative", suri::count_in(count, -1));
}

}  // namespace loops
