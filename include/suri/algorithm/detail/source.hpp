// What an algorithm reads: a function of views' elements, or of indices. A source numbers its values
// from 0, with the last dimension fastest. `row(index)` gives them from an index of `shape()` to the end of
// its row.
#pragma once

#include <suri/algorithm/detail/fold_on_host.hpp>
#include <suri/algorithm/detail/operands.hpp>
#include <suri/algorithm/detail/pack.hpp>
#include <suri/kernel/detail/domain.hpp>
#include <suri/kernel/options.hpp>
#include <suri/kernel/submission.hpp>

namespace suri {

/// An input that has no memory: the indices of some extents or `Bounds`.
template <int Rank>
struct Indices {
  /// Throws if the extents are negative or the bounds reversed.
  explicit Indices(const detail::Domain<Rank>& domain)
      : size{domain.checked_size()},
        first{domain.bounds.first},
        extents{domain.bounds.extents()},
        site{domain.site} {}

  Index size;
  Extents<Rank> first;
  Extents<Rank> extents;
  Site site;
};

inline Indices<1> indices(detail::Domain<1> extents) { return Indices{extents}; }
inline Indices<2> indices(detail::Domain<2> extents) { return Indices{extents}; }
inline Indices<3> indices(detail::Domain<3> extents) { return Indices{extents}; }
inline Indices<4> indices(detail::Domain<4> extents) { return Indices{extents}; }
inline Indices<5> indices(detail::Domain<5> extents) { return Indices{extents}; }
inline Indices<6> indices(detail::Domain<6> extents) { return Indices{extents}; }

namespace detail {

struct Identity {
  template <class T>
  SURI_FN T operator()(const T& value) const {
    return value;
  }
};

template <class F>
inline constexpr bool is_built_in = Same<F, Identity> || SuppliedOperator<F>;

/// A function that is cheap, and means the same on the host and on a device.
template <class F>
concept BuiltIn = is_built_in<F>;

// The side that calls a user's function, so that a GPU refuses one that only the host has.
struct OnHost {
  template <class F, class... Args>
  SURI_INLINE static auto call(const F& function, const Args&... args) {
    return function(args...);
  }
  template <class Call, int Rank>
  SURI_INLINE static auto call_at(const Call& call, const Extents<Rank>& index) {
    return call.on_host_at(index, Dimensions<Rank>{});
  }
};

struct OnDevice;

template <class TApi>
using SideOf = std::conditional_t<TApi::is_gpu, OnDevice, OnHost>;

#if SURI_DEVICE_COMPILER
struct OnDevice {
  template <class F, class... Args>
  SURI_DEVICE static auto call(const F& function, const Args&... args) {
    return function(args...);
  }
  template <class Call, int Rank>
  SURI_DEVICE static auto call_at(const Call& call, const Extents<Rank>& index) {
    return call.on_device_at(index, Dimensions<Rank>{});
  }
};
#endif

/// In a view with no gaps, the index may run past the end of the first row.
template <class T, int Rank, class Layout>
SURI_FN SURI_INLINE T* element_at(const View<T, Rank, Layout>& view, const Extents<Rank>& index) {
  return view.data() + Access::offset_of(view, index);
}

/// Stands for a pointer to a row whose elements are not adjacent.
template <class T>
struct StridedRow {
  SURI_FN SURI_INLINE T& operator[](Index i) const { return first[i * step]; }

  T* first;
  Index step;
};

template <class T, int Rank>
SURI_FN SURI_INLINE T* row_at(const View<T, Rank>& view, const Extents<Rank>& index) {
  return detail::element_at(view, index);
}
template <class T, int Rank>
SURI_FN SURI_INLINE StridedRow<T> row_at(const View<T, Rank, Strided>& view, const Extents<Rank>& index) {
  return {detail::element_at(view, index), view.stride(Rank - 1)};
}

template <class View>
using RowOf = decltype(detail::row_at(std::declval<View>(), Extents<View::rank>{}));

/// Shifts a row by the gaps after so many rows, so that an index past its end reaches into the later row.
template <class T, int Rank>
SURI_FN SURI_INLINE T* past_gaps(T* row, const View<T, Rank>& view, unsigned rows) {
  if constexpr (Rank > 1) row += rows * (view.stride(Rank - 2) - view.extent(Rank - 1));
  return row;
}
template <class T, int Rank>
SURI_FN SURI_INLINE StridedRow<T> past_gaps(StridedRow<T> row, const View<T, Rank, Strided>& view,
                                            unsigned rows) {
  if constexpr (Rank > 1) row.first += rows * (view.stride(Rank - 2) - view.extent(Rank - 1) * row.step);
  return row;
}

/// The views are RowMajor or Strided.
template <class F, class Positions, class... Views>
struct ElementSourceOf;

template <class F, int... Position, class... Views>
struct ElementSourceOf<F, std::integer_sequence<int, Position...>, Views...> {
  using Value =
      std::decay_t<decltype(std::declval<const F&>()(std::declval<const typename Views::Element&>()...))>;
  static constexpr bool has_side_effects = false;
  static constexpr bool is_row_major = (... && Same<typename Views::Layout, RowMajor>);
  static constexpr int rank = (... + Views::rank) / sizeof...(Views);
  static_assert((... && (Views::rank == rank)), "the inputs must have one rank: flat() gives rank 1");
  static constexpr std::size_t bytes_read = (... + sizeof(typename Views::Element));
  static constexpr std::size_t widest_element = [] {
    std::size_t widest = 0;
    return ((widest = suri::max(widest, sizeof(typename Views::Element))), ...);
  }();
  static constexpr int values_per_line = suri::max(static_cast<int>(64 / widest_element), 1);

  struct Row : BoundArgument<Position, RowOf<Views>>... {
    SURI_CALLS_ANY
    template <class Side>
    SURI_FN SURI_INLINE Value at(Index i) const {
      return Side::call(function, this->BoundArgument<Position, RowOf<Views>>::value[i]...);
    }

    template <int Bytes, Cache Into>
    SURI_INLINE void prefetch([[maybe_unused]] Index i) const {
      if constexpr (is_row_major)
        (detail::prefetch_ahead<Bytes, Into>(this->BoundArgument<Position, RowOf<Views>>::value + i), ...);
    }

    const F& function;
  };

  ElementSourceOf(const F& function, const Views&... views)
      : call{{views}..., function},
        is_flat{is_row_major && (... && views.is_contiguous())},
        size{first().size()} {
    ((Position > 0 ? detail::require_same_shape(Access::handle(first()), Access::handle(views)) : void()),
     ...);
  }

  [[nodiscard]] SURI_FN const auto& first() const { return detail::bound_at<0>(call); }

  /// Views with no gaps count as one row.
  [[nodiscard]] Extents<rank> shape() const {
    Extents<rank> shape = first().extents();
    for (int d = 0; d < rank && is_flat; ++d) shape[d] = d == rank - 1 ? size : 1;
    return shape;
  }

  /// Whether the packs are aligned in every view.
  template <int Length>
  [[nodiscard]] bool are_aligned() const {
    return (... && detail::is_aligned(detail::bound_at<Position>(call).data(),
                                      Pack<typename Views::value_type, Length>::word_bytes));
  }

  [[nodiscard]] SURI_FN SURI_INLINE Row row(const Extents<rank>& index) const {
    return {{detail::row_at(detail::bound_at<Position>(call), index)}..., call.function};
  }

#if SURI_DEVICE_COMPILER
  [[nodiscard]] SURI_DEVICE Row past_gaps(const Row& row, unsigned rows) const {
    return {{detail::past_gaps(detail::bound_at<Position>(row), detail::bound_at<Position>(call), rows)}...,
            call.function};
  }

  template <int Length>
  struct Packs : BoundArgument<Position, Loaded<typename Views::value_type, Length>>... {};

  /// For views with no gaps. Loading is separate from calling, so that a kernel can have many loads in
  /// flight.
  template <int Length, Alignment Known = Alignment::unknown>
  [[nodiscard]] SURI_DEVICE Packs<Length> load(Index i) const {
    return {{detail::load_pack<Length, Known>(detail::bound_at<Position>(call).data() + i)}...};
  }

  [[nodiscard]] SURI_DEVICE Packs<1> load(const Row& row, Index i) const {
    return {{detail::load_pack<1>(__builtin_addressof(detail::bound_at<Position>(row)[i]))}...};
  }

  template <int Length>
  [[nodiscard]] SURI_DEVICE Value value(const Packs<Length>& packs, int i) const {
    return call.function(detail::bound_at<Position>(packs)[i]...);
  }
#endif

  Call<F, Views...> call;
  bool is_flat;
  Index size;
};

template <class F, class... Views>
using ElementSource = ElementSourceOf<F, std::make_integer_sequence<int, sizeof...(Views)>, Views...>;

template <class T, int Rank, class Layout>
auto as_input(const View<T, Rank, Layout>& view) {
  return View<const T, Rank, std::conditional_t<always_converts<Layout, RowMajor, Rank>, RowMajor, Strided>>{
      view};
}

template <class F, class... Views>
auto elements_of(const F& function, const Views&... views) {
  return ElementSource<F, decltype(detail::as_input(views))...>{function, detail::as_input(views)...};
}

template <int Rank, class Call>
struct IndexSource {
  static constexpr bool has_side_effects = true;
  static constexpr int rank = Rank;
  static constexpr int values_per_line = 512;

  struct Row {
    SURI_CALLS_ANY
    template <class Side>
    SURI_FN SURI_INLINE auto at(Index i) const {
      Extents<Rank> index = first;
      index[Rank - 1] += i;
      return Side::call_at(call, index);
    }

    template <int Bytes, Cache Into>
    void prefetch(Index /*i*/) const {}

    const Call& call;
    Extents<Rank> first;
  };
  using Value = decltype(std::declval<Row>().template at<OnHost>(0));

  [[nodiscard]] Extents<Rank> shape() const { return extents; }
  [[nodiscard]] SURI_FN SURI_INLINE Row row(const Extents<Rank>& index) const {
    return {call, in_bounds(index)};
  }

  /// The caller's index for one that counts from 0.
  [[nodiscard]] SURI_FN SURI_INLINE Extents<Rank> in_bounds(Extents<Rank> index) const {
    SURI_UNROLL
    for (int d = 0; d < Rank; ++d) index[d] += first[d];
    return index;
  }

  Call call;
  Extents<Rank> first;
  Extents<Rank> extents;
  Index size;
};

}  // namespace detail
}  // namespace suri
