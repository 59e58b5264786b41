#include "memory/remote_copy.hpp"

#include <algorithm>
#include <suri/base/for_each_piece.hpp>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

/// Whether that side of the copy should cross the bus in its own order.
bool needs_own_order(const Box& side, const BoxCopy& copy) noexcept {
  if (copy.to.rank == 0 || copy.on_host) return false;
  if (!copy.reachable) {
    // The copy engine, which has to do it all, takes only rows that ascend on both sides.
    const Index* strides = &copy.from.strides[0];
    return changes_order(copy) || *std::min_element(strides, strides + copy.from.rank) < side.element_bytes;
  }
  constexpr Index long_run = 256;
  return side.bytes() >= CopyEnqueuer::least_reordered_bytes && side.element_bytes < long_run &&
         simplified(side).element_bytes >= 2 * long_run;
}

}  // namespace

BoxCopy in_source_order(BoxCopy copy) noexcept {
  const BoxCopy backwards = simplified(copy.to, copy.from);
  copy.from = backwards.to;
  copy.to = backwards.from;
  return copy;
}

BoxCopy remote_copy(const Box& from, const Box& to, const BoxCopy& like) noexcept {
  BoxCopy copy = simplified(from, to);
  copy.reachable = like.reachable;
  copy.local = false;
  copy.on_host = like.on_host;
  return copy;
}

void CopyEnqueuer::enqueue(const BoxCopy& copy, RemoteSides remote) {
  if (!remote.from || !needs_own_order(copy.from, copy)) return enqueue_from_nearby(copy, remote.to);
  for_each_piece(in_source_order(copy), scratch_bytes_, [&](const BoxCopy& piece) {
    const Box nearby = in_scratch(piece.from, from_scratch_);
    enqueue_directly(remote_copy(piece.from, nearby, copy));
    enqueue_from_nearby(remote.to ? remote_copy(nearby, piece.to, copy) : simplified(nearby, piece.to),
                        remote.to);
  });
}

void CopyEnqueuer::enqueue_from_nearby(const BoxCopy& copy, bool to_is_remote) {
  if (!to_is_remote || !needs_own_order(copy.to, copy)) return enqueue_directly(copy);
  for_each_piece(copy, scratch_bytes_, [&](const BoxCopy& piece) {
    const Box nearby = in_scratch(piece.to, to_scratch_);
    enqueue_directly(simplified(piece.from, nearby));
    enqueue_directly(remote_copy(nearby, piece.to, copy));
  });
}

void CopyEnqueuer::enqueue_directly(const BoxCopy& copy) {
  const StreamHandle& stream = operation_.stream();
  DynamicApi& api = stream.runtime->api;
  const bool takes_kernel =
      copy.local && api.traits.is_gpu && suits_copy_kernel(copy.from.data, copy.to.data, copy.to.bytes());
  if (!copy.on_host && !takes_kernel && copy.from.is_dense() && copy.to.is_dense()) {
    api.copy(stream.native, copy.from.data, copy.to.data, static_cast<std::size_t>(copy.to.bytes()));
  } else {
    api.copy_box(stream.native, copy);
  }
}

Box CopyEnqueuer::in_scratch(const Box& box, void*& scratch) {
  if (scratch == nullptr)
    scratch = operation_.scratch(static_cast<std::size_t>(scratch_bytes_), Scratch::device);
  return packed(box, scratch);
}

}  // namespace suri::detail
