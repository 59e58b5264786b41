#include "memory/resize.hpp"

#include "runtime/runtime.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail {
namespace {

/// The elements of a buffer with those extents.
Box dense_box(const UntypedBuffer& buffer, void* data, const Index* extents) noexcept {
  Box box{static_cast<std::byte*>(data), buffer.view.element_bytes, buffer.view.rank};
  std::uint64_t stride = buffer.view.element_bytes;  // Unsigned: the extents before a zero may overflow.
  for (int k = 0; k < box.rank; ++k) {
    const int d = from_fastest(k, box.rank, buffer.first_is_fastest);
    box.extents[d] = extents[d];
    box.strides[d] = static_cast<Index>(stride);
    stride *= static_cast<std::uint64_t>(extents[d]);
  }
  return box;
}

Box with_extents(Box box, const Box::Indices& extents) noexcept {
  box.extents = extents;
  return box;
}

bool keeps_its_places(const Box& kept, const Box& target) noexcept {
  for (int d = 0; d < kept.rank; ++d) {
    if (kept.extents[d] > 1 && kept.strides[d] != target.strides[d]) return kept.size() == 0;
  }
  return true;
}

void allocate_elements(Resizing& resizing, const UntypedBuffer& buffer, const Box& elements, Index capacity) {
  // Observers are told the extents where those describe all of the memory.
  const bool is_full = capacity == elements.size();
  resizing.allocate({is_full ? &elements.extents[0] : &capacity, is_full ? elements.rank : 1,
                     buffer.view.element_bytes, buffer.alignment, resizing.call.site},
                    capacity);
}

/// The rest of the box is one slab for each dimension.
void fill_outside(const Resizing& resizing, Box rest, const Box& kept, const void* value) {
  if (kept.size() == 0) return fill_part(resizing.call, resizing.memory().header, rest, value);
  for (int d = 0; d < rest.rank; ++d) {
    Box slab = rest;
    slab.data += kept.extents[d] * slab.strides[d];
    slab.extents[d] -= kept.extents[d];
    fill_part(resizing.call, resizing.memory().header, slab, value);
    rest.extents[d] = kept.extents[d];
  }
}

void set_capacity(Resizing& resizing, const UntypedBuffer& buffer, Index capacity) {
  const Box elements = box_of(buffer.view);
  if (elements.size() > 0) resizing.refuse_in_capture();
  allocate_elements(resizing, buffer, elements, capacity);
  copy_part(resizing.call, buffer.view, elements, resizing.memory().header,
            dense_box(buffer, resizing.memory().data, &elements.extents[0]));
}

}  // namespace

Resizing::Resizing(const StreamHandle& stream, const ViewHeader& old, MemoryKind kind, Index capacity,
                   const char* name, Site site)
    : call{stream, name, site}, old_{old.allocation}, storage_{{old, data_of(old)}, capacity} {
  require(stream);
  storage_.memory.header.kind = kind;
  if (kind == MemoryKind::device && old_ != nullptr && old_->pool->device != stream.device) {
    fail(ErrorKind::invalid_argument, "a stream of device %d cannot resize memory on device %d",
         stream.device, old_->pool->device);
  }
}

Resizing::~Resizing() {
  if (storage_.memory.header.allocation != old_) drop_memory(storage_.memory.header.allocation);
}

void Resizing::refuse_in_capture() const {
  if (is_capturing(call.stream)) {
    fail(ErrorKind::invalid_state,
         "a capture cannot move elements to other memory, since each launch would bring back their old "
         "values; "
         "resize before it, or reserve if only the slowest dimension changes");
  }
}

void Resizing::allocate(const MemoryRequest& request, Index capacity) {
  const MemoryKind kind = storage_.memory.header.kind;
  storage_ = {kind == MemoryKind::device ? allocate_on_stream(call.stream, request)
                                         : allocate_for_host(*call.stream.runtime, kind, request),
              capacity};
}

Storage Resizing::commit() noexcept {
  if (Allocation* next = storage_.memory.header.allocation; next != old_)
    drop_memory(std::exchange(old_, next));
  return storage_;
}

ViewCopy view_of_part(const ViewHeader& owner, const Box& box, bool writes) noexcept {
  ViewCopy view{owner, box.data, {}};
  view.header.element_bytes = static_cast<std::uint32_t>(box.element_bytes);
  view.header.rank = box.rank;
  view.header.writes = writes ? 1 : 0;
  for (int d = 0; d < box.rank; ++d) {
    view.extents_and_strides[d] = box.extents[d];
    view.extents_and_strides[box.rank + d] = box.strides[d] / box.element_bytes;
  }
  return view;
}

void copy_part(const CurrentCall& call, const ViewHeader& from, const Box& source, const ViewHeader& to,
               const Box& target) {
  if (source.bytes() == 0) return;
  copy(call.stream, {view_of_part(from, source, false).header, false},
       {view_of_part(to, target, true).header, false}, call.site, call.name);
}

void fill_part(const CurrentCall& call, const ViewHeader& to, const Box& target, const void* value) {
  if (target.bytes() == 0) return;
  fill(call.stream, {view_of_part(to, target, true).header, false}, value, call.site, call.name);
}

Storage resize(const StreamHandle& stream, const UntypedBuffer& buffer, const Index* extents,
               const void* value, Site site) {
  Resizing resizing{stream, buffer.view, buffer.kind, buffer.capacity, "resize", site};
  checked_size(extents, buffer.view.rank, buffer.view.element_bytes);
  Box target = dense_box(buffer, resizing.memory().data, extents);
  Box kept = box_of(buffer.view);
  for (int d = 0; d < kept.rank; ++d) kept.extents[d] = std::min(kept.extents[d], extents[d]);
  if (target.size() > buffer.capacity || !keeps_its_places(kept, target)) {
    if (kept.size() > 0) resizing.refuse_in_capture();
    resizing.grow_to(target.size(),
                     [&](Index capacity) { allocate_elements(resizing, buffer, target, capacity); });
    target.data = static_cast<std::byte*>(resizing.memory().data);
    copy_part(resizing.call, buffer.view, kept, resizing.memory().header, with_extents(target, kept.extents));
  }
  if (value != nullptr) fill_outside(resizing, target, kept, value);
  return resizing.commit();
}

Storage reserve(const StreamHandle& stream, const UntypedBuffer& buffer, Index capacity, Site site) {
  Resizing resizing{stream, buffer.view, buffer.kind, buffer.capacity, "reserve", site};
  if (checked_size(&capacity, 1) > buffer.capacity) set_capacity(resizing, buffer, capacity);
  return resizing.commit();
}

Storage shrink_to_fit(const StreamHandle& stream, const UntypedBuffer& buffer, Site site) {
  Resizing resizing{stream, buffer.view, buffer.kind, buffer.capacity, "shrink_to_fit", site};
  if (const Index size = box_of(buffer.view).size(); size < buffer.capacity)
    set_capacity(resizing, buffer, size);
  return resizing.commit();
}

}  // namespace suri::detail
