// Built for the machine's own processor, where the compiler may fuse a product with a sum.
#include <suri/algorithm/axis_reduce.hpp>
#include <suri/algorithm/segmented_reduce.hpp>

#include "algorithm/cases.hpp"

namespace {

struct Scale {
  float operator()(float value) const { return value * 1.2345F; }
};

DEVICE_TEST("a sum of products has the bits of the sum of the stored products") {
  const Stream stream;
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Index rows = 300 + seed;
    const Index columns = 517;
    auto values = random_values<float>(rows * columns, seed, 1 << 24);
    for (float& value : values) value -= 1 << 23;
    const auto in = upload(stream, values);
    Buffer<float> products{stream, in.size()};
    suri::transform(stream, in, products, Scale{});
    const auto by_columns = [&](const auto& buffer) {
      return buffer.view().reshaped({columns, rows}).transposed();
    };
    CHECK(suri::transform_reduce(stream, by_columns(in), 0.0F, suri::plus, Scale{}).get() ==
          suri::reduce(stream, by_columns(products), 0.0F).get());

    Buffer<float> found{stream, rows};
    Buffer<float> expected{stream, rows};
    suri::transform_reduce_axes(stream, by_columns(in), 1, found, 0.0F, suri::plus, Scale{});
    suri::reduce_axes(stream, by_columns(products), 1, expected, 0.0F);
    CHECK(first_difference(download(stream, found), download(stream, expected)) == -1);

    std::vector<int> offsets;
    for (int row = 0; row <= rows; ++row) offsets.push_back(row * row);
    const auto bounds = upload(stream, offsets);
    suri::segmented_transform_reduce(stream, in, bounds, found, 0.0F, suri::plus, Scale{});
    suri::segmented_reduce(stream, products, bounds, expected, 0.0F);
    CHECK(first_difference(download(stream, found), download(stream, expected)) == -1);
  }
}

}  // namespace
