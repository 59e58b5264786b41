// Which sorts the CPU gives to its compiled sort of numbers.
#pragma once

#include <suri/cpu/number_arrays.hpp>
#include <suri/kernel/detail/key_order.hpp>

namespace suri::detail {

template <class Key>
concept NumberKey = (std::is_arithmetic_v<Key> && sizeof(Key) <= 8) || is_float16<Key>;

template <class Key, class Less>
concept SortsAsNumber = NumberKey<Key> && (Same<Less, Ascending> || Same<Less, Descending>);

/// `Value` is void where there are only keys.
template <class Less, class Key, class Value>
cpu::NumberArrays number_arrays(Key* keys, Value* values, Index size) {
  using enum cpu::NumberKind;
  constexpr auto kind = !std::is_integral_v<Key> ? floating_point
                        : std::is_signed_v<Key>  ? signed_integer
                                                 : unsigned_integer;
  cpu::NumberArrays arrays{keys, values, size, sizeof(Key), 0, kind, Same<Less, Descending>};
  if constexpr (!std::is_void_v<Value>) arrays.value_bytes = sizeof(Value);
  return arrays;
}

}  // namespace suri::detail
