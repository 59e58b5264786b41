#pragma once

#include <span>
#include <suri/base/bounds.hpp>
#include <suri/detail/handles.hpp>
#include <suri/detail/view_header.hpp>
#include <suri/gpu/trap.hpp>
#include <suri/memory/access_checks.hpp>
#include <suri/memory/layout.hpp>
#include <suri/memory/strided_iterator.hpp>
#include <utility>

namespace suri {
namespace detail {

[[noreturn, gnu::cold]] void fail_unusable_view(ViewHeader view);
[[noreturn, gnu::cold]] void fail_subview(const Index* offsets, const Index* extents, const Index* whole,
                                          int rank);
[[noreturn, gnu::cold]] void fail_slice(const ViewHeader& view, int axis, Index index);
[[noreturn, gnu::cold]] void fail_steps(const Index* steps, int rank);
[[noreturn, gnu::cold]] void fail_permutation(const Index* axes, int rank);
[[noreturn, gnu::cold]] void fail_layout(const ViewHeader& view, bool first_is_fastest);
/// `needs_strided`: only the view's layout is in the way.
[[noreturn, gnu::cold]] void fail_reshape(const ViewHeader& view, const Index* extents, int rank,
                                          bool needs_strided);
/// Throws the hazard if the host must not touch these elements of the view now.
void check_host_access(ViewHeader view, const void* first, Index count);
/// Throws unless the pointer and shape make a view.
void require_valid_view(const ViewHeader& view, std::size_t alignment, bool first_is_fastest);

template <class Range>
using RangeElement = std::remove_pointer_t<decltype(std::ranges::data(std::declval<Range&>()))>;

template <class Range>
concept ContiguousRange = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range>;

template <class T>
concept HasView = requires(T& object) {
  object.view();
  typename std::remove_cvref_t<T>::Element;
};

}  // namespace detail

/// A window on elements that it does not own. Members that take indices or extents throw if those do not fit.
/// In a kernel, that is a device fault.
template <class T, int Rank = 1, ViewLayout TLayout = RowMajor>
class View {
  static_assert(Rank <= detail::max_view_rank, "views and buffers have a rank from 1 to 6");
  static constexpr int unit_dimension = detail::unit_dimension<TLayout, Rank>;

 public:
  using Element = T;
  using value_type = std::remove_cv_t<T>;
  using Layout = TLayout;
  static constexpr int rank = Rank;

  SURI_FN View() noexcept : View{detail::ViewHeader{}, nullptr, Extents<Rank>{}} {}

  /// Wraps dense foreign memory. Naming its kind saves a query at each copy.
  SURI_FN View(T* data, Extents<Rank> extents, MemoryKind kind = MemoryKind::unknown)
      : View{detail::ViewHeader{.kind = kind}, data, extents} {
    validate();
  }

  /// Wraps foreign memory with strides, which count elements. `data` is the element whose indices are 0.
  SURI_FN View(T* data, Extents<Rank> extents, Extents<Rank> strides, MemoryKind kind = MemoryKind::unknown)
      : View{detail::ViewHeader{.kind = kind}, data, extents, strides} {
    validate();
  }

  /// Wraps a std::span, std::vector or other contiguous range.
  template <detail::ContiguousRange Range>
    requires(Rank == 1 && !detail::HasView<Range> && std::ranges::borrowed_range<Range> &&
             std::is_convertible_v<detail::RangeElement<Range> (*)[], T (*)[]>)
  View(Range&& range) : View{std::ranges::data(range), std::ranges::size(range)} {}  // NOLINT(*-explicit-*)

  /// Adds const, or changes the layout. That is explicit where the strides may not fit.
  template <class U, class From>
    requires(detail::Same<U, T> || detail::Same<const U, T>)
  SURI_FN explicit(!detail::always_converts<From, Layout, Rank>)
      View(const View<U, Rank, From>& other) noexcept(detail::always_converts<From, Layout, Rank>)
      : View{other.handle_, other.data_, other.extents_, other.known_strides()} {
    if constexpr (!detail::always_converts<From, Layout, Rank>) {
      if (!fits_layout()) SURI_THROW_OR_TRAP(detail::fail_layout(handle_, detail::is_column_major<Layout>));
    }
  }

  [[nodiscard]] SURI_FN T* data() const noexcept { return data_; }
  [[nodiscard]] SURI_FN Index size() const noexcept { return extents_.product(); }
  [[nodiscard]] SURI_FN bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] SURI_FN Extents<Rank> extents() const noexcept { return extents_; }
  [[nodiscard]] SURI_FN Index extent(int dimension) const noexcept { return extents_[dimension]; }
  [[nodiscard]] SURI_FN Extents<Rank> strides() const noexcept { return strides_; }
  [[nodiscard]] SURI_FN Index stride(int dimension) const noexcept { return strides_[dimension]; }
  [[nodiscard]] SURI_FN MemoryKind kind() const noexcept { return handle_.kind; }
  [[nodiscard]] SURI_FN View view() const noexcept { return *this; }

  /// Whether it has no gaps, and is in its layout's order. For `Strided` that is row-major.
  [[nodiscard]] SURI_FN bool is_contiguous() const noexcept {
    const Extents<Rank> dense = detail::dense_strides<Layout>(extents_);
    for (int d = 0; d < Rank; ++d) {
      if (extents_[d] > 1 && strides_[d] != dense[d]) return empty();
    }
    return true;
  }

  template <detail::Integer... Indices>
    requires(sizeof...(Indices) == Rank)
  SURI_FN SURI_INLINE T& operator()(Indices... indices) const {
#if defined(SURI_CHECKED)
    check_access({indices...});
#endif
    return data_[offset_of({indices...})];
  }

  template <detail::Integer... Indices>
    requires(sizeof...(Indices) != Rank)
  SURI_FN T& operator()(Indices... /*indices*/) const {
    static_assert(sizeof...(Indices) == Rank, "a view takes one index for each dimension");
    return *data_;
  }

  SURI_FN SURI_INLINE T& operator[](Index i) const
    requires(Rank == 1)
  {
    return (*this)(i);
  }

  /// `slice<0>(i)`, whose index is checked only as an element's is.
  SURI_FN SURI_INLINE auto operator[](Index i) const
    requires(Rank > 1)
  {
#if defined(SURI_CHECKED)
    if (i < 0 || i >= extents_[0]) detail::fail_index(Extents<1>{i}, Extents<1>{extents_[0]});
#endif
    return without<detail::SliceLayout<Layout, Rank, 0>>(0, i);
  }

  /// The elements whose index along the axis is `i`. It keeps the layout where it can.
  template <int Axis>
    requires(Rank > 1 && Axis >= 0 && Axis < Rank)
  [[nodiscard]] SURI_FN auto slice(Index i) const {
    require_slice(Axis, i);
    return without<detail::SliceLayout<Layout, Rank, Axis>>(Axis, i);
  }

  [[nodiscard]] SURI_FN auto slice(int axis, Index i) const
    requires(Rank > 1)
  {
    require_slice(axis, i);
    return without<Strided>(axis, i);
  }

  [[nodiscard]] SURI_FN View subview(Extents<Rank> offsets, Extents<Rank> extents) const {
    for (int d = 0; d < Rank; ++d) {
      if (offsets[d] < 0 || extents[d] < 0 || offsets[d] > extents_[d] - extents[d]) {
        SURI_THROW_OR_TRAP(detail::fail_subview(&offsets[0], &extents[0], &extents_[0], Rank));
      }
    }
    return {handle_, extents.product() == 0 ? data_ : data_ + offset_of(offsets), extents, strides_};
  }

  [[nodiscard]] SURI_FN View subview(const Bounds<Rank>& bounds) const {
#if !SURI_DEVICE_PASS
    detail::checked_size(&bounds.first[0], &bounds.end[0], Rank);
#endif
    return subview(bounds.first, bounds.extents());
  }

  /// Every `steps[d]`th element along each dimension. A negative step starts from the last.
  [[nodiscard]] SURI_FN View<T, Rank, Strided> stepped(Extents<Rank> steps) const {
    View<T, Rank, Strided> result = *this;
    for (int d = 0; d < Rank; ++d) {
      if (steps[d] == 0) SURI_THROW_OR_TRAP(detail::fail_steps(&steps[0], Rank));
      if (extents_[d] == 0) continue;
      const Index later = (extents_[d] - 1) / steps[d];
      if (steps[d] < 0 && !empty()) result.data_ += (extents_[d] - 1) * strides_[d];
      result.extents_[d] = 1 + (later < 0 ? -later : later);
      if (later != 0) result.strides_[d] *= steps[d];
    }
    return result;
  }

  /// Dimension `d` of the result is dimension `axes[d]` of this view.
  [[nodiscard]] SURI_FN View<T, Rank, Strided> permuted(Extents<Rank> axes) const {
    unsigned seen = 0;
    for (int d = 0; d < Rank; ++d) seen |= axes[d] >= 0 && axes[d] < Rank ? 1U << axes[d] : 0;
    if (seen != (1U << Rank) - 1) SURI_THROW_OR_TRAP(detail::fail_permutation(&axes[0], Rank));
    return select<Strided, Rank>(data_, [&](int d) { return static_cast<int>(axes[d]); });
  }

  /// With the dimensions in reverse order.
  [[nodiscard]] SURI_FN View<T, Rank, detail::TransposedLayout<Layout>> transposed() const noexcept {
    return select<detail::TransposedLayout<Layout>, Rank>(data_, [](int d) { return Rank - 1 - d; });
  }

  /// The same elements with other extents, counted in the layout's order. It never copies.
  template <int NewRank>
  [[nodiscard]] SURI_FN View<T, NewRank, Layout> reshaped(Extents<NewRank> extents) const {
    require_fixed_order();
    View<T, NewRank, Layout> result{handle_, data_, extents};
#if !SURI_DEVICE_PASS
    detail::checked_size(&extents[0], NewRank);
#endif
    const bool has_strides =
        result.size() == size() &&
        (empty() || detail::find_strides<Layout>(extents_, strides_, extents, result.strides_));
    if (!has_strides || !result.fits_layout())
      SURI_THROW_OR_TRAP(detail::fail_reshape(handle_, &extents[0], NewRank, has_strides));
    return result;
  }

  template <std::size_t NewRank>
  [[nodiscard]] SURI_FN auto reshaped(const detail::AnyInteger (&sizes)[NewRank]) const {
    return reshaped(detail::to_extents(sizes));
  }

  [[nodiscard]] SURI_FN auto reshaped(detail::Integer auto size) const { return reshaped(Extents<1>{size}); }

  /// The same elements in one dimension, as they lie in memory. They must be contiguous.
  [[nodiscard]] SURI_FN View<T> flat() const {
    require_fixed_order();
    if (!is_contiguous()) {
      SURI_THROW_OR_TRAP(
          detail::fail(ErrorKind::invalid_argument,
                       "a view with gaps, or with its elements out of order, cannot be made flat"));
    }
    return {handle_, data_, size()};
  }

  [[nodiscard]] SURI_FN auto begin() const noexcept
    requires(Rank == 1)
  {
    return iterator_at(0);
  }
  [[nodiscard]] SURI_FN auto end() const noexcept
    requires(Rank == 1)
  {
    return iterator_at(extents_[0]);
  }

 private:
  template <class, int, ViewLayout>
  friend class View;
  friend detail::Access;

  SURI_FN View(detail::ViewHeader header, T* data, Extents<Rank> extents, Extents<Rank> strides) noexcept
      : handle_{header}, data_{data}, extents_{extents}, strides_{strides} {
    handle_.element_bytes = sizeof(T);
    handle_.rank = Rank;
    handle_.writes = !std::is_const_v<T>;
    handle_.may_hold_pointers = detail::may_hold_pointers<value_type>();
    handle_.is_strided = detail::Same<Layout, Strided>;
  }

  SURI_FN View(detail::ViewHeader header, T* data, Extents<Rank> extents) noexcept
      : View{header, data, extents, detail::dense_strides<Layout>(extents)} {}

  [[nodiscard]] SURI_FN auto iterator_at(Index i) const noexcept {
    if constexpr (unit_dimension == 0) {
      return data_ + i;
    } else {
      return detail::StridedIterator<T>{data_, strides_[0], i};
    }
  }

  /// A view made from these in a kernel stays as fast, since the compiler sees the constant.
  [[nodiscard]] SURI_FN SURI_INLINE Extents<Rank> known_strides() const noexcept {
    Extents<Rank> strides = strides_;
    if constexpr (unit_dimension >= 0) strides[unit_dimension] = 1;
    return strides;
  }

  /// The view whose dimension `d` is this one's dimension `source(d)`.
  template <class NewLayout, int NewRank, class F>
  SURI_FN SURI_INLINE View<T, NewRank, NewLayout> select(T* data, const F& source) const noexcept {
    const Extents<Rank> known = known_strides();
    Extents<NewRank> extents;
    Extents<NewRank> strides;
    for (int d = 0; d < NewRank; ++d) {
      extents[d] = extents_[source(d)];
      strides[d] = known[source(d)];
    }
    return {handle_, data, extents, strides};
  }

  template <class NewLayout>
  SURI_FN SURI_INLINE auto without(int axis, Index i) const noexcept {
    return select<NewLayout, Rank - 1>(data_ + i * known_strides()[axis],
                                       [axis](int d) { return d < axis ? d : d + 1; });
  }

  SURI_FN SURI_INLINE void require_slice(int axis, Index i) const {
    if (axis < 0 || axis >= Rank || i < 0 || i >= extents_[axis])
      SURI_THROW_OR_TRAP(detail::fail_slice(handle_, axis, i));
  }

  SURI_FN static void require_fixed_order() {
    static_assert(Rank == 1 || !detail::is_backend_layout<Layout>,
                  "the order of BackendLayout differs between backends, so it has no flat() or reshaped()");
  }

  [[nodiscard]] SURI_FN bool fits_layout() const noexcept {
    return detail::Same<Layout, Strided> || empty() ||
           detail::strides_nest(&extents_[0], &strides_[0], Rank, detail::is_column_major<Layout>);
  }

  template <int... D>
  [[nodiscard]] SURI_FN SURI_INLINE Index
  offset_of(const Extents<Rank>& at, std::integer_sequence<int, D...> /*dimensions*/) const noexcept {
    Index offset = 0;
    if constexpr (unit_dimension >= 0) offset = at[unit_dimension];
    return (offset + ... + (D == unit_dimension ? 0 : at[D] * strides_[D]));
  }

  [[nodiscard]] SURI_FN SURI_INLINE Index offset_of(const Extents<Rank>& at) const noexcept {
    return offset_of(at, std::make_integer_sequence<int, Rank>{});
  }

#if defined(SURI_CHECKED)
  SURI_FN SURI_INLINE void check_access(const Extents<Rank>& at) const {
    if (handle_.is_dead || handle_.is_unreachable) {
#if SURI_DEVICE_PASS
      printf("suri: hazard: a view is used %s\n",
             handle_.is_dead ? "after its buffer was dropped" : "on a device that cannot reach it");
#endif
      SURI_THROW_OR_TRAP(detail::fail_unusable_view(handle_));
    }
    for (int d = 0; d < Rank; ++d) {
      if (static_cast<std::uint64_t>(at[d]) >= static_cast<std::uint64_t>(extents_[d])) {
        detail::fail_index(at, extents_);
      }
    }
#if !SURI_DEVICE_PASS
    T* element = data_ + offset_of(at);
    if (detail::is_host_code) detail::check_host_access(handle_, const_cast<const value_type*>(element), 1);
    detail::watch_element(element);
#endif
  }
#endif

  SURI_FN void validate() const {
#if !SURI_DEVICE_PASS
    detail::require_valid_view(handle_, alignof(T), detail::is_column_major<Layout>);
    detail::watch_address(data_);
#endif
  }

  // The library reads these in this order.
  detail::ViewHeader handle_;
  T* data_;
  Extents<Rank> extents_;
  Extents<Rank> strides_;
};

template <class T, detail::Integer Size>
SURI_DETAIL_GUIDE View(T*, Size, MemoryKind = MemoryKind::unknown) -> View<T>;
template <detail::ContiguousRange Range>
  requires(!detail::HasView<Range>)
View(Range&&) -> View<detail::RangeElement<Range>>;

namespace detail {

/// The view of a buffer or view.
template <HasView T>
using ViewOf = decltype(std::declval<T&>().view());

template <class T>
inline constexpr bool is_view = false;
template <class T, int Rank, class Layout>
inline constexpr bool is_view<View<T, Rank, Layout>> = true;

template <class T, int Rank, class Layout>
View<const T, Rank, Layout> read_only(const View<T, Rank, Layout>& view) noexcept {
  return view;
}

}  // namespace detail
}  // namespace suri

/// Lets std::span take a view that is a temporary.
template <class T, class Layout>
inline constexpr bool std::ranges::enable_borrowed_range<suri::View<T, 1, Layout>> = true;
