#include <algorithm>
#include <suri/kernel/for_each.hpp>

#include "memory/allocation.hpp"
#include "memory/region.hpp"

namespace suri::detail {
namespace {

unsigned threads_for(Index extent, unsigned most) {
  return static_cast<unsigned>(std::min<Index>(extent, most));
}

/// Whether any word of the part could be a pointer to the view's elements.
bool may_point_into(const KernelPart& part, const ViewHeader& view) {
  // A pointer below a sub-view can reach it, so the whole buffer counts. The start of foreign memory
  // is unknown, so there any address counts.
  std::uintptr_t least = std::uintptr_t{1} << 32;
  std::uintptr_t most = std::uintptr_t{1} << 57;
  if (view.allocation != nullptr) {
    least = reinterpret_cast<std::uintptr_t>(view.allocation->address);
    most = least + view.allocation->bytes;
  }
  return holds_address_in(part.object, part.bytes, least, most);
}

bool may_alias(const ViewHeader& view, const KernelPart& other) {
  if (other.role != KernelPart::Role::view) return may_point_into(other, view);
  const auto& other_view = *static_cast<const ViewHeader*>(other.object);
  if (view.writes == 0 && other_view.writes == 0) return false;
  // Kernels read a sub-view's neighbours, as a stencil does, so two of one buffer may alias.
  return (view.allocation != nullptr && view.allocation == other_view.allocation) ||
         overlap(Region{view}, Region{other_view});
}

}  // namespace

GridShape plan_rows(const Index* extents, int rank, int unroll) {
  const Index width = extents[rank - 1];

  // Wide blocks suit memory, unless too many of a row's last threads would be idle.
  unsigned x = threads_for(width, for_each_threads);
  while (x > 32 && (x - width % x) % x > width / 8) x /= 2;
  const Index height = divide_up(extents[rank - 2], unroll);
  const Index depth = rank == 3 ? extents[0] : 1;
  const unsigned y = threads_for(height, for_each_threads / x);
  const unsigned z = threads_for(depth, std::min(for_each_threads / (x * y), 64U));
  return {{divide_up(width, x), divide_up(height, y), divide_up(depth, z)}, {x, y, z}};
}

bool are_free_of_aliases(std::span<const KernelPart> parts) {
  return std::ranges::none_of(parts, [&](const KernelPart& part) {
    return part.role == KernelPart::Role::view && std::ranges::any_of(parts, [&](const KernelPart& other) {
             return &other != &part && may_alias(*static_cast<const ViewHeader*>(part.object), other);
           });
  });
}

}  // namespace suri::detail
