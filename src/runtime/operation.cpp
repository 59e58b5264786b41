#include <algorithm>
#include <suri/detail/operation.hpp>
#include <utility>

#include "observers/checker/checker.hpp"
#include "observers/checker/reach.hpp"
#include "observers/timeline/tracer.hpp"
#include "runtime/pools/address_index.hpp"
#include "runtime/runtime.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail {
namespace {

/// Why a kernel on the stream cannot use the view, or nothing. `pool` is that of its buffer, if it has one.
std::optional<Message> find_obstacle(const ViewHeader& view, const Pool* pool, const StreamHandle& stream) {
  Runtime& runtime = *stream.runtime;
  const Driver::Traits& traits = runtime.driver.traits;
  MemoryLocation location{view.kind, stream.device};
  if (runtime.checker != nullptr && pool == nullptr) location = checked::locate(view, stream);
  if (location.kind == MemoryKind::ordinary)
    return Message{}.append("a kernel cannot use ordinary memory; copy it to a Buffer or HostBuffer");
  if (pool != nullptr) {
    location = {pool->kind, pool->device};
    const Driver::Traits& owner = pool->runtime.driver.traits;
    if (owner.is_gpu != traits.is_gpu && (traits.is_gpu || pool->kind == MemoryKind::device))
      return Message{}.append("a %s kernel cannot use a %s buffer", traits.name, owner.name);
  }
  if (location.kind == MemoryKind::device && !runtime.can_reach(stream.device, location.device)) {
    return Message{}.append("%s device %d cannot reach the memory of device %d", traits.name, stream.device,
                            location.device);
  }
  return std::nullopt;
}

void require_reachable(const ViewHeader& view, const StreamHandle& stream) {
  const Pool* pool = view.allocation != nullptr ? view.allocation->pool : nullptr;
  if (pool == &stream.runtime->device(stream.device).memory) return;
  if (const auto obstacle = find_obstacle(view, pool, stream))
    fail(hazard_or(ErrorKind::invalid_argument, *stream.runtime), "%s", obstacle->c_str());
}

std::uintptr_t address_of(const ViewHeader& view) noexcept {
  return reinterpret_cast<std::uintptr_t>(data_of(view));
}

}  // namespace

Operation::Operation(const StreamHandle& stream, const char* name, Site site)
    : context_{stream, name, site},
      scope_{require(stream), stream.device},
      state_{owned_state(stream)},
      capture_{may_be_capturing(stream) ? stream.runtime->captures.find(stream) : nullptr},
      checked_{nullptr} {
  BorrowedStreamPointer borrowed;
  if (state_ == nullptr && capture_ == nullptr)
    borrowed = stream.runtime->device(stream.device).borrowed.find(stream.native);
  if (stream.runtime->checker != nullptr) checked_ = new checked::Operands;
  borrowed_ = borrowed.detach();
}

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

/// A recycled block may still be in use by earlier work on the stream that it was allocated on.
void Operation::follow_last_owner(const Allocation& allocation) {
  const Point point = allocation.inherited;
  if (has_passed(point)) return;
  if (capture_ != nullptr) {
    // suri's own graphs wait at each launch. The user's are taken to follow the stream that they are captured
    // on.
    const bool is_followed = !capture_->is_foreign || allocation.home.native == stream().native;
    return is_followed ? void() : await(point);
  }
  if (point.timeline == state_ || point.timeline == borrowed_ ||
      (state_ != nullptr && state_->has_waited_for(point)))
    return;
  if (point.timeline->runtime.driver.traits.is_gpu != stream().runtime->driver.traits.is_gpu)
    return await(point);
  point.timeline->hold_back(stream().native, point.tick);
  if (state_ != nullptr) state_->note_waited_for(point);
}

void Operation::keeps(Allocation& allocation) {
  capture_ != nullptr ? capture_->hold(allocation) : remember({&allocation, Kept::By::caller});
  follow_last_owner(allocation);
}

void Operation::keeps_live_buffer(Allocation& allocation) {
  // Dropping a buffer notes all work on its own stream.
  const Timeline* home = allocation.home_timeline;
  if (home == nullptr || capture_ != nullptr || (home != state_ && home != borrowed_)) keeps(allocation);
}

bool Operation::keeps_memory_at(std::uintptr_t address) {
  if (!AddressIndex::may_hold(address)) return true;
  remember({nullptr, Kept::By::hold});
  Allocation* allocation = kept_[kept_count_ - 1].allocation = AddressIndex::hold(address);
  if (allocation == nullptr) return --kept_count_, true;
  const Pool& pool = *allocation->pool;
  if (pool.runtime.driver.traits.is_gpu == stream().runtime->driver.traits.is_gpu ||
      pool.kind != MemoryKind::device) {
    // This enables access, where there can be any.
    if (pool.kind == MemoryKind::device) stream().runtime->can_reach(stream().device, pool.device);
    keeps_live_buffer(*allocation);
  }
  return address == reinterpret_cast<std::uintptr_t>(allocation->address);
}

void Operation::keeps_buffer_of(const ViewHeader& view) {
  if (view.allocation == nullptr) return static_cast<void>(keeps_memory_at(address_of(view)));
  if (!is_alive(view)) fail(ErrorKind::invalid_state, "a view is used after its buffer was dropped");
  keeps_live_buffer(*view.allocation);
}

void Operation::transfers(const ViewHeader& view) {
  if (checked_ != nullptr) checked_->add(view, view.writes);
  keeps_buffer_of(view);
}

void Operation::uses(const ViewHeader& view) {
  if (checked_ != nullptr) checked_->add(view, view.writes);
  keeps_buffer_of(view);
  require_reachable(view, stream());
}

/// A struct may carry a view that the kernel leaves alone, or the stale bytes of one.
void Operation::check_inner_view(const ViewHeader& view, [[maybe_unused]] const KernelPart& part) {
  if (view.allocation != nullptr && !stream().runtime->checker->knows(view.allocation)) return;
#if defined(SURI_CHECKED)
  if (part.is_launched) {
    auto& launched = const_cast<ViewHeader&>(view);
    launched.is_dead = !is_alive(view);
    launched.is_unreachable =
        !launched.is_dead &&
        find_obstacle(view, view.allocation != nullptr ? view.allocation->pool : nullptr, stream());
    if (launched.is_dead || launched.is_unreachable) return;
  }
#endif
  checked_->add(view, view.writes);
  require_reachable(view, stream());
}

void Operation::runs(std::span<const KernelPart> parts) {
  for (const KernelPart& part : parts) {
    if (part.is_view) {
      const auto& view = *static_cast<const ViewHeader*>(part.object);
      if (checked_ != nullptr) checked_->add(view, view.writes && !part.only_reads);
      keeps_buffer_of(view);
      require_reachable(view, stream());
      continue;
    }
    if (checked_ != nullptr && part.layout != nullptr) checked::require_reachable_pointers(part, stream());
    const auto on_view = [&](const ViewHeader& view) {
      if (checked_ != nullptr) check_inner_view(view, part);
      keeps_memory_at(address_of(view));
    };
    // A pointer to the start of one block may be the end of the one before.
    const auto on_word = [&](std::uintptr_t word) {
      if (keeps_memory_at(word) && word % BlockCache::granule == 0) keeps_memory_at(word - 1);
    };
    scan_object(part.object, part.bytes, on_view, on_word);
  }
}

void* Operation::scratch(std::size_t bytes, Scratch kind, std::size_t alignment) {
  Runtime& runtime = *stream().runtime;
  const std::size_t padded = Pool::with_alignment(bytes, alignment);
  const bool holds_zeros = kind == Scratch::zeroed;
  remember({nullptr, Kept::By::scratch});
  Allocation* allocation =
      capture_ != nullptr ? capture_->take_spare(padded, holds_zeros, stream()) : nullptr;
  if (allocation == nullptr) {
    allocation = kind == Scratch::staging
                     ? &runtime.pinned_memory.allocate_idle(padded, Pool::staging_slack)
                     : &runtime.device(stream().device).memory.allocate(padded, stream(), holds_zeros);
  }
  kept_[kept_count_ - 1].allocation = allocation;
  if (holds_zeros && !allocation->holds_zeros) {
    const BoxFill zeros{{allocation->address, static_cast<Index>(allocation->bytes)}, 1, true, {}};
    runtime.driver.fill_box(stream().native, zeros);
    allocation->holds_zeros = true;
  }
  return allocation->aligned(alignment);
}

void Operation::begin() {
  const StreamHandle& on = stream();
  // What the user's own capture records does not run now, and suri never sees it launched.
  if (checked_ != nullptr && (capture_ == nullptr || !capture_->is_foreign))
    on.runtime->checker->check(*this, *checked_);
  if (on.label_size > 0) {
    if (state_ != nullptr) state_->set_last_label(on.label, on.label_size);
    on.runtime->driver.range_push(Message{}.append("%.*s", on.label_size, on.label).c_str());
  }
  if (Tracer* tracer = on.runtime->tracer) tracer->begin(*this);
  has_begun_ = true;
}

void Operation::synchronize() {
  const Point end = state_ != nullptr ? state_->end() : borrowed_->end();
  stream().runtime->driver.stream_synchronize(stream().native);
  note_passed(end);
  is_finished_ = true;
}

void Operation::has_blocked() const {
  if (checked_ != nullptr) stream().runtime->checker->note_host_wait(stream());
  stream().runtime->shrink_pools();
}

bool Operation::is_in_own_capture() const noexcept { return capture_ != nullptr && !capture_->is_foreign; }

/// Even work that failed half way has to be outlived.
Point Operation::note_end() noexcept {
  if (is_finished_ || capture_ != nullptr) return {};
  if (state_ != nullptr) return state_->advance();
  const bool has_uses =
      std::any_of(kept_, kept_ + kept_count_, [](const Kept& kept) { return kept.by != Kept::By::hold; });
  try {
    if (has_uses || borrowed_->needs_mark()) return borrowed_->mark(stream().native);
  } catch (const Error& error) {
    if (!error.is_sticky()) report_current_exception();
  } catch (...) {
    report_current_exception();
  }
  return borrowed_->end();
}

Operation::~Operation() {
  const StreamHandle& on = stream();
  if (Tracer* tracer = on.runtime->tracer) tracer->end(*this);
  if (checked_ != nullptr) {
    delete checked_;
    is_host_code = true;
  }
  if (has_begun_ && on.label_size > 0) on.runtime->driver.range_pop();

  const Point end = note_end();
  for (const auto [allocation, by] : std::span{kept_, static_cast<std::size_t>(kept_count_)}) {
    if (allocation == nullptr) continue;
    if (by != Kept::By::hold) allocation->add_use(end);
    if (by == Kept::By::scratch) allocation->drop_scratch(capture_);
  }
  // Last, since a use may be noted above only while its memory is held.
  for (const auto [allocation, by] : std::span{kept_, static_cast<std::size_t>(kept_count_)}) {
    if (allocation != nullptr && by == Kept::By::hold) allocation->let_go();
  }
  if (kept_ != inline_kept_) delete[] kept_;
  if (borrowed_ != nullptr) intrusive_ptr_release(borrowed_);
}

}  // namespace suri::detail
