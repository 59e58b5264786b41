// for_each against hand-written loops. `Native` has the loops of one kind of device.
#pragma once

#include <algorithm>
#include <suri/suri.hpp>
#include <vector>

#include "support/compare.hpp"

namespace bench {

template <int Rank>
using In = suri::View<const float, Rank>;
template <int Rank>
using Out = suri::View<float, Rank>;

struct Triad {
  SURI_FN void operator()(Index i, In<1> b, In<1> c, Out<1> a) const { a[i] = b[i] + 3 * c[i]; }
};

/// Its indices count the interior.
struct Stencil {
  SURI_FN void operator()(Index row, Index column, In<2> u, Out<2> to) const {
    const Index y = row + 1;
    const Index x = column + 1;
    to(y, x) = u(y - 1, x) + u(y + 1, x) + u(y, x - 1) + u(y, x + 1) - 4 * u(y, x);
  }
};

/// Needs every index, so that no loop can treat the shape as flat.
struct AddIndices {
  SURI_FN static float sum(Index indices) { return static_cast<float>(static_cast<int>(indices)); }
  SURI_FN void operator()(Index x, In<1> from, Out<1> to) const { to(x) = from(x) + sum(x); }
  SURI_FN void operator()(Index y, Index x, In<2> from, Out<2> to) const {
    to(y, x) = from(y, x) + sum(y + x);
  }
  SURI_FN void operator()(Index z, Index y, Index x, In<3> from, Out<3> to) const {
    to(z, y, x) = from(z, y, x) + sum(z + y + x);
  }
};

/// Small whole numbers, so that the results of both sides are exact.
struct Scatter {
  SURI_FN void operator()(Index i, Out<1> to, int modulus) const { to[i] = static_cast<float>(i % modulus); }
};

template <class Native>
class Loops {
 public:
  using Api = typename Native::Api;

  static void compare_triad(const std::string& name, Target target, Index size, bool waits = false) {
    compare<Api>("for_each/" + name, target, [=](Trial& trial) {
      Loops loops;
      const auto b = loops.template array<1>(size, 97);
      const auto c = loops.template array<1>(size, 89);
      auto a = loops.template array<1>(size, 1);
      const auto raw = [&] { loops.native_.triad(b.data(), c.data(), a.data(), size); };
      const auto ours = [&] {
        suri::for_each(loops.stream_, size, Triad{}, b, c, a);
        if (waits) loops.stream_.synchronize();
      };
      loops.run(trial, {.baseline = raw, .suri = ours, .bytes = waits ? 0 : 12 * size}, a.view());
    });
  }

  static void compare_stencil(Target target, Index size) {
    compare<Api>("for_each/stencil", target, [=](Trial& trial) {
      Loops loops;
      const auto u = loops.template array<2>({size, size}, 97);
      auto to = loops.template array<2>({size, size}, 1);
      const auto raw = [&] { loops.native_.stencil(u.data(), to.data(), static_cast<int>(size)); };
      const auto ours = [&] { suri::for_each(loops.stream_, {size - 2, size - 2}, Stencil{}, u, to); };
      loops.run(trial, {.baseline = raw, .suri = ours, .bytes = 8 * size * size}, to.view().flat());
    });
  }

  /// Small, odd and narrow shapes.
  static void compare_shapes(Target small, Target large) {
    compare_shape<1>(small, 1000);
    compare_shape<1>(large, 1'000'003);
    compare_shape<1>(large, 10'000'019);
    compare_shape<2>(small, {33, 31});
    compare_shape<2>(large, {3001, 2999});
    compare_shape<2>(large, {3'000'000, 3});
    compare_shape<2>(large, {250'000, 33});
    compare_shape<2>(large, {3, 3'000'000});
    compare_shape<3>(small, {10, 10, 10});
    compare_shape<3>(large, {201, 203, 205});
    compare_shape<3>(large, {1'000'000, 3, 3});
    compare_shape<3>(large, {2000, 2000, 2});
  }

 private:
  template <int Rank>
  static void compare_shape(Target target, suri::Extents<Rank> shape) {
    suri::Extents<3> box{1, 1, 1};
    for (int d = 0; d < Rank; ++d) box[3 - Rank + d] = shape[d];
    compare<Api>("for_each/shape/" + shape_name(shape), target, [=](Trial& trial) {
      Loops loops;
      const auto from = loops.array(shape, 97);
      auto to = loops.array(shape, 1);
      const auto raw = [&] { loops.native_.template add_indices<Rank>(from.data(), to.data(), box); };
      const auto ours = [&] { suri::for_each(loops.stream_, shape, AddIndices{}, from, to); };
      loops.run(trial, {raw, ours}, to.view().flat());
    });
  }

  template <int Rank>
  suri::Buffer<float, Rank, Api> array(suri::Extents<Rank> shape, int modulus) {
    suri::Buffer<float, Rank, Api> buffer{stream_, shape};
    suri::for_each(stream_, buffer.size(), Scatter{}, buffer.view().flat(), modulus);
    return buffer;
  }

  void run(Trial& trial, Comparison comparison, Out<1> result) {
    comparison.synchronize = [&] { native_.synchronize(), stream_.synchronize(); };
    const auto last_results_of = [&](const Side& side) {
      std::vector<float> values(std::min<Index>(result.size(), 1 << 16));
      const Out<1> end = result.subview(result.size() - std::ssize(values), values.size());
      suri::fill(stream_, end, -1);
      stream_.synchronize();
      side.batch(1);
      comparison.synchronize();
      suri::copy(stream_, end, values);
      return values;
    };
    require(last_results_of(comparison.baseline) == last_results_of(comparison.suri), "the results differ");
    trial.run(comparison);
  }

  Native native_;
  suri::Stream<Api> stream_;
};

}  // namespace bench
