// Algorithms give the same result in every layout.
#include <suri/algorithm/sort.hpp>

#include "algorithm/cases.hpp"
#include "support/affine.hpp"
#include "support/random_view.hpp"

namespace layouts {

using suri::ColumnMajor;
using suri::Extents;
using suri::Strided;

struct Subtract {
  SURI_FN int operator()(int a, int b) const { return a - 3 * b; }
};

struct IsOdd {
  SURI_FN bool operator()(int value) const { return value % 2 != 0; }
};

struct TakeAndClear {
  SURI_FN Affine operator()(Index i, Index j, View<Affine, 2, ColumnMajor> maps) const {
    const Affine map = maps(i, j);
    maps(i, j) = {1, 0};
    return map;
  }
};

/// Values that lie in a buffer as the placement says. It tells if anything between them was written.
template <class T, int Rank>
class Placed {
 public:
  Placed(StreamRef stream, const Placement<Rank>& placement, const std::vector<T>& values)
      : stream_{stream}, placement_{placement}, offsets_{placement.offsets()} {
    std::vector<T> all(placement.span);
    for (std::size_t i = 0; i < values.size(); ++i) all[offsets_[i]] = values[i];
    buffer_ = upload(stream, all);
  }

  template <class Layout = Strided>
  View<T, Rank, Layout> view() {
    return placement_.template in<Layout>(buffer_.data());
  }

  std::vector<T> values() {
    std::vector<T> all = download(stream_, buffer_);
    std::vector<T> values;
    for (const Index offset : offsets_) values.push_back(std::exchange(all[offset], T{}));
    CHECK(all_equal(all, T{}));
    return values;
  }

 private:
  StreamRef stream_;
  Placement<Rank> placement_;
  std::vector<Index> offsets_;
  Buffer<T> buffer_{suri::no_init};
};

namespace {

template <int Rank>
Placement<Rank> dense(const Extents<Rank>& extents, bool is_column_major) {
  return {extents, is_column_major ? suri::detail::dense_strides<ColumnMajor>(extents)
                                   : suri::detail::dense_strides<suri::RowMajor>(extents)};
}

Affine compose_all(const std::vector<Affine>& maps) {
  return std::accumulate(maps.begin(), maps.end(), Affine{1, 0}, Compose{});
}

}  // namespace

DEVICE_TEST("transform takes any layouts") {
  const Stream stream;
  RandomBoxes random{31};
  for (unsigned round = 0; round < scaled(80, 8); ++round) {
    CAPTURE(round);
    const auto extents = round == 0 ? Extents{103, 101, 107} : random_extents<3>(random, 30);
    const auto any_placement = [&] {
      return round % 4 == 3 ? dense(extents, true) : Placement{random, extents};
    };
    const auto a = random_values<int>(extents.product(), round);
    auto expected = random_values<int>(extents.product(), round + 100);
    Placed placed_a{stream, any_placement(), a};
    Placed placed_b{stream, any_placement(), expected};
    Placed out{stream, any_placement(), std::vector<int>{}};
    suri::transform(stream, placed_a.view(), placed_b.view(), out.view(), Subtract{});
    suri::transform(stream, placed_a.view(), placed_b.view(), placed_b.view(), Subtract{});
    std::ranges::transform(a, expected, expected.begin(), Subtract{});
    CHECK(first_difference(out.values(), expected) == -1);
    CHECK(first_difference(placed_b.values(), expected) == -1);
  }
}

DEVICE_TEST("transform takes windows of column-major views, and spans with options") {
  const Stream stream;
  const auto a = random_values<int>(35, 1);
  Placed in{stream, Placement<2>{{5, 7}, {1, 9}}, a};
  Placed out{stream, Placement<2>{{5, 7}, {1, 6}}, std::vector<int>{}};
  suri::transform(stream, in.view<ColumnMajor>(), in.view<ColumnMajor>(), out.view<ColumnMajor>(),
                  Subtract{});
  std::vector<int> expected(35);
  std::ranges::transform(a, a, expected.begin(), Subtract{});
  CHECK(out.values() == expected);

  Buffer<int> buffer = upload(stream, a);
  const std::span<int> span{buffer.data(), 35};
  suri::transform(stream, span, std::span<const int>{span}, span, Subtract{}, suri::Options{}.unroll<2>());
  CHECK(download(stream, buffer) == expected);
  static_assert(!suri::detail::Input<std::vector<int>&>);
}

DEVICE_TEST("a reduction follows the order of the indices in any layout") {
  const Stream stream;
  RandomBoxes random{32};
  for (unsigned round = 0; round < scaled(60, 9); ++round) {
    CAPTURE(round);
    // From 2^16 values, rows of 64 or more are totalled in groups first.
    auto extents = random_extents<3>(random, 70);
    extents[2] += round % 2 == 1 ? 63 : 0;
    if (round % 3 != 0) extents[static_cast<int>(random.between(0, 1))] *= 1 + 70'000 / extents.product();
    const auto placement = round % 5 < 2 ? dense(extents, round % 5 == 1) : Placement{random, extents};
    const auto maps = random_affines(extents.product());
    Placed placed_maps{stream, placement, maps};
    CHECK(suri::reduce(stream, placed_maps.view(), Affine{1, 0}, Compose{}).get() == compose_all(maps));

    auto floats = random_values<float>(extents.product(), round, 1000);
    for (float& value : floats) value = value / 7 - 70;
    Placed placed{stream, placement, floats};
    CHECK(suri::reduce(stream, placed.view(), 0.F, suri::Options{}.schedule(suri::Schedule::fixed)).get() ==
          suri::reduce(stream, upload(stream, floats), 0.F).get());
  }
}

DEVICE_TEST("a reduction over bounds calls its function once for each index, in order") {
  const Stream stream;
  for (const Extents<2> extents : {Extents{9, 5}, {301, 293}, {1099, 67}}) {
    const auto maps = random_affines(extents.product());
    Placed placed{stream, dense(extents, true), maps};
    auto left = maps;
    std::vector<Affine> inner;
    for (Index i = 1; i < extents[0] - 1; ++i) {
      for (Index j = 1; j < extents[1] - 1; ++j)
        inner.push_back(std::exchange(left[i * extents[1] + j], {1, 0}));
    }
    const auto total = suri::transform_reduce(stream, suri::indices(suri::interior(extents)), Affine{1, 0},
                                              Compose{}, TakeAndClear{}, placed.view<ColumnMajor>(),
                                              suri::Options{}.schedule(suri::Schedule::dynamic));
    CHECK(total.get() == compose_all(inner));
    CHECK((placed.values() == left));
  }
}

DEVICE_TEST("scans, copy_if and sorts follow the order of the indices in any layout") {
  const Stream stream;
  RandomBoxes random{33};
  for (unsigned round = 0; round < scaled(40, 4); ++round) {
    CAPTURE(round);
    const auto extents = random_extents<2>(random, 150);
    const auto values = random_values<int>(extents.product(), round);
    Placed in{stream, Placement{random, extents}, values};
    Placed out{stream, Placement{random, extents}, std::vector<int>{}};
    std::vector<int> expected(values.size());

    suri::inclusive_scan(stream, in.view(), out.view(), suri::Options{}.schedule(suri::Schedule::fixed));
    std::partial_sum(values.begin(), values.end(), expected.begin());
    CHECK(first_difference(out.values(), expected) == -1);

    const Index kept = suri::copy_if(stream, in.view(), out.view(), IsOdd{}).get();
    CHECK(kept == std::ranges::copy_if(values, expected.begin(), IsOdd{}).out - expected.begin());
    CHECK(first_difference(out.values(), expected) == -1);

    suri::sort_by_key(stream, in.view(), out.view(), suri::Options{}.schedule(suri::Schedule::dynamic));
    std::vector<std::size_t> order(values.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
    CHECK(std::ranges::equal(in.values(), order, {}, {}, [&](std::size_t i) { return values[i]; }));
    CHECK(std::ranges::equal(out.values(), order, {}, {}, [&](std::size_t i) { return expected[i]; }));
  }
}

DEVICE_TEST("algorithms read through strides that overlap, and refuse to write through them") {
  const Stream stream;
  const std::vector<int> values{6, 5, 4, 3, 2, 1};
  Buffer<int> row = upload(stream, std::vector{1, 2, 3});
  Placed other{stream, dense<2>({2, 3}, true), values};
  const View<int, 2, Strided> repeated{row.data(), {2, 3}, {0, 1}};
  CHECK_ERROR(invalid_argument, "strides", suri::inclusive_scan(stream, other.view(), repeated));
  CHECK_ERROR(invalid_argument, "strides", suri::sort_by_key(stream, other.view(), repeated));
  CHECK(other.values() == values);
  CHECK(download(stream, row) == std::vector{1, 2, 3});
  suri::inclusive_scan(stream, repeated, other.view());
  CHECK(other.values() == std::vector{1, 3, 6, 7, 9, 12});
}

}  // namespace layouts
