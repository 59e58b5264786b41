// The algorithms on NaNs, on mixes of number types, and on types that opt in to devices.
#include <limits>
#include <numeric>
#include <suri/algorithm/sort.hpp>
#include <suri/kernel/half.hpp>

#include "algorithm/cases.hpp"

/// Like Eigen's vectors, it has copy operations of its own and a constructor that sets nothing.
struct Vector {
  SURI_FN Vector() {}  // NOLINT(*-equals-default, *-member-init)
  SURI_FN explicit Vector(std::uint64_t seed) : x{static_cast<int>(seed)}, y{1} {}
  SURI_FN Vector(const Vector& other) : x{other.x}, y{other.y} {}  // NOLINT(*-equals-default)
  // NOLINTNEXTLINE(*-self-assignment, cert-oop54-cpp)
  SURI_FN Vector& operator=(const Vector& other) { return x = other.x, y = other.y, *this; }
  SURI_FN friend Vector operator+(Vector a, const Vector& b) { return a.x += b.x, a.y += b.y, a; }
  SURI_FN friend bool operator<(const Vector& a, const Vector& b) { return a.x < b.x; }
  friend bool operator==(const Vector&, const Vector&) = default;

  int x, y;
};

using Best = std::pair<float, int>;

template <>
inline constexpr bool suri::is_device_copyable<Vector> = true;
template <>
inline constexpr bool suri::is_device_copyable<Best> = true;

namespace {

using suri::Bfloat16;
using suri::Half;

struct Larger {
  SURI_FN Best operator()(const Best& a, const Best& b) const { return a.first < b.first ? b : a; }
};

struct IsBelow {
  SURI_FN bool operator()(const Vector& value) const { return value < bound; }

  Vector bound;
};

template <class T>
void check_nan_extremes() {
  const Stream stream;
  for (const Index size : {1, 3, 1000, 30'000}) {
    for (const Index at : {Index{0}, size / 3, size - 1}) {
      CAPTURE(sizeof(T), size, at);
      std::vector<T> values = random_values<T>(size, 3);
      values[at] = T(std::numeric_limits<float>::quiet_NaN());
      Buffer<T> in = upload(stream, values);
      const auto is_nan = [](T value) { return std::isnan(static_cast<double>(value)); };
      CHECK(is_nan(suri::reduce(stream, in, T(0), suri::maximum).get()));
      CHECK(is_nan(suri::reduce(stream, in, T(0), suri::minimum).get()));
      suri::inclusive_scan(stream, in, in, suri::maximum);
      CHECK(std::ranges::count_if(download(stream, in), is_nan) == size - at);
    }
  }
}

template <class T>
void check_float16_sums() {
  const Stream stream;
  Buffer<T> values{stream, 20'480};
  HostBuffer<T> placed{1};
  suri::fill(stream, values, T{1});
  suri::reduce(stream, values, suri::into(placed));
  const T sum = suri::reduce(stream, values, T{0}).get();
  CHECK(float{sum} == 20'480);
  CHECK(float{placed[0]} == 20'480);
  suri::inclusive_scan(stream, values, values);
  int count = 0;
  CHECK(std::ranges::all_of(download(stream, values),
                            [&](T total) { return total.bits() == T{++count}.bits(); }));
  suri::reduce(stream, values.subview(0, 0), suri::into(placed), suri::maximum);
  stream.synchronize();
  CHECK(float{placed[0]} == -std::numeric_limits<float>::infinity());
}

}  // namespace

DEVICE_TEST("minimum and maximum give a NaN if any value is one") {
  check_nan_extremes<float>();
  check_nan_extremes<Half>();
  CHECK(std::signbit(suri::maximum(-0.0, 0.0)));
}

DEVICE_TEST("16-bit floats are summed in float") {
  check_float16_sums<Half>();
  check_float16_sums<Bfloat16>();
}

TEST_CASE("the running type holds all of the input's values") {
  using suri::detail::Common, suri::detail::Reduced, suri::detail::RunningType, std::is_same_v;
  STATIC_CHECK(is_same_v<Common<Half, int>, float>);
  STATIC_CHECK(is_same_v<Common<int, Half>, float>);
  STATIC_CHECK(is_same_v<Common<Bfloat16, Half>, float>);
  STATIC_CHECK(is_same_v<Common<double, Bfloat16, char>, double>);
  STATIC_CHECK(is_same_v<Common<std::int8_t, unsigned>, std::int64_t>);
  STATIC_CHECK(is_same_v<Common<std::int64_t, std::size_t>, std::int64_t>);
  STATIC_CHECK(is_same_v<Common<unsigned, int>, unsigned>);
  STATIC_CHECK(is_same_v<Reduced<suri::Plus, unsigned, int>, std::int64_t>);
  STATIC_CHECK(is_same_v<Reduced<suri::Plus, std::uint64_t, int>, std::uint64_t>);
  STATIC_CHECK(is_same_v<RunningType<suri::Plus, int, float>, double>);
  STATIC_CHECK(is_same_v<RunningType<Larger, Half, Half>, Half>);
}

DEVICE_TEST("a start value or an output of another type costs the input no range or fraction") {
  const Stream stream;
  CHECK(suri::reduce(stream, upload(stream, std::vector(3, Half{0.5F})), 0).get() == 1.5F);
  CHECK(suri::reduce(stream, upload(stream, std::vector{16'777'217, -16'777'216}), 0.F).get() == 1);
  const Buffer<int> numbers = upload(stream, std::vector{-5, 3});
  CHECK(suri::reduce(stream, numbers, 0U, suri::maximum).get() == 3);
  CHECK(suri::reduce(stream, numbers, SIZE_MAX, suri::minimum).get() == -5);
  const Buffer<unsigned> counts = upload(stream, std::vector{7U, 4'000'000'000U});
  CHECK(suri::reduce(stream, counts, -1, suri::maximum).get() == 4'000'000'000U);
  CHECK_ERROR(invalid_argument, "which is unsigned", suri::reduce(stream, counts, -1, suri::minimum).get());
  Buffer<int> floors{stream, 3};
  suri::inclusive_scan(stream, upload(stream, std::vector(3, Half{0.75F})), floors);
  CHECK(download(stream, floors) == std::vector{0, 1, 2});
  suri::inclusive_scan(stream,
                       upload(stream, std::vector{Half{-60'000}, std::numeric_limits<Half>::infinity(),
                                                  -std::numeric_limits<Half>::infinity()}),
                       floors);
  CHECK(download(stream, floors) == std::vector{-60'000, INT32_MAX, 0});
}

DEVICE_TEST("a type that opts in works in every algorithm") {
  const Stream stream;
  constexpr Index size = 13'001;
  std::vector<Vector> values = random_values<Vector>(size, 1);
  std::vector<Vector> expected(size);
  Buffer<Vector> in = upload(stream, values);
  Buffer<Vector> out{stream, size};

  suri::inclusive_scan(stream, in, out);
  std::inclusive_scan(values.begin(), values.end(), expected.begin());
  CHECK(first_difference(download(stream, out), expected) == -1);
  HostBuffer<Vector> placed{1};
  suri::reduce(stream, in, suri::into(placed));
  CHECK(suri::reduce(stream, in, Vector{0}).get() == Vector{0} + expected.back());
  CHECK(placed[0] == expected.back());

  suri::transform(stream, in, in, out, suri::plus);
  CHECK(download(stream, out).back() == values.back() + values.back());
  CHECK(suri::copy_if(stream, in, out, IsBelow{Vector{9}}).get() ==
        std::ranges::count_if(values, IsBelow{Vector{9}}));

  std::vector<int> keys;
  for (const Vector& value : values) keys.push_back(value.x);
  suri::copy(stream, in, out);
  suri::sort_by_key(stream, upload(stream, keys), out);
  suri::sort(stream, in);
  std::ranges::stable_sort(values, std::less<>{});
  CHECK(first_difference(download(stream, in), values) == -1);
  CHECK(first_difference(download(stream, out), values) == -1);

  const std::vector<Best> pairs{{1, 0}, {4, 1}, {4, 2}, {2, 3}};
  CHECK(suri::reduce(stream, upload(stream, pairs), Best{0, -1}, Larger{}).get().second == 1);
}

DEVICE_TEST("a kernel may capture a type that opts in") {
  const Stream stream;
  Buffer<int> out{stream, 1};
  const Vector shift{41};
  suri::for_each(stream, 1, [=] SURI_FN(Index i, View<int> to) { to[i] = shift.x + shift.y; }, out);
  CHECK(download(stream, out)[0] == 42);
}
