// transform, reduce and transform_reduce.
#include <array>
#include <functional>
#include <limits>
#include <numeric>

#include "algorithm/cases.hpp"
#include "support/gate.hpp"

namespace {

struct SumOfThree {
  template <class T>
  SURI_FN T operator()(const T& a, const T& b, const T& c) const {
    return static_cast<T>(a + b + c);
  }
};

struct Halve {
  SURI_FN double operator()(int value) const { return value / 2.0; }
};

template <class T>
void check_transform_and_reduce() {
  const Stream stream;
  for (const auto [size, in_offset, out_offset, seed] : awkward_cases()) {
    CAPTURE(sizeof(T), size, in_offset, out_offset);
    const std::vector<T> a = random_values<T>(size, seed);
    const std::vector<T> b = random_values<T>(size, seed + 100);
    Padded<T> first{stream, a, in_offset};
    Padded<T> second{stream, b, out_offset};

    const auto sum = suri::reduce(stream, first.view(), T(7)).get();
    using Sum = std::remove_const_t<decltype(sum)>;
    CHECK(sum == std::accumulate(a.begin(), a.end(), Sum(7)));

    suri::transform(stream, first.view(), second.view(), first.view(), second.view(), SumOfThree{});
    std::vector<T> expected = a;
    for (Index i = 0; i < size; ++i) expected[i] = SumOfThree{}(a[i], b[i], a[i]);
    CHECK(first_difference(second.values(), expected) == -1);
  }
}

}  // namespace

DEVICE_TEST("transform and reduce agree with plain loops") {
  check_transform_and_reduce<std::uint8_t>();
  check_transform_and_reduce<int>();
  check_transform_and_reduce<double>();
  check_transform_and_reduce<Triple>();
}

DEVICE_TEST("transform and reduce work on views with gaps, and change types") {
  const Stream stream;
  const std::vector<int> values = random_values<int>(Index{9} * 50 * 70, 1);
  Buffer<int, 3> in{stream, {9, 50, 70}};
  Buffer<double, 3> out{stream, {7, 41, 65}};
  suri::copy(stream, values, in);
  const auto part = in.subview({1, 2, 3}, out.extents());
  suri::transform(stream, part, out, Halve{});

  std::vector<double> expected;
  for (Index z = 0; z < 7; ++z) {
    for (Index y = 0; y < 41; ++y) {
      for (Index x = 0; x < 65; ++x) expected.push_back(values[((z + 1) * 50 + y + 2) * 70 + x + 3] / 2.0);
    }
  }
  CHECK(first_difference(download(stream, out), expected) == -1);
  CHECK(suri::transform_reduce(stream, part, 0, suri::plus, Halve{}).get() ==
        std::accumulate(expected.begin(), expected.end(), 0.0));
  CHECK(suri::transform_reduce(stream, out, out, 0.0, suri::plus, suri::multiplies).get() ==
        std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
}

DEVICE_TEST("transform and reduce agree with plain loops on windows of any shape") {
  const Stream stream;
  std::mt19937 random{11};
  for (int round = 0; round < 40; ++round) {
    const auto below = [&](int end) { return 1 + random() % end; };
    const suri::Extents<4> shape{below(3), below(4), below(round % 8 == 0 ? 2000 : 9),
                                 below(1 << round % 10)};
    CAPTURE(shape[0], shape[1], shape[2], shape[3]);
    Buffer<int, 4> cells{stream, {shape[0], shape[1] + 1, shape[2] + 1, shape[3] + 1}};
    const auto window = cells.subview({0, 1, 0, 1}, shape);
    std::vector<int> values = random_values<int>(shape.product(), round);
    suri::fill(stream, cells, 0);
    suri::copy(stream, values, window);
    suri::transform(stream, window, window, window, suri::plus);
    for (int& value : values) value *= 2;
    CHECK(first_difference(download(stream, window), values) == -1);
    const Index sum = std::accumulate(values.begin(), values.end(), Index{0});
    CHECK(suri::reduce(stream, window, 0).get() == sum);
    CHECK(suri::reduce(stream, cells, 0).get() == sum);
  }
}

DEVICE_TEST("a reduction over indices calls its function once for each") {
  const Stream stream;
  CHECK(suri::reduce(stream, suri::indices(1000), 0).get() == 499'500);
  CHECK(suri::reduce(stream, suri::indices(0), 7).get() == 7);
  Buffer<int, 2> visits{stream, {700, 301}};
  suri::fill(stream, visits, 0);
  const auto visit = [] SURI_FN(Index y, Index x, View<int, 2> cells) { return ++cells(y, x) * y - x; };
  CHECK(suri::transform_reduce(stream, suri::indices({700, 301}), -5, suri::maximum, visit, visits).get() ==
        699);
  CHECK(std::ranges::count(download(stream, visits), 1) == visits.size());
}

DEVICE_TEST("a reduction needs no identity, and computes in the common type") {
  const Stream stream;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  CHECK(suri::reduce(stream, upload(stream, std::vector(10, infinity)), infinity, suri::minimum).get() ==
        infinity);
  CHECK(suri::reduce(stream, upload(stream, std::vector{-3, -1, -2}), INT32_MIN, suri::maximum).get() == -1);
  CHECK(suri::reduce(stream, upload(stream, std::vector{0.5, 0.25}), 0).get() == 0.75);
  CHECK(suri::reduce(stream, upload(stream, std::vector(3, INT32_MAX)), 0).get() == Index{3} * INT32_MAX);
}

DEVICE_TEST("a reduction into a place starts from its operator's identity") {
  const Stream stream;
  const auto result_of = [&]<class T>(const std::vector<T>& values, auto op) {
    Buffer<T> place{stream, 1};
    suri::reduce(stream, upload(stream, values), suri::into(place), op);
    return download(stream, place)[0];
  };
  CHECK(result_of(std::vector{5, 7}, suri::minimum) == 5);
  CHECK(result_of(std::vector{-5.0, -7.0}, suri::maximum) == -5);
  CHECK(result_of(std::vector{5, 7}, suri::multiplies) == 35);
  CHECK(result_of(std::vector<double>{}, suri::maximum) == -std::numeric_limits<double>::infinity());
}

DEVICE_TEST("sums of 32-bit integers are exact at both ends of their range") {
  const Stream stream;
  const auto check_sum = [&]<class T>(const std::vector<T>& values) {
    CHECK(suri::reduce(stream, upload(stream, values), Index{0}).get() ==
          std::accumulate(values.begin(), values.end(), Index{0}));
  };
  constexpr int size = 5'000'011;
  check_sum(std::vector(size, INT32_MIN));
  check_sum(std::vector(size, -1));
  check_sum(std::vector(size, UINT32_MAX));
  std::vector<int> mixed(size);
  std::ranges::generate(mixed, [random = std::mt19937{1}]() mutable { return static_cast<int>(random()); });
  check_sum(mixed);
}

DEVICE_TEST("2^28 float ones sum exactly", "[large]") {
  const Stream stream;
  const Index count = past_float_precision();
  Buffer<float> ones{stream, count + 1};
  suri::fill(stream, ones, 1);
  CHECK(suri::reduce(stream, ones.subview(0, count), 0.F).get() == static_cast<float>(count));
  CHECK(suri::reduce(stream, ones.subview(1, count), 0.F).get() == static_cast<float>(count));
}

DEVICE_TEST("counts go past 32 bits", "[large]") {
  need_full_scale();
  const Stream stream;
  constexpr Index two_to_31 = Index{1} << 31;
  Buffer<std::uint8_t> ones{stream, 2 * two_to_31 + 5};
  suri::fill(stream, ones, 1);
  for (const Index count : {two_to_31 - 1, two_to_31 + 5, 2 * two_to_31 + 5}) {
    CHECK(suri::reduce(stream, ones.subview(0, count), std::uint8_t{0}).get() ==
          static_cast<std::uint64_t>(count));
  }
}

DEVICE_TEST("windows of over 2^32 elements are filled, copied and reduced", "[large]") {
  need_full_scale();
  using Bytes = std::array<std::uint8_t, 3>;
  const Stream stream;
  constexpr Index rows = 65'600;
  constexpr Index width = 65'541;
  Buffer<std::uint8_t> memory{stream, rows * (width + 1)};
  const View<std::uint8_t, 2> window{memory.data(), {rows, width}, {width + 1, 1}, suri::MemoryKind::device};
  suri::fill(stream, memory, 100);
  suri::fill(stream, window, 2);
  CHECK(suri::reduce(stream, window, Index{0}).get() == 2 * window.size());

  // At odd addresses, these move a byte at a time.
  constexpr Index count = 716'000'001;
  const View<Bytes> triples{reinterpret_cast<Bytes*>(memory.data() + 1), count, suri::MemoryKind::device};
  suri::fill(stream, triples, {1, 2, 3});
  CHECK(download(stream, triples.subview(count - 1, 1))[0] == Bytes{1, 2, 3});
  CHECK(suri::reduce(stream, memory.subview(1, 3 * count), Index{0}).get() == 6 * count);
  const auto upper = window.subview({0, 0}, {rows / 2, width});
  const auto lower = window.subview({rows / 2, 0}, {rows / 2, width});
  suri::copy(stream, upper, lower);
  CHECK(suri::transform_reduce(stream, upper, lower, 0, suri::plus, std::not_equal_to{}).get() == 0);
}

TEST_CASE("a Divisor agrees with division") {
  std::mt19937 random{7};
  int wrong = 0;
  for (int round = 0; round < 100'000; ++round) {
    const auto value = std::max<std::uint32_t>(1, random() >> round % 32);
    const auto number = static_cast<std::uint32_t>(round % 3 == 0 ? UINT32_MAX - round % 7 : random());
    std::uint32_t quotient = number;
    const std::uint32_t rest = suri::detail::Divisor{value}.divide(quotient);
    wrong += quotient != number / value || rest != number % value ? 1 : 0;
  }
  CHECK(wrong == 0);
}

DEVICE_TEST("a reduction does not block, and its future and input may be dropped", "[spins]") {
  const Stream stream;
  CHECK(suri::reduce(stream, upload(stream, std::vector(100'000, 1)), 0).get() == 100'000);
  Gate gate{stream};
  static_cast<void>(suri::reduce(stream, upload(stream, std::vector(100'000, 1)), 0));
  auto future = suri::reduce(stream, upload(stream, std::vector(100'000, 2)), 0);
  CHECK_FALSE(future.is_done());
  gate.open();
  CHECK(future.get(suri::Wait::sleep) == 200'000);
  const auto moved = std::move(future);
  CHECK(moved.get() == 200'000);
  CHECK_ERROR(invalid_state, "moved from", future.get());  // NOLINT(*-use-after-move, *.Move)
}

DEVICE_TEST("an error left by other code is not blamed on a reduction", "[errors]") {
  const Stream stream;
  CHECK(Api::set_device(-1) != Api::success);
  CHECK(suri::reduce(stream, suri::indices(1000), 0).get() == 499'500);
  Api::clear_last_error();
}

DEVICE_TEST("transform refuses unequal shapes and partial overlap") {
  const Stream stream;
  Buffer<int> values = upload(stream, std::vector(10, 1));
  const auto add = [&](View<int> a, View<int> b, View<int> out) {
    suri::transform(stream, a, b, out, suri::plus);
  };
  CHECK_ERROR(invalid_argument, "{4} and {5}",
              add(values.subview(0, 4), values.subview(0, 4), values.subview(5, 5)));
  CHECK_ERROR(invalid_argument, "{4} and {3}",
              add(values.subview(0, 4), values.subview(0, 3), values.subview(5, 4)));
  CHECK_ERROR(invalid_argument, "overlap in part",
              add(values.subview(0, 9), values.subview(1, 9), values.subview(1, 9)));
  CHECK_ERROR(invalid_argument, "has 10", suri::into(values));
  CHECK(download(stream, values) == std::vector(10, 1));
}
