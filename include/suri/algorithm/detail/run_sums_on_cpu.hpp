// Sums runs that are so short that a branch at each end would be mispredicted.
#pragma once

#include <suri/algorithm/detail/marks.hpp>

namespace suri::detail {

template <class Op, class T>
concept SumsWithoutBranches = Same<Op, Plus> && std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

/// Sums from left to right. At each of the `heads` it leaves the sum so far in `totals[found++]`, and it
/// returns the last. It may also write the total after those.
template <class T, class In>
SURI_INLINE T sum_short_runs(const In* values, int count, MarkWord heads, Slot<T>* totals, int& found) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  // Adding to -0 changes no float.
  constexpr auto nothing = static_cast<T>(-0.0);
  T sum = nothing;
  for (int i = 0; i < count; ++i, heads >>= 1) {
    const auto is_head = static_cast<Bits>(heads & 1);
    totals[found].value = sum;
    found += static_cast<int>(is_head);
    const Bits kept = is_head - 1;
    const Bits before = (suri::bit_cast<Bits>(sum) & kept) | (suri::bit_cast<Bits>(nothing) & ~kept);
    sum = plus(suri::bit_cast<T>(before), detail::unfused(static_cast<T>(values[i])));
  }
  return sum;
}

}  // namespace suri::detail
