// The indices of some extents are numbered from 0, with the last dimension fastest. All loops over indices
// share this arithmetic. It knows no strides: a caller that wants another order permutes the extents.
#pragma once

#include <suri/base/extents.hpp>
#include <utility>

namespace suri::detail {

/// Sets dimensions 0 to `D`. It recurses, as `increment` does, because g++ -O2 would not unroll a loop, and
/// an index stays in registers only if its subscripts are constants.
template <int D, int Rank, class Number>
SURI_FN SURI_INLINE void set_index(Extents<Rank>& index, const Extents<Rank>& extents, Number number) {
  if constexpr (D == 0) {
    index[0] = number;
  } else {
    const auto extent = static_cast<Number>(extents[D]);
    index[D] = number % extent;
    detail::set_index<D - 1>(index, extents, number / extent);
  }
}

/// The index with that number. It divides in the number's type, which must hold all extents but the first.
template <int Rank, Integer Number>
SURI_FN SURI_INLINE Extents<Rank> index_at(const Extents<Rank>& extents, Number number) {
  Extents<Rank> index;
  detail::set_index<Rank - 1>(index, extents, number);
  return index;
}

/// Adds 1 in dimension `D`, and carries.
template <int D, int Rank>
SURI_FN SURI_INLINE void increment(Extents<Rank>& index, const Extents<Rank>& extents) {
  ++index[D];
  if constexpr (D > 0) {
    if (index[D] == extents[D]) {
      index[D] = 0;
      detail::increment<D - 1>(index, extents);
    }
  }
}

template <int Rank>
using Dimensions = std::make_integer_sequence<int, Rank>;

/// Divides 32-bit numbers by multiplying. A GPU has no instruction that divides.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(Index value)
      : value_{static_cast<std::uint32_t>(value)}, inverse_{value_ > 0 ? UINT32_MAX / value_ : 0} {}

  /// Leaves the quotient in `number`, and returns the remainder.
  SURI_FN SURI_INLINE std::uint32_t divide(std::uint32_t& number) const {
    // The estimate is right, or one too low.
    const auto quotient = static_cast<std::uint32_t>(std::uint64_t{number} * inverse_ >> 32);
    const std::uint32_t rest = number - quotient * value_;
    number = rest < value_ ? quotient : quotient + 1;
    return rest < value_ ? rest : rest - value_;
  }

 private:
  std::uint32_t value_ = 1;
  std::uint32_t inverse_ = UINT32_MAX;
};

/// `index_at` for a GPU, with its divisions prepared on the host.
template <int Rank>
class Numbering {
 public:
  explicit Numbering(const Extents<Rank>& extents) : extents_{extents}, size_{extents.product()} {
    for (int d = 1; d < Rank; ++d) divisors_[d] = Divisor{extents[d]};
  }

  [[nodiscard]] SURI_FN const Extents<Rank>& extents() const { return extents_; }
  [[nodiscard]] SURI_FN Index size() const { return size_; }

  [[nodiscard]] SURI_FN SURI_INLINE Extents<Rank> index_at(Index number) const {
    if (Rank == 1 || size_ > UINT32_MAX) return detail::index_at(extents_, number);
    return index_at_32(static_cast<std::uint32_t>(number));
  }

  /// Only if the size fits 32 bits.
  [[nodiscard]] SURI_FN SURI_INLINE Extents<Rank> index_at_32(std::uint32_t number) const {
    Extents<Rank> index;
    decode<false>(number, [&](int d, std::uint32_t value) { index[d] = value; });
    return index;
  }

  /// Calls `visit(d, index[d])` from the last dimension to the first, if the size fits 32 bits. With
  /// `SkipsZeros` it may stop where the rest are 0, so that leading extents of 1 cost nothing.
  template <bool SkipsZeros, class F>
  SURI_FN SURI_INLINE void decode(std::uint32_t number, const F& visit) const {
    SURI_UNROLL
    for (int d = Rank - 1; d >= 0; --d) {
      visit(d, d > 0 ? divisors_[d].divide(number) : number);
      if (SkipsZeros && d < Rank - 1 && number == 0) break;
    }
  }

 private:
  Extents<Rank> extents_;
  Index size_;
  Divisor divisors_[static_cast<std::size_t>(Rank)];
};

}  // namespace suri::detail
