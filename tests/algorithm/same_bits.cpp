// Sums and scans of floats give the same bits on every backend.
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <suri/kernel/complex.hpp>

#include "algorithm/cases.hpp"
#include "support/affine.hpp"

namespace {

/// Of both signs and many magnitudes, so that any other order rounds differently.
template <class T>
std::vector<T> rough_values(Index count, unsigned seed) {
  std::minstd_rand random{seed + 1};
  std::vector<T> values(count);
  for (T& value : values) {
    const auto fraction = static_cast<T>(static_cast<int>(random() % 2'000'001) - 1'000'000) / T{997};
    value = std::ldexp(fraction, static_cast<int>(random() % 12));
  }
  return values;
}

/// The order that the manual gives.
template <class T>
T pairwise_sum(std::span<const T> values) {
  if (values.size() == 1) return values[0];
  const std::size_t left = std::bit_floor(values.size() - 1);
  return pairwise_sum(values.first(left)) + pairwise_sum(values.subspan(left));
}

template <class T>
T sum_from(T init, const std::vector<T>& values) {
  return values.empty() ? init : init + pairwise_sum<T>(values);
}

/// FNV-1a.
template <class T>
std::uint64_t hash_of(const std::vector<T>& values, std::uint64_t hash = 0xcbf2'9ce4'8422'2325) {
  for (const std::byte byte : std::as_bytes(std::span{values}))
    hash = (hash ^ static_cast<std::uint64_t>(byte)) * 0x100'0000'01b3;
  return hash;
}

struct ElementAt {
  template <class T>
  SURI_FN T operator()(Index i, View<T> values) const {
    return values[i];
  }
  template <class T>
  SURI_FN T operator()(Index y, Index x, View<T, 2> values) const {
    return values(y, x);
  }
};

template <class T>
void check_same_sums() {
  const Stream stream;
  HostBuffer<T> placed{1};
  for (const auto [size, in_offset, out_offset, seed] : awkward_cases(3'000'000)) {
    CAPTURE(sizeof(T), size, in_offset);
    const std::vector<T> values = rough_values<T>(size, seed);
    const T expected = sum_from(T{0.5}, values);
    Padded<T> in{stream, values, in_offset};
    suri::reduce(stream, in.view(), suri::into(placed, T{0.5}));
    CHECK(suri::reduce(stream, in.view(), T{0.5}).get() == expected);
    CHECK(placed[0] == expected);
    CHECK(suri::transform_reduce(stream, suri::indices(size), T{0.5}, suri::plus, ElementAt{}, in.view())
              .get() == expected);
  }
}

/// Of a sum and both scans at each size.
template <class T>
std::uint64_t hash_of_results(std::initializer_list<Index> sizes, Index offset) {
  const Stream stream;
  std::uint64_t hash = 0;
  for (const Index size : sizes) {
    const std::vector<T> values = rough_values<T>(size, 7);
    Padded<T> in{stream, values, offset};
    Padded<T> out{stream, values, 2 * offset};
    hash = hash_of(std::vector{suri::reduce(stream, in.view(), T{1}).get()}, hash);
    suri::inclusive_scan(stream, in.view(), out.view());
    hash = hash_of(out.values(), hash);
    suri::exclusive_scan(stream, in.view(), in.view(), T{1});
    hash = hash_of(in.values(), hash);
  }
  return hash;
}

}  // namespace

DEVICE_TEST("float sums follow the pairwise order at any size and alignment") {
  check_same_sums<float>();
  check_same_sums<double>();
}

DEVICE_TEST("a sum over bounds of rank 3 crosses the ends of rows and planes in order") {
  const Stream stream;
  for (const Index width : {127, 128, 129, 255, 256, 257, 700}) {
    CAPTURE(width);
    const suri::Extents<3> extents{scaled(23, 5), 3, width};
    const std::vector<float> values = rough_values<float>(extents.product(), 9);
    const auto in = upload(stream, values);
    const suri::Bounds<3> bounds{{-2, 1, 5}, {extents[0] - 2, 4, width + 5}};
    const auto at = []
        SURI_FN(Index z, Index y, Index x, View<const float, 3> cells) { return cells(z + 2, y - 1, x - 5); };
    CHECK(suri::transform_reduce(stream, suri::indices(bounds), 0.F, suri::plus, at,
                                 in.view().reshaped(extents))
              .get() == sum_from(0.F, values));
  }
}

DEVICE_TEST("gaps and shapes do not change a sum's bits") {
  const Stream stream;
  for (const auto& [rows, width] : {std::pair{1, 5}, {3001, 3}, {300, 257}, {7, 9001}}) {
    CAPTURE(rows, width);
    const std::vector<float> values = rough_values<float>(Index{rows} * width, rows);
    Buffer<float, 2> cells{stream, {rows, width + 3}};
    const auto window = cells.subview({0, 1}, {rows, width});
    suri::copy(stream, values, window);
    CHECK(suri::reduce(stream, window, 0.F).get() == sum_from(0.F, values));
    CHECK(suri::transform_reduce(stream, suri::indices({rows, width}), 0.F, suri::plus, ElementAt{}, window)
              .get() == sum_from(0.F, values));
  }
}

DEVICE_TEST("a dot product rounds each product before it is added") {
  const Stream stream;
  const std::vector<float> a = rough_values<float>(20'011, 1);
  const std::vector<float> b = rough_values<float>(20'011, 2);
  std::vector<float> products(a.size());
  std::ranges::transform(a, b, products.begin(), suri::multiplies);
  const Buffer<float> first = upload(stream, a);
  const Buffer<float> second = upload(stream, b);
  for (const Index size : {2, 3, 4, 7, 100, 20'011}) {
    CHECK(suri::transform_reduce(stream, first.subview(0, size), second.subview(0, size), 0.F, suri::plus,
                                 suri::multiplies)
              .get() == pairwise_sum(std::span<const float>{products}.first(size)));
  }
}

DEVICE_TEST("a product of a complex and a real number is rounded before it is added") {
  const Stream stream;
  const std::vector<float> parts = rough_values<float>(999, 3);
  std::vector<float> squares(parts.size());
  std::ranges::transform(parts, parts, squares.begin(), suri::multiplies);
  const auto square = [] SURI_FN(float x) { return suri::Complex<float>{x, 1} * x; };
  const auto sum =
      suri::transform_reduce(stream, upload(stream, parts), suri::Complex<float>{}, suri::plus, square);
  CHECK(sum.get().real() == pairwise_sum<float>(squares));
}

DEVICE_TEST("a reduction keeps the order of operands") {
  const Stream stream;
  for (const Index size : {Index{3}, Index{777}, scaled(1'000'003, 70'001)}) {
    const std::vector<Affine> maps = random_affines(size);
    CHECK(suri::reduce(stream, upload(stream, maps), Affine{3, 4}, Compose{}).get() ==
          std::accumulate(maps.begin(), maps.end(), Affine{3, 4}, Compose{}));
  }
}

DEVICE_TEST("sums and scans have the same hashes on every backend") {
  for (const Index offset : {0, 1}) {
    CHECK(hash_of_results<float>({1, 43, 45, 1500, 11'265, 400'001}, offset) == 0x9b13'800e'5b88'7bf0);
    CHECK(hash_of_results<double>({1, 21, 23, 1500, 5633, 200'001}, offset) == 0x9671'af2d'dfff'1347);
  }
}

DEVICE_TEST("scans of over 1024 tiles have the same hash on every backend") {
  CHECK(hash_of_results<double>({6'100'003}, 0) == 0x80e1'd513'5269'395c);
}

DEVICE_TEST("a float scan stays close to the exact sums") {
  const Stream stream;
  const Index size = scaled(4'000'000, 100'000);
  Buffer<float> values{stream, size};
  suri::fill(stream, values, 0.1F);
  suri::inclusive_scan(stream, values, values);
  double worst = 0;
  double count = 0;
  for (const float sum : download(stream, values))
    worst = std::max(worst, std::abs(sum / (++count * 0.1F) - 1));
  // Each of the additions in a run may round the same way.
  CHECK(worst < 64 * 0x1p-24);
}

DEVICE_TEST("a sum that is no number has the same bits on every backend") {
  const Stream stream;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  Buffer<float> values = upload(stream, std::vector{infinity, -infinity, 1.F});
  CHECK(std::bit_cast<unsigned>(suri::reduce(stream, values, 0.F).get()) == 0x7fc0'0000);
  suri::inclusive_scan(stream, values, values);
  CHECK(std::bit_cast<unsigned>(download(stream, values)[2]) == 0x7fc0'0000);
}
