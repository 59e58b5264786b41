// The same program as with_suri.cpp.
#include <cstdio>

__global__ void square(int* to, int size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) to[i] = i * i;
}

int main() {
  constexpr int size = 1000;
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  int* squares;
  cudaMallocAsync(&squares, size * sizeof(int), stream);
  square<<<(size + 255) / 256, 256, 0, stream>>>(squares, size);
  int results[size];
  cudaMemcpyAsync(results, squares, sizeof results, cudaMemcpyDeviceToHost, stream);
  cudaFreeAsync(squares, stream);
  if (cudaStreamSynchronize(stream) != cudaSuccess) return 1;
  cudaStreamDestroy(stream);
  std::printf("%d\n", results[size - 1]);
}
