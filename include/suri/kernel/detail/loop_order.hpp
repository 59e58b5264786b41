// The order in which a loop visits its indices. A loop nest always runs with its last dimension fastest, so
// another order is a permutation of the extents, which is undone for each index.
#pragma once

#include <suri/base/bounds.hpp>
#include <suri/kernel/call.hpp>
#include <suri/kernel/options.hpp>

namespace suri::detail {

/// A permutation is known only at run time, and is slower.
enum class NestOrder { forward, reversed, permuted };

/// The host's choice for one loop.
struct LoopPlan {
  /// The caller's dimensions, from the slowest to the fastest.
  int dimensions[max_loop_rank];
  /// In the caller's order.
  Box::Indices tile;
  bool has_tile;
};

/// Gives the options' tile, and the forward order. Throws if the tile has another rank.
LoopPlan plan_loop(int rank, const RunOptions& options);
/// Turns the plan to the order of the views that the kernel is given or has captured. If two of those differ
/// in their fastest dimension, it adds a tile that suits both.
void follow_views(LoopPlan& plan, int rank, std::span<const KernelPart> parts);
/// Makes `second` the second fastest dimension, and sets a tile of `across` in it by `along` in the fastest.
void tile_across(LoopPlan& plan, const Index* extents, int rank, int second, Index across, Index along);

template <int Dimension>
using IndexValue = Index;

template <int Rank, NestOrder Order>
struct LoopNest {
  static constexpr int rank = Rank;
  static constexpr NestOrder order = Order;

  /// Only a permuted nest needs the plan.
  explicit LoopNest(const Bounds<Rank>& bounds, [[maybe_unused]] const LoopPlan* plan = nullptr)
      : first{bounds.first} {
    if constexpr (Order == NestOrder::permuted) {
      for (int k = 0; k < Rank; ++k) levels[plan->dimensions[k]] = static_cast<std::int8_t>(k);
    }
    extents = to_nest(bounds.extents());
  }

  /// Where the caller's dimension lies in the nest.
  [[nodiscard]] SURI_FN SURI_INLINE int level_of(int d) const {
    return Order == NestOrder::forward ? d : Order == NestOrder::reversed ? Rank - 1 - d : levels[d];
  }

  [[nodiscard]] int fastest_dimension() const {
    int d = 0;
    while (level_of(d) != Rank - 1) ++d;
    return d;
  }

  /// Puts the first `Rank` numbers into the nest's order.
  template <int AtLeastRank>
  [[nodiscard]] Extents<Rank> to_nest(const Extents<AtLeastRank>& numbers) const {
    Extents<Rank> nested;
    for (int d = 0; d < Rank; ++d) nested[level_of(d)] = numbers[d];
    return nested;
  }

  /// The caller's index at a place in the nest.
  [[nodiscard]] SURI_FN SURI_INLINE Extents<Rank> index(const Extents<Rank>& at) const {
    return index(at, Dimensions<Rank>{});
  }

  template <int... D>
  [[nodiscard]] SURI_FN SURI_INLINE Extents<Rank> index(const Extents<Rank>& at,
                                                        std::integer_sequence<int, D...> all) const {
    return {(first[D] + pick(at, level_of(D), all))...};
  }

  /// `at[level]`, with constant subscripts, which keep `at` in registers.
  template <int... K>
  SURI_FN SURI_INLINE static Index pick(const Extents<Rank>& at, int level,
                                        std::integer_sequence<int, K...> /*all*/) {
    Index picked = 0;
    ((picked = level == K ? at[K] : picked), ...);
    return picked;
  }

  /// In the nest's order.
  Extents<Rank> extents;
  /// In the caller's order.
  Extents<Rank> first;
  std::int8_t levels[static_cast<std::size_t>(Rank)]{};
};

/// What the types of a kernel's arguments tell of their layouts, as a set of bits.
enum LayoutSet : std::uint8_t { none_seen = 0, rows_seen = 1, columns_seen = 2, both_seen = 3 };

template <class Layout>
inline constexpr int layouts_of = is_row_major<Layout>      ? rows_seen
                                  : is_column_major<Layout> ? columns_seen
                                                            : both_seen;

template <int LeastRank, class T>
inline constexpr int layouts_from_rank = none_seen;
template <int LeastRank, class T, int Rank, class Layout>
inline constexpr int layouts_from_rank<LeastRank, View<T, Rank, Layout>> =
    Rank >= LeastRank ? layouts_of<Layout> : int{none_seen};

struct KnownLayouts {
  int seen;
  /// Views that are captured, or lie in a struct, are found only at run time.
  bool may_hide_views = false;
};

template <class T>
inline constexpr bool may_hide_view = !is_view<T> && sizeof(T) >= sizeof(View<char, 2>);

/// Views with fewer dimensions than the loop count only if there are no others.
template <int Rank, class F, class Positions, class... Args>
constexpr KnownLayouts layouts_among(const CallOf<F, Positions, Args...>* /*call*/) {
  const int large = (int{none_seen} | ... | layouts_from_rank<Rank, Args>);
  return {large != none_seen ? large : (int{none_seen} | ... | layouts_from_rank<2, Args>),
          (may_hide_view<F> || ... || may_hide_view<Args>)};
}

template <int Rank, class Call, class Order>
constexpr KnownLayouts known_layouts() {
  if constexpr (Rank == 1) {
    return {rows_seen};
  } else if constexpr (std::is_void_v<Order>) {
    return detail::layouts_among<Rank>(static_cast<const Call*>(nullptr));
  } else {
    return {layouts_of<Order>};
  }
}

}  // namespace suri::detail
