#include <algorithm>
#include <array>
#include <suri/kernel/for_each.hpp>

#include "runtime/runtime.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail {
namespace {

constexpr Index most_lookups = 16;

/// The lowest address of a view, and that past its highest. This is cheaper than its box.
std::pair<std::uintptr_t, std::uintptr_t> bounds_of(const ViewHeader& view) {
  const Index* shape = shape_of(view);
  auto lowest = reinterpret_cast<std::uintptr_t>(data_of(view));
  std::uintptr_t end = lowest + view.element_bytes;
  for (int d = 0; d < view.rank; ++d) {
    const Index stride = shape[view.rank + d];
    (stride < 0 ? lowest : end) += (static_cast<std::uintptr_t>(shape[d]) - 1) *
                                   static_cast<std::uintptr_t>(stride) * view.element_bytes;
  }
  return {lowest, end};
}

bool may_overlap(const ViewHeader& a, const ViewHeader& b) {
  if (a.writes == 0 && b.writes == 0) return false;
  // Kernels read a sub-view's neighbours, as a stencil does, so two of one buffer may alias.
  if (a.allocation != nullptr && a.allocation == b.allocation) return true;
  const auto [a_lowest, a_end] = bounds_of(a);
  const auto [b_lowest, b_end] = bounds_of(b);
  return a_lowest < b_end && b_lowest < a_end && overlap(box_of(a), box_of(b));
}

/// A pointer for indices from 1, or past a halo, may lie outside all memory and still lead into a view.
bool is_near_a_view(std::uintptr_t address, std::span<const KernelPart> parts) {
  return std::ranges::any_of(parts, [&](const KernelPart& part) {
    if (!part.is_view) return false;
    const auto [lowest, end] = bounds_of(*static_cast<const ViewHeader*>(part.object));
    const std::uintptr_t reach = std::max<std::uintptr_t>(end - lowest, std::uintptr_t{1} << 30);
    return address + reach >= lowest && address <= end + reach;
  });
}

/// Whether `aliases(view)` holds for a view among the parts, or they can lead to memory that no view names.
template <class F>
bool may_reach(const Operation& operation, std::span<const KernelPart> parts, Index lookups_left,
               const F& aliases) {
  bool may_alias = false;
  const auto on_view = [&](const ViewHeader& view) {
    may_alias = may_alias || view.may_hold_pointers != 0 || aliases(view);
  };
  // A raw pointer to memory that kernels can reach may alias anything. Each lookup is a driver call, so after
  // a few the rest are assumed to alias.
  const auto on_word = [&](std::uintptr_t word) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto* pointer = reinterpret_cast<const void*>(word);
    may_alias = may_alias || is_near_a_view(word, parts) || --lookups_left < 0 ||
                operation.stream().runtime->api.locate(pointer).kind != MemoryKind::ordinary;
  };
  for (const KernelPart& part : parts) {
    // The row counts that follow the view of some columns could pass for addresses.
    part.is_view ? on_view(*static_cast<const ViewHeader*>(part.object))
                 : scan_object(part.object, part.bytes, on_view, on_word);
  }
  return may_alias;
}

}  // namespace

GridShape plan_rows(const Index* extents, const Index* tile, int rank, int threads, int unroll,
                    const GridLimits& limits) {
  const auto axes_of = [&](const auto& along) {
    std::array<Index, 3> axes{along(rank - 1), divide_up(along(rank - 2), unroll), 1};
    for (int d = 0; d < rank - 2; ++d) axes[2] *= along(d);
    return axes;
  };
  const auto [width, height, depth] = axes_of([&](int d) { return extents[d]; });
  const auto wanted =
      axes_of([&](int d) { return tile != nullptr ? std::min(tile[d], extents[d]) : extents[d]; });
  const auto threads_along = [&](int axis, Index most) {
    return static_cast<unsigned>(std::min({wanted[axis], most, limits.block_threads[axis]}));
  };

  // Wide blocks suit memory, unless too many of a row's last threads would be idle.
  const auto idle_with = [width = width](Index x) { return (x - width % x) % x; };
  Index most = threads;
  if (tile != nullptr) {
    // A tile's height comes first, down to a width of one warp.
    const Index warps = threads / std::min<Index>(wanted[1] * wanted[2], threads) / least_block_width;
    most = std::min(most, std::max<Index>(warps, 1) * least_block_width);
  } else if (width > most && most / 4 >= least_block_width) {
    if (idle_with(most) > width / 8) most /= 2;
    if (idle_with(most) > width / 3) most /= 2;
  }
  unsigned x = threads_along(0, most);
  // A warp that went on into the next row would no longer be aligned.
  const Index whole_warps = divide_up(x, least_block_width) * least_block_width;
  if (x == width && whole_warps <= std::min(most, width + width / 16)) x = static_cast<unsigned>(whole_warps);
  const unsigned y = threads_along(1, threads / x);
  const unsigned z = threads_along(2, threads / (x * y));
  return {{divide_up(width, x), divide_up(height, y), divide_up(depth, z)}, {x, y, z}};
}

bool are_free_of_aliases(const Operation& operation, std::span<const KernelPart> parts, Index threads) {
  // A lookup takes as long as some 2^16 threads of the lightest kernel.
  return !may_reach(operation, parts, std::min(threads >> 16, most_lookups), [&](const ViewHeader& view) {
    return std::ranges::any_of(parts, [&](const KernelPart& part) {
      return part.is_view && part.object != &view &&
             may_overlap(*static_cast<const ViewHeader*>(part.object), view);
    });
  });
}

bool may_write(const Operation& operation, std::span<const KernelPart> parts, const ViewHeader& view) {
  return may_reach(operation, parts, most_lookups,
                   [&](const ViewHeader& other) { return may_overlap(other, view); });
}

}  // namespace suri::detail
