// Conversions between View and any mdspan: the standard library's, CCCL's or Kokkos's.
#pragma once

#include <suri/memory/view.hpp>
#include <utility>

namespace suri {

template <class T>
concept Mdspan = requires(const T& span) {
  typename T::mapping_type;
  static_cast<typename T::element_type*>(span.data_handle());
  span.extent(0);
  span.stride(0);
};

/// Throws unless the last stride is 1.
template <Mdspan Span>
View<typename Span::element_type, Span::rank()> from_mdspan(const Span& span,
                                                            MemoryKind kind = MemoryKind::unknown) {
  constexpr int rank = Span::rank();
  Extents<rank> extents;
  Extents<rank> strides;
  for (int d = 0; d < rank; ++d) {
    extents[d] = static_cast<Index>(span.extent(d));
    strides[d] = static_cast<Index>(span.stride(d));
  }
  return {span.data_handle(), extents, strides, kind};
}

/// Throws if a `Span` cannot have the view's extents and strides. One with `layout_stride` and
/// dynamic extents always can.
template <Mdspan Span, class T, int Rank>
  requires(Span::rank() == Rank)
Span to_mdspan(const View<T, Rank>& view) {
  using Mapping = typename Span::mapping_type;
  using Shape = typename Span::extents_type;
  using Size = typename Span::index_type;
  const auto mismatch = [](int d) {
    detail::fail(ErrorKind::invalid_argument,
                 "the mdspan cannot have the view's extent and stride in dimension %d", d);
  };
  for (int d = 0; d < Rank; ++d) {
    const bool is_fixed = Shape::static_extent(d) != std::dynamic_extent;
    if (is_fixed && static_cast<Index>(Shape::static_extent(d)) != view.extent(d)) mismatch(d);
  }
  const Mapping mapping = [&]<int... D>(std::integer_sequence<int, D...>) {
    const Shape shape{static_cast<Size>(view.extent(D))...};
    if constexpr (std::is_constructible_v<Mapping, Shape>) {
      return Mapping{shape};
    } else {
      using Strides = decltype(std::declval<Mapping>().strides());
      return Mapping{shape, Strides{static_cast<Size>(view.stride(D))...}};
    }
  }(std::make_integer_sequence<int, Rank>{});
  for (int d = 0; d < Rank && !view.empty(); ++d) {
    const bool stride_fits = view.extent(d) == 1 || static_cast<Index>(mapping.stride(d)) == view.stride(d);
    if (!stride_fits || static_cast<Index>(mapping.extents().extent(d)) != view.extent(d)) mismatch(d);
  }
  return Span{view.data(), mapping};
}

}  // namespace suri
