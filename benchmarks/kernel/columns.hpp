// Loops over columns, beside the same loops over separate restricted arrays.
#pragma once

#include <array>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <suri/memory/columns.hpp>

#include "kernel/inputs.hpp"

namespace bench {

template <class M>
struct Particles {
  suri::Column<M, float> x, y, z, u, v, w;
  /// Many small members, which a loop must not pay for.
  suri::Column<M, bool> BOOST_PP_ENUM_PARAMS(58, flag);
};

/// `InPlace` reads and writes three columns, and reads three more. The other reads three and writes three.
template <bool InPlace>
SURI_FN SURI_INLINE void step(float& x, float& y, float& z, const float& u, const float& v, const float& w) {
  x = (InPlace ? x : 1) + 0.5F * u;
  y = (InPlace ? y : 1) + 0.5F * v;
  z = (InPlace ? z : 1) + 0.5F * w;
}

template <bool InPlace>
struct ByRow {
  SURI_FN void operator()(Index i, suri::ColumnsView<Particles> p) const {
    step<InPlace>(p[i].x, p[i].y, p[i].z, p[i].u, p[i].v, p[i].w);
  }
};

template <bool InPlace>
struct ByColumn {
  SURI_FN void operator()(Index i, const Particles<suri::AsViews>& p) const {
    step<InPlace>(p.x[i], p.y[i], p.z[i], p.u[i], p.v[i], p.w[i]);
  }
};

template <bool InPlace>
struct Captured {
  SURI_FN void operator()(Index i) const { ByRow<InPlace>{}(i, particles); }
  suri::ColumnsView<Particles> particles;
};

/// `Loop::run<InPlace>(stream, size, pointers)` is the hand-written loop.
template <class Loop, bool InPlace, class F>
void compare_columns(const std::string& how, Target target, Index size, F run) {
  using Api = typename Loop::Api;
  const std::string name = std::string{"columns/"} + (InPlace ? "in-place/" : "apart/") + how + '/';
  compare<Api>(name + std::to_string(size), target, [=](Trial& trial) {
    const suri::Stream<Api> stream;
    suri::Columns<Particles, Api> particles{stream, size};
    const auto all = particles.columns();
    const std::array columns{all.x, all.y, all.z, all.u, all.v, all.w};
    std::vector<suri::Buffer<float, 1, Api>> arrays;
    std::array<float*, 6> at{};
    for (int k = 0; k < 6; ++k) {
      // An offset for each, so that the baseline's arrays too lie in different cache sets.
      at[k] = arrays.emplace_back(stream, size + 1024).data() + Index{k} * 96;
      suri::fill(stream, suri::View{at[k], size}, static_cast<float>(k));
      suri::fill(stream, columns[k], static_cast<float>(k));
    }
    stream.synchronize();
    const auto baseline = [&] { Loop::template run<InPlace>(stream, size, at); };
    baseline();
    run(stream, particles);
    require_same(stream, suri::View{at[2], size}, all.z);
    trial.run({.baseline = baseline,
               .suri = [&] { run(stream, particles); },
               .synchronize = [&] { stream.synchronize(); },
               .bytes = (InPlace ? 9 : 6) * size * Index{sizeof(float)}});
  });
}

template <class Loop, bool InPlace>
void compare_columns(Target target, Index size) {
  compare_columns<Loop, InPlace>("by-row", target, size, [](auto& stream, auto& particles) {
    suri::for_each(stream, particles.size(), ByRow<InPlace>{}, particles);
  });
  compare_columns<Loop, InPlace>("by-column", target, size, [](auto& stream, auto& particles) {
    suri::for_each(stream, particles.size(), ByColumn<InPlace>{}, particles);
  });
  compare_columns<Loop, InPlace>("captured", rate_at_least(0), size, [](auto& stream, auto& particles) {
    suri::for_each(stream, particles.size(), Captured<InPlace>{particles});
  });
}

}  // namespace bench
