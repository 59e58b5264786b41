// Loops and algorithms on other layouts and ranks, beside the same work on dense row-major views.
#include "kernel/inputs.hpp"

namespace {

using bench::Index;
using suri::Extents;
using suri::View;

/// A CPU needs fewer elements to leave its caches.
constexpr Index scale = suri::DefaultApi::is_gpu ? 2 : 1;

struct AddOne {
  SURI_FN float operator()(float value) const { return value + 1; }
};

template <class Dimensions>
struct AddOneAt;

template <int... D>
struct AddOneAt<std::integer_sequence<int, D...>> {
  template <class In, class Out>
  SURI_FN void operator()(suri::detail::IndexValue<D>... at, In in, Out out) const {
    out(at...) = in(at...) + 1;
  }
};

template <class In, class Out>
void add_one(const suri::Stream<>& stream, In in, Out out) {
  suri::for_each(stream, out.extents(), AddOneAt<std::make_integer_sequence<int, Out::rank>>{}, in, out);
}

template <class In, class Out>
struct Captured {
  SURI_FN void operator()(Index i, Index j) const { out(i, j) = in(i, j) + 1; }
  In in;
  Out out;
};

template <class In, class Out>
void add_one_captured(const suri::Stream<>& stream, In in, Out out) {
  suri::for_each(stream, out.extents(), Captured<In, Out>{in, out});
}

void sum(const suri::Stream<>& stream, auto in) { bench::keep(suri::reduce(stream, in, 0.F).get()); }

/// Each side is `work(stream, in, out)`, and moves `passes` arrays.
template <int Rank, class Baseline, class Work>
void compare_work(const std::string& what, Extents<Rank> shape, int passes, Baseline baseline, Work work) {
  bench::compare("order/" + what + '/' + bench::shape_name(shape), bench::rate_at_least(0),
                 [=](bench::Trial& trial) {
                   const suri::Stream stream;
                   const auto in = bench::random_buffer<float, Rank>(stream, shape, bench::Unit{});
                   auto out = bench::random_buffer<float, Rank>(stream, shape, bench::Unit{});
                   trial.run({.baseline = [&] { baseline(stream, in.view(), out.view()); },
                              .suri = [&] { work(stream, in.view(), out.view()); },
                              .synchronize = [&] { stream.synchronize(); },
                              .bytes = passes * in.size() * Index{sizeof(float)}});
                 });
}

constexpr auto flat_loop = [](auto& stream, auto in, auto out) { add_one(stream, in.flat(), out.flat()); };

void compare_matrices(Extents<2> shape) {
  const auto loop = [](auto& stream, auto in, auto out) { add_one(stream, in, out); };
  compare_work("for_each-column-major", shape, 2, loop,
               [](auto& stream, auto in, auto out) { add_one(stream, in.transposed(), out.transposed()); });
  compare_work("for_each-strided", shape, 2, loop, [](auto& stream, auto in, auto out) {
    add_one(stream, in.permuted({1, 0}), out.permuted({1, 0}));
  });
  compare_work(
      "for_each-captured", shape, 2,
      [](auto& stream, auto in, auto out) { add_one_captured(stream, in, out); },
      [](auto& stream, auto in, auto out) { add_one_captured(stream, in.transposed(), out.transposed()); });
  compare_work("transform-mixed", shape, 2, flat_loop, [](auto& stream, auto in, auto out) {
    suri::transform(stream, in.transposed(), out.reshaped(in.transposed().extents()), AddOne{});
  });
  compare_work(
      "reduce-column-major", shape, 1, [](auto& stream, auto in, auto /*out*/) { sum(stream, in.flat()); },
      [](auto& stream, auto in, auto /*out*/) { sum(stream, in.transposed()); });
}

template <int Rank>
void compare_rank(Extents<Rank> shape) {
  compare_work("for_each-rank", shape, 2, flat_loop,
               [](auto& stream, auto in, auto out) { add_one(stream, in, out); });
}

void compare_count(Index size) {
  bench::compare("order/count_in/" + std::to_string(size), bench::rate_at_least(0), [=](bench::Trial& trial) {
    const suri::Stream stream;
    const auto in = bench::random_buffer<float, 1>(stream, size, bench::Unit{});
    suri::Buffer<float> out{stream, size};
    suri::Buffer<Index> count{stream, 1};
    suri::fill(stream, count, size);
    trial.run({.baseline = [&] { add_one(stream, in.view(), out.view()); },
               .suri =
                   [&] {
                     suri::for_each(stream, suri::count_in(count), AddOneAt<std::integer_sequence<int, 0>>{},
                                    in, out);
                   },
               .synchronize = [&] { stream.synchronize(); }});
  });
}

const bench::Suite suite{[] {
  compare_matrices({4001 * scale, 4099 * scale});
  compare_matrices({3, 4'000'000 * scale * scale});
  compare_matrices({1'000'000 * scale * scale, 19});
  compare_rank<4>({61 * scale * scale, 63, 65, 67});
  compare_rank<4>({500'000 * scale * scale, 4, 3, 3});
  compare_rank<6>({17 * scale * scale, 16, 15, 14, 13, 37});
  compare_rank<6>({16 * scale * scale, 16, 16, 32, 4, 3});
  for (const Index size : {1000, 1'000'000, 50'000'000}) compare_count(size);
}};

}  // namespace
