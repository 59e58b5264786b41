// Keys that are numbers, and their values, as the library's compiled sort takes them.
#pragma once

#include <suri/base/config.hpp>

namespace suri::cpu {

enum class NumberKind { unsigned_integer, signed_integer, floating_point };

struct NumberArrays {
  void* keys;
  void* values;
  Index size;
  /// 1, 2, 4 or 8.
  std::size_t key_bytes;
  /// 0 if there are only keys.
  std::size_t value_bytes;
  NumberKind kind;
  bool is_descending;
};

/// Sorts on this thread, or returns false if the scratch memory would be too much for its stack.
bool try_sort_on_stack(const NumberArrays& arrays);

}  // namespace suri::cpu
