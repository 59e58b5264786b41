// CUB's algorithms, or rocPRIM's on AMD, as baselines.
#pragma once

#if defined(__HIP__)
#include <cstring>
#include <rocprim/rocprim.hpp>
#else
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#endif

#include "kernel/inputs.hpp"

namespace bench::vendor {

using StreamHandle = suri::DefaultApi::NativeStream;

#if defined(__HIP__)

template <class In, class Out>
auto sum(void* scratch, std::size_t& bytes, const In* in, Out* out, Index size, Out init,
         StreamHandle stream) {
  return rocprim::reduce(scratch, bytes, in, out, init, size, rocprim::plus<Out>{}, stream);
}
template <class F>
auto sum_of(void* scratch, std::size_t& bytes, F function, double* out, int size, StreamHandle stream) {
  const auto values = rocprim::make_transform_iterator(rocprim::counting_iterator<int>{0}, function);
  return rocprim::reduce(scratch, bytes, values, out, 0.0, size, rocprim::plus<double>{}, stream);
}
template <class T>
auto scan(void* scratch, std::size_t& bytes, const T* in, T* out, Index size, StreamHandle stream) {
  return rocprim::inclusive_scan(scratch, bytes, in, out, size, rocprim::plus<T>{}, stream);
}
template <class T, class F>
auto select(void* scratch, std::size_t& bytes, const T* in, T* out, int* count, Index size, F keeps,
            StreamHandle stream) {
  return rocprim::select(scratch, bytes, in, out, count, size, keeps, stream);
}
template <class T>
auto add(const T* a, const T* b, T* out, Index size, StreamHandle stream) {
  return rocprim::transform(a, b, out, size, suri::Plus{}, stream);
}

#else

template <class In, class Out>
auto sum(void* scratch, std::size_t& bytes, const In* in, Out* out, Index size, Out init,
         StreamHandle stream) {
  return cub::DeviceReduce::Reduce(scratch, bytes, in, out, static_cast<int>(size), cuda::std::plus<>{}, init,
                                   stream);
}
template <class F>
auto sum_of(void* scratch, std::size_t& bytes, F function, double* out, int size, StreamHandle stream) {
  return cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::counting_iterator<int>{0}, out, size,
                                            cuda::std::plus<>{}, function, 0.0, stream);
}
template <class T>
auto scan(void* scratch, std::size_t& bytes, const T* in, T* out, Index size, StreamHandle stream) {
  return cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, static_cast<int>(size), stream);
}
template <class T, class F>
auto select(void* scratch, std::size_t& bytes, const T* in, T* out, int* count, Index size, F keeps,
            StreamHandle stream) {
  return cub::DeviceSelect::If(scratch, bytes, in, out, count, size, keeps, stream);
}
template <class T>
auto add(const T* a, const T* b, T* out, Index size, StreamHandle stream) {
  return cub::DeviceTransform::Transform(cuda::std::tuple{a, b}, out, size, suri::Plus{}, stream);
}

#endif

/// `call(scratch, bytes)` with its scratch memory allocated in advance.
template <class F>
class Prepared {
 public:
  Prepared(suri::StreamRef<> stream, F call) : call_{std::move(call)} {
    run(nullptr);
    scratch_ = {stream, bytes_};
  }
  void operator()() { run(scratch_.data()); }

 private:
  void run(void* scratch) {
    require(static_cast<int>(call_(scratch, bytes_)) == 0, "the vendor's algorithm failed");
  }

  F call_;
  std::size_t bytes_ = 0;
  suri::Buffer<char> scratch_{suri::no_init};
};

}  // namespace bench::vendor
