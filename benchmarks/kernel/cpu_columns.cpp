#include "kernel/columns.hpp"
#include "support/parallel_region.hpp"

namespace bench {
namespace {

struct ColumnLoops {
  using Api = suri::CpuApi;

  template <bool InPlace>
  static void run(const suri::Stream<Api>& /*stream*/, Index size, const std::array<float*, 6>& at) {
    float* const x = at[0];
    float* const y = at[1];
    float* const z = at[2];
    const float* const u = at[3];
    const float* const v = at[4];
    const float* const w = at[5];
    bench::parallel_region([=]() SURI_INLINE_LAMBDA {
#pragma omp for simd schedule(static) nowait
      for (Index i = 0; i < size; ++i) step<InPlace>(x[i], y[i], z[i], u[i], v[i], w[i]);
    });
  }
};

const Suite cpu_columns{[] {
  for (const Index size : {Index{1} << 20, Index{1} << 24}) {
    compare_columns<ColumnLoops, true>(rate_at_least(0.9), size);
    compare_columns<ColumnLoops, false>(rate_at_least(0.9), size);
  }
}};

}  // namespace
}  // namespace bench
