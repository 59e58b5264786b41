// Each kind of kernel calls one math function. The test looks for their AVX2 variants among the symbols.
#include <suri/algorithm/segmented_for_each.hpp>
#include <suri/suri.hpp>

using suri::Index;
using suri::View;

void run_kernels(suri::StreamRef<> stream, View<float, 2> floats, View<double> doubles,
                 View<const int> offsets) {
  suri::for_each(
      stream, floats.extents(), [](Index y, Index x, View<float, 2> v) { v(y, x) = suri::exp(v(y, x)); },
      floats);
  suri::transform(stream, doubles, doubles, [](double x) { return suri::log(x); });
  const auto sines = [](suri::Block<>& block, View<float, 2> v) {
    block.each(v.extent(1), [&](Index x) { v(block.index(), x) = suri::sinf(v(block.index(), x)); });
  };
  suri::launch(stream, suri::Grid{floats.extent(0)}, sines, floats);
  suri::segmented_for_each(
      stream, suri::indices(floats.size()), offsets,
      [](Index /*segment*/, Index i, View<float> v) { v[i] = suri::cos(v[i]); }, floats.flat());
}
