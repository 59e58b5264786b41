#pragma once

#include <suri/base/extents.hpp>
#include <suri/base/min_max.hpp>

namespace suri {

/// The indices from `first` up to, but without, `end`.
template <int Rank>
struct Bounds {
  /// Negative where the bounds are reversed.
  [[nodiscard]] SURI_FN constexpr Extents<Rank> extents() const noexcept {
    Extents<Rank> extents;
    // Unsigned: the bounds have not been checked yet.
    for (int d = 0; d < Rank; ++d)
      extents[d] =
          static_cast<Index>(static_cast<std::uint64_t>(end[d]) - static_cast<std::uint64_t>(first[d]));
    return extents;
  }

  Extents<Rank> first;
  Extents<Rank> end;
};

Bounds(Extents<1>, Extents<1>) -> Bounds<1>;
Bounds(Extents<2>, Extents<2>) -> Bounds<2>;
Bounds(Extents<3>, Extents<3>) -> Bounds<3>;
Bounds(Extents<4>, Extents<4>) -> Bounds<4>;
Bounds(Extents<5>, Extents<5>) -> Bounds<5>;
Bounds(Extents<6>, Extents<6>) -> Bounds<6>;

/// The indices that are at least `halo` from each edge. There may be none.
template <int Rank>
SURI_FN constexpr Bounds<Rank> interior(const Extents<Rank>& extents, Index halo = 1) noexcept {
  Bounds<Rank> bounds;
  for (int d = 0; d < Rank; ++d) {
    bounds.first[d] = suri::min(halo, extents[d]);
    bounds.end[d] = suri::max(bounds.first[d], extents[d] - halo);
  }
  return bounds;
}

namespace detail {

/// The number of indices. Throws if the bounds are reversed, or if that number overflows.
Index checked_size(const Index* first, const Index* end, int rank);

}  // namespace detail
}  // namespace suri
