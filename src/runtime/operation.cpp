#include <algorithm>
#include <exception>
#include <suri/detail/operation.hpp>
#include <utility>

#include "runtime/observation.hpp"
#include "runtime/pools/address_index.hpp"
#include "runtime/reach.hpp"
#include "runtime/runtime.hpp"
#include "runtime/untyped_view.hpp"

namespace suri::detail {
namespace {

std::uintptr_t address_of(const ViewHeader& view) noexcept {
  return reinterpret_cast<std::uintptr_t>(data_of(view));
}

/// Whether it should not have to wait for a lent stream's next call to come free: a large block, another
/// library's memory, or a graph, whose record has no pool.
bool is_dear_to_keep(const Allocation* allocation) noexcept {
  return allocation != nullptr && (allocation->bytes >= std::size_t{32} << 20 || allocation->is_imported ||
                                   allocation->pool == nullptr);
}

}  // namespace

Operation::Operation(const StreamHandle& stream, const char* name, Site site)
    : current_call_{stream, name, site},
      scope_{require(stream), stream.device},
      state_{owned_state(stream)},
      capture_{may_be_capturing(stream) ? stream.runtime->captures.find(stream) : nullptr} {
  BorrowedStreamPointer borrowed;
  if (state_ == nullptr && capture_ == nullptr)
    borrowed = stream.runtime->device(stream.device).borrowed.find(stream);
  if (Observers::may_exist(stream.runtime->own_observer)) observation_ = new Observation{*this};
  borrowed_ = borrowed.detach();
}

WorkCounter* Operation::counter() const noexcept {
  return state_ != nullptr ? static_cast<WorkCounter*>(state_) : borrowed_;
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
  WaitedPoints& waited_for = counter()->waited_for;
  if (point.counter == counter() || waited_for.covers(point)) return;
  if (!is_same_backend(point.counter->runtime, *stream().runtime)) return await(point);
  point.counter->enqueue_wait_on(stream().native, point.tick);
  waited_for.add(point);
}

void Operation::keeps(Allocation& allocation) {
  capture_ != nullptr ? capture_->hold(allocation) : remember({&allocation, Kept::By::caller});
  follow_last_owner(allocation);
}

void Operation::keeps_live_buffer(Allocation& allocation) {
  // Dropping a buffer notes all work on its own stream.
  const WorkCounter* home = allocation.home_counter;
  if (home == nullptr || capture_ != nullptr || home != counter()) keeps(allocation);
}

void Operation::keeps_imports_at(std::uintptr_t address) {
  const int first = kept_count_;
  Imports::visit_at(address, [&](Allocation& record) {
    remember({nullptr, Kept::By::hold});
    if (record.try_hold()) kept_[kept_count_ - 1].allocation = &record;
  });
  // Only now, since this may take a capture's mutex.
  for (int at = first, end = kept_count_; at < end; ++at) {
    if (kept_[at].allocation != nullptr) keeps_live_buffer(*kept_[at].allocation);
  }
}

const Allocation* Operation::keeps_memory_at(std::uintptr_t address) {
  if (Imports::any()) keeps_imports_at(address);
  if (!AddressIndex::may_hold(address)) return nullptr;
  remember({nullptr, Kept::By::hold});
  Allocation* allocation = kept_[kept_count_ - 1].allocation = AddressIndex::hold(address);
  if (allocation == nullptr) return --kept_count_, nullptr;
  const Pool& pool = *allocation->pool;
  if (is_same_backend(pool.runtime, *stream().runtime) || pool.kind != MemoryKind::device) {
    // This enables access, where there can be any.
    if (pool.kind == MemoryKind::device) stream().runtime->can_reach(stream().device, pool.device);
    keeps_live_buffer(*allocation);
  }
  return allocation;
}

const Pool* Operation::keeps_buffer_of(const ViewHeader& view) {
  if (view.allocation == nullptr) {
    const Allocation* found = keeps_memory_at(address_of(view));
    return found != nullptr ? found->pool : nullptr;
  }
  if (!is_alive(view))
    refuse_misuse(*stream().runtime, ErrorKind::invalid_state, "a view is used after its buffer was dropped",
                  &view);
  keeps_live_buffer(*view.allocation);
  return view.allocation->pool;
}

void Operation::transfers(const ViewHeader& view) {
  keeps_buffer_of(view);
  if (observation_ != nullptr) observation_->add_operand(view, view.writes, false);
}

void Operation::uses(const ViewHeader& view) { kernel_uses(view, view.writes); }

void Operation::kernel_uses(const ViewHeader& view, bool may_write) {
  const Pool* pool = keeps_buffer_of(view);
  if (may_write) require_distinct_elements(view, "; a kernel that only reads it takes a const view");
  if (pool != &stream().runtime->device(stream().device).memory) {
    // A raw pointer may be to memory that the user has made reachable, unless it is another backend's.
    const bool is_known =
        view.allocation != nullptr ||
        (pool != nullptr && !is_same_backend(pool->runtime, *stream().runtime) && box_of(view).size() > 0);
    if (const auto obstacle =
            find_obstacle({view.kind, stream().device}, is_known ? pool : nullptr, stream()))
      refuse_misuse(*stream().runtime, ErrorKind::invalid_argument, obstacle->c_str());
  }
  if (observation_ != nullptr) observation_->add_operand(view, may_write, true);
}

void Operation::runs(std::span<const KernelPart> parts) {
  for (const KernelPart& part : parts) {
    if (part.is_view) {
      const auto& view = *static_cast<const ViewHeader*>(part.object);
      kernel_uses(view, view.writes && !part.only_reads);
      continue;
    }
    if (observation_ != nullptr) observation_->add_argument(part);
    const auto on_view = [&](const ViewHeader& view) { keeps_memory_at(address_of(view)); };
    // A pointer to the start of one block may be the end of the one before.
    const auto on_word = [&](std::uintptr_t word) {
      const Allocation* block = keeps_memory_at(word);
      const bool may_be_end = block == nullptr || word == reinterpret_cast<std::uintptr_t>(block->address);
      if (may_be_end && word % BlockCache::granule == 0) keeps_memory_at(word - 1);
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
    runtime.api.fill_box(stream().native, zeros);
    allocation->holds_zeros = true;
  }
  return allocation->aligned(alignment);
}

void Operation::begin() {
  const StreamHandle& on = stream();
  if (observation_ != nullptr) observation_->begin();
  if (on.label_size > 0) {
    if (state_ != nullptr) state_->set_last_label(on.label, on.label_size);
    on.runtime->api.range_push(Message{}.append("%.*s", on.label_size, on.label).c_str());
  }
  has_begun_ = true;
}

void Operation::synchronize() {
  const Point end = counter()->end();
  stream().runtime->api.stream_synchronize(stream().native);
  note_passed(end);
  is_finished_ = true;
}

void Operation::has_blocked() const {
  notify(*stream().runtime, [&](Observer& observer) { observer.on_stream_done(observed(stream())); });
  stream().runtime->shrink_pools();
  InputErrors& errors = stream().runtime->input_errors;
  errors.rethrow(errors.mark(stream()));
}

bool Operation::is_in_own_capture() const noexcept { return capture_ != nullptr && !capture_->is_foreign; }

/// Even work that failed half way has to be outlived.
Point Operation::note_end() noexcept {
  if (is_finished_ || capture_ != nullptr) return {};
  if (state_ != nullptr) return state_->advance();
  const bool is_lent = borrowed_->is_lent();
  const bool needs_mark = std::any_of(kept_, kept_ + kept_count_, [&](const Kept& kept) {
    return kept.by != Kept::By::hold && (!is_lent || is_dear_to_keep(kept.allocation));
  });
  try {
    if (needs_mark || borrowed_->owes_mark()) return borrowed_->mark(stream().native);
    if (is_lent) return borrowed_->advance();
  } catch (const Error& error) {
    if (!error.is_sticky()) report_current_exception();
  } catch (...) {
    report_current_exception();
  }
  return borrowed_->end();
}

Operation::~Operation() {
  const StreamHandle& on = stream();
  if (has_begun_ && on.label_size > 0) on.runtime->api.range_pop();
  if (observation_ != nullptr) observation_->end();
  delete observation_;

  const Point end = note_end();
  if (input_check_ != nullptr) on.runtime->input_errors.add(input_check_, end);
  for (const auto [allocation, by] : std::span{kept_, static_cast<std::size_t>(kept_count_)}) {
    if (allocation == nullptr) continue;
    if (by != Kept::By::hold) allocation->add_use(end);
    if (by != Kept::By::scratch) continue;
    // A call that failed half way may lack the kernel that restores the zeros.
    if (std::uncaught_exceptions() > 0) allocation->holds_zeros = false;
    allocation->drop_scratch(capture_);
  }
  // Last, since a use may be noted above only while its memory is held.
  for (const auto [allocation, by] : std::span{kept_, static_cast<std::size_t>(kept_count_)}) {
    if (allocation != nullptr && by == Kept::By::hold) allocation->release_hold();
  }
  if (kept_ != inline_kept_) delete[] kept_;
  if (borrowed_ != nullptr) intrusive_ptr_release(borrowed_);
}

}  // namespace suri::detail
