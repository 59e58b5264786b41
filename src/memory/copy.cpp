#include <algorithm>
#include <optional>
#include <suri/memory/copy.hpp>

#include "backends/cpu/transfer.hpp"
#include "memory/remote_copy.hpp"
#include "memory/staging.hpp"
#include "runtime/pools/address_index.hpp"
#include "runtime/reach.hpp"
#include "runtime/runtime.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail {
namespace {

/// Where an operand lies, as the stream's runtime sees it.
struct Residence {
  Residence(const Operand& operand, const Box& box, const StreamHandle& stream,
            std::optional<MemoryLocation> located = {}) {
    Runtime& runtime = *stream.runtime;
    const bool is_gpu = runtime.api.traits.is_gpu;
    MemoryLocation location{operand.view.kind, stream.device};
    const Allocation* allocation = operand.view.allocation;
    const Pool* pool =
        allocation != nullptr ? allocation->pool : AddressIndex::pool_at(data_of(operand.view));
    if (pool != nullptr && is_other_gpus(*pool, runtime)) {
      Message message;
      message.append("a %s stream cannot copy or fill a %s buffer; go through a HostBuffer or a std::vector",
                     runtime.api.traits.name, pool->runtime.api.traits.name);
      refuse_misuse(runtime, ErrorKind::invalid_argument, message.c_str());
    }
    if (pool != nullptr && allocation != nullptr) {
      // A GPU's runtime knows nothing of the host memory that another backend has pinned or manages.
      location = {is_gpu && !is_same_backend(pool->runtime, runtime) ? MemoryKind::ordinary : pool->kind,
                  pool->device};
    } else if (location.kind == MemoryKind::unknown ||
               (location.kind == MemoryKind::device && runtime.device_count > 1)) {
      location = located ? *located : runtime.api.locate(box.data);
      if (operand.view.kind == MemoryKind::device && location.kind == MemoryKind::ordinary) {
        location = {MemoryKind::device, stream.device};
      }
    }
    const bool is_device = location.kind == MemoryKind::device;
    needs_staging = location.kind == MemoryKind::ordinary;
    is_ordinary = needs_staging || (operand.is_range && !is_device);
    host_can_touch = !is_gpu || is_ordinary || location.kind == MemoryKind::pinned;
    is_local = is_device && location.device == stream.device;
    is_remote = is_gpu && !is_local && location.kind != MemoryKind::managed;
    is_reachable = !is_device || runtime.can_reach(stream.device, location.device);
  }

  /// The caller may reuse it as soon as the call returns.
  bool is_ordinary;
  bool needs_staging;
  bool host_can_touch;
  bool is_local;
  /// Across a bus from the stream's GPU.
  bool is_remote;
  bool is_reachable;
};

/// A range takes the shape of the other side, if their sizes agree.
void match_shapes(Box& from, bool from_is_range, Box& to, bool to_is_range) {
  if (from.size() == to.size()) {
    if (from_is_range) from = Box::dense(from.data, from.element_bytes, &to.extents[0], to.rank);
    if (to_is_range) to = Box::dense(to.data, to.element_bytes, &from.extents[0], from.rank);
  }
  if (from.rank != to.rank || from.extents != to.extents) {
    fail(ErrorKind::invalid_argument, "cannot copy %s elements to %s", shape_text(from).c_str(),
         shape_text(to).c_str());
  }
}

void refuse_in_capture(const Operation& operation) {
  if (operation.capture() != nullptr) {
    fail(ErrorKind::invalid_state,
         "a graph cannot read or write ordinary memory or a container; use a HostBuffer");
  }
}

/// The bytes of two dense views of rank 1 and one length. Otherwise 0.
Index bytes_of_rows(const ViewHeader& from, const ViewHeader& to) noexcept {
  const bool are_rows = from.rank == 1 && to.rank == 1 && from.is_strided == 0 && to.is_strided == 0;
  return are_rows && *shape_of(from) == *shape_of(to) ? *shape_of(to) * static_cast<Index>(to.element_bytes)
                                                      : 0;
}

/// The short path for the commonest copy: between two dense buffers of rank 1, one on the stream's device and
/// the other there or in pinned memory. Returns whether it applied.
bool copy_row(Operation& operation, const ViewHeader& from, const ViewHeader& to) {
  const Index bytes = bytes_of_rows(from, to);
  if (bytes == 0 || from.allocation == nullptr || to.allocation == nullptr ||
      from.allocation == to.allocation || from.allocation->is_imported || to.allocation->is_imported)
    return false;
  const StreamHandle& stream = operation.stream();
  const Pool* own = &stream.runtime->device(stream.device).memory;
  const Pool* pinned = &stream.runtime->pinned_memory;
  const Pool* other = from.allocation->pool == own ? to.allocation->pool
                      : to.allocation->pool == own ? from.allocation->pool
                                                   : nullptr;
  if (other != own && other != pinned) return false;
  if (other == own && suits_copy_kernel(data_of(from), data_of(to), bytes)) return false;
  operation.transfers(from);
  operation.transfers(to);
  operation.begin();
  stream.runtime->api.copy(stream.native, data_of(from), data_of(to), static_cast<std::size_t>(bytes));
  return true;
}

/// The short path for an upload that the backend stages itself: a row of ordinary memory to a buffer on the
/// stream's device. Returns whether it applied, and sets `located` if it had to ask where the source lies.
bool upload_row(Operation& operation, const Operand& from, const ViewHeader& to,
                std::optional<MemoryLocation>& located) {
  const StreamHandle& stream = operation.stream();
  Runtime& runtime = *stream.runtime;
  const Index bytes = bytes_of_rows(from.view, to);
  const void* source = data_of(from.view);
  if (bytes == 0 || bytes > runtime.api.traits.self_staged_bytes || operation.capture() != nullptr ||
      from.view.allocation != nullptr || AddressIndex::may_hold(reinterpret_cast<std::uintptr_t>(source)) ||
      to.allocation == nullptr || to.allocation->is_imported ||
      to.allocation->pool != &runtime.device(stream.device).memory)
    return false;
  if (from.view.kind == MemoryKind::unknown) located = runtime.api.locate(source);
  if ((located ? located->kind : from.view.kind) != MemoryKind::ordinary) return false;
  if (!from.is_range) operation.transfers(from.view);
  operation.transfers(to);
  operation.begin();
  runtime.api.copy(stream.native, source, data_of(to), static_cast<std::size_t>(bytes));
  return true;
}

void enqueue_copy(Operation& operation, const BoxCopy& copy, const Residence& from, const Residence& to) {
  CopyEnqueuer{operation, copy.to.bytes()}.enqueue(copy, {from.is_remote, to.is_remote});
}

/// Below this, staging a container in pinned memory is quicker than waiting for the stream.
constexpr Index worth_waiting_for = Index{1} << 20;

void copy_ordinary(Operation& operation, const BoxCopy& copy, const Residence& from, const Residence& to) {
  const StreamHandle& stream = operation.stream();
  const bool on_host = from.host_can_touch && to.host_can_touch;
  const bool is_direct = !from.needs_staging && !to.needs_staging;
  const auto is_idle = [&] { return stream.runtime->api.stream_is_done(stream.native); };
  if (on_host && (to.is_ordinary || is_idle())) {
    if (to.is_ordinary) operation.synchronize();
    cpu::copy_now(copy);
  } else if (is_direct && (to.is_ordinary || copy.to.bytes() >= worth_waiting_for || !is_idle())) {
    // Pending work may yet write a pinned or managed source, so the host must not read it early.
    enqueue_copy(operation, copy, from, to);
    operation.synchronize();
  } else if (to.is_ordinary) {
    stage_download(operation, copy, from.is_remote);
  } else if (from.needs_staging && to.is_local &&
             copy.to.bytes() <= stream.runtime->api.traits.self_staged_bytes && copy.to.size() == 1) {
    enqueue_copy(operation, copy, from, to);
  } else {
    stage_upload(operation, copy, to.is_remote);
  }
}

}  // namespace

void copy(const StreamHandle& stream, Operand from, Operand to, Site site, const char* name) {
  Operation operation{stream, name, site};
  std::optional<MemoryLocation> located;
  if (copy_row(operation, from.view, to.view) || upload_row(operation, from, to.view, located)) return;
  Box source = box_of(from.view);
  Box target = box_of(to.view);
  match_shapes(source, from.is_range, target, to.is_range);
  if (source.size() == 0) return;
  if (!from.is_range) operation.transfers(from.view);
  operation.transfers(to.view);
  require_distinct_elements(to.view);
  if (overlap(source, target)) {
    fail(ErrorKind::invalid_argument, "a copy of %s elements from %p to %p overlaps itself",
         shape_text(source).c_str(), static_cast<void*>(source.data), static_cast<void*>(target.data));
  }

  const Residence from_side{from, source, stream, located};
  // A range in host memory has been read when the call returns.
  if (from.is_range && !from_side.is_ordinary) operation.transfers(from.view);
  const Residence to_side{to, target, stream};
  BoxCopy copy = simplified(source, target);
  copy.reachable = from_side.is_reachable && to_side.is_reachable;
  copy.local = from_side.is_local && to_side.is_local;
  copy.on_host = stream.runtime->api.traits.is_gpu && from_side.host_can_touch && to_side.host_can_touch;
  const bool is_ordinary = from_side.is_ordinary || to_side.is_ordinary;
  if (is_ordinary) refuse_in_capture(operation);
  operation.begin();
  is_ordinary ? copy_ordinary(operation, copy, from_side, to_side)
              : enqueue_copy(operation, copy, from_side, to_side);
  if (to_side.is_ordinary) operation.has_blocked();
}

void fill(const StreamHandle& stream, Operand to, const void* value, Site site, const char* name) {
  Operation operation{stream, name, site};
  const Box target = box_of(to.view);
  if (target.size() == 0) return;
  operation.transfers(to.view);
  require_distinct_elements(to.view);
  const Residence side{to, target, stream};
  if (!side.is_reachable) {
    refuse_misuse(*stream.runtime, ErrorKind::invalid_argument,
                  Message{}
                      .append("device %d cannot reach the memory of another device to fill it", stream.device)
                      .c_str());
  }
  if (side.is_ordinary) refuse_in_capture(operation);
  operation.begin();
  if (side.is_ordinary) operation.synchronize();

  // An element longer than a pattern is filled a slice at a time.
  for (Index first = 0; first < target.element_bytes; first += BoxFill::max_period) {
    Box slice = target;
    slice.data += first;
    slice.element_bytes = std::min<Index>(BoxFill::max_period, target.element_bytes - first);
    BoxFill fill;  // Zeroing the whole pattern would take a third of the call.
    fill.to = simplified(slice);
    fill.period = static_cast<int>(slice.element_bytes);
    fill.local = side.is_local;
    std::memcpy(fill.pattern, static_cast<const std::byte*>(value) + first, fill.period);
    side.is_ordinary ? cpu::fill_now(fill) : stream.runtime->api.fill_box(stream.native, fill);
  }
  if (side.is_ordinary) operation.has_blocked();
}

}  // namespace suri::detail
