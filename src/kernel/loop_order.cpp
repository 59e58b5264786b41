#include <algorithm>
#include <numeric>
#include <suri/kernel/detail/loop_order.hpp>
#include <tuple>

#include "runtime/untyped_view.hpp"

namespace suri::detail {
namespace {

/// A tile for two orders at once is a warp wide along the loop's own.
constexpr Index tile_width = 32;
constexpr Index tile_height = 128;

/// How far a step along a dimension moves. One that does not move counts as the slowest.
std::uint64_t distance(const ViewHeader& view, int d) {
  const Index stride = shape_of(view)[view.rank + d];
  if (shape_of(view)[d] == 1 || stride == 0) return UINT64_MAX;
  return stride < 0 ? -static_cast<std::uint64_t>(stride) : static_cast<std::uint64_t>(stride);
}

int fastest_dimension(const ViewHeader& view) {
  int fastest = view.rank - 1;
  for (int d = view.rank - 2; d >= 0; --d)
    fastest = distance(view, d) < distance(view, fastest) ? d : fastest;
  return fastest;
}

/// The bytes that a loop over all of it would move. Scattered stores cost more than scattered loads.
double traffic(const ViewHeader& view) {
  double bytes = view.element_bytes * (view.writes != 0 ? 2.0 : 1.0);
  for (int d = 0; d < view.rank; ++d)
    bytes *= distance(view, d) == UINT64_MAX ? 1 : static_cast<double>(shape_of(view)[d]);
  return bytes;
}

/// The view that matters most among those that pass the test, or null.
template <class F>
const ViewHeader* leading_view(std::span<const KernelPart> parts, int rank, const F& test) {
  const auto weight = [&](const ViewHeader& view) { return std::tuple{view.rank >= rank, traffic(view)}; };
  const ViewHeader* leader = nullptr;
  const auto on_view = [&](const ViewHeader& view) {
    if (view.rank > 1 && test(view) && (leader == nullptr || weight(view) >= weight(*leader))) leader = &view;
  };
  for (const KernelPart& part : parts)
    scan_object(part.object, part.bytes, on_view, [](std::uintptr_t /*word*/) {});
  return leader;
}

}  // namespace

void require_valid_tile(const Index* tile, int rank) {
  if (std::any_of(tile, tile + rank, [](Index extent) { return extent < 1; }))
    fail(ErrorKind::invalid_argument, "the extents %s of a tile are not positive",
         shape_text(tile, rank).c_str());
}

LoopPlan plan_loop(int rank, const RunOptions& options) {
  if (options.tile_rank != 0 && options.tile_rank != rank) {
    fail(ErrorKind::invalid_argument, "the tile %s does not fit a loop of rank %d",
         shape_text(&options.tile[0], options.tile_rank).c_str(), rank);
  }
  LoopPlan plan{{}, options.tile, options.tile_rank != 0};
  std::iota(std::begin(plan.dimensions), std::end(plan.dimensions), 0);
  return plan;
}

void follow_views(LoopPlan& plan, int rank, std::span<const KernelPart> parts) {
  const ViewHeader* leader = leading_view(parts, rank, [](const ViewHeader& /*view*/) { return true; });
  if (leader == nullptr) return;
  const std::span dimensions{plan.dimensions, static_cast<std::size_t>(rank)};
  if (leader->rank != rank) {
    // Which of its dimensions the loop's are is not known, only which end is the faster.
    int first = 0;
    int last = leader->rank - 1;
    while (first < last && distance(*leader, first) == UINT64_MAX) ++first;
    while (first < last && distance(*leader, last) == UINT64_MAX) --last;
    if (distance(*leader, first) < distance(*leader, last)) std::ranges::reverse(dimensions);
    return;
  }
  std::ranges::sort(dimensions, {}, [&](int d) { return std::tuple{~distance(*leader, d), d}; });

  const int fastest = dimensions.back();
  const ViewHeader* crossing = leading_view(parts, rank, [&](const ViewHeader& view) {
    return view.rank == rank && distance(view, fastest) != UINT64_MAX && fastest_dimension(view) != fastest &&
           16 * traffic(view) >= traffic(*leader);
  });
  if (crossing != nullptr && !plan.has_tile)
    tile_across(plan, shape_of(*leader), rank, fastest_dimension(*crossing), tile_height, tile_width);
}

void tile_across(LoopPlan& plan, const Index* extents, int rank, int second, Index across, Index along) {
  const std::span dimensions{plan.dimensions, static_cast<std::size_t>(rank)};
  const auto place = std::ranges::find(dimensions, second);
  std::rotate(place, place + 1, dimensions.end() - 1);
  plan.has_tile = true;
  // Where one dimension is short, the other takes more, so that all of a block's threads have work.
  const Index size = across * along;
  Index left = size;
  for (int k = rank - 1; k >= 0; --k) {
    const int d = dimensions[k];
    plan.tile[d] = std::clamp<Index>(
        extents[d], 1, k == rank - 1 ? size / std::clamp<Index>(extents[second], 1, across) : left);
    left /= plan.tile[d];
  }
}

}  // namespace suri::detail
