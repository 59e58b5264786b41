// cuBLAS on a suri stream and suri buffers. The file has no kernel, so the host compiler builds it.
#include <cublas_v2.h>

#include <cmath>
#include <memory>

#include "example.hpp"

using suri::Index;

bool multiply(suri::StreamRef<> stream) {
  constexpr int size = 512;
  cublasHandle_t handle = nullptr;
  SURI_CHECK(cublasCreate(&handle));
  const std::unique_ptr<cublasContext, decltype(&cublasDestroy)> owner{handle, cublasDestroy};
  SURI_CHECK(cublasSetStream(handle, stream.get()));

  const std::vector<float> values = random_floats(Index{size} * size);
  suri::Buffer<float, 2> matrix{stream, {size, size}};
  suri::Buffer<float> halves{stream, size};
  suri::Buffer<float> product{stream, size};
  suri::copy(stream, values, matrix);
  suri::fill(stream, halves, 0.5F);

  // On the buffers' own stream, raw pointers need no suri::declare_use. cuBLAS stores by columns.
  const float one = 1;
  const float zero = 0;
  SURI_CHECK(cublasSgemv(handle, CUBLAS_OP_T, size, size, &one, matrix.data(), size, halves.data(), 1, &zero,
                         product.data(), 1));

  std::vector<float> result(size);
  suri::copy(stream, product, result);
  bool is_right = true;
  for (Index row = 0; row < size; ++row) {
    double expected = 0;
    for (Index column = 0; column < size; ++column) expected += 0.5 * values[row * size + column];
    is_right &= std::abs(result[row] - expected) < 1e-4 * expected;
  }
  return is_right;
}

int main() { return run_example("cublas", multiply); }
