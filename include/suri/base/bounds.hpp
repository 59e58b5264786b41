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

SURI_DETAIL_GUIDE Bounds(Extents<1>, Extents<1>) -> Bounds<1>;
SURI_DETAIL_GUIDE Bounds(Extents<2>, Extents<2>) -> Bounds<2>;
SURI_DETAIL_GUIDE Bounds(Extents<3>, Extents<3>) -> Bounds<3>;
SURI_DETAIL_GUIDE Bounds(Extents<4>, Extents<4>) -> Bounds<4>;
SURI_DETAIL_GUIDE Bounds(Extents<5>, Extents<5>) -> Bounds<5>;
SURI_DETAIL_GUIDE Bounds(Extents<6>, Extents<6>) -> Bounds<6>;

namespace detail {

/// Throws if a halo is negative.
void require_valid_halo(const Index* halo, int rank);

/// The number of indices. Throws if the bounds are reversed, or if that number overflows.
Index checked_size(const Index* first, const Index* end, int rank);

}  // namespace detail

/// The indices that are at least `halo[d]` from both ends of each dimension. There may be none.
template <int Rank>
Bounds<Rank> interior(const Extents<Rank>& extents, const std::type_identity_t<Extents<Rank>>& halo) {
  detail::checked_size(&extents[0], Rank);
  detail::require_valid_halo(&halo[0], Rank);
  Bounds<Rank> bounds;
  for (int d = 0; d < Rank; ++d) {
    bounds.first[d] = suri::min(halo[d], extents[d]);
    bounds.end[d] = suri::max(bounds.first[d], extents[d] - halo[d]);
  }
  return bounds;
}

template <int Rank, detail::Integer Halo = int>
Bounds<Rank> interior(const Extents<Rank>& extents, Halo halo = 1) {
  Extents<Rank> halos;
  for (int d = 0; d < Rank; ++d) halos[d] = static_cast<Index>(halo);
  return suri::interior(extents, halos);
}

template <std::size_t Rank>
auto interior(const detail::AnyInteger (&sizes)[Rank], Index halo = 1) {
  return suri::interior(detail::to_extents(sizes), halo);
}

Bounds<1> interior(detail::Integer auto size, Index halo = 1) {
  return suri::interior(Extents<1>{size}, halo);
}

}  // namespace suri
