// rocPRIM's radix sort.
#pragma once

#include <suri/gpu/intrinsics.hpp>
#include <suri/gpu/sort_buffers.hpp>

#if SURI_DEVICE_COMPILER && defined(__HIP__)

#include <suri/base/hide_macros.inc>

// With those macros hidden.
#include <cstring>
#include <rocprim/device/device_radix_sort.hpp>

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

// rocPRIM's radix sort picks a one-block kernel for small inputs by itself.
template <class Key, class Value>
inline constexpr Index sort_tile = 0;
template <SortOrder Order, int MostKeys, class Key, class Value>
SURI_DEVICE void sort_in_block(Key* keys, Value* values, int size) = delete;

template <SortOrder Order, class Key, class Value>
GpuApi::Status radix_sort(void* scratch, std::size_t& bytes, SortBuffers<Key>& keys,
                          SortBuffers<Value>& values, Index size, GpuApi::NativeStream stream) {
  rocprim::double_buffer<Key> key_buffers{keys.data, keys.spare};
  rocprim::double_buffer<Value> value_buffers{values.data, values.spare};
  GpuApi::Status status{};
  const auto count = static_cast<std::size_t>(size);
  constexpr unsigned bits = 8 * sizeof(Key);
  if constexpr (std::is_same_v<Value, KeysOnly> && Order == SortOrder::ascending) {
    status = rocprim::radix_sort_keys(scratch, bytes, key_buffers, count, 0, bits, stream);
  } else if constexpr (std::is_same_v<Value, KeysOnly>) {
    status = rocprim::radix_sort_keys_desc(scratch, bytes, key_buffers, count, 0, bits, stream);
  } else if constexpr (Order == SortOrder::ascending) {
    status = rocprim::radix_sort_pairs(scratch, bytes, key_buffers, value_buffers, count, 0, bits, stream);
  } else {
    status =
        rocprim::radix_sort_pairs_desc(scratch, bytes, key_buffers, value_buffers, count, 0, bits, stream);
  }
  keys.sorted = key_buffers.current();
  values.sorted = value_buffers.current();
  return status;
}

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE

#include <suri/base/restore_macros.inc>

#endif
