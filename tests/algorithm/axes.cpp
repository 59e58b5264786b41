#include <bit>
#include <suri/algorithm/axis_reduce.hpp>

#include "support/affine.hpp"
#include "support/random_view.hpp"

namespace axes_tests {
namespace {

using suri::Extents;

template <class T, class Op>
T pairwise_total(const T* values, Index count, const Op& op) {
  if (count == 1) return *values;
  const auto half = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(count)) / 2);
  return op(pairwise_total(values, half, op), pairwise_total(values + half, count - half, op));
}

std::vector<float> random_floats(Index count) {
  std::mt19937 random{static_cast<unsigned>(count)};
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() >> 8) / 4099.F - 2000;
  return values;
}

/// Reduces the axes whose bits are set into an output of any layout, and compares all of the output's memory.
template <int Kept, int Rank, class T, class Op>
void check_axes(RandomBoxes& random, const Placement<Rank>& from, unsigned bits, const std::vector<T>& values,
                T init, Op op) {
  std::vector<int> axes;
  Extents<Kept> shape;
  shape[0] = 1;
  std::string layout;
  for (int d = 0, k = 0; d < Rank; ++d) {
    (bits >> d & 1) != 0 ? void(axes.insert(axes.begin(), d)) : void(shape[k++] = from.extents[d]);
    layout.append(" ")
        .append(std::to_string(from.extents[d]))
        .append(":")
        .append(std::to_string(from.strides[d]));
  }
  CAPTURE(layout, axes);
  std::vector<std::vector<T>> slices(shape.product());
  for (const auto& index : all_indices(from.extents)) {
    Index output = 0;
    for (int d = 0; d < Rank; ++d)
      output = (bits >> d & 1) != 0 ? output : output * from.extents[d] + index[d];
    slices[output].push_back(values[from.offset_of(index)]);
  }
  const Placement<Kept> to{random, shape};
  std::vector<T> expected(to.span);
  const Stream stream;
  auto out = upload(stream, expected);
  auto slice = slices.begin();
  for (const Index offset : to.offsets()) {
    expected[offset] = op(init, pairwise_total(slice->data(), std::ssize(*slice), op));
    ++slice;
  }
  const auto in = upload(stream, values);
  suri::reduce_axes(stream, from.in(in.data()), axes, to.in(out.data()), init, op);
  CHECK((download(stream, out) == expected));
}

template <int Kept, int Rank>
void check_sums(RandomBoxes& random, const Placement<Rank>& from, unsigned bits) {
  check_axes<Kept>(random, from, bits, random_floats(from.span), 0.3F, suri::plus);
}

void check_solid(RandomBoxes& random, const Placement<3>& from, unsigned bits) {
  std::popcount(bits) == 1 ? check_sums<2>(random, from, bits) : check_sums<1>(random, from, bits);
}

Placement<3> dense(Index a, Index b, Index c) { return {{a, b, c}, {b * c, c, 1}}; }

DEVICE_TEST("sums along an axis have the pairwise order at every length and width", "[axes]") {
  RandomBoxes random{1};
  const Index most = scaled(150'000, 9000);
  for (const Index length : {1, 2, 3, 4, 7, 8, 13, 16, 33, 64, 100, 129, 512, 1027, 8200, 40'001}) {
    for (const Index width : {1, 3, 4, 9, 70, 2100}) {
      if (length * width > most) continue;
      check_solid(random, dense(1, length, width), 0b010);
      check_solid(random, dense(1, width, length), 0b100);
    }
  }
  check_solid(random, dense(1, scaled(400'003, 9001), 3), 0b010);
  check_solid(random, dense(1, 2, scaled(600'004, 40'004)), 0b100);
  check_solid(random, dense(scaled(40, 9), 5, 1000), 0b101);
}

DEVICE_TEST("any axes of any layout are reduced in the order of their indices", "[axes]") {
  RandomBoxes random{2};
  for (Index round = 0; round < scaled(140, 21); ++round) {
    auto shape = random_extents<3>(random, 12);
    shape[static_cast<int>(random.between(0, 2))] = random.between(1, scaled(700, 100));
    const Placement<3> from =
        round % 2 == 0 ? Placement<3>{random, shape} : dense(shape[0], shape[1], shape[2]);
    const auto bits = static_cast<unsigned>(round % 7 + 1);
    check_solid(random, from, bits);
    if (std::popcount(bits) > 1)
      check_axes<1>(random, from, bits, random_affines(from.span), Affine{3, 5}, Compose{});
  }
  for (const unsigned bits : {0b010111U, 0b101101U, 0b111100U})
    check_sums<2>(random, Placement<6>{random, random_extents<6>(random, 5)}, bits);
  check_sums<3>(random, Placement<3>{random, {5, 6, 7}}, 0);
  check_solid(random, Placement<3>{{40, 50, 3}, {0, 1, 0}}, 0b001);
}

struct Square {
  SURI_FN int operator()(int value) const { return value * value; }
};

DEVICE_TEST("a graph holds a reduction of transformed elements, which sums integers in 64 bits", "[axes]") {
  const Stream stream;
  const Index length = scaled(50'000, 5000);
  Buffer<int, 2> in{stream, {length, 3}};
  Buffer<Index> out{stream, 3};
  const auto graph = suri::capture(
      stream, [&] { suri::transform_reduce_axes(stream, in, 0, out, 1, suri::plus, Square{}); });
  for (const int value : {30'000, -2}) {
    suri::fill(stream, in, value);
    graph.launch(stream);
    CHECK(all_equal(download(stream, out), 1 + length * value * value));
  }
}

DEVICE_TEST("an empty axis gives the start value, and bad axes or shapes are errors", "[axes]") {
  const Stream stream;
  Buffer<float, 2> in{stream, {4, 5}};
  Buffer<float> out{stream, 5};
  suri::reduce_axes(stream, in.subview({0, 0}, {0, 5}), 0, out, 2.F, suri::Options{});
  suri::reduce_axes(stream, in.subview({0, 0}, {0, 5}), {1}, out.subview(0, 0), 3.F);
  CHECK_ERROR(invalid_argument, "rank 2 has no axis 2", suri::reduce_axes(stream, in, 2, out, 0.F));
  CHECK_ERROR(invalid_argument, "no axis -1", suri::reduce_axes(stream, in, {0, -1}, out, 0.F));
  CHECK_ERROR(invalid_argument, "axis 1 is given twice", suri::reduce_axes(stream, in, {1, 1}, out, 0.F));
  CHECK_ERROR(invalid_argument, "extent 4, but axis 0 of the output has 5",
              suri::reduce_axes(stream, in, 1, out, 0.F));
  CHECK_ERROR(invalid_argument, "one element, but it has 5", suri::reduce_axes(stream, in, {0, 1}, out, 0.F));
  CHECK_ERROR(invalid_argument, "rank 2, but the output has rank 1",
              suri::reduce_axes(stream, in, {}, out, 0.F));
  CHECK_ERROR(invalid_argument, "overlap", suri::reduce_axes(stream, in, 0, in.view()[3], 0.F));
  CHECK(all_equal(download(stream, out), 2.F));
}

}  // namespace
}  // namespace axes_tests
