#include <numeric>
#include <suri/algorithm/prepared_offsets.hpp>
#include <suri/algorithm/segmented_for_each.hpp>
#include <suri/algorithm/segmented_reduce.hpp>
#include <suri/algorithm/segmented_scan.hpp>
#include <tuple>

#include "algorithm/cases.hpp"
#include "support/affine.hpp"
#include "support/random_offsets.hpp"

namespace segment_tests {
namespace {

std::vector<std::vector<int>> shapes() { return awkward_offsets(scaled(600'000, 20'000)); }

std::vector<float> random_floats(Index count) {
  std::vector<float> values = random_values<float>(count, 7, 1 << 20);
  for (float& value : values) value = value / 3 - 1000;
  return values;
}

/// The manual's order for floats, in plain loops.
float in_order(const float* values, Index count) {
  std::vector<float> totals;
  for (Index first = 0; first < count; first += 16)
    totals.push_back(
        std::accumulate(values + first + 1, values + std::min(first + 16, count), values[first]));
  for (std::size_t half = 1; half < totals.size(); half *= 2) {
    for (std::size_t i = 0; i + half < totals.size(); i += 2 * half) totals[i] += totals[i + half];
  }
  return totals[0];
}

template <class T, class F>
std::vector<T> for_each_segment(const std::vector<int>& offsets, F result_of) {
  std::vector<T> results;
  for (Index s = 0; s + 1 < std::ssize(offsets); ++s)
    results.push_back(result_of(s, offsets[s], offsets[s + 1]));
  return results;
}

DEVICE_TEST("a segment's float sum has the bits of the manual's order", "[segments]") {
  const Stream stream;
  for (const auto& offsets : shapes()) {
    CAPTURE(offsets.size(), offsets.back());
    const auto values = random_floats(offsets.back() + 3);
    const auto expected = for_each_segment<float>(offsets, [&](Index, int begin, int end) {
      return begin == end ? 0.5F : 0.5F + in_order(&values[begin], end - begin);
    });
    Padded<float> in{stream, values, 1};
    Padded<float> out{stream, std::vector<float>(expected.size(), -1), 3};
    suri::segmented_reduce(stream, in.view(), upload(stream, offsets), out.view(), 0.5F);
    CHECK(first_difference(out.values(), expected) == -1);
  }
}

struct Product {
  SURI_FN float operator()(float value, int column) const { return value * x[column]; }
  View<const float> x;
};

DEVICE_TEST("a sparse product is not fused, and takes operands of any layout", "[segments]") {
  const Stream stream;
  const auto x = random_floats(1000);
  const auto on_device = upload(stream, x);
  for (const auto& offsets : shapes()) {
    CAPTURE(offsets.size(), offsets.back());
    const auto values = random_floats(offsets.back());
    const auto columns = random_values<int>(offsets.back(), 3, 1000);
    std::vector<float> products(values.size());
    for (Index i = 0; i < std::ssize(values); ++i) products[i] = values[i] * x[columns[i]];
    auto expected = for_each_segment<float>(offsets, [&](Index, int begin, int end) {
      return begin == end ? 0 : in_order(&products[begin], end - begin);
    });
    std::ranges::reverse(expected);
    Buffer<float> y{stream, expected.size()};
    suri::segmented_transform_reduce(stream, upload(stream, values), upload(stream, columns),
                                     upload(stream, offsets), y.view().stepped(-1), 0.0F, suri::plus,
                                     Product{on_device});
    CHECK(first_difference(download(stream, y), expected) == -1);
  }
}

struct MapOf {
  SURI_FN static Affine at(Index segment, Index element) {
    return {static_cast<unsigned>(2 * element + 1), static_cast<unsigned>(segment + element)};
  }
  SURI_FN Affine operator()(Index segment, Index element, View<int> calls) const {
    ++calls[element];
    return at(segment, element);
  }
};

DEVICE_TEST("a function of segments and elements is called once for each, and its values keep their order",
            "[segments]") {
  const Stream stream;
  const Affine init{3, 5};
  for (const auto& offsets : shapes()) {
    CAPTURE(offsets.size(), offsets.back());
    std::vector<int> expected_calls(offsets.back() + 2);
    const auto expected = for_each_segment<Affine>(offsets, [&](Index segment, int begin, int end) {
      Affine total = init;
      for (int i = begin; i < end; ++i) total = Compose{}(total, MapOf::at(segment, i)), ++expected_calls[i];
      return total;
    });
    auto calls = upload(stream, std::vector<int>(expected_calls.size()));
    Buffer<Affine> out{stream, expected.size()};
    suri::segmented_transform_reduce(stream, suri::indices(calls.size()),
                                     upload(stream, std::vector<std::size_t>(offsets.begin(), offsets.end())),
                                     out, init, Compose{}, MapOf{}, calls);
    CHECK(first_difference(download(stream, out), expected) == -1);
    CHECK(first_difference(download(stream, calls), expected_calls) == -1);
  }
}

struct AddSegment {
  SURI_FN void operator()(Index segment, Index element, View<Index> owners) const {
    owners[element] += segment + 1;
  }
};

DEVICE_TEST("segmented_for_each visits each element once, with its segment", "[segments]") {
  const Stream stream;
  for (const auto& offsets : shapes()) {
    CAPTURE(offsets.size(), offsets.back());
    std::vector<Index> expected(offsets.back() + 2);
    auto owners = upload(stream, expected);
    for (Index s = 0; s + 1 < std::ssize(offsets); ++s)
      std::fill(&expected[offsets[s]], &expected[offsets[s + 1]], s + 1);
    suri::segmented_for_each(stream, suri::indices(owners.size()), upload(stream, offsets), AddSegment{},
                             owners);
    CHECK(first_difference(download(stream, owners), expected) == -1);
  }
}

DEVICE_TEST("segmented scans keep the order of their values, also in place", "[segments]") {
  const Stream stream;
  const Affine init{3, 5};
  for (const auto& offsets : shapes()) {
    CAPTURE(offsets.size(), offsets.back());
    std::vector<Affine> values;
    for (Index i = 0; i < offsets.back() + 2; ++i) values.push_back(MapOf::at(i % 7, i));
    auto inclusive = values;
    auto exclusive = values;
    for (Index s = 0; s + 1 < std::ssize(offsets); ++s) {
      std::inclusive_scan(&values[offsets[s]], &values[offsets[s + 1]], &inclusive[offsets[s]], Compose{});
      std::exclusive_scan(&values[offsets[s]], &values[offsets[s + 1]], &exclusive[offsets[s]], init,
                          Compose{});
    }
    const auto bounds = upload(stream, offsets);
    Padded<Affine> in{stream, values, 1};
    Padded<Affine> out{stream, values, 2};
    suri::segmented_exclusive_scan(stream, in.view(), bounds, out.view(), init, Compose{});
    suri::segmented_inclusive_scan(stream, in.view(), bounds, in.view(), Compose{});
    CHECK(first_difference(out.values(), exclusive) == -1);
    CHECK(first_difference(in.values(), inclusive) == -1);
  }
}

DEVICE_TEST("a segment's float scan has the bits of the manual's order", "[segments]") {
  const Stream stream;
  const std::vector<int> offsets{1, 12, 300, 2349, 2349, 2400, 23'000};
  const auto values = random_floats(offsets.back());
  auto scanned = upload(stream, values);
  suri::segmented_inclusive_scan(stream, scanned, upload(stream, offsets), scanned);
  auto expected = values;
  for (Index s = 0; s + 1 < std::ssize(offsets); ++s) {
    const float* own = &values[offsets[s]];
    for (Index run = 0; run < offsets[s + 1] - offsets[s]; run += 16) {
      const Index chunk = run / 2048 * 2048;
      const float before =
          (chunk > 0 ? in_order(own, chunk) : 0) + (run > chunk ? in_order(own + chunk, run - chunk) : 0);
      for (Index i = run; i < std::min<Index>(run + 16, offsets[s + 1] - offsets[s]); ++i)
        expected[offsets[s] + i] = before + in_order(own + run, i + 1 - run);
    }
  }
  CHECK(first_difference(download(stream, scanned), expected) == -1);
}

/// A sum whose offsets can be changed.
struct Sum {
  explicit Sum(StreamRef on, Index size = 100)
      : stream{on}, in{on, size}, offsets{on, size + 1}, out{on, size} {
    suri::fill(stream, in, 1.0F);
    suri::fill(stream, out, -1.0F);
    set_offsets();
  }

  void set_offsets(const std::vector<std::pair<Index, int>>& changes = {}) {
    std::vector<int> values(offsets.size());
    std::iota(values.begin(), values.end(), 0);
    for (const auto& [position, value] : changes) values[position] = value;
    suri::copy(stream, values, offsets);
  }

  void run(const suri::StreamBase<Api>& on) { suri::segmented_reduce(on, in, offsets, out, 0.0F); }

  StreamRef stream;
  Buffer<float> in;
  Buffer<int> offsets;
  Buffer<float> out;
};

DEVICE_TEST("bad offsets write nothing, and the next wait names the first", "[segments]") {
  const Stream stream;
  const auto size = static_cast<int>(scaled(200'000, 40'000));
  Sum sum{stream, size};
  const auto expect = [&](const std::vector<std::pair<Index, int>>& changes, const std::string& words) {
    sum.set_offsets(changes);
    sum.run(stream);
    CHECK_ERROR(invalid_argument, words + "\n  in segmented_reduce at ", stream.synchronize());
    suri::segmented_inclusive_scan(stream, sum.in, sum.offsets, sum.out);
    CHECK_ERROR(invalid_argument, words + "\n  in segmented_inclusive_scan at ", stream.synchronize());
    CHECK(all_equal(download(stream, sum.out), -1.0F));
  };
  expect({{0, -1}}, "offsets[0] is negative");
  expect({{size, size + 1}}, "offsets[" + std::to_string(size) + "] is past the end of the elements");
  expect({{16'384, 5}, {30'000, INT32_MIN}}, "offsets[16384] is less than the offset before it");
  std::vector<std::pair<Index, int>> zigzag;
  for (int i = 777; i < size; ++i) zigzag.emplace_back(i, i % 2 * INT32_MAX);
  expect(zigzag, "offsets[777] is past the end of the elements");

  auto owners = upload(stream, std::vector<Index>(size));
  suri::segmented_for_each(stream, suri::indices(size), sum.offsets, AddSegment{}, owners);
  CHECK_ERROR(invalid_argument, "offsets[777]", stream.synchronize());
  CHECK(all_equal(download(stream, owners), 0));

  suri::segmented_reduce(stream, sum.in, sum.offsets.subview(777, 1), sum.out.subview(0, 0), 0.0F);
  CHECK_ERROR(invalid_argument, "offsets[0] is past the end", stream.synchronize());

  sum.set_offsets();
  sum.run(stream);
  CHECK(all_equal(download(stream, sum.out), 1.0F));
}

DEVICE_TEST("each kind of wait throws bad input once, and only on its own stream", "[segments]") {
  const Stream stream;
  const Stream other;
  Sum sum{stream};
  sum.set_offsets({{17, 0}});
  const auto expect = [&](auto wait) {
    sum.run(stream.labelled("rows of 100%s"));
    other.synchronize();
    CHECK_ERROR(invalid_argument,
                "offsets[17] is less than the offset before it\n  in segmented_reduce \"rows of 100%s\"",
                wait());
    CHECK_NOTHROW(stream.synchronize());
  };
  expect([&] { stream.record_event().wait(); });
  expect([&] { stream.device().synchronize(); });
  expect([&] { download(stream, sum.out); });
  expect([&] { return suri::reduce(stream, sum.in, 0.0F).get(); });
  expect([&] {
    std::exception_ptr seen;
    stream.on_completion([&](const std::exception_ptr& error) { seen = error; });
    stream.synchronize();
    if (seen) std::rethrow_exception(seen);
  });

  const Event earlier = stream.record_event();
  sum.run(stream);
  other.wait_event(stream.record_event());
  other.synchronize();
  CHECK_NOTHROW(earlier.wait());
  CHECK_ERROR(invalid_argument, "offsets[17]", stream.synchronize());

  const Reports reports;
  {
    const Stream dropped;
    sum.run(dropped);
  }
  CHECK_NOTHROW(stream.device().synchronize());
  CHECK(Reports::count == 1);
  CHECK(contains(Reports::last_message, "offsets[17]"));
}

DEVICE_TEST("a graph checks its offsets at each launch, for the stream that launches it", "[segments]") {
  const Stream stream;
  const Stream other;
  Sum sum{stream};
  auto graph = suri::capture(stream, [&] { sum.run(stream); });
  for (int round = 0; round < 2; ++round) {
    sum.set_offsets({{42, 101}});
    stream.synchronize();
    graph.launch(other);
    stream.wait_event(other.record_event());
    CHECK_NOTHROW(stream.synchronize());
    CHECK_ERROR(invalid_argument, "offsets[42] is past the end", other.synchronize());
    sum.set_offsets();
    graph.launch(stream);
    CHECK(all_equal(download(stream, sum.out), 1.0F));
  }
}

DEVICE_TEST("a wait throws the errors of the calls and launches before it, and of no others", "[segments]") {
  const Stream stream;
  const Stream other;
  Sum good{stream};
  Sum first{stream};
  Sum second{stream};
  first.set_offsets({{1, -1}});
  second.set_offsets({{2, -1}});
  const auto let_end = [&] { other.wait_event(stream.record_event()), other.synchronize(); };
  auto graph = suri::capture(stream, [&] { good.run(stream); });
  const auto launch_with = [&](Sum& sum, StreamRef on) {
    suri::copy(on, sum.offsets, good.offsets), graph.launch(on);
  };

  for (const bool in_graph : {false, true}) {
    CAPTURE(in_graph);
    const auto run = [&](Sum& sum) { in_graph ? launch_with(sum, stream) : sum.run(stream); };
    const auto earlier = suri::reduce(stream, good.in, 0.0F);
    run(first);
    const Event between = stream.record_event();
    run(second);
    let_end();
    CHECK(earlier.get() == 100);
    CHECK_ERROR(invalid_argument, "offsets[1]", between.wait());
    CHECK_ERROR(invalid_argument, "offsets[2]", stream.synchronize());

    run(second);
    first.run(stream);
    CHECK_ERROR(invalid_argument, "offsets[2]", stream.synchronize());
    CHECK_NOTHROW(stream.synchronize());
  }

  launch_with(first, stream);
  other.wait_event(stream.record_event());
  launch_with(second, other);
  CHECK_ERROR(invalid_argument, "offsets[2]", other.synchronize());
  CHECK_ERROR(invalid_argument, "offsets[1]", stream.synchronize());
}

DEVICE_TEST("an error outlasts many calls that no wait follows", "[segments]") {
  need_full_scale();
  const Stream stream;
  Sum good{stream};
  Sum bad{stream};
  bad.set_offsets({{5, 0}});
  for (int i = 0; i < 3000; ++i) (i == 10 ? bad : good).run(stream);
  CHECK_ERROR(invalid_argument, "offsets[5]", stream.synchronize());
}

DEVICE_TEST("prepared offsets give the bits of plain ones, whatever happens to their source", "[segments]") {
  const Stream stream;
  const Stream other;
  for (const auto& offsets : shapes()) {
    CAPTURE(offsets.size(), offsets.back());
    const Index size = offsets.back() + 3;
    const auto in = upload(stream, random_floats(size));
    const auto results_with = [&](const Stream& on, const auto& bounds, Index count) {
      Buffer<float> sums{on, offsets.size() - 1};
      auto scanned = upload(on, std::vector<float>(count));
      auto owners = upload(on, std::vector<Index>(count));
      suri::segmented_reduce(on, in.subview(0, count), bounds, sums, 0.5F);
      suri::segmented_inclusive_scan(on, in.subview(0, count), bounds, scanned);
      suri::segmented_for_each(on, suri::indices(count), bounds, AddSegment{}, owners);
      return std::tuple{download(on, sums), download(on, scanned), download(on, owners)};
    };
    auto plain = upload(stream, offsets);
    const auto expected = results_with(stream, plain, size);
    const auto expected_of_fewer = results_with(stream, plain, size - 3);
    const suri::PreparedOffsets prepared{stream, plain, size};
    suri::fill(stream, plain, -1);
    CHECK((results_with(other, prepared, size) == expected));
    CHECK((results_with(stream, prepared, size - 3) == expected_of_fewer));
  }
}

DEVICE_TEST("preparing throws for bad offsets, and a graph keeps prepared ones alive", "[segments]") {
  const Stream stream;
  Sum sum{stream};
  const auto prepare = [&](const std::vector<int>& offsets, Index elements) {
    return suri::PreparedOffsets{stream, offsets, elements};
  };
  CHECK_ERROR(invalid_argument, "offsets[2] is less than the offset before it\n  in PreparedOffsets at ",
              prepare({0, 5, 4}, 9));
  CHECK_ERROR(invalid_argument, "offsets[1] is past the end", prepare({0, 10}, 9));
  CHECK_ERROR(invalid_argument, "not -1", prepare({0}, -1));
  suri::segmented_reduce(stream, sum.in, prepare({}, 100), sum.out.subview(0, 0), 0.0F);
  suri::segmented_reduce(stream, sum.in.subview(0, 99), prepare({0, 100}, 100), sum.out.subview(0, 1), 0.0F);
  CHECK_ERROR(invalid_argument, "offsets[1] is past the end", stream.synchronize());

  auto prepared = prepare({0, 30, 100}, 100);
  auto graph = suri::capture(
      stream, [&] { suri::segmented_reduce(stream, sum.in, prepared, sum.out.subview(0, 2), 0.0F); });
  prepared = prepare({0, 0, 0}, 100);
  prepared = prepare({1, 1, 2}, 100);
  graph.launch(stream);
  CHECK(download(stream, sum.out.subview(0, 2)) == std::vector<float>{30, 70});
}

DEVICE_TEST("a maximum of no unsigned values keeps a negative start", "[segments]") {
  const Stream stream;
  const auto hits = upload(stream, std::vector{2U, 1U});
  Buffer<int> last{stream, 2};
  suri::segmented_reduce(stream, hits, upload(stream, std::vector{0, 2, 2}), last, -1, suri::maximum);
  CHECK(download(stream, last) == std::vector{2, -1});
  suri::exclusive_scan(stream, hits, last, -1, suri::maximum);
  CHECK(download(stream, last) == std::vector{-1, 2});
  CHECK_ERROR(invalid_argument, "outside the range",
              suri::reduce(stream, hits.subview(0, 0), -1, suri::maximum));
}

DEVICE_TEST("segmented algorithms refuse sizes that do not match, and overlaps", "[segments]") {
  const Stream stream;
  Sum sum{stream};
  CHECK_ERROR(invalid_argument, "101 offsets give 100 segments, but the output has 99",
              suri::segmented_reduce(stream, sum.in, sum.offsets, sum.out.subview(0, 99), 0.0F));
  CHECK_ERROR(invalid_argument, "overlap", suri::segmented_reduce(stream, sum.in, sum.offsets, sum.in, 0.0F));
  CHECK_ERROR(invalid_argument, "differ",
              suri::segmented_inclusive_scan(stream, sum.in, sum.offsets, sum.out.subview(0, 99)));
  Buffer<Index> owners{stream, 100};
  CHECK_ERROR(invalid_argument, "count from 0",
              suri::segmented_for_each(stream, suri::indices(suri::Bounds<1>{1, 100}), sum.offsets,
                                       AddSegment{}, owners));
  suri::segmented_reduce(stream, sum.in, sum.offsets.subview(0, 0), sum.out.subview(0, 0), 0.0F);
  CHECK(all_equal(download(stream, sum.out), -1.0F));
}

}  // namespace
}  // namespace segment_tests
