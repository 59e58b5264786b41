// Reductions that read a view in another order than that of its indices must give what a packed copy gives.
#include <limits>
#include <suri/algorithm/axis_reduce.hpp>
#include <suri/algorithm/extrema.hpp>

#include "algorithm/cases.hpp"

namespace {
namespace memory_orders {

/// Calls `check(view, packed)` for all orders of some shapes' dimensions, with gaps and without.
template <class T, class Check>
void for_each_view(const std::vector<T>& values, const Check& check) {
  const Stream stream;
  const Buffer<T> memory = upload(stream, values);
  for (const suri::Extents<3>& shape :
       {suri::Extents<3>{1, 1500, 3}, {5, 7, 301}, {400, 4, 5}, {2, 1, 4600}}) {
    const auto whole = memory.subview(0, shape.product()).reshaped(shape);
    for (const Index gap : {0, 1}) {
      int axes[] = {0, 1, 2};
      do {
        CAPTURE(shape[0], gap, axes[0], axes[1]);
        const auto view = whole.subview({0, 0, gap}, {shape[0], shape[1], shape[2] - gap})
                              .permuted({axes[0], axes[1], axes[2]});
        Buffer<T, 3> packed{stream, view.extents()};
        suri::copy(stream, view, packed);
        check(stream, view, packed.view().flat());
      } while (std::ranges::next_permutation(axes).found);
    }
  }
}

constexpr Index most_values = 10'535;

DEVICE_TEST("argmin gives the first of equals in any layout") {
  const auto check = [](const Stream& stream, const auto& view, const auto& packed) {
    CHECK(suri::argmin(stream, view).get().index == suri::argmin(stream, packed).get().index);
  };
  for (const unsigned distinct : {1U, 300U, 1U << 24}) {
    std::vector<float> values = random_values<float>(most_values, distinct, distinct);
    for_each_view(values, check);
    if (distinct != 300) continue;
    for (Index i = 1000; i < most_values; i += 1237) values[i] = std::numeric_limits<float>::quiet_NaN();
    for_each_view(values, check);
  }
}

DEVICE_TEST("sums have the same bits in any layout, however short its rows") {
  const auto check = [](const Stream& stream, const auto& view, const auto& packed) {
    CHECK(suri::reduce(stream, view, 0).get() == suri::reduce(stream, packed, 0).get());
  };
  for_each_view(random_values<float>(most_values, 1, 1 << 30), check);
  for_each_view(random_values<int>(most_values, 1, 1 << 30), check);
}

DEVICE_TEST("a short middle axis is summed where the last is short too", "[axes]") {
  const Stream stream;
  const suri::Extents<3> shape{701, 5, 3};
  const std::vector<float> values = random_values<float>(shape.product(), 1);
  std::vector<float> expected(shape[0] * shape[2]);
  for (Index i = 0; i < shape.product(); ++i) expected[i / 15 * 3 + i % 3] += values[i];
  const Buffer<float> in = upload(stream, values);
  Buffer<float, 2> out{stream, {shape[0], shape[2]}};
  suri::reduce_axes(stream, in.view().reshaped(shape), 1, out, 0.F);
  CHECK(first_difference(download(stream, out.view().flat()), expected) == -1);
}

}  // namespace memory_orders
}  // namespace
