// Views of foreign memory, which need no device.
#include <array>
#include <numeric>

#include "support/suite.hpp"

static_assert(std::is_trivially_copyable_v<View<int, 4>>);
static_assert(std::is_convertible_v<View<int, 2>, View<const int, 2>> &&
              !std::is_constructible_v<View<int, 2>, View<const int, 2>>);
static_assert(!std::is_constructible_v<View<int>, std::vector<int>> &&
              !std::is_constructible_v<View<int>, const std::vector<int>&>);

namespace {

struct Numbers {
  Numbers() { std::iota(values.begin(), values.end(), 0); }
  std::array<int, 1000> values{};
  int* data = values.data();
};

}  // namespace

TEST_CASE_METHOD(Numbers, "the last index of a view is the fastest") {
  CHECK(View<int>{data, 10U}[7] == 7);
  CHECK(View<int, 2>{data, {3, 10}}(2, 7) == 27);
  CHECK(View<int, 3>{data, {10, 10, 10}}(1, 2, 3) == 123);
  const View<const int, 4> four = View<int, 4>{data, {2, 3, 4, 5}, {300, 100, 10, 1}};
  CHECK(four(1, 2, 3, 4) == 534);
  CHECK(four[1][2][3][4] == 534);
  CHECK(four.size() == 120);
  CHECK_FALSE(four.is_contiguous());
}

TEST_CASE_METHOD(Numbers, "a sub-view keeps its parent's pitch and stays within it") {
  const View<int, 2> whole{data, {10, 10}};
  const View<int, 2> part = whole.subview({2, 3}, {4, 5});
  CHECK(part(1, 1) == 34);
  CHECK(part.subview({3, 4}, {1, 1})(0, 0) == 57);
  CHECK(whole.subview({10, 0}, {0, 10}).empty());
  CHECK(whole.subview({2, 0}, {3, 10}).flat()[29] == 49);
  CHECK_ERROR(invalid_argument, "gaps", part.flat());
  CHECK_ERROR(invalid_argument, "{4, 5} at {1, 0} is not within {4, 5}", part.subview({1, 0}, {4, 5}));
  CHECK_ERROR(invalid_argument, "{-1, 0}", part.subview({-1, 0}, {1, 1}));
  CHECK_ERROR(invalid_argument, "{1, -1}", part.subview({0, 0}, {1, -1}));
  CHECK_ERROR(invalid_argument, "not within", part.subview({INT64_MAX, 0}, {INT64_MAX, 1}));
}

TEST_CASE_METHOD(Numbers, "a view of a bad pointer or shape is an error") {
  CHECK_ERROR(invalid_argument, "null", View<int>{nullptr, 1});
  CHECK_ERROR(invalid_argument, "{-3}", View<int>{data, -3});
  CHECK_ERROR(invalid_argument, "overflow", View<int>{data, SIZE_MAX / 4});
  CHECK_ERROR(invalid_argument, "strides {4, 1}", View<int, 2>{data, {2, 5}, {4, 1}});
  CHECK_ERROR(invalid_argument, "strides {10, 2}", View<int, 2>{data, {2, 5}, {10, 2}});
  CHECK_ERROR(invalid_argument, "strides {-5, 1}", View<int, 2>{data, {2, 5}, {-5, 1}});
  CHECK_ERROR(invalid_argument, "overflow", View<int, 2>{data, {4, 5}, {INT64_MAX / 2, 1}});
  CHECK_ERROR(invalid_argument, "aligned",
              View<int>{reinterpret_cast<int*>(reinterpret_cast<char*>(data) + 1), 1});
  CHECK(View<int>{nullptr, 0}.empty());
}

TEST_CASE_METHOD(Numbers, "views convert from and to std::span") {
  const View<int> view = std::span{values}.subspan(10, 5);
  const std::span<const int> span = view.subview(1, 3);
  CHECK(view.size() == 5);
  CHECK(span.size() == 3);
  CHECK(span.back() == 13);
}
