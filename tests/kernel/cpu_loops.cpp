// How the CPU walks a loop: its tiles, its rows, and its copies for each vector width.
#include <random>
#include <suri/algorithm/axis_reduce.hpp>
#include <suri/algorithm/segmented_for_each.hpp>
#include <suri/cpu/api.hpp>

#include "support/suite.hpp"

namespace cpu_loops {
namespace {

using suri::Extents;
using CpuStream = suri::Stream<suri::CpuApi>;

template <int Rank>
struct CountVisit {
  SURI_FN void visit(const Extents<Rank>& index) const {
    Index number = 0;
    for (int d = 0; d < Rank; ++d) number = number * extents[d] + index[d] - first;
    ++visits[number];
  }
  template <class... I>
    requires(sizeof...(I) == Rank)
  SURI_FN void operator()(I... at) const {
    visit({at...});
  }

  Extents<Rank> extents;
  Index first;
  std::uint8_t* visits;
};

template <int Rank>
void check_visits(const Extents<Rank>& extents) {
  const CpuStream stream;
  for (const Index first : {Index{-3}, Index{1} << 40}) {
    suri::Bounds<Rank> bounds;
    for (int d = 0; d < Rank; ++d) {
      bounds.first[d] = first;
      bounds.end[d] = first + extents[d];
    }
    std::vector<std::uint8_t> visits(static_cast<std::size_t>(extents.product()));
    const CountVisit<Rank> count{extents, first, visits.data()};
    suri::for_each(stream, bounds, count, suri::Options{}.order<suri::RowMajor>());
    stream.synchronize();
    suri::for_each(stream, bounds, count,
                   suri::Options{}.order<suri::ColumnMajor>().schedule(suri::Schedule::dynamic));
    stream.synchronize();
    CAPTURE(first, extents[0], extents[Rank - 1]);
    CHECK(std::ranges::count(visits, 2) == extents.product());
  }
}

TEST_CASE("a CPU loop visits each index once, whatever its tiles and the length of its rows") {
  for (const Index width : {1, 2, 3, 4, 7, 8, 63, 64, 65}) {
    check_visits<2>({131, width});
    check_visits<4>({width, 7, 5, width});
  }
  check_visits<2>({27, 40'001});
  check_visits<2>({40'001, 27});
  check_visits<4>({1, 67, 183, 181});
  check_visits<4>({2, 17, 11'001, 3});
  check_visits<4>({181, 183, 11, 3});
}

TEST_CASE("numbering tile by tile reaches each index once") {
  std::mt19937 random{2};  // NOLINT(*-msc*, *-random-generator-seed)
  const auto up_to = [&](Index most) { return std::uniform_int_distribution<Index>{1, most}(random); };
  for (int round = 0; round < 200; ++round) {
    const Extents<3> extents{up_to(9), up_to(9), up_to(9)};
    const Extents<3> tile{up_to(extents[0]), up_to(extents[1]), up_to(extents[2])};
    std::vector<std::uint8_t> visits(static_cast<std::size_t>(extents.product()));
    for (Index number = 0; number < extents.product(); ++number) {
      Extents<3> corner;
      Extents<3> sizes;
      const Index within = suri::detail::find_tile(&extents[0], &tile[0], 3, number, &corner[0], &sizes[0]);
      const auto at = suri::detail::index_at(sizes, within);
      CountVisit<3>{extents, 0, visits.data()}(corner[0] + at[0], corner[1] + at[1], corner[2] + at[2]);
    }
    REQUIRE(std::ranges::count(visits, 1) == extents.product());
  }
}

TEST_CASE("a large box is tiled in whole rows, and a small one is not") {
  Extents<3> tile;
  const Extents<3> large{400, 400, 400};
  REQUIRE(suri::detail::choose_cache_tile(&large[0], 3, &tile[0]));
  CHECK((tile[0] > 8 && tile[1] < 100 && tile[2] == 400));
  const Extents<3> small{4000, 100, 100};
  CHECK(!suri::detail::choose_cache_tile(&small[0], 3, &tile[0]));
}

#if defined(__x86_64__) && !defined(__FMA__)

struct MultiplyAdd {
  SURI_FN float operator()(float a, float b) const { return a * b + a; }
};

/// g++ 12.2 would fuse this into vfmaddsub, even with -ffp-contract=off.
struct MultiplyPairs {
  SURI_FN void operator()(Index i, View<const float> z, View<const float> w, View<float> out) const {
    const float real = z[2 * i] * w[2 * i] - z[2 * i + 1] * w[2 * i + 1];
    const float imag = z[2 * i] * w[2 * i + 1] + z[2 * i + 1] * w[2 * i];
    out[2 * i] = real;
    out[2 * i + 1] = imag;
  }
  SURI_FN void operator()(Index /*segment*/, Index i, View<const float> z, View<const float> w,
                          View<float> out) const {
    (*this)(i, z, w, out);
  }
};

struct Square {
  SURI_FN float operator()(float a) const { return a * a; }
};

TEST_CASE("no vector width contracts a product and a sum") {
  constexpr Index size = 20'006;
  std::mt19937 random{3};  // NOLINT(*-msc*, *-random-generator-seed)
  std::vector<float> values(2 * size);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>{-1, 1}(random); });
  const View<const float> a{values.data(), size};
  const View<const float> b{values.data() + size, size};
  std::vector<float> results(size);
  std::vector<float> expected(size);
  const View<float> out{results.data(), size};
  const CpuStream stream;

  suri::transform(stream, a, b, out, MultiplyAdd{});
  std::transform(a.data(), a.data() + size, b.data(), expected.begin(), MultiplyAdd{});
  stream.synchronize();
  CHECK((results == expected));

  suri::for_each(stream, size / 2, MultiplyPairs{}, a, b, out);
  for (Index i = 0; i < size / 2; ++i) MultiplyPairs{}(i, a, b, {expected.data(), size});
  stream.synchronize();
  CHECK((results == expected));

  std::ranges::fill(results, 0.F);
  const Index offsets[]{0, 77, 78, size / 2};
  suri::segmented_for_each(stream, suri::indices(size / 2), View<const Index>{offsets, 4}, MultiplyPairs{}, a,
                           b, out);
  stream.synchronize();
  CHECK((results == expected));

  suri::transform_reduce_axes(stream, View<const float, 2>{values.data(), {2, size}}, 0, out, 0.F, suri::plus,
                              Square{});
  for (Index i = 0; i < size; ++i) expected[i] = a[i] * a[i] + b[i] * b[i];
  stream.synchronize();
  CHECK((results == expected));
}

#endif

}  // namespace
}  // namespace cpu_loops
