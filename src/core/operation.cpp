#include <algorithm>
#include <suri/detail/operation.hpp>
#include <utility>

#include "checked/checker.hpp"
#include "checked/reach.hpp"
#include "core/runtime.hpp"
#include "memory/region.hpp"
#include "trace/tracer.hpp"

namespace suri::detail {
namespace {

void require_reachable(const ViewHeader& view, const StreamHandle& stream) {
  Runtime& runtime = *stream.runtime;
  const bool is_gpu = runtime.driver.traits.is_gpu;
  const char* backend = runtime.driver.traits.name;
  const ErrorKind kind = hazard_or(ErrorKind::invalid_argument, runtime);
  MemoryLocation location{view.kind, stream.device};
  if (runtime.checker != nullptr && view.allocation == nullptr) location = checked::locate(view, stream);
  if (location.kind == MemoryKind::ordinary) {
    fail(kind, "a kernel cannot use ordinary memory; copy it to a Buffer or HostBuffer");
  }
  if (view.allocation != nullptr) {
    const Pool& pool = *view.allocation->pool;
    location = {pool.kind, pool.device};
    if (pool.runtime.driver.traits.is_gpu != is_gpu && (is_gpu || pool.kind == MemoryKind::device)) {
      fail(kind, "a %s kernel cannot use a %s buffer", backend, pool.runtime.driver.traits.name);
    }
  }
  if (location.kind == MemoryKind::device && !runtime.can_reach(stream.device, location.device)) {
    fail(kind, "%s device %d cannot reach the memory of device %d", backend, stream.device, location.device);
  }
}

/// A recycled block may still be in use by earlier work on the stream that it was allocated on.
void wait_for_last_owner(const Allocation& allocation, const StreamHandle& stream, StreamState* state) {
  const Point point = allocation.inherited;
  if (has_passed(point) || point.timeline == state || (state != nullptr && state->has_waited_for(point)))
    return;
  if (state == nullptr && allocation.is_at_home(stream)) return;
  if (point.timeline->runtime.driver.traits.is_gpu != stream.runtime->driver.traits.is_gpu)
    return await(point);
  point.timeline->hold_back(stream.native, point.tick);
  if (state != nullptr) state->note_waited_for(point);
}

}  // namespace

Operation::Operation(const StreamHandle& stream, const char* name, Site site)
    : context_{stream, name, site},
      scope_{require(stream), stream.device},
      state_{owned_state(stream)},
      capture_{stream.runtime->captures.find(stream)},
      checked_{stream.runtime->checker != nullptr ? new checked::Operands : nullptr} {}

void Operation::remember(Kept kept) {
  if (kept_count_ == kept_capacity_) {
    auto* larger = new Kept[std::size_t{2} * kept_capacity_];
    std::copy_n(kept_, kept_count_, larger);
    if (kept_ != inline_kept_) delete[] kept_;
    kept_ = larger;
    kept_capacity_ *= 2;
  }
  kept_[kept_count_++] = kept;
}

void Operation::keeps(Allocation& allocation) {
  if (capture_ != nullptr) {
    capture_->hold(allocation);
    if (!allocation.is_at_home(stream())) allocation.temporary_of = nullptr;
  } else {
    wait_for_last_owner(allocation, stream(), state_);
    remember({&allocation, false});
  }
}

void Operation::keeps_buffer_of(const ViewHeader& view) {
  if (view.allocation == nullptr) return;
  if (!is_alive(view)) fail(ErrorKind::invalid_state, "a view is used after its buffer was dropped");
  // Uses on a buffer's own stream need no note: dropping it notes them all.
  if (state_ == nullptr || view.allocation->home.state != state_ || capture_ != nullptr)
    keeps(*view.allocation);
}

void Operation::transfers(const ViewHeader& view) {
  if (checked_ != nullptr) checked_->add(view, view.writes, view.allocation != nullptr);
  keeps_buffer_of(view);
}

void Operation::uses(const ViewHeader& view) {
  require_reachable(view, stream());
  transfers(view);
}

void Operation::runs(std::span<const KernelPart> parts) {
  for (const KernelPart& part : parts) {
    if (checked_ != nullptr && part.may_hold_references) checked::require_no_locals(part);
    for_each_view_in(part.object, part.bytes, [&](const ViewHeader& view) {
      const bool is_kept = part.role != KernelPart::Role::callable || capture_ != nullptr;
      if (checked_ != nullptr) {
        checked_->add(view, view.writes && !part.only_reads, is_kept && view.allocation != nullptr);
      }
      // A struct may carry a dead view that the kernel leaves alone.
      if (part.role != KernelPart::Role::view && !is_alive(view)) return;
      require_reachable(view, stream());
      if (is_kept) return keeps_buffer_of(view);
      if (view.allocation != nullptr) wait_for_last_owner(*view.allocation, stream(), state_);
    });
  }
}

void* Operation::scratch(std::size_t bytes, Scratch kind, std::size_t alignment) {
  Runtime& runtime = *stream().runtime;
  if (capture_ == nullptr && is_captured()) {
    fail(ErrorKind::invalid_state,
         "this call needs scratch memory, which only a graph from suri::capture keeps alive");
  }
  remember({nullptr, true});
  DeviceState& device = runtime.device(stream().device);
  const std::size_t padded = Pool::with_alignment(bytes, alignment);
  Allocation& allocation =
      kind == Scratch::pinned
          ? runtime.pinned_memory.allocate_idle(padded)
          : (kind == Scratch::zeroed ? device.zeroed_memory : device.memory).allocate(padded, stream());
  kept_[kept_count_ - 1].allocation = &allocation;
  if (capture_ != nullptr) capture_->hold(allocation);
  return allocation.aligned(alignment);
}

void Operation::begin() {
  const StreamHandle& on = stream();
  // What the user's own capture records does not run now, and suri never sees it launched.
  if (checked_ != nullptr && (capture_ != nullptr || !is_captured()))
    on.runtime->checker->check(*this, *checked_);
  if (on.label_size > 0) {
    if (state_ != nullptr) state_->set_last_label(on.label, on.label_size);
    on.runtime->driver.range_push(Message{}.append("%.*s", on.label_size, on.label).c_str());
  }
  if (Tracer* tracer = on.runtime->tracer) tracer->begin(*this);
  has_begun_ = true;
}

void Operation::synchronize() {
  const Point end = state_ != nullptr ? state_->end() : Point{};
  stream().runtime->driver.stream_synchronize(stream().native);
  note_passed(end);
  is_finished_ = true;
}

void Operation::has_blocked() const {
  if (checked_ != nullptr) stream().runtime->checker->note_host_wait(stream());
}

bool Operation::is_captured() const { return capture_ != nullptr || is_capturing(stream()); }

Operation::~Operation() {
  const StreamHandle& on = stream();
  if (Tracer* tracer = on.runtime->tracer) tracer->end(*this);
  if (checked_ != nullptr) {
    delete checked_;
    is_host_code = true;
  }
  if (has_begun_ && on.label_size > 0) on.runtime->driver.range_pop();

  // Even work that failed half way has to be outlived.
  std::optional<Point> end = Point{};
  if (is_finished_) {
    // Nothing is pending.
  } else if (state_ != nullptr) {
    end = state_->advance();
  } else if (kept_count_ > 0 && capture_ == nullptr) {
    end = mark_borrowed(on);
  }

  for (const auto [allocation, is_scratch] : std::span{kept_, static_cast<std::size_t>(kept_count_)}) {
    if (allocation == nullptr) continue;
    if (capture_ == nullptr) allocation->add_use(end);
    if (is_scratch) allocation->drop_scratch(capture_);
  }
  if (kept_ != inline_kept_) delete[] kept_;
}

}  // namespace suri::detail
