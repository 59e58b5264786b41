// What both vendors' radix sorts take.
#pragma once

#include <suri/base/config.hpp>

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// A double buffer. A sort may leave its result in either half, and points `sorted` to it.
template <class T>
struct SortBuffers {
  T* data;
  T* spare;
  T* sorted;
};

enum class SortOrder { ascending, descending };

/// In place of values, where there are only keys.
struct KeysOnly {};

inline constexpr int tile_sort_threads = 256;

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE
