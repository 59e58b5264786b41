// The sums that a scatter keeps for the cells of a grid.
#pragma once

#include <suri/kernel/atomic.hpp>
#include <suri/kernel/detail/complex_type.hpp>

namespace suri::detail {

template <class T>
concept Summable =
    (Integer<T> && sizeof(T) <= 8) || is_float16<T> || Same<RealPart<T>, float> || Same<RealPart<T>, double>;

/// A number, or the two parts of a complex one, which are added one by one.
template <class TPart, int Parts>
struct CellSum {
  using Part = TPart;

  SURI_FN SURI_INLINE void operator+=(const CellSum& other) {
    parts[0] += other.parts[0];
    if constexpr (Parts == 2) parts[1] += other.parts[1];
  }

  SURI_FN SURI_INLINE CellSum operator-() const {
    CellSum negated;
    for (int k = 0; k < Parts; ++k) negated.parts[k] = Part{0} - parts[k];
    return negated;
  }

  [[nodiscard]] SURI_FN SURI_INLINE bool is_zero() const { return parts[0] == 0 && parts[Parts - 1] == 0; }

  template <Scope S>
  SURI_FN SURI_INLINE void add_atomically(const CellSum& other) {
    AtomicRef<Part, S>{parts[0]}.fetch_add(other.parts[0], relaxed);
    if constexpr (Parts == 2) AtomicRef<Part, S>{parts[1]}.fetch_add(other.parts[1], relaxed);
  }

  Part parts[static_cast<std::size_t>(Parts)];
};

/// Integers are summed without a sign, so that they wrap around, and nothing in fewer than 32 bits.
template <class T>
using CellSumOf =
    CellSum<std::conditional_t<Integer<T>, std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>,
                               std::conditional_t<is_float16<T>, float, RealPart<T>>>,
            ComplexLike<T> ? 2 : 1>;

/// What is added to a cell of type T.
template <class T>
using Addend = std::conditional_t<is_float16<T>, float, T>;

template <class T>
SURI_FN SURI_INLINE CellSumOf<T> to_cell_sum(const Addend<T>& value) {
  if constexpr (ComplexLike<T>) {
    return {{value.real(), value.imag()}};
  } else {
    return {{static_cast<typename CellSumOf<T>::Part>(value)}};  // NOLINT(*-signed-char-misuse)
  }
}

}  // namespace suri::detail
