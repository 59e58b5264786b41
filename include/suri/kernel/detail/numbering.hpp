// From the number of an index, counted with the last dimension fastest, to the index.
#pragma once

#include <suri/memory/extents.hpp>

namespace suri::detail {

template <int Rank>
SURI_FN SURI_INLINE Extents<Rank> index_at(const Extents<Rank>& extents, Index number) {
  Extents<Rank> index;
  SURI_UNROLL
  for (int d = Rank - 1; d > 0; --d) {
    index[d] = number % extents[d];
    number /= extents[d];
  }
  index[0] = number;
  return index;
}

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

/// index_at() for many numbers.
template <int Rank>
class Numbering {
 public:
  explicit Numbering(const Extents<Rank>& extents)
      : extents_{extents}, fits_32_bits_{extents.product() <= UINT32_MAX} {
    for (int d = 1; d < Rank; ++d) divisors_[d - 1] = Divisor{extents[d]};
  }

  SURI_FN SURI_INLINE Extents<Rank> operator()(Index number) const {
    if (!fits_32_bits_) return index_at(extents_, number);
    Extents<Rank> index;
    auto left = static_cast<std::uint32_t>(number);
    SURI_UNROLL
    for (int d = Rank - 1; d > 0; --d) index[d] = divisors_[d - 1].divide(left);
    index[0] = left;
    return index;
  }

 private:
  Extents<Rank> extents_;
  Divisor divisors_[Rank - 1];
  bool fits_32_bits_;
};

template <>
class Numbering<1> {
 public:
  explicit Numbering(const Extents<1>& /*extents*/) {}
  SURI_FN SURI_INLINE Extents<1> operator()(Index number) const { return number; }
};

}  // namespace suri::detail
