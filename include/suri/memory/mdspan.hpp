// Conversions between View and any mdspan: the standard library's, CCCL's or Kokkos's.
#pragma once

#include <limits>
#include <suri/memory/view.hpp>
#include <utility>

namespace suri {

template <class T>
concept Mdspan = requires(const T& span) {
  typename T::mapping_type;
  typename T::accessor_type;
  span.data_handle();
  span.extents();
};

namespace detail {

// Each library has these in a namespace of its own. A class is known by the name that it has within itself.
template <class T>
concept DefaultAccessor = Same<T, struct T::default_accessor>;
template <class T>
concept LayoutRight = Same<T, struct T::layout_right> || Same<T, struct T::layout_right_padded>;
template <class T>
concept LayoutLeft = Same<T, struct T::layout_left> || Same<T, struct T::layout_left_padded>;

/// Each failure is one short message, and the caller then compiles nothing more.
template <class Span>
constexpr bool is_like_a_view() {
  constexpr bool is_strided = Span::mapping_type::is_always_strided();
  constexpr bool is_plain = DefaultAccessor<typename Span::accessor_type>;
  static_assert(is_strided, "only an mdspan whose layout is always strided converts to or from a view");
  static_assert(is_plain, "only an mdspan with the default accessor converts to or from a view");
  return is_strided && is_plain;
}

/// A Strided view that also converts implicitly to a row-major one, and throws then unless it is one.
template <class T, int Rank>
struct StridedOrRowMajor : View<T, Rank, Strided> {
  template <class U>
    requires(Same<U, T> || Same<U, const T>)
  operator View<U, Rank>() const {  // NOLINT(*-explicit-*)
    return View<U, Rank>{this->view()};
  }
};

/// A custom layout need not put its first element at the data handle.
template <class Mapping>
Index first_offset(const Mapping& mapping) {
  using Size = typename Mapping::index_type;
  return [&]<std::size_t... D>(std::index_sequence<D...>) {
    return ((mapping.extents().extent(D) == 0) || ...) ? 0 : static_cast<Index>(mapping(Size{0 * D}...));
  }(std::make_index_sequence<Mapping::extents_type::rank()>{});
}

[[noreturn, gnu::cold]] inline void fail_mdspan(int dimension) {
  detail::fail(ErrorKind::invalid_argument,
               "the mdspan cannot have the view's extent and stride in dimension %d", dimension);
}

/// A stride that reaches no element may be anything in a view, but must be positive and nest in an mdspan.
template <class T, int Rank, class Layout>
Extents<Rank> strides_for_mdspan(const View<T, Rank, Layout>& view) noexcept {
  Extents<Rank> filled = view.extents();
  for (int d = 0; d < Rank; ++d) filled[d] += filled[d] == 0 ? 1 : 0;
  Extents<Rank> strides = detail::dense_strides<Layout>(filled);
  if (view.empty() || view.is_contiguous()) return strides;
  for (int d = 0; d < Rank; ++d) strides[d] = view.extent(d) > 1 ? view.stride(d) : 1;
  return strides;
}

/// Whether the stride passes all offsets that the dimensions with smaller strides reach.
template <class T, int Rank, class Layout>
bool is_nested(const View<T, Rank, Layout>& view, int dimension) noexcept {
  Index reach = 0;
  for (int d = 0; d < Rank; ++d) {
    if (d != dimension && view.stride(d) > 0 && view.stride(d) <= view.stride(dimension))
      reach += view.stride(d) * (view.extent(d) - 1);
  }
  return view.stride(dimension) > reach;
}

/// Throws where making the mapping would break one of its preconditions.
template <class Span, class T, int Rank, class Layout>
void require_representable(const View<T, Rank, Layout>& view) {
  constexpr auto most = static_cast<std::uint64_t>(std::numeric_limits<typename Span::index_type>::max());
  std::uint64_t last = 0;
  for (int d = 0; d < Rank; ++d) {
    const auto extent = static_cast<std::uint64_t>(view.extent(d));
    const std::size_t fixed = Span::static_extent(static_cast<std::size_t>(d));
    if (fixed != std::dynamic_extent && fixed != extent) detail::fail_mdspan(d);
    if (extent > 1 && !view.empty()) {
      if (Span::mapping_type::is_always_unique() && !detail::is_nested(view, d)) detail::fail_mdspan(d);
      last +=
          static_cast<std::uint64_t>(view.stride(d) < 0 ? -view.stride(d) : view.stride(d)) * (extent - 1);
    }
    if (extent > most || last >= most)
      detail::fail(ErrorKind::invalid_argument, "the view is too large for the mdspan's index type");
  }
}

/// The mapping that is nearest to the view's strides.
template <class Span, class T, int Rank, class Layout, int... D>
auto mapping_for(const View<T, Rank, Layout>& view, std::integer_sequence<int, D...> /*dimensions*/) {
  using Mapping = typename Span::mapping_type;
  using Size = typename Span::index_type;
  const typename Span::extents_type shape{static_cast<Size>(view.extent(D))...};
  if constexpr (requires { Mapping{shape, std::declval<Mapping>().strides()}; }) {
    const Extents<Rank> strides = detail::strides_for_mdspan(view);
    return Mapping{shape, decltype(std::declval<Mapping>().strides()){static_cast<Size>(strides[D])...}};
  } else if constexpr (requires { requires Rank > 1 && Mapping::padding_value == std::dynamic_extent; }) {
    // The first stride after the fastest that reaches an element is the padded extent.
    for (int k = 1; k < Rank && !view.empty(); ++k) {
      const int d = detail::from_fastest(k, Rank, LayoutLeft<typename Span::layout_type>);
      if (view.extent(d) > 1) return Mapping{shape, static_cast<Size>(view.stride(d))};
    }
    return Mapping{shape};
  } else {
    return Mapping{shape};
  }
}

}  // namespace detail

/// The mdspan as a view with that layout. Throws if its strides do not fit.
template <ViewLayout Layout, Mdspan Span>
View<typename Span::element_type, Span::rank(), Layout> from_mdspan(const Span& span,
                                                                    MemoryKind kind = MemoryKind::unknown) {
  if constexpr (detail::is_like_a_view<Span>()) {
    constexpr int rank = Span::rank();
    Extents<rank> extents;
    Extents<rank> strides;
    for (int d = 0; d < rank; ++d) {
      extents[d] = static_cast<Index>(span.extent(static_cast<std::size_t>(d)));
      strides[d] = static_cast<Index>(span.stride(static_cast<std::size_t>(d)));
    }
    return {span.data_handle() + detail::first_offset(span.mapping()), extents, strides, kind};
  } else {
    return {};
  }
}

/// The right layouts give a RowMajor view, the left ones a ColumnMajor view, and all others a Strided one.
template <Mdspan Span>
auto from_mdspan(const Span& span, MemoryKind kind = MemoryKind::unknown) {
  using Policy = typename Span::layout_type;
  if constexpr (detail::LayoutRight<Policy> || (detail::LayoutLeft<Policy> && Span::rank() == 1)) {
    return suri::from_mdspan<RowMajor>(span, kind);
  } else if constexpr (detail::LayoutLeft<Policy>) {
    return suri::from_mdspan<ColumnMajor>(span, kind);
  } else {
    return detail::StridedOrRowMajor<typename Span::element_type, Span::rank()>{
        suri::from_mdspan<Strided>(span, kind)};
  }
}

/// Throws if a `Span` cannot have the view's extents and strides. One with `layout_stride` and dynamic
/// extents can have any positive strides that nest in some order.
template <Mdspan Span, class T, int Rank, class Layout>
  requires(Span::rank() == Rank)
Span to_mdspan(const View<T, Rank, Layout>& view) {
  if constexpr (detail::is_like_a_view<Span>()) {
    detail::require_representable<Span>(view);
    const auto mapping = detail::mapping_for<Span>(view, std::make_integer_sequence<int, Rank>{});
    for (int d = 0; d < Rank && !view.empty(); ++d) {
      if (view.extent(d) > 1 &&
          static_cast<Index>(mapping.stride(static_cast<std::size_t>(d))) != view.stride(d))
        detail::fail_mdspan(d);
    }
    return Span{view.data() - detail::first_offset(mapping), mapping};
  } else {
    __builtin_unreachable();
  }
}

}  // namespace suri
