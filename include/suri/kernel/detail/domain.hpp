#pragma once

#include <suri/base/bounds.hpp>

namespace suri::detail {

/// The indices of a loop, and where it was called: no default argument can follow a pack.
template <int Rank>
struct Domain {
  Domain(const Bounds<Rank>& indices, Site caller = Site::here())  // NOLINT(*-explicit-*)
      : bounds{indices}, site{caller}, has_first{true} {}
  Domain(Extents<Rank> sizes, Site caller = Site::here())  // NOLINT(*-explicit-*)
      : bounds{{}, sizes}, site{caller} {}
  Domain(Integer auto a, Site caller = Site::here())  // NOLINT(*-explicit-*)
    requires(Rank == 1)
      : Domain{Extents<Rank>{a}, caller} {}
  Domain(Integer auto a, Integer auto b, Site caller = Site::here())
    requires(Rank == 2)
      : Domain{Extents<Rank>{a, b}, caller} {}
  Domain(Integer auto a, Integer auto b, Integer auto c, Site caller = Site::here())
    requires(Rank == 3)
      : Domain{Extents<Rank>{a, b, c}, caller} {}
  Domain(Integer auto a, Integer auto b, Integer auto c, Integer auto d, Site caller = Site::here())
    requires(Rank == 4)
      : Domain{Extents<Rank>{a, b, c, d}, caller} {}
  Domain(Integer auto a, Integer auto b, Integer auto c, Integer auto d, Integer auto e,
         Site caller = Site::here())
    requires(Rank == 5)
      : Domain{Extents<Rank>{a, b, c, d, e}, caller} {}
  Domain(Integer auto a, Integer auto b, Integer auto c, Integer auto d, Integer auto e, Integer auto f,
         Site caller = Site::here())
    requires(Rank == 6)
      : Domain{Extents<Rank>{a, b, c, d, e, f}, caller} {}

  /// Throws if the extents are negative or the bounds reversed.
  [[nodiscard]] Index checked_size() const {
    return has_first ? detail::checked_size(&bounds.first[0], &bounds.end[0], Rank)
                     : detail::checked_size(&bounds.end[0], Rank);
  }

  Bounds<Rank> bounds;
  Site site;
  bool has_first = false;
};

}  // namespace suri::detail
