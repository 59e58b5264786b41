// Columns, beside a vector of their rows.
#include <atomic>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <set>
#include <suri/intercepted.hpp>
#include <suri/memory/columns.hpp>

#include "support/gate.hpp"
#include "support/random_box.hpp"

namespace {

struct Cell {
  friend bool operator==(Cell, Cell) = default;
  short row, column, layer;
};

template <class M>
struct Hits {
  [[nodiscard]] SURI_FN float sum() const { return x + y; }
  friend bool operator==(const Hits&, const Hits&) = default;

  suri::Column<M, float> x;
  suri::Scalar<M, char> tag;
  suri::Column<M, bool> is_used;
  suri::Column<M, double[2][3]> covariance;
  suri::Column<M, float> y;
  suri::Scalar<M, int[3]> starts;
  suri::Column<M, Cell> cell;
  suri::Column<M, int[2]> size;
};

template <class M>
struct Wide {
  suri::Column<M, float> BOOST_PP_ENUM_PARAMS(63, c);
  suri::Scalar<M, float> scale;
};

using Hit = Hits<suri::AsValues>;
using HitsView = suri::ColumnsView<Hits>;
using DeviceHits = suri::Columns<Hits, Api>;
using HostHits = suri::HostColumns<Hits, Api>;

template <class M, class T>
struct Numbers {
  suri::Column<M, T> value;
};
template <class M>
using Floats = Numbers<M, float>;

struct SumOfBytes {
  SURI_FN void operator()(Index i, View<std::byte> bytes, Index capacity, View<float> sums) const {
    sums[i] = HitsView{bytes, sums.size(), capacity}[i].sum();
  }
};

static_assert(sizeof(suri::ColumnsView<Wide>) == sizeof(HitsView) && sizeof(HitsView) <= 80);
static_assert(std::is_same_v<decltype(std::declval<const HostHits&>()[0].x), const float&>);
static_assert(std::is_same_v<decltype(std::declval<const DeviceHits&>().columns().x), View<const float>>);
static_assert(!std::is_convertible_v<const DeviceHits&, HitsView>);
static_assert(!std::is_convertible_v<suri::ConstColumnsView<Hits>, Hits<suri::AsViews>>);
static_assert(!std::is_assignable_v<suri::RowRef<Hits, true>, Hit>);
static_assert(!std::is_assignable_v<suri::RowRef<Hits, true>, suri::RowRef<Hits, true>>);

SURI_FN Hit hit_of(int n) {
  const auto real = static_cast<float>(n);
  const auto low = static_cast<short>(n % 1000);
  return {real, {}, n % 3 == 0, {{1, 1, real}, {2, -real, 3}}, 2 * real, {}, {low, 1, 2}, {n, -n}};
}

struct NumbersRows {
  SURI_FN void operator()(Index i, HitsView hits, int first) const {
    hits[i] = hit_of(first + static_cast<int>(i));
  }
};

struct Reverses {
  SURI_FN void operator()(Index i, HitsView out) const { out[i] = in[in.size() - 1 - i]; }
  suri::ConstColumnsView<Hits> in;
};

struct AddsByColumn {
  SURI_FN void operator()(suri::Block<1>& block, const Hits<suri::AsViews>& hits) const {
    block.each(hits.x.size(),
               [&](Index i) { hits.y[i] += hits.x[i] + static_cast<float>(hits.covariance(i, 1, 0)); });
    block.once([&] { hits.starts[2] = 77; });
  }
};

struct SumOfRow {
  SURI_FN float operator()(Index i, suri::ConstColumnsView<Hits> hits) const {
    return hits[i].sum() + static_cast<float>(hits.scalars().starts[2] + hits[i].size[1]);
  }
};

struct Scales {
  SURI_FN void operator()(Index i, suri::ColumnsView<Wide> wide, suri::ColumnsView<Wide> other) const {
    wide[i].c0 = wide.scalars().scale * wide[i].c62;
    other.columns().c0[i] += 1;
    wide[i].c31 = wide[i].c0;
  }
};

std::vector<Hit> numbered(Index rows, int first) {
  std::vector<Hit> hits(rows);
  for (Hit& hit : hits) hit = hit_of(first++);
  return hits;
}

std::vector<Hit> rows_of(StreamRef stream, suri::ConstColumnsView<Hits> hits) {
  HostHits host{hits.size()};
  suri::copy(stream, hits, host);
  stream.synchronize();
  std::vector<Hit> rows(host.size());
  for (Index i = 0; i < host.size(); ++i) rows[i] = host[i];
  return rows;
}

DeviceHits make_hits(StreamRef stream, Index rows, int first = 0) {
  DeviceHits hits{stream, rows};
  suri::fill(stream, hits.columns().starts, 5);
  suri::for_each(stream, rows, NumbersRows{}, hits, first);
  return hits;
}

struct CountsCopies : suri::Intercepted<Api, CountsCopies> {
  template <suri::ApiCall Call, class Proceed, class... Arguments>
  static Status intercept(Proceed proceed, const Arguments&... /*arguments*/) {
    copies += static_cast<int>(Call == suri::ApiCall::copy || Call == suri::ApiCall::copy_box);
    return proceed();
  }

  static inline std::atomic<int> copies{0};
};

template <class Owner>
void change_at_random(StreamRef stream, unsigned seed) {
  RandomBoxes random{seed};
  Owner hits{suri::no_init};
  hits.resize(stream, 0);
  suri::copy(stream, std::vector{4, 5, 6}, hits.columns().starts);
  std::vector<Hit> expected;
  for (int round = 0; round < scaled(150, 15); ++round) {
    const Index rows = random.between(0, 1) == 0 ? random.between(0, 3) : random.between(0, 700);
    const Index action = random.between(0, 6);
    if (action < 2) {
      hits.resize(stream, rows, hit_of(round));
      expected.resize(rows, hit_of(round));
    } else if (action == 2) {
      const Index old = hits.size();
      hits.resize(stream, old + rows);
      suri::copy_rows(stream, make_hits(stream, rows + 2, round), 2, hits, old, rows);
      for (const Hit& hit : numbered(rows, round + 2)) expected.push_back(hit);
    } else if (action == 3) {
      hits.reserve(stream, 2 * rows);
      REQUIRE(hits.capacity() >= 2 * rows);
    } else if (action == 4) {
      hits.shrink_to_fit(stream);
      REQUIRE(hits.capacity() == hits.size());
    } else if (action == 5) {
      suri::for_each(stream, hits.size(), NumbersRows{}, hits, round);
      expected = numbered(hits.size(), round);
    } else {
      suri::fill(stream, hits, hit_of(round));
      std::ranges::fill(expected, hit_of(round));
    }
    INFO("seed " << seed << ", round " << round);
    REQUIRE((rows_of(stream, hits) == expected));
    REQUIRE(download(stream, hits.columns().starts) == std::vector{4, 5, 6});
  }
}

}  // namespace

DEVICE_TEST("random changes to columns agree with a vector of rows") {
  const Stream stream;
  change_at_random<DeviceHits>(stream, 1);
  change_at_random<suri::ManagedColumns<Hits, Api>>(stream, 2);
}

DEVICE_TEST("kernels and algorithms take columns by row and by column") {
  const Stream stream;
  constexpr int rows = 300;
  DeviceHits hits{stream, rows};
  const DeviceHits source = make_hits(stream, rows);
  suri::for_each(stream, rows, Reverses{source}, hits);
  suri::launch(stream, suri::Grid{1}, AddsByColumn{}, hits);
  std::vector<Hit> expected = numbered(rows, 0);
  std::ranges::reverse(expected);
  for (Hit& hit : expected) hit.y += hit.x + 2;
  CHECK((rows_of(stream, hits) == expected));
  CHECK(suri::transform_reduce(stream, suri::indices(rows), 0.F, suri::plus, SumOfRow{}, hits).get() ==
        1.5F * rows * (rows - 1) + 79.F * rows);

  const auto columns = hits.columns();
  suri::reduce(stream, columns.size.slice<1>(0), suri::into(columns.starts.subview(0, 1)));
  CHECK(download(stream, columns.starts)[0] == rows * (rows - 1) / 2);
  CHECK(download(stream, columns.covariance[rows - 8]) == std::vector<double>{1, 1, 7, 2, -7, 3});
}

DEVICE_TEST("a large loop gives the same whether or not two arguments are the same columns") {
  const Stream stream;
  const Index rows = scaled(Index{1} << 20, 1000) + 3;
  suri::Columns<Wide, Api> wide{stream, rows};
  suri::Columns<Wide, Api> other{stream, rows};
  suri::fill(stream, wide.columns().c62, 3.F);
  suri::fill(stream, wide.columns().scale, 2.F);
  suri::fill(stream, other.columns().c0, 0.F);
  suri::for_each(stream, rows, Scales{}, wide, other);
  CHECK(all_equal(download(stream, wide.columns().c31), 6.F));
  CHECK(all_equal(download(stream, other.columns().c0), 1.F));
  suri::for_each(stream, rows, Scales{}, wide, wide);
  CHECK(all_equal(download(stream, wide.columns().c31), 7.F));
}

DEVICE_TEST("columns are aligned, apart, and spread over the cache sets") {
  const Stream stream;
  for (const Index rows : {0, 1, 127, 128, 129, 1024, 4096 - 32, 65536}) {
    DeviceHits hits{stream, rows};
    const auto all = hits.columns();
    const auto* start = hits.bytes().data();
    std::vector<std::pair<const std::byte*, Index>> parts;
    const auto add = [&](const auto& view) {
      parts.emplace_back(reinterpret_cast<const std::byte*>(view.data()), view.size() * sizeof *view.data());
    };
    add(all.x), add(all.y), add(all.is_used), add(all.cell), add(all.size.slice<1>(0)),
        add(all.size.slice<1>(1));
    for (int k = 0; k < 6; ++k) add(all.covariance.slice<2>(k / 2).slice<1>(k % 2));
    CHECK(
        std::ranges::all_of(parts, [](auto part) { return reinterpret_cast<Index>(part.first) % 128 == 0; }));
    add(all.tag), add(all.starts);
    std::ranges::sort(parts);
    parts.emplace_back(start + hits.bytes().size(), 0);
    for (const auto& [first, bytes] : parts) CHECK(std::exchange(start, first + bytes) <= first);

    const suri::Columns<Wide, Api> wide{stream, rows};
    const Index step = wide.columns().c1.data() - wide.columns().c0.data();
    std::set<Index> sets;
    for (Index k = 0; k < 32; ++k) sets.insert(k * step * 4 % 4096);
    CHECK(sets.size() == 32);
  }
}

DEVICE_TEST("columns move in one native copy") {
  const suri::Stream<CountsCopies> stream;
  suri::HostColumns<Hits, CountsCopies> host{100};
  suri::Columns<Hits, CountsCopies> device{stream, 100};
  suri::HostColumns<Hits, CountsCopies> back{100};
  host[99] = hit_of(4);
  host.scalars().tag = 't';
  CountsCopies::copies = 0;
  suri::copy(stream, host, device);
  suri::copy(stream, device, back);
  CHECK(CountsCopies::copies == 2);
  stream.synchronize();
  CHECK((static_cast<Hit>(back[99]) == hit_of(4) && back.scalars().tag == 't'));
}

DEVICE_TEST("dropped columns outlast pending work and graphs") {
  const Stream stream;
  const Stream reader;
  DeviceHits out{stream, 50};
  DeviceHits hits = make_hits(stream, 50);
  const HitsView old = hits;
  stream.synchronize();
  const bool in_graph = GENERATE(false, true);
  const auto reverse = [&] { suri::for_each(reader, 50, Reverses{hits}, out); };
  std::optional<suri::Graph<Api>> graph;
  if (in_graph) graph = suri::capture(reader, reverse);
  // A kernel's first launch may wait for the gate.
  reverse();
  reader.synchronize();
  Gate gate{reader};
  if (!in_graph) reverse();
  hits = DeviceHits{suri::no_init};
  std::vector<DeviceHits> others;
  others.reserve(8);
  for (int k = 0; k < 8; ++k) others.push_back(make_hits(stream, 50, 1000));
  stream.synchronize();
  gate.open();
  if (in_graph) graph->launch(reader);
  CHECK((rows_of(reader, out).front() == hit_of(49)));
  CHECK_MISUSE(invalid_state, "after its buffer was dropped",
               suri::for_each(stream, 1, NumbersRows{}, old, 0));
}

DEVICE_TEST("columns can lie in other memory") {
  const Stream stream;
  const Index bytes = HitsView::bytes_for(10);
  Buffer<std::byte> arena{stream, 2 * bytes};
  const HitsView second{arena.subview(bytes, bytes), 10};
  suri::copy(stream, make_hits(stream, 10), second);
  std::vector<double> ordinary(bytes / 8);
  const HitsView on_host{suri::view_as<std::byte>(View{ordinary}), 10};
  suri::copy(stream, second, on_host);
  CHECK((static_cast<Hit>(on_host[9]) == hit_of(9) && on_host.scalars().starts[1] == 5));
  CHECK_ERROR(invalid_argument, "bytes_for(rows)", HitsView{arena.subview(0, bytes - 1), 10});
  CHECK_ERROR(invalid_argument, "11 rows are not within", HitsView{arena.subview(0, bytes), 11, 10});
  CHECK_ERROR(invalid_argument, "not aligned to 8", HitsView{arena.subview(4, bytes), 10});
}

DEVICE_TEST("the bytes of columns with spare capacity are read only with that capacity") {
  const Stream stream;
  DeviceHits hits = make_hits(stream, 1000);
  hits.resize(stream, 10);
  CHECK_ERROR(invalid_argument, "the capacity of the columns", HitsView{hits.bytes(), 10});
  Buffer<float> sums{stream, 10};
  suri::for_each(stream, 10, SumOfBytes{}, hits.bytes(), hits.capacity(), sums);
  CHECK(download(stream, sums)[9] == hit_of(9).sum());
}

DEVICE_TEST("rows swap by their values, also those of an alias template") {
  static_assert(!std::is_move_assignable_v<suri::RowRef<Hits>>, "or std::swap would lose a row");
  const Stream stream;
  suri::HostColumns<Floats, Api> rows{2};
  suri::fill(stream, rows, {.value = 1});
  stream.synchronize();
  rows[1].value = 2;
  using std::swap;
  swap(rows[0], rows[1]);
  CHECK((rows[0].value == 2 && rows[1].value == 1));
}

DEVICE_TEST("misuse of columns is an error that changes nothing") {
  const Stream stream;
  DeviceHits hits = make_hits(stream, 10);
  CHECK_ERROR(invalid_argument, "negative", DeviceHits{stream, -1});
  CHECK_ERROR(invalid_argument, "overflow", HostHits{INT64_MAX / 50});
  CHECK_ERROR(invalid_argument, "overflow", hits.resize(stream, INT64_MAX));
  CHECK_ERROR(invalid_argument, "negative", hits.reserve(stream, -1));
  CHECK_ERROR(out_of_memory, "", hits.resize(stream, Index{1} << 50));
  CHECK_ERROR(invalid_argument, "of 9 rows to 10", suri::copy(stream, make_hits(stream, 9, 1), hits));
  CHECK_ERROR(invalid_argument, "the source's 10", suri::copy_rows(stream, hits, 8, hits, 0, 3));
  CHECK_ERROR(invalid_argument, "the destination's 10", suri::copy_rows(stream, hits, 0, hits, -1, 3));
  CHECK_ERROR(invalid_argument, "overlaps", suri::copy_rows(stream, hits, 0, hits, 2, 3));
  CHECK_ERROR(invalid_state, "hold nothing", DeviceHits{suri::no_init}.view());
  CHECK_ERROR(invalid_state, "no memory", suri::copy(stream, HitsView{}, HitsView{}));
  const auto graph = suri::capture(
      stream, [&] { CHECK_ERROR(invalid_state, "a capture cannot move", hits.resize(stream, 11)); });
  CHECK((rows_of(stream, hits) == numbered(10, 0)));
}
