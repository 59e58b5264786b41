// A reduction along axes without its ranks and layouts: each output has a slice of the input.
#pragma once

#include <suri/algorithm/detail/reduction.hpp>

namespace suri::detail {

/// Axes that number some elements, the fastest first, with their strides in each of `Views` views.
template <std::size_t Views>
struct NumberedAxes {
  struct Axis {
    Index extent = 1;
    Index strides[Views]{};
    Divisor divisor;
  };

  struct Place {
    Index offsets[Views];
    /// The elements from this one to the end of the fastest axis.
    Index left_in_row;
  };

  /// Adds a slower axis, or lengthens the last one if the new one continues it in every view.
  void append(const Axis& axis) {
    if (axis.extent == 1) return;
    Axis* last = &axes[rank - 1];
    bool continues = size != 1;
    for (std::size_t v = 0; v < Views; ++v)
      continues = continues && axis.strides[v] == last->strides[v] * last->extent;
    if (continues) {
      last->extent *= axis.extent;
    } else {
      if (size != 1) last = &axes[rank++];
      *last = axis;
    }
    last->divisor = Divisor{last->extent};
    size *= axis.extent;
  }

  [[nodiscard]] SURI_FN SURI_INLINE Place place_of(Index number) const {
    Place place{{}, axes[0].extent - number};
    SURI_NO_UNROLL
    for (int d = 0; d < rank - 1; ++d) {
      Index index = 0;
      if (size <= UINT32_MAX) {
        auto narrow = static_cast<std::uint32_t>(number);
        index = axes[d].divisor.divide(narrow);
        number = narrow;
      } else {
        index = number % axes[d].extent;
        number /= axes[d].extent;
      }
      if (d == 0) place.left_in_row = axes[0].extent - index;
      for (std::size_t v = 0; v < Views; ++v) place.offsets[v] += index * axes[d].strides[v];
    }
    for (std::size_t v = 0; v < Views; ++v) place.offsets[v] += number * axes[rank - 1].strides[v];
    return place;
  }

  [[nodiscard]] SURI_FN Index row_length() const { return axes[0].extent; }
  /// Between the elements of a row.
  [[nodiscard]] SURI_FN Index step(std::size_t view = 0) const { return axes[0].strides[view]; }

  Axis axes[max_view_rank];
  int rank = 1;
  Index size = 1;
};

struct AxisPlan {
  /// Whether a slice's elements lie closer to each other than to those of the next slice.
  [[nodiscard]] bool runs_along_slices() const {
    return outputs.size == 1 || std::abs(slice.step()) < std::abs(outputs.step());
  }

  /// In the order of the input's memory, with the strides of the input and of the output.
  NumberedAxes<2> outputs;
  /// In the order of the indices.
  NumberedAxes<1> slice;
};

/// A view's extents and strides.
struct AxesOfView {
  template <class T, int Rank, class Layout>
  explicit AxesOfView(const View<T, Rank, Layout>& view) : rank{Rank}, size{view.size()} {
    for (int d = 0; d < Rank; ++d) extents[d] = view.extent(d), strides[d] = view.stride(d);
  }

  int rank;
  Index size;
  Index extents[max_view_rank]{};
  Index strides[max_view_rank]{};
};

/// Throws unless the axes are distinct ones of the input, and the output has the extents of the others.
inline AxisPlan plan_axes(const AxesOfView& in, std::span<const Index> axes, const AxesOfView& out) {
  bool is_reduced[max_view_rank]{};
  for (const Index axis : axes) {
    if (axis < 0 || axis >= in.rank)
      fail(ErrorKind::invalid_argument, "an input of rank %d has no axis %ld", in.rank, axis);
    if (std::exchange(is_reduced[axis], true))
      fail(ErrorKind::invalid_argument, "the axis %ld is given twice", axis);
  }
  const int kept_rank = in.rank - static_cast<int>(axes.size());
  if (kept_rank == 0 && out.size != 1)
    fail(ErrorKind::invalid_argument, "no axis remains, so the output is one element, but it has %ld",
         out.size);
  if (kept_rank > 0 && kept_rank != out.rank)
    fail(ErrorKind::invalid_argument, "the axes that remain have rank %d, but the output has rank %d",
         kept_rank, out.rank);

  NumberedAxes<2>::Axis kept[max_view_rank];
  for (int d = 0, k = 0; d < in.rank; ++d) {
    if (is_reduced[d]) continue;
    if (in.extents[d] != out.extents[k])
      fail(ErrorKind::invalid_argument,
           "axis %d of the input has the extent %ld, but axis %d of the output has %ld", d, in.extents[d], k,
           out.extents[k]);
    kept[k] = {in.extents[d], {in.size == 0 ? 0 : in.strides[d], out.strides[k]}, {}};
    for (int at = k++; at > 0 && std::abs(kept[at].strides[0]) <= std::abs(kept[at - 1].strides[0]); --at)
      std::swap(kept[at], kept[at - 1]);
  }

  AxisPlan plan;
  if (out.size == 0) return plan;
  for (int k = 0; k < kept_rank; ++k) plan.outputs.append(kept[k]);
  if (in.size == 0) plan.slice.append({0, {}, {}});
  for (int d = in.rank - 1; d >= 0 && in.size > 0; --d) {
    if (is_reduced[d]) plan.slice.append({in.extents[d], {in.strides[d]}, {}});
  }
  return plan;
}

template <class In, class F, class T, class Op, class Out>
struct AxisReduction {
  using Input = In;
  using Value = T;

  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void store(Index offset, const T& total) const {
    out[offset] = detail::result_as<Out>(start.before(total, op));
  }
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void store_empty(Index offset) const {
    out[offset] = detail::result_as<Out>(start.init.value);
  }

  const In* in;
  Out* out;
  F function;
  Op op;
  Start<T> start;
  AxisPlan plan;
};

}  // namespace suri::detail
