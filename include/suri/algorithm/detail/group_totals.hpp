// The first pass of a reduction whose memory is not in the order of its indices, as a column-major matrix's
// is not. Any aligned group of 2^k values is a subtree of pairwise.hpp's order. So the groups can be totalled
// in the order that suits the memory, and the totals reduced, without changing a bit.
#pragma once

#include <suri/algorithm/detail/source.hpp>
#include <suri/kernel/for_each.hpp>

namespace suri::detail {

inline constexpr int group_size = 16;
/// Below this, a second launch costs more than scattered loads.
inline constexpr Index least_grouped_size = 1 << 16;

/// The body of a loop whose last index counts the groups that start in a row. Rows are at least a group long.
template <class Side, class Source, class T, class Op, class = Dimensions<Source::rank>>
struct GroupTotal;

template <class Side, class Source, class T, class Op, int... D>
struct GroupTotal<Side, Source, T, Op, std::integer_sequence<int, D...>> {
  static constexpr int last = Source::rank - 1;

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void operator()(IndexValue<D>... at) const {
    Extents<Source::rank> index{(D == last ? 0 : at)...};
    const Index window = Extents<Source::rank>{at...}[last] * group_size;
    Index row_start = 0;
    ((row_start = row_start * shape[D] + index[D]), ...);
    const auto shift = static_cast<int>(-row_start & (group_size - 1));
    if (window + shift >= shape[last]) return;
    const Index first = row_start + window + shift;
    const auto count = static_cast<int>(suri::min<Index>(source.size - first, group_size));

    // Rows start at different places within a group. So that all of a warp's threads load from the same
    // column or two, slot k takes the value whose column is k modulo the group's size: the values are rotated
    // by `shift`.
    const auto row = source.row(index);
    if (first + count > row_start + shape[last]) detail::increment<last - 1>(index, shape);
    const auto next_row = source.row(index);
    Slot<T> values[group_size];
    SURI_UNROLL
    for (int k = 0; k < group_size; ++k) {
      const int number = (k - shift) & (group_size - 1);
      const Index column = window + shift + number;
      const bool is_in_next = column >= shape[last];
      values[k] = zeroed_slot<T>();
      if (number < count)
        values[k].value = static_cast<T>(
            (is_in_next ? next_row : row).template at<Side>(is_in_next ? column - shape[last] : column));
    }
    totals.data()[first / group_size] = fold<group_size>(values, shift, count);
  }

  /// Combines the first `count` values in pairs. Value 0 is in slot `shift`.
  SURI_CALLS_ANY
  template <int Slots>
  SURI_FN SURI_INLINE T fold(const Slot<T>* values, int shift, int count) const {
    if constexpr (Slots == 1) {
      return values[0].value;
    } else {
      const bool is_odd = (shift & 1) != 0;
      Slot<T> pairs[static_cast<std::size_t>(Slots / 2)];
      SURI_UNROLL
      for (int k = 0; k < Slots / 2; ++k) {
        const T left = is_odd ? T(values[2 * k + 1].value) : T(values[2 * k].value);
        const T right = is_odd ? T(values[(2 * k + 2) % Slots].value) : T(values[2 * k + 1].value);
        const bool has_right = ((2 * (k - shift / 2) + 1) & (Slots - 1)) < count;
        pairs[k].value = has_right ? static_cast<T>(Side::call(op, left, right)) : left;
      }
      return fold<Slots / 2>(pairs, shift / 2, (count + 1) / 2);
    }
  }

  Extents<Source::rank> shape;
  View<T> totals;
  Source source;
  Op op;
};

/// Whether the source's types allow another order than that of its indices. The totals of a wide type would
/// not fit the registers.
template <class Source, class T, class O>
inline constexpr bool may_reduce_by_groups =
    Source::rank > 1 && sizeof(T) <= 16 &&
    (detail::known_layouts<Source::rank, decltype(Source::call), typename O::Order>() & columns_seen) != 0;

/// Enqueues the first pass and returns its totals, or returns nothing if the order of the indices suits the
/// memory.
template <class T, class TApi, class Source, class Op, class O>
Buffer<T, 1, TApi> group_totals(const StreamBase<TApi>& stream, Site site, const Source& source, const Op& op,
                                const O& options) {
  constexpr int rank = Source::rank;
  const Extents<rank> shape = source.shape();
  const auto parts = source.call.parts();
  LoopPlan plan = detail::plan_loop(rank, {});
  if constexpr (std::is_void_v<typename O::Order>) {
    detail::follow_views(plan, rank, parts.list);
  } else {
    for (int k = 0; k < rank; ++k) plan.dimensions[k] = rank - 1 - k;
  }
  if (source.size < least_grouped_size || shape[rank - 1] < group_size ||
      plan.dimensions[rank - 1] == rank - 1)
    return Buffer<T, 1, TApi>{no_init};

  Buffer<T, 1, TApi> totals{stream, suri::divide_up(source.size, group_size), site};
  Bounds<rank> bounds{{}, shape};
  bounds.end[rank - 1] = suri::divide_up(shape[rank - 1], group_size);
  // The totals are written along the rows.
  detail::tile_across(plan, &bounds.end[0], rank, rank - 1, 8);
  const auto call = detail::bind(GroupTotal<SideOf<TApi>, Source, T, Op>{shape, totals, source, op});
  Submission submission{stream, "reduce", site, options.run.schedule};
  detail::submit_nest<NestOrder::permuted, LoopCode<NoOptions, true, true>>(
      submission, bounds, &plan, call, parts.list, detail::bind(op).parts().list, totals.view());
  return totals;
}

}  // namespace suri::detail
