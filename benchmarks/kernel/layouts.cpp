// Work on windows of each rank, beside the same work on as many elements with no gaps.
#include "kernel/inputs.hpp"

namespace {

using bench::Index;
using suri::View;

/// A CPU needs fewer elements to leave its caches.
constexpr Index scale = suri::DefaultApi::is_gpu ? 2 : 1;

struct Twice {
  SURI_FN float operator()(float value) const { return 2 * value; }
};

struct Element {
  template <class... At>
  SURI_FN float operator()(At... at) const {
    return values(at...);
  }
  View<const float, 3> values;
};

/// `work(stream, in, out)` moves `passes` arrays. A window leaves out the first index of each dimension.
template <int Rank, class F>
void compare_window(const std::string& what, suri::Extents<Rank> shape, int passes, F work) {
  const std::string name = "window/" + what + '/' + bench::shape_name(shape);
  suri::Extents<Rank> whole = shape;
  suri::Extents<Rank> corner;
  for (int d = 0; d < Rank; ++d) whole[d] += corner[d] = 1;
  // The gaps between short rows share cache lines with the elements, and are moved too.
  bench::compare(name, bench::rate_at_least(shape[Rank - 1] < 16 ? 0 : 0.6), [=](bench::Trial& trial) {
    const suri::Stream stream;
    const auto in = bench::random_buffer<float, Rank>(stream, whole, bench::Unit{});
    auto out = bench::random_buffer<float, Rank>(stream, whole, bench::Unit{});
    const Index size = shape.product();
    trial.run(
        {.baseline =
             [&] { work(stream, in.view().flat().subview(0, size), out.view().flat().subview(0, size)); },
         .suri = [&] { work(stream, in.subview(corner, shape), out.subview(corner, shape)); },
         .synchronize = [&] { stream.synchronize(); },
         .bytes = passes * size * Index{sizeof(float)}});
  });
}

template <int Rank>
void compare_windows(suri::Extents<Rank> shape) {
  compare_window("copy", shape, 2, [](auto& stream, auto in, auto out) { suri::copy(stream, in, out); });
  compare_window("fill", shape, 1,
                 [](auto& stream, auto /*in*/, auto out) { suri::fill(stream, out, 1.5F); });
  compare_window("transform", shape, 2,
                 [](auto& stream, auto in, auto out) { suri::transform(stream, in, out, Twice{}); });
  compare_window("reduce", shape, 1, [](auto& stream, auto in, auto /*out*/) {
    bench::keep(suri::reduce(stream, in, 0.F).get());
  });
}

void sum_by_indices(const suri::Stream<>& stream, View<const float> in) {
  bench::keep(suri::reduce(stream, in, 0.F).get());
}
void sum_by_indices(const suri::Stream<>& stream, View<const float, 3> in) {
  bench::keep(
      suri::transform_reduce(stream, suri::indices(in.extents()), 0.F, suri::plus, Element{in}).get());
}

const bench::Suite suite{[] {
  compare_windows<2>({4001 * scale, 4001 * scale});
  compare_windows<2>({4'000'000 * scale * scale, 3});
  compare_windows<3>({251 * scale * scale, 251, 251});
  compare_windows<4>({61 * scale * scale, 63, 65, 67});
  compare_window<3>("reduce-indices", {251 * scale * scale, 251, 251}, 1,
                    [](auto& stream, auto in, auto /*out*/) { sum_by_indices(stream, in); });
}};

}  // namespace
