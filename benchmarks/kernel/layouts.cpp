// Work on windows, and copies between layouts, beside the same work on as many elements with no gaps.
#include <array>
#include <vector>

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

constexpr Index copied_bytes = Index{256} << 20;
constexpr bench::Target layout_target = bench::rate_at_least(suri::DefaultApi::is_gpu ? 0.75 : 0);

/// The extents of a row-major source, of which one of 0 takes what the others leave, and the order in which
/// the target has them.
struct Permutation {
  const char* name;
  suri::Extents<6> extents;
  suri::Extents<6> axes;
  suri::Extents<6> steps{1, 1, 1, 1, 1, 1};
};

template <class T>
View<T, 6, suri::Strided> source_view(T* data, const Permutation& permutation, Index size) {
  suri::Extents<6> extents = permutation.extents;
  for (int d = 0; d < 6; ++d) size /= std::max<Index>(extents[d], 1);
  for (int d = 0; d < 6; ++d) extents[d] = extents[d] == 0 ? size - 1 + size % 2 : extents[d];
  return View<T, 6>{data, extents}.stepped(permutation.steps).permuted(permutation.axes);
}

/// Times the copy from `source` into row-major order at `to`, and checks some of its elements.
template <class T>
void run_copies(bench::Trial& trial, const suri::Stream<>& stream, View<T, 6, suri::Strided> source, T* from,
                T* to) {
  const View<T, 6> target{to, source.extents()};
  const Index size = source.size();
  suri::copy(stream, source, target);
  const auto element = [&](View<T, 6, suri::Strided> view, const suri::Extents<6>& at) {
    std::array<T, 1> value{};
    suri::copy(stream, view.subview(at, {1, 1, 1, 1, 1, 1}), value);
    return value;
  };
  for (Index number = size - 1; number > 0; number = number / 3 * 2) {
    const auto at = suri::detail::index_at(source.extents(), number);
    bench::require(element(source, at) == element(target, at), "the copy is wrong");
  }
  trial.run({.baseline = [&] { suri::copy(stream, View<T>{from, size}, target.flat()); },
             .suri = [&] { suri::copy(stream, source, target); },
             .synchronize = [&] { stream.synchronize(); },
             .bytes = 2 * size * Index{sizeof(T)},
             .total_seconds = 0.02});
}

template <std::size_t Size>
void compare_permutation(const Permutation& permutation, bench::Target target) {
  using Element = std::array<std::uint8_t, Size>;
  const std::string name = "layout/" + std::string{permutation.name} + '/' + bench::size_name(Size);
  bench::compare(name, target, [=](bench::Trial& trial) {
    const suri::Stream stream;
    auto in = bench::random_buffer<std::uint32_t, 1>(stream, copied_bytes / 4, bench::Bits{});
    suri::Buffer<Element> out{stream, copied_bytes / Size};
    auto* from = reinterpret_cast<Element*>(in.data());
    run_copies(trial, stream, source_view(from, permutation, out.size()), from, out.data());
  });
}

void compare_permutations(const Permutation& permutation, bench::Target target = layout_target) {
  compare_permutation<1>(permutation, target);
  compare_permutation<2>(permutation, target);
  compare_permutation<4>(permutation, target);
  compare_permutation<8>(permutation, target);
  compare_permutation<12>(permutation, target);
  compare_permutation<16>(permutation, target);
}

/// Uploads and downloads of floats, with pinned or ordinary memory.
void compare_crossings(const Permutation& permutation) {
  using Element = std::array<std::uint8_t, 4>;
  for (const std::string way : {"upload-pinned", "download-pinned", "upload-ordinary", "download-ordinary"}) {
    bench::compare("layout/" + way + '/' + permutation.name, layout_target, [=](bench::Trial& trial) {
      const suri::Stream stream;
      constexpr Index size = copied_bytes / 8;
      const bool is_pinned = way.ends_with("pinned");
      auto words = bench::random_buffer<std::uint32_t, 1>(stream, size, bench::Bits{});
      suri::HostBuffer<Element> pinned{is_pinned ? size : 0};
      std::vector<Element> ordinary(is_pinned ? 0 : size);
      auto* from = reinterpret_cast<Element*>(words.data());
      Element* to = is_pinned ? pinned.data() : ordinary.data();
      suri::copy(stream, View{from, size}, View{to, size});
      if (way.starts_with("upload")) std::swap(from, to);
      run_copies(trial, stream, source_view(from, permutation, size), from, to);
    });
  }
}

void compare_layouts() {
  constexpr suri::Extents<6> same{0, 1, 2, 3, 4, 5};
  constexpr suri::Extents<6> reversed{5, 4, 3, 2, 1, 0};
  const Permutation odd{"nx5003", {1, 1, 1, 1, 0, 5003}, reversed};
  const Permutation narrow{"nx3", {1, 1, 1, 1, 0, 3}, reversed};
  const Permutation flat{"19xn", {1, 1, 1, 1, 19, 0}, reversed};
  for (const Permutation& permutation :
       {Permutation{"squares-2048", {1, 1, 1, 0, 2048, 2048}, {0, 1, 2, 3, 5, 4}},
        odd,
        narrow,
        {"3xn", {1, 1, 1, 1, 3, 0}, reversed},
        {"nx19", {1, 1, 1, 1, 0, 19}, reversed},
        flat,
        {"reverse-3", {1, 1, 1, 0, 405, 333}, reversed},
        {"reverse-4", {1, 1, 0, 50, 75, 90}, reversed},
        {"reverse-5", {1, 0, 24, 24, 32, 20}, reversed},
        {"reverse-6", {0, 12, 15, 10, 9, 14}, reversed},
        {"swap-6x11", {1, 1, 1, 0, 6, 11}, {0, 1, 2, 3, 5, 4}},
        {"mix-6", {0, 7, 20, 3, 18, 5}, {2, 0, 4, 1, 5, 3}}})
    compare_permutations(permutation);
  compare_permutations({"backwards", {1, 1, 1, 1, 1, 0}, same, {1, 1, 1, 1, 1, -1}}, bench::rate_at_least(0));
  compare_permutations({"every-other", {1, 1, 1, 1, 1, 0}, same, {1, 1, 1, 1, 1, 2}},
                       bench::rate_at_least(0));
  if (!suri::DefaultApi::is_gpu) return;
  for (const Permutation& permutation : {odd, narrow, flat}) compare_crossings(permutation);
}

const bench::Suite suite{[] {
  compare_layouts();
  compare_windows<2>({4001 * scale, 4001 * scale});
  compare_windows<2>({4'000'000 * scale * scale, 3});
  compare_windows<3>({251 * scale * scale, 251, 251});
  compare_windows<4>({61 * scale * scale, 63, 65, 67});
  compare_window<3>("reduce-indices", {251 * scale * scale, 251, 251}, 1,
                    [](auto& stream, auto in, auto /*out*/) { sum_by_indices(stream, in); });
}};

}  // namespace
