#include <suri/detail/lent_memory.hpp>
#include <suri/memory/buffer.hpp>

#include "runtime/pools/imports.hpp"
#include "runtime/reach.hpp"
#include "runtime/runtime.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail {

ViewHeader import_memory(const StreamHandle& stream, const ViewHeader& view, ForeignDeleter deleter) {
  Runtime& runtime = require(stream);
  require_usable(runtime, stream.device);
  if (!is_capturing(stream)) Imports::run_due_deleters(runtime);
  std::span<std::byte> memory;
  if (const Box box = box_of(view); box.size() > 0)
    memory = {box.lowest(), static_cast<std::size_t>(box.span_bytes())};
  // A borrowed stream is no home: it cannot be touched at the drop, so the deleter might wait for ever.
  StreamHandle home;
  if (StreamState* state = owned_state(stream))
    home = {.runtime = &runtime, .native = stream.native, .state = state, .device = stream.device};
  ViewHeader owning = view;
  owning.allocation = &Imports::add(memory, find_pool(runtime, view.kind, stream.device), home, deleter);
  owning.generation = owning.allocation->generation.load(std::memory_order_relaxed);
  return owning;
}

void drop_import(Allocation* record) noexcept {
  if (record == nullptr || is_forked_child.load(std::memory_order_relaxed)) return;
  Runtime& runtime = record->pool->runtime;
  record->drop();
  Imports::run_due_deleters(runtime);
}

void drain_imports() { Imports::drain(); }

void require_exportable(const StreamHandle& stream, const ViewHeader& view) {
  Runtime& runtime = require(stream);
  if (view.allocation == nullptr) {
    if (box_of(view).size() == 0) return;
    fail(ErrorKind::invalid_argument,
         "a view of a raw pointer has no owner to export; copy it to a Buffer or HostBuffer");
  }
  if (!is_alive(view))
    refuse_misuse(runtime, ErrorKind::invalid_state, "a view is used after its buffer was dropped", &view);
  const Pool& pool = *view.allocation->pool;
  if (pool.kind == MemoryKind::device && pool.device != stream.device) {
    fail(ErrorKind::invalid_argument, "memory of device %d cannot be exported on a stream of device %d",
         pool.device, stream.device);
  }
  if (const auto obstacle = find_obstacle({}, &pool, stream))
    fail(ErrorKind::invalid_argument, "the stream cannot export this memory: %s", obstacle->c_str());
}

void require_no_new_capture(const StreamHandle& stream, const StreamHandle& consumer) {
  if (is_capturing(stream) && !is_capturing(consumer))
    fail(ErrorKind::invalid_state, "a capturing stream cannot hand over to a stream outside the capture");
}

ExportedMemory::ExportedMemory(const StreamHandle& stream, const ViewHeader& view,
                               const StreamHandle& consumer)
    : allocation_{view.allocation} {
  if (allocation_ == nullptr) return;
  Runtime& runtime = *stream.runtime;
  if (consumer.runtime != nullptr) {
    DeviceState& device = runtime.device(consumer.device);
    StreamHandle known = consumer;
    known.state = owned_consumer_ = device.streams.find(consumer.native);
    // This leaves a mark on a borrowed stream, by which the memory of earlier exports comes free.
    declare_use(known, view, Site::here());
    const DeviceScope scope{runtime, consumer.device};
    if (owned_consumer_ == nullptr) {
      borrowed_consumer_ =
          (is_capturing(consumer) ? device.borrowed.find_capturing(consumer) : device.borrowed.find(consumer))
              .detach();
    }
  } else if (runtime.api.traits.is_gpu) {
    borrowed_consumer_ = runtime.device(stream.device).borrowed.unnamed().detach();
  }
  ++allocation_->holders;
}

ExportedMemory::~ExportedMemory() {
  if (allocation_ == nullptr || is_forked_child.load(std::memory_order_relaxed)) return;
  // Frameworks call a deleter while their own work on the memory is pending.
  if (owned_consumer_ != nullptr) allocation_->add_use(owned_consumer_->advance());
  if (borrowed_consumer_ != nullptr) {
    allocation_->add_use(borrowed_consumer_->advance());
    intrusive_ptr_release(borrowed_consumer_);
  }
  allocation_->release_hold();
}

}  // namespace suri::detail
