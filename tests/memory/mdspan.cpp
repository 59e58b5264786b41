// Conversions between views and mdspans, which need no device.
#include <array>
#include <numeric>
#include <suri/memory/mdspan.hpp>
#include <version>

#include "support/random_box.hpp"
#include "support/suite.hpp"

#if __cpp_lib_mdspan
#include <mdspan>
namespace md = std;
#define HAS_MDSPAN
#elif __has_include(<cuda/std/mdspan>)
#include <cuda/std/mdspan>
namespace md = cuda::std;
#define HAS_MDSPAN
#endif

#ifdef HAS_MDSPAN
namespace {

/// What a mapping of rank 2 has besides its offsets.
template <class Shape, class Policy>
struct MappingBase {
  using extents_type = Shape;
  using index_type = typename Shape::index_type;
  using size_type = typename Shape::size_type;
  using rank_type = typename Shape::rank_type;
  using layout_type = Policy;

  static constexpr bool is_always_strided() { return true; }
  static constexpr bool is_always_exhaustive() { return false; }
  static constexpr bool is_always_unique() { return true; }
  [[nodiscard]] const Shape& extents() const { return shape; }

  Shape shape;
};

/// C++26's padded layouts, as far as suri uses them. No toolchain of the tests has them yet.
template <class Shape, class Policy, std::size_t Padding, int Fastest>
struct PaddedMapping : MappingBase<Shape, Policy> {
  static constexpr std::size_t padding_value = Padding;

  explicit PaddedMapping(Shape shape, int padding = Padding == std::dynamic_extent ? 1 : int(Padding))
      : MappingBase<Shape, Policy>{shape}, pitch{(shape.extent(Fastest) + padding - 1) / padding * padding} {}
  [[nodiscard]] int stride(std::size_t d) const { return d == Fastest ? 1 : pitch; }
  [[nodiscard]] std::array<int, 2> strides() const { return {stride(0), stride(1)}; }
  int operator()(int y, int x) const { return y * stride(0) + x * stride(1); }

  int pitch;
};

template <std::size_t Padding>
struct layout_right_padded {
  template <class Shape>
  using mapping = PaddedMapping<Shape, layout_right_padded, Padding, 1>;
};

template <std::size_t Padding>
struct layout_left_padded {
  template <class Shape>
  using mapping = PaddedMapping<Shape, layout_left_padded, Padding, 0>;
};

/// Every other element, behind a header of three.
struct Interleaved {
  template <class Shape>
  struct mapping : MappingBase<Shape, Interleaved> {
    explicit mapping(Shape shape) : MappingBase<Shape, Interleaved>{shape} {}
    [[nodiscard]] int stride(std::size_t d) const { return d == 1 ? 2 : 2 * this->shape.extent(1); }
    int operator()(int y, int x) const { return 3 + y * stride(0) + x * stride(1); }
  };
};

template <class Policy, std::size_t Rank = 2>
using Span = md::mdspan<int, md::dextents<int, Rank>, Policy>;
using Plane = md::dextents<int, 2>;
using AnyPlane = View<int, 2, suri::Strided>;

template <class Policy, std::size_t Rank = 2>
using LayoutOf = typename decltype(suri::from_mdspan(std::declval<Span<Policy, Rank>>()))::Layout;
static_assert(std::is_same_v<LayoutOf<md::layout_right>, suri::RowMajor>);
static_assert(std::is_same_v<LayoutOf<layout_right_padded<4>>, suri::RowMajor>);
static_assert(std::is_same_v<LayoutOf<md::layout_left>, suri::ColumnMajor>);
static_assert(std::is_same_v<LayoutOf<layout_left_padded<4>>, suri::ColumnMajor>);
static_assert(std::is_same_v<LayoutOf<md::layout_left, 1>, suri::RowMajor>);
static_assert(std::is_same_v<LayoutOf<md::layout_stride>, suri::Strided>);
static_assert(std::is_same_v<LayoutOf<Interleaved>, suri::Strided>);

struct Elements {
  Elements() { std::iota(values.begin(), values.end(), 0); }
  std::array<int, 10000> values{};
  int* data = values.data();
};

/// Converts to the mdspan and back, and compares the addresses of all elements.
template <class Policy>
bool survives_round_trip(AnyPlane view) {
  const auto span = suri::to_mdspan<Span<Policy>>(view);
  const AnyPlane back = suri::from_mdspan(span);
  bool is_same = back.extents() == view.extents();
  for (int y = 0; y < view.extent(0); ++y) {
    for (int x = 0; x < view.extent(1); ++x)
      is_same =
          is_same && span.data_handle() + span.mapping()(y, x) == &view(y, x) && &back(y, x) == &view(y, x);
  }
  return is_same;
}

}  // namespace

TEST_CASE_METHOD(Elements, "views convert from and to an mdspan") {
  using Dense = Span<md::layout_right>;
  using Strided = md::mdspan<int, md::dextents<Index, 2>, md::layout_stride>;
  using Fixed = md::mdspan<int, md::extents<int, 3, 10>>;
  const View<int, 2> whole = suri::from_mdspan(Dense{data, 10, 10});
  const View<int, 2> part = whole.subview({2, 3}, {4, 5});
  CHECK(whole(4, 2) == 42);
  CHECK(suri::to_mdspan<Dense>(whole).mapping()(4, 2) == 42);
  const auto strided = suri::to_mdspan<Strided>(part);
  CHECK(strided.data_handle()[strided.mapping()(1, 1)] == 34);
  CHECK(suri::from_mdspan(strided)(3, 4) == 57);
  CHECK_ERROR(invalid_argument, "dimension 0", suri::to_mdspan<Dense>(part));
  CHECK_ERROR(invalid_argument, "dimension 0", suri::to_mdspan<Fixed>(whole));
  const Span<md::layout_left> columns{data, 10, 10};
  CHECK(suri::from_mdspan(columns)(4, 2) == 24);
  CHECK_ERROR(invalid_argument, "strides {1, 10}", suri::from_mdspan<suri::RowMajor>(columns));
  CHECK(suri::from_mdspan(Span<md::layout_left, 6>{data, 2, 2, 2, 2, 2, 2})(1, 0, 0, 0, 1, 1) == 49);
}

TEST_CASE_METHOD(Elements, "a layout_stride mdspan serves as a row-major view if its strides allow") {
  const View<int, 2> part = View<int, 2>{data, {10, 10}}.subview({2, 3}, {4, 5});
  const auto rows = suri::to_mdspan<Span<md::layout_stride>>(part);
  View<int, 2> view = suri::from_mdspan(rows);
  const View<const int, 2> constant = suri::from_mdspan(rows);
  const View<int, 2> braced{suri::from_mdspan(rows)};
  CHECK((view(1, 1) == 34 && constant(1, 1) == 34 && braced(1, 1) == 34));
  const auto columns = suri::to_mdspan<Span<md::layout_stride>>(part.transposed());
  CHECK_ERROR(invalid_argument, "strides {1, 10}", view = suri::from_mdspan(columns));
}

TEST_CASE_METHOD(Elements, "each mdspan layout takes exactly the views whose strides it can have") {
  RandomBoxes random{15};
  for (int round = 0; round < 3000; ++round) {
    const suri::Extents<2> extents{random.between(0, 4), random.between(0, 4)};
    const suri::Extents<2> strides{random.between(-2, 9), random.between(-2, 9)};
    const AnyPlane view{data + 5000, extents, strides};
    INFO(extents[0] << " x " << extents[1] << " with strides " << strides[0] << ", " << strides[1]);
    const auto has = [&](Index first, Index second) {
      return view.empty() ||
             ((extents[0] == 1 || strides[0] == first) && (extents[1] == 1 || strides[1] == second));
    };
    const auto check = [&](bool (*convert)(AnyPlane), bool fits) {
      if (fits) CHECK(convert(view));
      if (!fits) CHECK_ERROR(invalid_argument, "cannot have", convert(view));
    };
    check(survives_round_trip<md::layout_right>, has(extents[1], 1));
    check(survives_round_trip<md::layout_left>, has(1, extents[0]));
    check(survives_round_trip<layout_right_padded<4>>, has(4, 1));
    check(survives_round_trip<layout_right_padded<std::dynamic_extent>>,
          has(std::max(strides[0], extents[1]), 1));
    check(survives_round_trip<layout_left_padded<std::dynamic_extent>>,
          has(1, std::max(strides[1], extents[0])));
    check(survives_round_trip<Interleaved>, has(2 * extents[1], 2));

    const bool nests = extents[0] < 2 || extents[1] < 2 || strides[0] > strides[1] * (extents[1] - 1) ||
                       strides[1] > strides[0] * (extents[0] - 1);
    check(survives_round_trip<md::layout_stride>,
          has(std::max<Index>(strides[0], 1), std::max<Index>(strides[1], 1)) && nests);
  }
}

TEST_CASE_METHOD(Elements, "an mdspan's index type must hold the view's offsets") {
  using Small = md::mdspan<int, md::dextents<std::int8_t, 2>, md::layout_stride>;
  CHECK(suri::to_mdspan<Small>(View<int, 2>{data, {2, 27}, {100, 1}}).stride(0) == 100);
  CHECK_ERROR(invalid_argument, "index type", suri::to_mdspan<Small>(View<int, 2>{data, {2, 28}, {100, 1}}));
  CHECK_ERROR(invalid_argument, "index type", suri::to_mdspan<Small>(View<int, 2>{data, {0, 300}}));
}
#else
TEST_CASE("views convert from and to an mdspan") { SKIP("this toolchain has no mdspan"); }
#endif
