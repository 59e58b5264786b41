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
/// Shorter rows share their cache lines with the next few, and many of their groups would cross an end.
inline constexpr Index least_grouped_width = 64;

/// The body of a loop whose last index counts the groups that start in a row.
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
    const Index column = window + shift;
    totals.data()[first / group_size] =
        column + group_size <= shape[last]
            ? total_in_row(index, window, shift)
            : total_past_row(index, column, suri::min<Index>(source.size - first, group_size));
  }

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE T total_in_row(Extents<Source::rank> index, Index window, int shift) const {
    index[last] = window;
    const auto row = source.row(index);
    if constexpr (Same<Side, OnHost>) {
      return detail::fold_unrolled<group_size, T>(
          op, [&](int k) { return detail::unfused(static_cast<T>(row.template at<Side>(shift + k))); });
    } else {
      // Rows start at different places within a group. So that a warp's threads load from the same column or
      // two, slot k takes the value whose column is k modulo the group's size.
      Slot<T> values[group_size];
      SURI_UNROLL
      for (int k = 0; k < group_size; ++k)
        values[k].value = static_cast<T>(row.template at<Side>(k < shift ? k + group_size : k));
      return fold_rotated<group_size>(values, shift);
    }
  }

  /// Combines the values in pairs. The first is in slot `shift`.
  SURI_CALLS_ANY
  template <int Slots>
  SURI_FN SURI_INLINE T fold_rotated(Slot<T>* values, int shift) const {
    if constexpr (Slots == 1) {
      return values[0].value;
    } else {
      // Moves keep the values in registers, where a choice between two slots would not.
      if ((shift & 1) != 0) {
        const Slot<T> head = values[0];
        SURI_UNROLL
        for (int k = 1; k < Slots; ++k) values[k - 1] = values[k];
        values[Slots - 1] = head;
      }
      SURI_UNROLL
      for (Index k = 0; k < Slots / 2; ++k)
        values[k].value = static_cast<T>(Side::call(op, values[2 * k].value, values[2 * k + 1].value));
      return fold_rotated<Slots / 2>(values, shift / 2);
    }
  }

  /// For a group that goes on in the next row, or is the short last one.
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE T total_past_row(Extents<Source::rank> index, Index column, Index count) const {
    PairwiseTotal<T, 5> total;
    index[last] = column;
    SURI_NO_UNROLL
    for (int k = 0; k < count; ++k) {
      total.add(detail::unfused(static_cast<T>(source.row(index).template at<Side>(0))), op);
      detail::increment<last>(index, shape);
    }
    return total.total(op);
  }

  Extents<Source::rank> shape;
  View<T> totals;
  Source source;
  Op op;
};

/// Whether the source's types allow another order than that of its indices. The totals of a wide type would
/// not fit the registers.
template <class Source, class T, class O>
constexpr bool may_reduce_by_groups() {
  const KnownLayouts known = detail::known_layouts<Source::rank, decltype(Source::call), typename O::Order>();
  return sizeof(T) <= 16 && ((known.seen & columns_seen) != 0 || known.may_hide_views);
}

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
  if (source.size < (TApi::is_gpu ? 1 : 2) * least_grouped_size || shape[rank - 1] < least_grouped_width ||
      plan.dimensions[rank - 1] == rank - 1)
    return Buffer<T, 1, TApi>{no_init};

  Buffer<T, 1, TApi> totals{stream, suri::divide_up(source.size, group_size), site};
  Bounds<rank> bounds{{}, shape};
  bounds.end[rank - 1] = suri::divide_up(shape[rank - 1], group_size);
  // The totals are written along the rows, in cache lines that a CPU's threads must not share. Its prefetcher
  // needs long runs of each column.
  const Index along = suri::clamp<Index>(shape[plan.dimensions[rank - 1]] / 16, 32, 1024);
  detail::tile_across(plan, &bounds.end[0], rank, rank - 1,
                      TApi::is_gpu ? 8 : suri::min<Index>(bounds.end[rank - 1], 64),
                      TApi::is_gpu ? 32 : along);
  const auto call = detail::bind(GroupTotal<SideOf<TApi>, Source, T, Op>{shape, totals, source, op});
  Submission submission{stream, "reduce", site, options.run.schedule};
  detail::submit_nest<NestOrder::permuted, LoopCode<Options<0, 1>, true, true>>(
      submission, bounds, &plan, call, parts.list, detail::bind(op).parts().list, totals.view());
  return totals;
}

}  // namespace suri::detail
