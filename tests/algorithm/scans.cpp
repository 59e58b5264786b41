// Scans and copy_if.
#include <numeric>

#include "algorithm/cases.hpp"
#include "support/affine.hpp"

template <int Words>
struct Wide {
  SURI_FN explicit Wide(std::uint64_t value) { words[0] = value; }
  template <int Fewer>
    requires(Fewer < Words)
  SURI_FN Wide(const Wide<Fewer>& other) : Wide{other.words[0]} {}  // NOLINT(*-explicit-*)
  SURI_FN friend Wide operator+(const Wide& x, const Wide& y) { return Wide{x.words[0] + y.words[0]}; }
  friend bool operator==(const Wide&, const Wide&) = default;

  std::uint64_t words[Words]{};
};

namespace {

struct IsKept {
  int below;
  SURI_FN bool operator()(int value) const { return value < below; }
  SURI_FN bool operator()(const Triple& value) const { return value.a < static_cast<unsigned>(below); }
};

struct IsKeptAt {
  SURI_FN bool operator()(Index i) const { return is_kept(values[i - first]); }

  View<const int> values;
  Index first;
  IsKept is_kept;
};

template <class T, class Op, class MakeValues>
void check_scans(T init, Op op, MakeValues make_values) {
  const Stream stream;
  for (const auto [size, in_offset, out_offset, seed] :
       awkward_cases(1'600'000 / suri::min<Index>(sizeof(T), 8))) {
    CAPTURE(sizeof(T), size, in_offset, out_offset);
    const std::vector<T> values = make_values(size, seed);
    std::vector<T> expected = values;
    Padded<T> in{stream, values, in_offset};
    Padded<T> out{stream, values, out_offset};

    suri::inclusive_scan(stream, in.view(), out.view(), op);
    std::inclusive_scan(values.begin(), values.end(), expected.begin(), op);
    CHECK(first_difference(out.values(), expected) == -1);

    suri::exclusive_scan(stream, in.view(), in.view(), init, op);
    std::exclusive_scan(values.begin(), values.end(), expected.begin(), init, op);
    CHECK(first_difference(in.values(), expected) == -1);

    std::vector<T> longer = values;
    longer.push_back(op(init, init));
    Padded<T> offsets{stream, longer, out_offset};
    suri::exclusive_scan(stream, offsets.view().subview(0, size), offsets.view(), init, op);
    expected.push_back(size == 0 ? init : op(expected.back(), values.back()));
    CHECK(first_difference(offsets.values(), expected) == -1);
  }
}

template <class T>
void check_sums() {
  check_scans(T(5), suri::plus, [](Index size, unsigned seed) { return random_values<T>(size, seed, 30); });
}

template <class T>
void check_copy_if() {
  const Stream stream;
  for (const auto [size, in_offset, out_offset, seed] : awkward_cases()) {
    const IsKept is_kept{std::array{0, 1, 50, 100}[seed % 4]};
    CAPTURE(sizeof(T), size, in_offset, out_offset, is_kept.below);
    const std::vector<T> values = random_values<T>(size, seed);
    std::vector<T> passing;
    std::ranges::copy_if(values, std::back_inserter(passing), is_kept);
    std::vector<T> expected(std::array{size, size / 3, Index{0}, size, size + 5}[seed % 5], T(101));
    Padded<T> in{stream, values, in_offset};
    Padded<T> out{stream, expected, out_offset};
    const Index count = suri::copy_if(stream, in.view(), out.view(), is_kept).get();
    CHECK(count == std::ssize(passing));
    std::copy_n(passing.begin(), std::min(passing.size(), expected.size()), expected.begin());
    CHECK(first_difference(out.values(), expected) == -1);
  }
}

}  // namespace

DEVICE_TEST("scans agree with the standard library's") {
  check_sums<std::uint8_t>();
  check_sums<float>();
  check_sums<Triple>();
}

DEVICE_TEST("scans keep the order of operands") {
  check_scans(Affine{3, 4}, Compose{}, [](Index size, unsigned /*seed*/) { return random_affines(size); });
}

DEVICE_TEST("scans of large values into others look back with part of a warp") {
  const Stream stream;
  // A tile is 32 values, and a look-back takes in up to 32 tiles at a time.
  const std::vector<Wide<40>> values = random_values<Wide<40>>(32 * 70 + 5, 1);
  Buffer<Wide<48>> sums{stream, values.size()};
  suri::exclusive_scan(stream, upload(stream, values), sums, Wide<48>{0});
  std::vector<Wide<48>> expected(values.size(), Wide<48>{0});
  std::vector<Wide<48>> found = expected;
  std::exclusive_scan(values.begin(), values.end(), expected.begin(), Wide<48>{0});
  suri::copy(stream, sums, found);
  CHECK(first_difference(found, expected) == -1);
}

DEVICE_TEST("a scan runs in the common type of input and output") {
  const Stream stream;
  Buffer<Index> offsets{stream, 20'000};
  suri::exclusive_scan(stream, upload(stream, std::vector(20'000, INT32_MAX)), offsets, 0);
  CHECK(download(stream, offsets).back() == Index{19'999} * INT32_MAX);
}

DEVICE_TEST("a scan of 2^28 float ones ends exactly", "[large]") {
  const Stream stream;
  const Index count = past_float_precision();
  Buffer<float> values{stream, count};
  suri::fill(stream, values, 1);
  suri::inclusive_scan(stream, values, values);
  CHECK(download(stream, values.subview(count - 1, 1))[0] == static_cast<float>(count));
  const Index past_half = count / 2 + 64;
  CHECK(download(stream, values.subview(past_half - 1, 1))[0] == static_cast<float>(past_half));
}

DEVICE_TEST("copy_if agrees with the standard library's") {
  check_copy_if<std::uint8_t>();
  check_copy_if<int>();
  check_copy_if<Triple>();
}

DEVICE_TEST("copy_if lists indices") {
  const Stream stream;
  for (const auto [size, in_offset, out_offset, seed] : awkward_cases(1'500'000)) {
    const IsKept is_kept{std::array{0, 100, 1, 50}[seed % 4]};
    CAPTURE(size, in_offset, out_offset, is_kept.below);
    const std::vector<int> values = random_values<int>(size, seed);
    const Buffer<int> in = upload(stream, values);
    const Index first = 8 - in_offset;
    std::vector<int> expected(seed % 3 == 0 ? size / 3 : size, -99);
    Padded<int> out{stream, expected, out_offset};
    const auto found = suri::copy_if(stream, suri::indices(suri::Bounds<1>{{first}, {first + size}}),
                                     out.view(), IsKeptAt{in, first, is_kept});
    Index count = 0;
    for (Index i = 0; i < size; ++i) {
      if (is_kept(values[i]) && count++ < std::ssize(expected))
        expected[count - 1] = static_cast<int>(first + i);
    }
    CHECK(found.get() == count);
    CHECK(first_difference(out.values(), expected) == -1);
  }
}

DEVICE_TEST("copy_if refuses an output whose type cannot hold the indices") {
  const Stream stream;
  const Buffer<int> zeros = upload(stream, std::vector(257, 0));
  const IsKeptAt all{zeros, 0, {1}};
  Buffer<std::uint8_t> out{stream, 256};
  CHECK(suri::copy_if(stream, suri::indices(256), out, all).get() == 256);
  CHECK(download(stream, out).back() == 255);
  CHECK_ERROR(invalid_argument, "the index 256", suri::copy_if(stream, suri::indices(257), out, all));
  CHECK_ERROR(invalid_argument, "the index -1",
              suri::copy_if(stream, suri::indices(suri::Bounds<1>{{-1}, {1}}), out, all));
}

DEVICE_TEST("copy_if can leave its count on the device") {
  const Stream stream;
  Buffer<int> out{stream, 4};
  Buffer<int> count{stream, 1};
  suri::copy_if(stream, upload(stream, std::vector{1, 9, 2, 9}), out, IsKept{5}, suri::into(count));
  CHECK(download(stream, count)[0] == 2);
  CHECK(download(stream, out.subview(0, 2)) == std::vector{1, 2});
}

DEVICE_TEST("scans and copy_if refuse unequal lengths and overlap") {
  const Stream stream;
  Buffer<float> values = upload(stream, std::vector(10, 1.F));
  Buffer<int> numbers{stream, 10};
  CHECK_ERROR(invalid_argument, "{4} and {5}",
              suri::inclusive_scan(stream, values.subview(0, 4), values.subview(5, 5)));
  CHECK_ERROR(invalid_argument, "overlap in part",
              suri::exclusive_scan(stream, values.subview(0, 9), values.subview(1, 9), 0.F));
  CHECK_ERROR(invalid_argument, "{3} and {5}",
              suri::exclusive_scan(stream, values.subview(0, 3), values.subview(5, 5), 0.F));
  CHECK_ERROR(invalid_argument, "overlap",
              suri::exclusive_scan(stream, values.subview(4, 4), values.subview(0, 5), 0.F));
  CHECK_ERROR(invalid_argument, "overlap",
              suri::exclusive_scan(stream, values.subview(1, 4), values.subview(0, 5), 0.F));
  CHECK_ERROR(invalid_argument, "overlap", suri::copy_if(stream, numbers, numbers, IsKept{1}));
  CHECK(download(stream, values) == std::vector(10, 1.F));
}
