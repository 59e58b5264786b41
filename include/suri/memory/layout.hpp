// How a view's indices map to memory. Indices and extents are in the same order in every layout.
#pragma once

#include <suri/base/extents.hpp>
#include <suri/default_api.hpp>

namespace suri {

/// C's order: the last stride is 1, and each other is at least the span of the dimensions after it.
struct RowMajor {};
/// Fortran's order, which is the mirror image.
struct ColumnMajor {};
/// Any strides.
struct Strided {};

namespace detail {

/// A type of its own, so that code which relies on one order compiles on no backend.
template <bool IsGpu>
struct PreferredLayout {};

template <class Layout>
inline constexpr bool is_backend_layout =
    Same<Layout, PreferredLayout<true>> || Same<Layout, PreferredLayout<false>>;
template <class Layout>
inline constexpr bool is_row_major = Same<Layout, RowMajor> || Same<Layout, PreferredLayout<false>>;
template <class Layout>
inline constexpr bool is_column_major = Same<Layout, ColumnMajor> || Same<Layout, PreferredLayout<true>>;

}  // namespace detail

/// The layout that suits a loop over the first index, whose body runs through the others: column-major on a
/// GPU, where adjacent threads should read adjacent elements, and row-major on the CPU.
template <RuntimeApi TApi>
using LayoutFor = detail::PreferredLayout<TApi::is_gpu>;
using BackendLayout = detail::PreferredLayout<BackendApi::is_gpu>;

template <class T>
concept ViewLayout = detail::is_row_major<T> || detail::is_column_major<T> || detail::Same<T, Strided>;

namespace detail {

/// The dimension whose stride is known to be 1, or -1.
template <class Layout, int Rank>
inline constexpr int unit_dimension = is_row_major<Layout>      ? Rank - 1
                                      : is_column_major<Layout> ? 0
                                                                : -1;

/// Whether every view of one layout is also a view of the other, on all backends.
template <class From, class To, int Rank>
inline constexpr bool always_converts =
    Same<From, To> || Same<To, Strided> || (Rank == 1 && !Same<From, Strided>);

/// What is left of a layout without one dimension.
template <class Layout, int Rank, int Axis>
using SliceLayout = std::conditional_t<Same<Layout, Strided> || Axis == unit_dimension<Layout, Rank> ||
                                           (is_backend_layout<Layout> && (Axis == 0 || Axis == Rank - 1)),
                                       Strided, std::conditional_t<Rank == 2, RowMajor, Layout>>;

template <class Layout>
using TransposedLayout = std::conditional_t<Same<Layout, RowMajor>, ColumnMajor,
                                            std::conditional_t<Same<Layout, ColumnMajor>, RowMajor, Strided>>;

/// The dimension that is `k`th from the fastest. A strided view is numbered as a row-major one is.
SURI_FN constexpr int from_fastest(int k, int rank, bool first_is_fastest) {
  return first_is_fastest ? k : rank - 1 - k;
}

template <class Layout, int Rank>
SURI_FN constexpr Extents<Rank> dense_strides(const Extents<Rank>& extents) noexcept {
  Extents<Rank> strides;
  std::uint64_t stride = 1;  // Unsigned: the extents have not been checked yet.
  for (int k = 0; k < Rank; ++k) {
    const int d = detail::from_fastest(k, Rank, is_column_major<Layout>);
    strides[d] = static_cast<Index>(stride);
    stride *= static_cast<std::uint64_t>(extents[d]);
  }
  return strides;
}

/// Whether the strides of a view that is not empty are row-major, or column-major. That of an extent of 1
/// does not matter.
SURI_FN constexpr bool strides_nest(const Index* extents, const Index* strides, int rank,
                                    bool first_is_fastest) {
  Index least = 1;
  for (int k = 0; k < rank; ++k) {
    const int d = detail::from_fastest(k, rank, first_is_fastest);
    if (extents[d] == 1) continue;
    if (k == 0 ? strides[d] != 1 : strides[d] < least) return false;
    least = strides[d] * extents[d];
  }
  return true;
}

/// Finds strides that give the same elements, in the same order, other extents. Returns false if there are
/// none. The two sizes are equal, and not 0.
template <class Layout, int Rank, int NewRank>
SURI_FN constexpr bool find_strides(const Extents<Rank>& extents, const Extents<Rank>& strides,
                                    const Extents<NewRank>& new_extents, Extents<NewRank>& new_strides) {
  // A dimension spans the element numbers from the product of the faster extents on. This needs no division:
  // a 64-bit remainder before a trap crashes ptxas.
  Index start = 1;
  Index step = 1;
  SURI_UNROLL
  for (int k = 0; k < NewRank; ++k) {
    const int d = detail::from_fastest(k, NewRank, is_column_major<Layout>);
    const Index end = start * new_extents[d];
    Index old_start = 1;
    Index even_stride = 0;
    SURI_UNROLL
    for (int j = 0; j < Rank; ++j) {
      const int old = detail::from_fastest(j, Rank, is_column_major<Layout>);
      if (extents[old] == 1) continue;
      if (old_start == start) step = strides[old];
      // An old dimension that starts within the new one must go on with the same spacing.
      if (start < old_start && old_start < end && strides[old] != even_stride) return false;
      even_stride = strides[old] * extents[old];
      old_start *= extents[old];
    }
    new_strides[d] = step;
    step *= new_extents[d];
    start = end;
  }
  return true;
}

}  // namespace detail
}  // namespace suri
