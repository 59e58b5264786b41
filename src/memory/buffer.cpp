#include <suri/detail/operation.hpp>
#include <suri/memory/buffer.hpp>
#include <suri/memory/pinned_allocator.hpp>

#include "runtime/pools/address_index.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

std::size_t bytes_of(const MemoryRequest& request) {
  return static_cast<std::size_t>(checked_size(request.extents, request.rank, request.element_bytes));
}

Memory memory_of(Allocation& allocation, const MemoryRequest& request) noexcept {
  void* data = allocation.aligned(request.alignment);
  const Pool& pool = *allocation.pool;
  allocation.buffer_data = data;
  notify(
      pool.runtime,
      [&](Observer& observer) {
        observer.on_allocate({observed(pool.runtime, pool.device),
                              pool.kind,
                              data,
                              {request.extents, static_cast<std::size_t>(request.rank)},
                              request.is_column_major,
                              request.element_bytes,
                              request.site,
                              allocation});
      },
      Observers::Topic::lifetime);
  return {{.allocation = &allocation,
           .generation = allocation.generation.load(std::memory_order_relaxed),
           .kind = allocation.pool->kind},
          data};
}

}  // namespace

Memory allocate_on_stream(const StreamHandle& stream, const MemoryRequest& request) {
  const CurrentCall current_call{stream, "Buffer", request.site};
  Pool& pool = require(stream).device(stream.device).memory;
  const std::size_t bytes = bytes_of(request);
  if (bytes == 0) return {{.kind = MemoryKind::device}};
  return memory_of(pool.allocate(Pool::with_alignment(bytes, request.alignment), stream), request);
}

Memory allocate_for_host(Runtime& runtime, MemoryKind kind, const MemoryRequest& request) {
  const StreamHandle none;
  const CurrentCall current_call{none, kind == MemoryKind::pinned ? "HostBuffer" : "ManagedBuffer",
                                 request.site};
  Pool& pool = find_pool(runtime, kind, 0);
  const std::size_t bytes = bytes_of(request);
  if (bytes == 0) return {{.kind = kind}};
  return memory_of(pool.allocate_idle(Pool::with_alignment(bytes, request.alignment)), request);
}

void drop_memory(Allocation* allocation) noexcept {
  if (allocation == nullptr || is_forked_child.load(std::memory_order_relaxed)) return;
  notify(
      allocation->pool->runtime, [&](Observer& observer) { observer.on_drop(allocation->buffer_data); },
      Observers::Topic::lifetime);
  allocation->drop();
}

void forget_uses(const ViewHeader& view) noexcept {
  const std::scoped_lock guard{view.allocation->lock};
  view.allocation->uses.clear();
}

void declare_use(const StreamHandle& stream, const ViewHeader& view, Site site) {
  Operation operation{stream, "declare_use", site};
  operation.transfers(view);
}

void* allocate_pinned(Runtime& runtime, std::size_t count, std::size_t element_bytes, std::size_t alignment) {
  const auto extent = static_cast<Index>(count);
  const auto bytes = static_cast<std::size_t>(checked_size(&extent, 1, element_bytes));
  return find_pool(runtime, MemoryKind::pinned, 0)
      .allocate_idle(Pool::with_alignment(bytes, alignment))
      .aligned(alignment);
}

void deallocate_pinned(void* pointer) noexcept {
  if (is_forked_child.load(std::memory_order_relaxed)) return;
  Allocation* allocation = AddressIndex::hold(reinterpret_cast<std::uintptr_t>(pointer));
  allocation->release_hold();
  allocation->drop();
}

}  // namespace suri::detail
