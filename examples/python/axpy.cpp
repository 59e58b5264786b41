#include "axpy.hpp"

#include <suri/algorithm/transform.hpp>

struct Axpy {
  SURI_FN float operator()(float x, float y) const { return a * x + y; }
  float a;
};

template <class Api>
void axpy(suri::StreamRef<Api> stream, float a, Matrix<const float> x, Matrix<const float> y,
          Matrix<float> out) {
  suri::transform(stream, x, y, out, Axpy{a});
}

template void axpy(suri::StreamRef<suri::CpuApi>, float, Matrix<const float>, Matrix<const float>,
                   Matrix<float>);
#if SURI_HAS_GPU
template void axpy(suri::StreamRef<suri::GpuApi>, float, Matrix<const float>, Matrix<const float>,
                   Matrix<float>);
#endif
