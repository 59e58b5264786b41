#pragma once

#include <span>
#include <suri/base/extents.hpp>
#include <suri/detail/handles.hpp>
#include <suri/detail/view_header.hpp>
#include <suri/gpu/trap.hpp>
#include <suri/memory/access_checks.hpp>

namespace suri {
namespace detail {

[[noreturn, gnu::cold]] void fail_unusable_view(ViewHeader view);
[[noreturn, gnu::cold]] void fail_subview(const Index* offsets, const Index* extents, const Index* whole,
                                          int rank);
/// Throws the hazard if the host must not touch these elements of the view now.
void check_host_access(ViewHeader view, const void* first, Index count);
/// Throws unless the pointer and shape make a view.
void require_valid_view(const ViewHeader& view, std::size_t alignment);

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

/// A window on elements that it does not own. The last stride is 1.
template <class T, int Rank = 1>
class View {
  static_assert(Rank <= detail::max_view_rank, "views and buffers have a rank from 1 to 4");

 public:
  using Element = T;
  using value_type = std::remove_cv_t<T>;
  static constexpr int rank = Rank;

  SURI_FN View() noexcept : View{detail::ViewHeader{}, nullptr, Extents<Rank>{}} {}

  /// Wraps dense foreign memory. Naming its kind saves a query at each copy.
  SURI_FN View(T* data, Extents<Rank> extents, MemoryKind kind = MemoryKind::unknown)
      : View{detail::ViewHeader{.kind = kind}, data, extents} {
    validate();
  }

  /// Wraps pitched foreign memory. Strides count elements, and the last is 1.
  SURI_FN View(T* data, Extents<Rank> extents, Extents<Rank> strides, MemoryKind kind = MemoryKind::unknown)
      : View{detail::ViewHeader{.kind = kind}, data, extents, strides} {
    validate();
  }

  /// Wraps a std::span, std::vector or other contiguous range.
  template <detail::ContiguousRange Range>
    requires(Rank == 1 && !detail::HasView<Range> && std::ranges::borrowed_range<Range> &&
             std::is_convertible_v<detail::RangeElement<Range> (*)[], T (*)[]>)
  View(Range&& range) : View{std::ranges::data(range), std::ranges::size(range)} {}  // NOLINT(*-explicit-*)

  template <class Mutable>
    requires(std::is_const_v<T> && detail::Same<Mutable, value_type>)
  SURI_FN View(const View<Mutable, Rank>& other) noexcept  // NOLINT(*-explicit-*)
      : View{other.handle_, other.data_, other.extents_, other.strides_} {}

  [[nodiscard]] SURI_FN T* data() const noexcept { return data_; }
  [[nodiscard]] SURI_FN Index size() const noexcept { return extents_.product(); }
  [[nodiscard]] SURI_FN bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] SURI_FN Extents<Rank> extents() const noexcept { return extents_; }
  [[nodiscard]] SURI_FN Index extent(int dimension) const noexcept { return extents_[dimension]; }
  [[nodiscard]] SURI_FN Extents<Rank> strides() const noexcept { return strides_; }
  [[nodiscard]] SURI_FN Index stride(int dimension) const noexcept { return strides_[dimension]; }
  [[nodiscard]] SURI_FN MemoryKind kind() const noexcept { return handle_.kind; }
  [[nodiscard]] SURI_FN View view() const noexcept { return *this; }

  [[nodiscard]] SURI_FN bool is_contiguous() const noexcept {
    Index dense = 1;
    for (int d = Rank - 1; d >= 0 && !empty(); --d) {
      if (extents_[d] > 1 && strides_[d] != dense) return false;
      dense *= extents_[d];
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

  /// Slice `i` of the slowest dimension.
  SURI_FN SURI_INLINE auto operator[](Index i) const
    requires(Rank > 1)
  {
#if defined(SURI_CHECKED)
    if (i < 0 || i >= extents_[0]) detail::fail_index(Extents<1>{i}, Extents<1>{extents_[0]});
#endif
    Extents<Rank - 1> extents;
    Extents<Rank - 1> strides;
    for (int d = 1; d < Rank; ++d) {
      extents[d - 1] = extents_[d];
      strides[d - 1] = strides_[d];
    }
    return View<T, Rank - 1>{handle_, data_ + i * strides_[0], extents, strides};
  }

  /// Throws if the part is not within the view. In a kernel, that is a device fault.
  [[nodiscard]] SURI_FN View subview(Extents<Rank> offsets, Extents<Rank> extents) const {
    for (int d = 0; d < Rank; ++d) {
      if (offsets[d] < 0 || extents[d] < 0 || offsets[d] > extents_[d] - extents[d]) {
        SURI_THROW_OR_TRAP(detail::fail_subview(&offsets[0], &extents[0], &extents_[0], Rank));
      }
    }
    return {handle_, extents.product() == 0 ? data_ : data_ + offset_of(offsets), extents, strides_};
  }

  /// The same elements in one dimension. They must be contiguous.
  [[nodiscard]] SURI_FN View<T> flat() const {
    if (!is_contiguous()) {
      SURI_THROW_OR_TRAP(
          detail::fail(ErrorKind::invalid_argument, "a view with gaps between its rows cannot be made flat"));
    }
    return {handle_, data_, size()};
  }

  [[nodiscard]] SURI_FN T* begin() const noexcept
    requires(Rank == 1)
  {
    return data_;
  }
  [[nodiscard]] SURI_FN T* end() const noexcept
    requires(Rank == 1)
  {
    return data_ + extents_[0];
  }

 private:
  template <class, int>
  friend class View;
  friend detail::Access;

  SURI_FN View(detail::ViewHeader header, T* data, Extents<Rank> extents, Extents<Rank> strides) noexcept
      : handle_{header}, data_{data}, extents_{extents}, strides_{strides} {
    handle_.element_bytes = sizeof(T);
    handle_.rank = Rank;
    handle_.writes = !std::is_const_v<T>;
    handle_.may_hold_pointers = detail::may_hold_pointers<value_type>();
  }

  SURI_FN View(detail::ViewHeader header, T* data, Extents<Rank> extents) noexcept
      : View{header, data, extents, dense_strides(extents)} {}

  SURI_FN static Extents<Rank> dense_strides(const Extents<Rank>& extents) noexcept {
    Extents<Rank> strides;
    std::uint64_t stride = 1;  // Unsigned: the extents have not been checked yet.
    for (int d = Rank - 1; d >= 0; --d) {
      strides[d] = static_cast<Index>(stride);
      stride *= static_cast<std::uint64_t>(extents[d]);
    }
    return strides;
  }

  [[nodiscard]] SURI_FN SURI_INLINE Index offset_of(const Extents<Rank>& at) const noexcept {
    Index offset = at[Rank - 1];
    if constexpr (Rank > 1) offset += at[0] * strides_[0];
    if constexpr (Rank > 2) offset += at[1] * strides_[1];
    if constexpr (Rank > 3) offset += at[2] * strides_[2];
    return offset;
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
    detail::require_valid_view(handle_, alignof(T));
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
View(T*, Size, MemoryKind = MemoryKind::unknown) -> View<T>;
template <detail::ContiguousRange Range>
  requires(!detail::HasView<Range>)
View(Range&&) -> View<detail::RangeElement<Range>>;

namespace detail {

/// The view of a buffer or view.
template <HasView T>
using ViewOf = decltype(std::declval<T&>().view());

template <class T>
inline constexpr bool is_view = false;
template <class T, int Rank>
inline constexpr bool is_view<View<T, Rank>> = true;

template <class T, int Rank>
View<const T, Rank> read_only(const View<T, Rank>& view) noexcept {
  return view;
}

}  // namespace detail
}  // namespace suri

/// Lets std::span take a view that is a temporary.
template <class T>
inline constexpr bool std::ranges::enable_borrowed_range<suri::View<T>> = true;
