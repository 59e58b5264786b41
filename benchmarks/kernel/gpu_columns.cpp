#include "kernel/columns.hpp"

namespace bench {
namespace {

template <bool InPlace>
__global__ void step_kernel(unsigned size, float* __restrict__ x, float* __restrict__ y,
                            float* __restrict__ z, const float* __restrict__ u, const float* __restrict__ v,
                            const float* __restrict__ w) {
  const unsigned i = blockIdx.x * 256 + threadIdx.x;
  if (i < size) step<InPlace>(x[i], y[i], z[i], u[i], v[i], w[i]);
}

struct ColumnKernels {
  using Api = suri::DefaultApi;

  template <bool InPlace>
  static void run(const suri::Stream<Api>& stream, Index size, const std::array<float*, 6>& at) {
    const auto blocks = static_cast<unsigned>(suri::divide_up(size, 256));
    step_kernel<InPlace><<<blocks, 256, 0, stream.get()>>>(size, at[0], at[1], at[2], at[3], at[4], at[5]);
  }
};

const Suite gpu_columns{[] {
  for (const Index size : {Index{1} << 18, (Index{1} << 20) - 1, Index{1} << 26}) {
    compare_columns<ColumnKernels, true>(rate_at_least(0.97), size);
    compare_columns<ColumnKernels, false>(rate_at_least(0.97), size);
  }
}};

}  // namespace
}  // namespace bench
