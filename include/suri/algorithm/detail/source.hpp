// What an algorithm reads: a function of views' elements, or of indices. A source numbers its values
// from 0, with the last dimension fastest. `row(index)` gives them from an index of `shape()` to the end of
// its row.
#pragma once

#include <suri/algorithm/detail/fold_on_host.hpp>
#include <suri/algorithm/detail/pack.hpp>
#include <suri/kernel/submission.hpp>

namespace suri {

/// An input that has no memory: the indices of some extents.
template <int Rank>
struct Indices {
  Extents<Rank> extents;
  Site site;
};

inline Indices<1> indices(Extents<1> extents, Site site = Site::here()) { return {extents, site}; }
inline Indices<2> indices(Extents<2> extents, Site site = Site::here()) { return {extents, site}; }
inline Indices<3> indices(Extents<3> extents, Site site = Site::here()) { return {extents, site}; }

namespace detail {

/// Throws unless the two have one shape.
void require_same_shape(const ViewHeader& a, const ViewHeader& b);
/// Throws if the output overlaps the input, unless they are the same elements and that is allowed.
void require_apart(const ViewHeader& input, const ViewHeader& output, bool may_be_in_place);

struct Identity {
  template <class T>
  SURI_FN T operator()(const T& value) const {
    return value;
  }
};

/// A function that is cheap, and means the same on the host and on a device.
template <class F>
concept BuiltIn = Same<F, Identity> || SuppliedOperator<F>;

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

template <class F, class Positions, class... Views>
struct ElementSourceOf;

template <class F, int... Position, class... Views>
struct ElementSourceOf<F, std::integer_sequence<int, Position...>, Views...> {
  using Value =
      std::decay_t<decltype(std::declval<const F&>()(std::declval<const typename Views::Element&>()...))>;
  static constexpr bool has_side_effects = false;
  static constexpr int rank = (... + Views::rank) / sizeof...(Views);
  static_assert((... && (Views::rank == rank)), "the inputs must have one rank: flat() gives rank 1");
  static constexpr std::size_t bytes_read = (... + sizeof(typename Views::Element));
  static constexpr std::size_t widest_element = [] {
    std::size_t widest = 0;
    return ((widest = suri::max(widest, sizeof(typename Views::Element))), ...);
  }();
  static constexpr int values_per_line = suri::max(static_cast<int>(64 / widest_element), 1);

  struct Row : BoundArgument<Position, typename Views::Element*>... {
    SURI_CALLS_ANY
    template <class Side>
    SURI_FN SURI_INLINE Value at(Index i) const {
      return Side::call(function, this->BoundArgument<Position, typename Views::Element*>::value[i]...);
    }

    template <int Bytes, Cache Into>
    SURI_INLINE void prefetch(Index i) const {
      (detail::prefetch_ahead<Bytes, Into>(this->BoundArgument<Position, typename Views::Element*>::value +
                                           i),
       ...);
    }

    const F& function;
  };

  ElementSourceOf(const F& function, const Views&... views)
      : call{{views}..., function}, is_flat{(... && views.is_contiguous())}, size{first().size()} {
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
    return {{detail::element_at(detail::bound_at<Position>(call), index)}..., call.function};
  }

#if SURI_DEVICE_COMPILER
  /// Shifts the row by the gaps after so many rows, so that an `i` past its end reaches into the later row.
  [[nodiscard]] SURI_DEVICE Row past_gaps(const Row& row, unsigned rows) const {
    const auto gap = [](const auto& view) { return view.stride(rank - 2) - view.extent(rank - 1); };
    return {{detail::bound_at<Position>(row) + rows * gap(detail::bound_at<Position>(call))}...,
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
    return {{detail::load_pack<1>(detail::bound_at<Position>(row) + i)}...};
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

template <class T>
using ValueOf = typename std::remove_cvref_t<T>::value_type;

template <class T>
concept Output = HasView<T> && !std::is_const_v<typename ViewOf<T>::Element>;

template <class T>
using InputView = View<const ValueOf<T>, std::remove_cvref_t<T>::rank>;

template <class F, HasView... Inputs>
auto elements_of(const F& function, Inputs&... inputs) {
  return ElementSource<F, InputView<Inputs>...>{function, inputs.view()...};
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
  [[nodiscard]] SURI_FN SURI_INLINE Row row(const Extents<Rank>& index) const { return {call, index}; }

  Call call;
  Extents<Rank> extents;
  Index size;
};

}  // namespace detail
}  // namespace suri
