// A block's sort where one thread runs the whole block, and so need not act out its threads' merges.
#pragma once

#include <suri/cpu/merge_sort.hpp>
#include <suri/kernel/detail/number_keys.hpp>
#include <suri/kernel/detail/slot.hpp>

namespace suri::detail {

/// Returns false, having done nothing, if the arrays are too long for scratch memory on the stack.
template <class Key, class Value, class Less>
[[gnu::noinline]] bool try_block_sort_on_cpu(Key* keys, Value* values, Index size, const Less& less) {
  constexpr std::size_t stack_bytes = SortsAsNumber<Key, Less> ? 8 << 10 : 96 << 10;
  if constexpr (SortsAsNumber<Key, Less>) {
    if (size > 8) return cpu::try_sort_on_stack(detail::number_arrays<Less>(keys, values, size));
  }
  if constexpr (std::is_void_v<Value>) {
    constexpr std::size_t room = stack_bytes / sizeof(Key);
    if (size > Index{room}) return false;
    Slot<Key[room]> spare;
    cpu::merge_sort(keys, spare.value, size, false, less);
    return true;
  } else {
    struct Pair {
      Key key;
      Value value;
    };
    constexpr std::size_t room = stack_bytes / sizeof(Pair);
    if (2 * size > Index{room}) return false;
    Slot<Pair[room]> pairs;
    for (Index i = 0; i < size; ++i) pairs.value[i] = {keys[i], values[i]};
    cpu::merge_sort(pairs.value, pairs.value + size, size, false,
                    [&](const Pair& a, const Pair& b) { return less(a.key, b.key); });
    for (Index i = 0; i < size; ++i) {
      keys[i] = pairs.value[i].key;
      values[i] = pairs.value[i].value;
    }
    return true;
  }
}

}  // namespace suri::detail
