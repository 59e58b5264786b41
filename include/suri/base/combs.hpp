// How a GPU's threads share out rows with gaps between them.
#pragma once

#include <suri/base/numbering.hpp>

namespace suri::detail {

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

/// Loads meet again in the first cache, but stores do not, so neighbours must make them side by side.
enum class Combed { read = 1, written = 16 };

/// Finding an index takes a GPU longer than moving an element. So a thread takes a comb: up to `most`
/// elements of one row, this far apart. Its neighbours take those in between.
inline Index comb_step(Index width, Index most, Combed use) {
  return suri::max(divide_up(width, most), suri::clamp<Index>(width, 1, static_cast<int>(use)));
}

/// Deals the indices of some extents out to threads in that way.
template <int Rank>
struct Combs {
  Combs(const Extents<Rank>& extents, Index most, Combed use)
      : width{extents[Rank - 1]}, step{comb_step(width, most, use)}, starts{extents} {
    starts[Rank - 1] = suri::min(step, width);
    count = starts.product();
    for (int d = 1; d < Rank; ++d) divisors[d] = Divisor{starts[d]};
  }

  /// The first index of a comb.
  [[nodiscard]] SURI_FN SURI_INLINE Extents<Rank> start(Index number) const {
    if (Rank == 1 || count > UINT32_MAX) return detail::index_at(starts, number);
    Extents<Rank> index;
    auto left = static_cast<std::uint32_t>(number);
    SURI_UNROLL
    for (int d = Rank - 1; d > 0; --d) index[d] = divisors[d].divide(left);
    index[0] = left;
    return index;
  }

  /// Whether the comb that starts there has an element number `k`.
  [[nodiscard]] SURI_FN SURI_INLINE bool has(const Extents<Rank>& start, int k) const {
    return k * step < width - start[Rank - 1];
  }

  Index width;
  Index step;
  Extents<Rank> starts;
  Index count;
  Divisor divisors[Rank];
};

}  // namespace suri::detail
