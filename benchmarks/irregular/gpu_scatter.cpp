// Scatters beside the better of global atomics and shared memory, and histograms beside the vendor's.
#include <suri/algorithm/histogram.hpp>

#include "irregular/scatter_inputs.hpp"
#include "kernel/vendor.hpp"
#include "support/native.hpp"

#if !defined(__HIP__)
#include <cub/device/device_histogram.cuh>
#endif

namespace bench::scatter {
namespace {

__global__ void add_in_global(const int* places, const float* values, int items, float* grid) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < items) atomicAdd(grid + places[i], values[i]);
}

__global__ void add_in_shared(const int* __restrict__ places, const float* __restrict__ values,
                              unsigned items, float* grid, unsigned cells) {
  extern __shared__ float copy[];
  for (unsigned cell = threadIdx.x; cell < cells; cell += blockDim.x) copy[cell] = 0;
  __syncthreads();
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < items; i += gridDim.x * blockDim.x)
    atomicAdd(copy + places[i], values[i]);
  __syncthreads();
  for (unsigned cell = threadIdx.x; cell < cells; cell += blockDim.x) {
    if (copy[cell] != 0) atomicAdd(grid + cell, copy[cell]);
  }
}

void beside_hand_written(Trial& trial, const Case& which, Through through) {
  Problem<suri::DefaultApi> problem{which};
  const suri::DeviceProperties device = problem.stream.device().properties();
  const auto items = static_cast<int>(which.items);
  const std::size_t bytes = which.cells * sizeof(float);
  const auto add = [&](bool in_shared) {
    if (in_shared) {
      const int blocks =
          std::min((items + 1023) / 1024, device.compute_units * (2 * bytes < device.shared_bytes ? 2 : 1));
      add_in_shared<<<blocks, 1024, bytes, problem.stream.get()>>>(
          problem.places.data(), problem.values.data(), items, problem.expected.data(), which.cells);
    } else {
      add_in_global<<<(items + 255) / 256, 256, 0, problem.stream.get()>>>(
          problem.places.data(), problem.values.data(), items, problem.expected.data());
    }
  };
  const auto time_of = [&](bool in_shared) {
    add(in_shared);
    const suri::TimedEvent start{problem.stream};
    add(in_shared);
    return suri::TimedEvent{problem.stream} - start;
  };
  NATIVE(FuncSetAttribute, reinterpret_cast<const void*>(add_in_shared),
         SURI_GPU(FuncAttributeMaxDynamicSharedMemorySize), static_cast<int>(device.shared_bytes));
  const bool is_shared_better = bytes <= device.shared_bytes && time_of(true) < time_of(false);
  problem.compare(trial, through, [&] { add(is_shared_better); });
}

template <class T>
using Edge = std::conditional_t<std::is_integral_v<T>, int, T>;

/// The edges are the integers from 0 on. With none, the vendor is told that the bins are even.
template <class T>
auto vendor_histogram(void* scratch, std::size_t& bytes, const T* samples, int items, unsigned* counts,
                      int bins, Edge<T>* edges, vendor::StreamHandle stream) {
  const auto high = static_cast<Edge<T>>(bins);
#if defined(__HIP__)
  return edges == nullptr
             ? rocprim::histogram_even(scratch, bytes, samples, items, counts, bins + 1, Edge<T>{}, high,
                                       stream)
             : rocprim::histogram_range(scratch, bytes, samples, items, counts, bins + 1, edges, stream);
#else
  using Cub = cub::DeviceHistogram;
  return edges == nullptr
             ? Cub::HistogramEven(scratch, bytes, samples, counts, bins + 1, Edge<T>{}, high, items, stream)
             : Cub::HistogramRange(scratch, bytes, samples, counts, bins + 1, edges, items, stream);
#endif
}

template <class T>
void beside_vendor(Trial& trial, const Case& which, bool has_edges) {
  const suri::Stream stream;
  const auto samples = which.places<T>(stream);
  std::vector<Edge<T>> integers(which.cells + 1);
  for (Index i = 0; i <= which.cells; ++i) integers[i] = static_cast<Edge<T>>(i);
  suri::Buffer<Edge<T>> edges{stream, integers.size()};
  suri::copy(stream, integers, edges);
  suri::Buffer<unsigned> expected{stream, which.cells};
  suri::Buffer<unsigned> counts{stream, which.cells};
  vendor::Prepared vendor{stream, [&](void* scratch, std::size_t& bytes) {
                            return vendor_histogram(scratch, bytes, samples.data(),
                                                    static_cast<int>(which.items), expected.data(),
                                                    static_cast<int>(which.cells),
                                                    has_edges ? edges.data() : nullptr, stream.get());
                          }};
  const auto count = [&] {
    has_edges ? suri::histogram(stream, samples, counts, edges)
              : suri::histogram(stream, samples, counts, 0, which.cells);
  };
  trial.run({.baseline = [&] { vendor(); },
             .suri = count,
             .synchronize = [&] { stream.synchronize(); },
             .total_seconds = 0.03});
  require_same(stream, expected, counts);
}

template <class T>
void add_histograms(const std::string& type, Index items, std::initializer_list<Index> bin_counts) {
  for (const bool has_edges : {false, true}) {
    for (const Index bins : bin_counts) {
      for (const Spread spread : {Spread::uniform, Spread::skewed, Spread::equal}) {
        const Case which{items, bins, spread};
        compare((has_edges ? "histogram/edges/" : "histogram/even/") + type + "/" + which.name(),
                rate_at_least(0.98), [=](Trial& trial) { beside_vendor<T>(trial, which, has_edges); });
      }
    }
  }
}

void add_scatter(const Case& which) {
  for (const Through through : {Through::scatter_add, Through::accumulator}) {
    compare(name_of(through, which), rate_at_least(0.98),
            [=](Trial& trial) { beside_hand_written(trial, which, through); });
  }
}

const Suite suite{[] {
  using enum Spread;
  for (const Index cells : {1, 100, 10'000, 50'000, 1'000'000, 100'000'000}) {
    for (const Spread spread : {uniform, skewed, sorted, equal}) {
      // The baselines take long where all places are one.
      if (cells > 1 || spread == equal) add_scatter({spread == equal ? 1 << 21 : 1 << 24, cells, spread});
    }
  }
  for (const Index items : {1000, 200'000}) {
    for (const Index cells : {1000, 1'000'000}) add_scatter({items, cells, uniform});
  }
  add_histograms<std::uint8_t>("bytes", 1 << 26, {16, 256});
  add_histograms<std::uint16_t>("shorts", 1 << 26, {256, 4096});
  add_histograms<int>("ints", 1 << 25, {256, 4096});
  add_histograms<float>("floats", 1 << 25, {16, 256, 4096, 65'536, 1'000'000});
  add_histograms<std::uint8_t>("bytes", 1 << 18, {256});
  add_histograms<float>("floats", 1 << 18, {256});
}};

}  // namespace
}  // namespace bench::scatter
