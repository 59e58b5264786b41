// Segmented sorts beside the vendor's stable one, which writes to other arrays and has its memory in advance.
#include <cmath>
#include <random>
#include <suri/algorithm/segmented_sort.hpp>
#include <vector>

#include "kernel/sort_timing.hpp"
#include "kernel/vendor.hpp"

#if !defined(__HIP__)
#include <cub/device/device_segmented_sort.cuh>
#endif

namespace {

using bench::Index;

/// Row 0 holds the keys, and any row 1 the values.
template <bool HasValues>
auto vendor_sort(void* scratch, std::size_t& bytes, suri::View<unsigned, 2> in, suri::View<unsigned, 2> out,
                 suri::View<int> offsets, bench::vendor::StreamHandle stream) {
  const auto size = static_cast<int>(in.extent(1));
  const auto rows = static_cast<int>(offsets.size() - 1);
  const int* begins = offsets.data();
#if defined(__HIP__)
  if constexpr (HasValues) {
    return rocprim::segmented_radix_sort_pairs(scratch, bytes, in.data(), out.data(), in[1].data(),
                                               out[1].data(), size, rows, begins, begins + 1, 0, 32, stream);
  } else {
    return rocprim::segmented_radix_sort_keys(scratch, bytes, in.data(), out.data(), size, rows, begins,
                                              begins + 1, 0, 32, stream);
  }
#else
  if constexpr (HasValues) {
    return cub::DeviceSegmentedSort::StableSortPairs(scratch, bytes, in.data(), out.data(), in[1].data(),
                                                     out[1].data(), size, rows, begins, begins + 1, stream);
  } else {
    return cub::DeviceSegmentedSort::StableSortKeys(scratch, bytes, in.data(), out.data(), size, rows, begins,
                                                    begins + 1, stream);
  }
#endif
}

/// The length of a row, from a uniform number in (0, 1].
using RowLength = double (*)(double);

template <bool HasValues>
void segmented_sort(bench::Trial& trial, RowLength length) {
  constexpr int size = 1 << 24;
  std::mt19937 random{1};
  std::vector<int> ends{0};
  while (ends.back() < size)
    ends.push_back(static_cast<int>(
        std::fmin(size, ends.back() + length((static_cast<double>(random()) + 1) * 0x1p-32))));
  const suri::Stream stream;
  suri::Buffer<int> offsets{stream, ends.size()};
  suri::copy(stream, ends, offsets);
  const auto unsorted = bench::random_buffer<unsigned, 1>(stream, size, bench::Bits{});
  const suri::Extents<2> shape{HasValues ? 2 : 1, size};
  suri::Buffer<unsigned, 2> in{stream, shape};
  suri::Buffer<unsigned, 2> expected{stream, shape};
  suri::Buffer<unsigned, 2> sorted{stream, shape};
  bench::vendor::Prepared vendor{stream, [&](void* scratch, std::size_t& bytes) {
                                   return vendor_sort<HasValues>(scratch, bytes, in.view(), expected.view(),
                                                                 offsets.view(), stream.get());
                                 }};
  const auto sort = [&] {
    if constexpr (HasValues) {
      suri::segmented_sort_by_key(stream, sorted.view()[0], sorted.view()[1], offsets);
    } else {
      suri::segmented_sort(stream, sorted, offsets);
    }
  };
  trial.run({.baseline = bench::on_fresh_copies(stream, unsorted, in.view(), std::ref(vendor)),
             .suri = bench::on_fresh_copies(stream, unsorted, sorted.view(), sort)});
  bench::require_same(stream, expected, sorted);
}

const bench::Suite suite{[] {
  const std::pair<std::string, RowLength> shapes[] = {
      {"0_to_16", [](double u) { return 16.99 * u; }},
      {"about_100", [](double u) { return 90 + 20 * u; }},
      {"0_to_1000", [](double u) { return 1000 * u; }},
      {"4096", [](double /*u*/) { return 4096.; }},
      {"5000", [](double /*u*/) { return 5000.; }},
      {"50000", [](double /*u*/) { return 50'000.; }},
      {"power_law", [](double u) { return std::fmin(1 / u, 1 << 20); }}};
  for (const auto& shape : shapes) {
    bench::compare("segmented_sort/" + shape.first, bench::rate_at_least(0.95),
                   [=](bench::Trial& trial) { segmented_sort<false>(trial, shape.second); });
    bench::compare("segmented_sort_by_key/" + shape.first, bench::rate_at_least(0.95),
                   [=](bench::Trial& trial) { segmented_sort<true>(trial, shape.second); });
  }
}};

}  // namespace
