// The vendors' stable radix sorts under one set of names. Each is called twice: with no scratch memory to
// learn how much it needs, and then to sort.
#pragma once

#include <suri/gpu/intrinsics.hpp>

#if SURI_DEVICE_COMPILER

#include <suri/base/hide_macros.inc>

#if defined(__HIP__)
#include <cstring>
#include <rocprim/device/device_radix_sort.hpp>
#else
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cuda/std/limits>
#endif

namespace suri::gpu {

/// Elements, and as much room again. A sort may leave the result in either, and says so in `sorted`.
template <class T>
struct SortBuffers {
  T* data;
  T* spare;
  T* sorted;
};

/// In place of values, where there are only keys.
struct KeysOnly {};

inline constexpr int tile_sort_threads = 256;

#if defined(__HIP__)

// rocPRIM's radix sort turns to one block by itself.
template <class Key, class Value>
inline constexpr Index sort_tile = 0;
template <int MostKeys, class Key, class Value>
SURI_DEVICE void sort_in_block(Key* keys, Value* values, int size) = delete;

template <class Key, class Value>
GpuApi::Status radix_sort(void* scratch, std::size_t& bytes, SortBuffers<Key>& keys,
                          SortBuffers<Value>& values, Index size, GpuApi::NativeStream stream) {
  rocprim::double_buffer<Key> key_buffers{keys.data, keys.spare};
  rocprim::double_buffer<Value> value_buffers{values.data, values.spare};
  GpuApi::Status status{};
  if constexpr (std::is_same_v<Value, KeysOnly>) {
    status = rocprim::radix_sort_keys(scratch, bytes, key_buffers, static_cast<std::size_t>(size), 0,
                                      8 * sizeof(Key), stream);
  } else {
    status = rocprim::radix_sort_pairs(scratch, bytes, key_buffers, value_buffers,
                                       static_cast<std::size_t>(size), 0, 8 * sizeof(Key), stream);
  }
  keys.sorted = key_buffers.current();
  values.sorted = value_buffers.current();
  return status;
}

#else

template <class Value>
using CubValue = std::conditional_t<std::is_void_v<Value>, cub::NullType, Value>;

/// How many keys one block can sort. CUB's own one-block sort cannot leave them in place.
template <class Key, class Value>
inline constexpr Index sort_tile = sizeof(Key) > 8 || sizeof(CubValue<Value>) > 16
                                       ? 0
                                       : tile_sort_threads *
                                             (sizeof(Key) > 4 || sizeof(CubValue<Value>) > 4 ? 8 : 20);

template <int MostKeys, class Key, class Value>
SURI_DEVICE void sort_in_block(Key* keys, [[maybe_unused]] Value* values, int size) {
  constexpr int items = MostKeys / tile_sort_threads;
  using Sort = cub::BlockRadixSort<Key, tile_sort_threads, items, CubValue<Value>, (items > 5 ? 6 : 4)>;
  __shared__ typename Sort::TempStorage storage;
  const auto thread = static_cast<int>(threadIdx.x);
  // The sort is stable, so padding with the greatest key stays behind. Of floats, that is a NaN.
  Key greatest = cuda::std::numeric_limits<Key>::max();
  if constexpr (std::is_floating_point_v<Key>) {
    const std::uint64_t nan = UINT64_MAX >> (65 - 8 * sizeof(Key));
    __builtin_memcpy(&greatest, &nan, sizeof greatest);
  }
  Key own_keys[items];
  cub::LoadDirectBlocked(thread, keys, own_keys, size, greatest);
  if constexpr (std::is_void_v<Value>) {
    Sort{storage}.SortBlockedToStriped(own_keys);
  } else {
    Value own_values[items];
    cub::LoadDirectBlocked(thread, values, own_values, size);
    Sort{storage}.SortBlockedToStriped(own_keys, own_values);
    cub::StoreDirectStriped<tile_sort_threads>(thread, values, own_values, size);
  }
  cub::StoreDirectStriped<tile_sort_threads>(thread, keys, own_keys, size);
}

inline GpuApi::Status status_of(cudaError_t status) {
#if defined(SURI_BACKEND_HIP)
  return hipCUDAErrorTohipError(status);
#else
  return status;
#endif
}

template <class Key, class Value>
GpuApi::Status radix_sort(void* scratch, std::size_t& bytes, SortBuffers<Key>& keys,
                          SortBuffers<Value>& values, Index size, GpuApi::NativeStream stream) {
  cub::DoubleBuffer<Key> key_buffers{keys.data, keys.spare};
  cub::DoubleBuffer<Value> value_buffers{values.data, values.spare};
  const auto sort = [&](auto count) {
    if constexpr (std::is_same_v<Value, KeysOnly>) {
      return cub::DeviceRadixSort::SortKeys(scratch, bytes, key_buffers, count, 0, 8 * sizeof(Key), stream);
    } else {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, key_buffers, value_buffers, count, 0,
                                             8 * sizeof(Key), stream);
    }
  };
  // CUB's kernels for 32-bit offsets are the faster.
  const cudaError_t status = size <= INT32_MAX ? sort(static_cast<int>(size)) : sort(size);
  keys.sorted = key_buffers.Current();
  values.sorted = value_buffers.Current();
  return status_of(status);
}

#endif

}  // namespace suri::gpu

#include <suri/base/restore_macros.inc>

#endif
