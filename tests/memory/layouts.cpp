// Layouts, and the views that are made from others. None of it needs a device.
#include "support/random_view.hpp"
#include "support/suite.hpp"

namespace layouts {
namespace {

using suri::BackendLayout;
using suri::ColumnMajor;
using suri::Extents;
using suri::RowMajor;
using suri::Strided;

template <class From, class To, int Rank = 2>
constexpr bool converts = std::is_convertible_v<View<int, Rank, From>, View<const int, Rank, To>>;
static_assert(converts<ColumnMajor, Strided> && converts<BackendLayout, Strided> &&
              converts<ColumnMajor, RowMajor, 1>);
static_assert(!converts<ColumnMajor, RowMajor> && !converts<Strided, RowMajor, 1>);
static_assert(!converts<BackendLayout, RowMajor> && !converts<BackendLayout, ColumnMajor>);
static_assert(std::ranges::forward_range<View<int, 1, Strided>> &&
              !std::ranges::contiguous_range<View<int, 1, Strided>>);
static_assert(std::is_convertible_v<suri::Buffer<int, 2, ColumnMajor>&, View<const int, 2, Strided>> &&
              std::is_convertible_v<suri::Buffer<int, 2, RowMajor>, suri::Buffer<int, 2>>);

template <class Layout, int Rank, int Axis>
using Slice = typename decltype(View<int, Rank, Layout>{}.template slice<Axis>(0))::Layout;
static_assert(std::is_same_v<Slice<RowMajor, 3, 1>, RowMajor> &&
              std::is_same_v<Slice<RowMajor, 3, 2>, Strided>);
static_assert(std::is_same_v<Slice<ColumnMajor, 3, 2>, ColumnMajor> &&
              std::is_same_v<Slice<ColumnMajor, 3, 0>, Strided>);
static_assert(std::is_same_v<Slice<BackendLayout, 2, 0>, Slice<BackendLayout, 2, 1>>);

/// Each element holds its own offset.
struct Offsets {
  Offsets() { std::iota(values.begin(), values.end(), 0); }
  std::vector<Index> values = std::vector<Index>(1 << 16);
  Index* data = values.data();
};

template <class Layout>
Index at(const View<Index, 3, Layout>& view, const Extents<3>& index) {
  return view(index[0], index[1], index[2]);
}

/// Whether some strides give those offsets to the indices of the extents.
bool are_evenly_spaced(const std::vector<Index>& offsets, const Extents<3>& extents) {
  Extents<3> strides;
  Index number = 1;
  for (int d = 2; d >= 0; number *= extents[d--])
    strides[d] = extents[d] > 1 ? offsets[number] - offsets[0] : 0;
  Placement<3> placement{extents, strides};
  placement.origin = offsets[0];
  return placement.offsets() == offsets;
}

TEST_CASE_METHOD(Offsets, "indices are in the same order in every layout") {
  const View<Index, 3, ColumnMajor> fortran{data, {10, 10, 7}};
  CHECK(fortran(1, 2, 3) == 321);
  CHECK(fortran[1][2][3] == 321);
  CHECK(fortran.slice<2>(3)(1, 2) == 321);
  CHECK(fortran.transposed()(3, 2, 1) == 321);
  CHECK(fortran.reshaped({100, std::size_t{7}})(21, 3) == 321);
  CHECK(fortran.flat()[321] == 321);
  CHECK(fortran.subview(suri::interior(fortran.extents()))(0, 1, 2) == 321);
  CHECK(fortran.subview(suri::interior(fortran.extents(), 4)).extents() == Extents{2, 2, 0});
  CHECK(fortran.subview(suri::interior(fortran.extents(), {0, 2, 3})).extents() == Extents{10, 6, 1});
  CHECK((suri::interior({4, 5U}).end == Extents{3, 4} && suri::interior(9, 2).first == Extents{2}));
  CHECK(std::ranges::equal(fortran[1][2].stepped(-3), std::vector{621, 321, 21}));
  CHECK(std::ranges::equal(View<Index, 1, Strided>{data + 7, 2, 0}, std::vector{7, 7}));
  CHECK(fortran.reshaped(700)[321] == 321);
  CHECK(View<Index, 6>{data, {2, 2, 2, 2, 2, 2}}(1, 0, 1, 1, 0, 0) == 0b101100);
  CHECK(View<Index, 6, ColumnMajor>{data, {2, 2, 2, 2, 2, 2}}(1, 0, 1, 1, 0, 0) == 0b001101);
  CHECK(View<Index, 2, BackendLayout>{data, {10, 10}}(1, 2) == (suri::BackendApi::is_gpu ? 21 : 12));
  CHECK(View<Index, 2, Strided>{data + 50, {3, 4}, {-10, 0}}(2, 3) == 30);
  CHECK(View<Index, 2, ColumnMajor>{View<Index, 2, Strided>{data, {3, 4}, {1, 10}}}(2, 3) == 32);
}

TEST_CASE_METHOD(Offsets, "slices, steps and permutations of random layouts name the right elements") {
  RandomBoxes random{15};
  for (int round = 0; round < 500; ++round) {
    const Placement<3> placement{random, random_extents<3>(random, 6)};
    const auto view = placement.in(data);
    Extents<3> steps;
    Extents<3> axes{0, 1, 2};
    for (int d = 0; d < 3; ++d) {
      steps[d] = random.between(1, 7) * (random.between(0, 1) == 0 ? 1 : -1);
      std::swap(axes[d], axes[static_cast<int>(random.between(0, d))]);
    }
    const auto stepped = view.stepped(steps);
    const auto permuted = view.permuted(axes);
    Index taken = 0;
    bool are_right = true;
    for (const auto& index : all_indices(placement.extents)) {
      const Index offset = placement.offset_of(index);
      Extents<3> moved;
      Extents<3> counted;
      bool is_taken = true;
      for (int d = 0; d < 3; ++d) {
        moved[d] = index[static_cast<int>(axes[d])];
        const Index distance = steps[d] > 0 ? index[d] : view.extent(d) - 1 - index[d];
        is_taken = is_taken && distance % steps[d] == 0;
        counted[d] = distance / std::abs(steps[d]);
      }
      taken += is_taken ? 1 : 0;
      are_right = are_right && at(permuted, moved) == offset &&
                  (!is_taken || at(stepped, counted) == offset) &&
                  view.slice(1, index[1])(index[0], index[2]) == offset &&
                  view.slice<2>(index[2]).transposed()(index[1], index[0]) == offset;
    }
    CAPTURE(round);
    REQUIRE((are_right && stepped.size() == taken));
  }
}

TEST_CASE_METHOD(Offsets, "a reshape works exactly if it needs no copy") {
  RandomBoxes random{16};
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    Extents<4> shape{1, 1, 1, 1};
    Extents<3> extents{1, 1, 1};
    for (Index factors = random.between(0, 4); factors > 0; --factors) {
      const Index factor = random.between(2, 3);
      shape[static_cast<int>(random.between(0, 3))] *= factor;
      extents[static_cast<int>(random.between(0, 2))] *= factor;
    }
    const Placement<4> placement{random, shape};
    CAPTURE(round);
    if (are_evenly_spaced(placement.offsets(), extents)) {
      const auto reshaped = placement.in(data).reshaped(extents);
      std::vector<Index> offsets;
      for (const auto& index : all_indices(extents)) offsets.push_back(at(reshaped, index));
      REQUIRE(offsets == placement.offsets());
    } else {
      CHECK_ERROR(invalid_argument, "needs a copy", placement.in(data).reshaped(extents));
      ++refused;
    }
  }
  CHECK((refused > 200 && refused < 1800));
}

TEST_CASE_METHOD(Offsets, "a view that cannot be made names the cause") {
  const View<Index, 2> matrix{data, {4, 6}};
  CHECK_ERROR(invalid_argument, "not column-major", View<Index, 2, ColumnMajor>{matrix});
  CHECK_ERROR(invalid_argument, "not column-major", View<Index, 2, ColumnMajor>{data, {4, 6}, {1, 3}});
  CHECK_ERROR(invalid_argument, "not row-major", View<Index>{matrix.slice<1>(0)});
  CHECK_ERROR(invalid_argument, "overflow", View<Index, 1, Strided>{data, 3, INT64_MIN / 16});
  CHECK_ERROR(invalid_argument, "no slice 6 along axis 1", matrix.slice<1>(6));
  CHECK_ERROR(invalid_argument, "along axis 2", matrix.slice(2, 0));
  CHECK_ERROR(invalid_argument, "steps {1, 0}", matrix.stepped({1, 0}));
  CHECK_ERROR(invalid_argument, "no permutation", matrix.permuted({1, 1}));
  CHECK_ERROR(invalid_argument, "reversed in dimension 1", matrix.subview(suri::Bounds{{0, 3}, {2, 2}}));
  CHECK_ERROR(invalid_argument, "halo {-1, -1}", suri::interior(matrix.extents(), -1));
  CHECK_ERROR(invalid_argument, "sizes differ", matrix.reshaped({5, 5}));
  CHECK_ERROR(invalid_argument, "negative", matrix.reshaped({-4, -6}));
  CHECK_ERROR(invalid_argument, "or a Strided view", matrix.subview({0, 0}, {4, 1}).reshaped({4}));
  CHECK_ERROR(invalid_argument, "out of order", matrix.permuted({1, 0}).flat());
  CHECK(matrix.stepped({INT64_MAX, INT64_MIN})(0, 0) == 5);
}

}  // namespace
}  // namespace layouts
