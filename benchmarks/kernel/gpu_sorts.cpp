// Sorts beside the vendor's radix, merge and block sorts, with their memory allocated in advance.
#include <functional>
#include <suri/algorithm/sort.hpp>

#include "kernel/sort_timing.hpp"
#include "kernel/vendor.hpp"

#if !defined(__HIP__)
#include <cub/block/block_merge_sort.cuh>
#include <cub/device/device_merge_sort.cuh>
#endif

namespace {

using bench::Index;
using suri::gpu::SortOrder;
/// Row 0 holds the keys, and any row 1 the values.
using Arrays = suri::View<unsigned, 2>;
using bench::vendor::StreamHandle;

template <bool HasValues, SortOrder Order>
struct RadixSort {
  using Less = std::conditional_t<Order == SortOrder::ascending, std::less<>, std::greater<>>;

  /// Points `sorted` to the result.
  static auto run(void* scratch, std::size_t& bytes, Arrays data, Arrays spare, Arrays& sorted,
                  StreamHandle stream) {
    suri::gpu::SortBuffers<unsigned> keys{data.data(), spare.data()};
    suri::gpu::SortBuffers<std::conditional_t<HasValues, unsigned, suri::gpu::KeysOnly>> values{};
    if constexpr (HasValues) values = {data[1].data(), spare[1].data()};
    const auto status = suri::gpu::radix_sort<Order>(scratch, bytes, keys, values, data.extent(1), stream);
    sorted = keys.sorted == data.data() ? data : spare;
    return status;
  }
};

template <bool HasValues>
struct MergeSort {
  using Less = bench::Less;

  static auto run(void* scratch, std::size_t& bytes, Arrays data, [[maybe_unused]] Arrays spare,
                  Arrays& sorted, StreamHandle stream) {
    const auto size = static_cast<int>(data.extent(1));
#if defined(__HIP__)
    sorted = spare;
    if constexpr (HasValues) {
      return rocprim::merge_sort(scratch, bytes, data.data(), spare.data(), data[1].data(), spare[1].data(),
                                 size, Less{}, stream);
    } else {
      return rocprim::merge_sort(scratch, bytes, data.data(), spare.data(), size, Less{}, stream);
    }
#else
    sorted = data;
    if constexpr (HasValues) {
      return cub::DeviceMergeSort::StableSortPairs(scratch, bytes, data.data(), data[1].data(), size, Less{},
                                                   stream);
    } else {
      return cub::DeviceMergeSort::StableSortKeys(scratch, bytes, data.data(), size, Less{}, stream);
    }
#endif
  }
};

template <bool HasValues, class Vendor>
void sort(bench::Trial& trial, Index size) {
  const suri::Stream stream;
  const auto unsorted = bench::random_buffer<unsigned, 1>(stream, size, bench::Bits{});
  suri::Buffer<unsigned, 3> memory{stream, {3, HasValues ? 2 : 1, size}};
  const Arrays data = memory.view()[0];
  const Arrays sorted = memory.view()[2];
  Arrays expected;
  bench::vendor::Prepared vendor{stream, [&](void* scratch, std::size_t& bytes) {
                                   return Vendor::run(scratch, bytes, data, memory.view()[1], expected,
                                                      stream.get());
                                 }};
  const auto sort_them = [&] {
    if constexpr (HasValues) {
      suri::sort_by_key(stream, sorted[0], sorted[1], typename Vendor::Less{});
    } else {
      suri::sort(stream, sorted[0], typename Vendor::Less{});
    }
  };
  trial.run({.baseline = bench::on_fresh_copies(stream, unsorted, data, std::ref(vendor)),
             .suri = bench::on_fresh_copies(stream, unsorted, sorted, sort_them)});
  bench::require_same(stream, expected, sorted);
}

constexpr int block_threads = 256;

template <int Size>
struct SortInBlock {
  SURI_FN void operator()(suri::Block<1, block_threads>& block, const unsigned* in, unsigned* out) const {
    const Index first = block.index() * Size;
    block.shared<unsigned[Size]>([&](unsigned* keys) {
      block.each(Size, [&](int i) { keys[i] = in[first + i]; });
      block.sort(suri::View{keys, Size}, bench::Less{});
      block.each_unsynced(Size, [&](int i) { out[first + i] = keys[i]; });
    });
  }
};

/// Loads and stores in whichever arrangement is quickest.
template <int Items, bool ByRadix>
__global__ void __launch_bounds__(block_threads) vendor_block_sort(const unsigned* in, unsigned* out) {
  const unsigned first = blockIdx.x * block_threads * Items;
  unsigned keys[Items];
  for (int i = 0; i < Items; ++i) keys[i] = in[first + i * block_threads + threadIdx.x];
#if defined(__HIP__)
  if constexpr (ByRadix) {
    rocprim::block_radix_sort<unsigned, block_threads, Items>{}.sort_to_striped(keys);
  } else {
    rocprim::block_sort<unsigned, block_threads, Items>{}.sort(keys, bench::Less{});
  }
  for (int i = 0; i < Items; ++i)
    out[first + (ByRadix ? i * block_threads + threadIdx.x : threadIdx.x * Items + i)] = keys[i];
#else
  if constexpr (ByRadix) {
    cub::BlockRadixSort<unsigned, block_threads, Items>{}.SortBlockedToStriped(keys);
    cub::StoreDirectStriped<block_threads>(threadIdx.x, out + first, keys);
  } else {
    cub::BlockMergeSort<unsigned, block_threads, Items>{}.Sort(keys, bench::Less{});
    cub::StoreDirectBlockedVectorized(threadIdx.x, out + first, keys);
  }
#endif
}

template <int Items, bool ByRadix>
void block_sort(bench::Trial& trial) {
  constexpr int size = block_threads * Items;
  constexpr int blocks = (1 << 24) / size;
  const suri::Stream stream;
  const auto unsorted = bench::random_buffer<unsigned, 1>(stream, blocks * size, bench::Bits{});
  suri::Buffer<unsigned> expected{stream, unsorted.size()};
  suri::Buffer<unsigned> sorted{stream, unsorted.size()};
  trial.run({.baseline =
                 [&] {
                   vendor_block_sort<Items, ByRadix>
                       <<<blocks, block_threads, 0, stream.get()>>>(unsorted.data(), expected.data());
                 },
             .suri =
                 [&] {
                   suri::launch(stream, suri::Grid<1, block_threads>{blocks}, SortInBlock<size>{},
                                unsorted.data(), sorted.data());
                 },
             .synchronize = [&] { stream.synchronize(); }});
  bench::require_same(stream, expected, sorted);
}

template <int Items>
void add_block_sorts() {
  const std::string size = std::to_string(block_threads * Items);
  bench::compare("block_sort/beside_merge/" + size, bench::rate_at_least(0.95), block_sort<Items, false>);
  bench::compare("block_sort/beside_radix/" + size, {bench::Target::Kind::rate, 0}, block_sort<Items, true>);
}

template <class OfKeys, class OfPairs>
void add_sorts(const std::string& name, double least_rate, Index size) {
  bench::compare("sort/" + name, bench::rate_at_least(least_rate),
                 [=](bench::Trial& trial) { sort<false, OfKeys>(trial, size); });
  bench::compare("sort_by_key/" + name, bench::rate_at_least(least_rate),
                 [=](bench::Trial& trial) { sort<true, OfPairs>(trial, size); });
}

const bench::Suite suite{[] {
  for (const auto& [name, size] : {std::pair{"100", 100},
                                   {"2^10", 1 << 10},
                                   {"2011", 2011},
                                   {"4801", 4801},
                                   {"6007", 6007},
                                   {"30011", 30'011},
                                   {"2^16", 1 << 16},
                                   {"2^22", 1 << 22},
                                   {"2^28", 1 << 28}}) {
    add_sorts<RadixSort<false, SortOrder::ascending>, RadixSort<true, SortOrder::ascending>>(
        name, size == 1 << 28 ? 0.98 : 0.9, size);
  }
  add_sorts<RadixSort<false, SortOrder::descending>, RadixSort<true, SortOrder::descending>>(
      "descending/2^24", 0.98, 1 << 24);
  for (const auto& [name, size] : {std::pair{"10^5", 100'000},
                                   {"2^20", 1 << 20},
                                   {"2^22", 1 << 22},
                                   {"2^24", 1 << 24},
                                   {"2^26", 1 << 26}})
    add_sorts<MergeSort<false>, MergeSort<true>>(std::string{"with_comparison/"} + name, 1, size);
  add_block_sorts<4>();
  add_block_sorts<8>();
  add_block_sorts<16>();
}};

}  // namespace
