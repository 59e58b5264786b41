// Kernels that are built both by the host compiler and by the GPU's.
#pragma once

#include <suri/cpu/api.hpp>
#include <suri/suri.hpp>

namespace bench {

using CpuStream = suri::Stream<suri::CpuApi>;

/// `Builder` keeps the two compilers' copies of the loop apart.
template <class Builder>
struct Distance {
  SURI_FN void operator()(suri::Index i, suri::View<const float> x, suri::View<float> out) const {
    out[i] = suri::sqrt(x[i] * x[i] + 1);
  }
};

template <class Builder>
struct Gaussian {
  SURI_FN void operator()(suri::Index i, suri::View<const float> x, suri::View<float> out) const {
    out[i] = suri::exp(-x[i] * x[i]);
  }
};

void distances_by_host_compiler(const CpuStream& stream, suri::View<const float> x, suri::View<float> out);
void gaussians_by_host_compiler(const CpuStream& stream, suri::View<const float> x, suri::View<float> out);

}  // namespace bench
