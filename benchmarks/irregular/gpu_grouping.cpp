// group_by_key beside the vendor's radix sort of the keys' needed bits and a search for each offset. The
// baseline has its memory and the items' indices in advance, and does not check the keys.
#if defined(__HIP__)
#include <cstring>
#include <rocprim/device/device_radix_sort.hpp>
#else
#include <cub/device/device_radix_sort.cuh>
#endif

#include <bit>
#include <suri/algorithm/gather.hpp>
#include <suri/algorithm/group_by_key.hpp>
#include <suri/algorithm/iota.hpp>

#include "irregular/group_keys.hpp"
#include "kernel/vendor.hpp"

namespace grouping_on_gpu {
namespace {

using bench::Index;

__global__ void find_offsets(const unsigned* sorted, int size, int* offsets, unsigned groups) {
  const unsigned group = blockIdx.x * blockDim.x + threadIdx.x;
  if (group > groups) return;
  int first = 0;
  for (int end = size; first < end;) {
    const int middle = first + (end - first) / 2;
    sorted[middle] < group ? first = middle + 1 : end = middle;
  }
  offsets[group] = first;
}

void group(bench::Trial& trial, const bench::GroupKeys& make) {
  const suri::Stream stream;
  const auto size = static_cast<int>(make.size);
  const auto groups = static_cast<unsigned>(make.groups);
  const auto ints = [&](Index count) { return suri::Buffer<int>{stream, count}; };
  auto keys = ints(size);
  auto indices = ints(size);
  auto members = ints(size);
  auto expected_members = ints(size);
  auto offsets = ints(groups + 1);
  auto expected_offsets = ints(groups + 1);
  suri::Buffer<unsigned> sorted{stream, size};
  suri::for_each(stream, size, make, keys);
  suri::iota(stream, indices);
  const auto bits = std::max(1, static_cast<int>(std::bit_width(groups - 1)));
  bench::vendor::Prepared sort{stream, [&](void* scratch, std::size_t& bytes) {
                                 const auto* from = reinterpret_cast<const unsigned*>(keys.data());
#if defined(__HIP__)
                                 return rocprim::radix_sort_pairs(
#else
                                 return cub::DeviceRadixSort::SortPairs(
#endif
                                     scratch, bytes, from, sorted.data(), indices.data(),
                                     expected_members.data(), size, 0, bits, stream.get());
                               }};
  trial.run({.baseline =
                 [&] {
                   sort();
                   find_offsets<<<groups / 256 + 1, 256, 0, stream.get()>>>(sorted.data(), size,
                                                                            expected_offsets.data(), groups);
                 },
             .suri = [&] { suri::group_by_key(stream, keys, offsets, members); },
             .synchronize = [&] { stream.synchronize(); },
             .total_seconds = 0.02});
  bench::require_same(stream, expected_offsets, offsets);
  bench::require_same(stream, expected_members, members);
}

__global__ void gather_unchecked(const int* __restrict__ places, const int* __restrict__ values,
                                 int* __restrict__ out, unsigned size) {
  const unsigned first = blockIdx.x * 1024 + threadIdx.x;
  for (unsigned i = first; i < first + 1024 && i < size; i += 256) out[i] = values[places[i]];
}

void gather(bench::Trial& trial, const bench::GroupKeys& make) {
  const suri::Stream stream;
  const auto size = static_cast<unsigned>(make.size);
  const auto values = bench::random_buffer<int, 1>(stream, make.groups, bench::Bits{});
  suri::Buffer<int> places{stream, size};
  suri::Buffer<int> expected{stream, size};
  suri::Buffer<int> out{stream, size};
  suri::for_each(stream, size, make, places);
  trial.run({.baseline =
                 [&] {
                   gather_unchecked<<<size / 1024 + 1, 256, 0, stream.get()>>>(places.data(), values.data(),
                                                                               expected.data(), size);
                 },
             .suri = [&] { suri::gather(stream, places, values, out); },
             .synchronize = [&] { stream.synchronize(); }});
  bench::require_same(stream, expected, out);
}

const bench::Suite suite{[] {
  bench::for_each_grouping([](const std::string& name, const bench::GroupKeys& keys) {
    bench::compare(name, bench::rate_at_least(1), [=](bench::Trial& trial) { group(trial, keys); });
  });
  for (const auto& [name, spread] : {std::pair{"gather/random", bench::KeySpread::even},
                                     {"gather/nearly_sorted", bench::KeySpread::nearly_sorted}}) {
    bench::compare(name, bench::rate_at_least(0.95),
                   [spread = spread](bench::Trial& trial) { gather(trial, {1 << 24, 1 << 24, spread}); });
  }
}};

}  // namespace
}  // namespace grouping_on_gpu
