// CUB's radix sorts.
#pragma once

#include <suri/gpu/intrinsics.hpp>
#include <suri/gpu/sort_buffers.hpp>

#if SURI_DEVICE_COMPILER && !defined(__HIP__)

#include <suri/base/hide_macros.inc>

// With those macros hidden.
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/limits>

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

template <class Value>
using CubValue = std::conditional_t<std::is_void_v<Value>, cub::NullType, Value>;

/// How many keys one block can sort. CUB's own one-block sort cannot leave them in place.
template <class Key, class Value>
inline constexpr Index sort_tile = sizeof(Key) > 8 || sizeof(CubValue<Value>) > 16
                                       ? 0
                                       : tile_sort_threads *
                                             (sizeof(Key) > 4 || sizeof(CubValue<Value>) > 4 ? 8 : 20);

template <SortOrder Order, int MostKeys, class Key, class Value>
SURI_DEVICE void sort_in_block(Key* keys, [[maybe_unused]] Value* values, int size) {
  constexpr int items = MostKeys / tile_sort_threads;
  using Sort = cub::BlockRadixSort<Key, tile_sort_threads, items, CubValue<Value>, (items > 5 ? 6 : 4)>;
  __shared__ typename Sort::TempStorage storage;
  const auto thread = static_cast<int>(threadIdx.x);
  constexpr bool ascends = Order == SortOrder::ascending;
  // Pads with the key that comes last, where a stable sort leaves it. Among floats that is a NaN.
  Key last = ascends ? cuda::std::numeric_limits<Key>::max() : cuda::std::numeric_limits<Key>::lowest();
  if constexpr (std::is_floating_point_v<Key>) {
    const std::uint64_t nan = ascends ? UINT64_MAX >> (65 - 8 * sizeof(Key)) : UINT64_MAX;
    __builtin_memcpy(&last, &nan, sizeof last);
  }
  const auto sort = [&](auto&... arrays) {
    if constexpr (ascends) {
      Sort{storage}.SortBlockedToStriped(arrays...);
    } else {
      Sort{storage}.SortDescendingBlockedToStriped(arrays...);
    }
  };
  Key own_keys[items];
  cub::LoadDirectBlocked(thread, keys, own_keys, size, last);
  if constexpr (std::is_void_v<Value>) {
    sort(own_keys);
  } else {
    Value own_values[items];
    cub::LoadDirectBlocked(thread, values, own_values, size);
    sort(own_keys, own_values);
    cub::StoreDirectStriped<tile_sort_threads>(thread, values, own_values, size);
  }
  cub::StoreDirectStriped<tile_sort_threads>(thread, keys, own_keys, size);
}

template <SortOrder Order, class Key, class Value>
GpuApi::Status radix_sort(void* scratch, std::size_t& bytes, SortBuffers<Key>& keys,
                          SortBuffers<Value>& values, Index size, GpuApi::NativeStream stream) {
  cub::DoubleBuffer<Key> key_buffers{keys.data, keys.spare};
  cub::DoubleBuffer<Value> value_buffers{values.data, values.spare};
  const auto sort = [&](auto count) {
    using Cub = cub::DeviceRadixSort;
    constexpr int bits = 8 * sizeof(Key);
    if constexpr (std::is_same_v<Value, KeysOnly> && Order == SortOrder::ascending) {
      return Cub::SortKeys(scratch, bytes, key_buffers, count, 0, bits, stream);
    } else if constexpr (std::is_same_v<Value, KeysOnly>) {
      return Cub::SortKeysDescending(scratch, bytes, key_buffers, count, 0, bits, stream);
    } else if constexpr (Order == SortOrder::ascending) {
      return Cub::SortPairs(scratch, bytes, key_buffers, value_buffers, count, 0, bits, stream);
    } else {
      return Cub::SortPairsDescending(scratch, bytes, key_buffers, value_buffers, count, 0, bits, stream);
    }
  };
  // CUB's kernels for 32-bit offsets are the faster.
  const cudaError_t status = size <= INT32_MAX ? sort(static_cast<int>(size)) : sort(size);
  keys.sorted = key_buffers.Current();
  values.sorted = value_buffers.Current();
  return GpuApi::from_cuda(status);
}

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#include <suri/base/restore_macros.inc>

#endif
