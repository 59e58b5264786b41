#include "memory/allocation.hpp"

#include <algorithm>
#include <suri/memory/buffer.hpp>

#include "core/runtime.hpp"

namespace suri::detail {
namespace {

/// Whether `point` is on the same stream as `earlier`, and so makes it needless.
bool covers(Point point, Point earlier) noexcept {
  if (point.timeline == earlier.timeline) return point.tick >= earlier.tick;
  const std::uint64_t id = point.timeline->borrowed_id;
  // If the point has passed, its timeline may stand for another stream by now.
  return id != 0 && id == earlier.timeline->borrowed_id &&
         &point.timeline->runtime == &earlier.timeline->runtime &&
         point.timeline->borrowed_order > earlier.timeline->borrowed_order && !has_passed(point);
}

bool hand_to_capture(Allocation& allocation) noexcept {
  const StreamHandle& home = allocation.home;
  if (!home.runtime->captures.any() || (home.state != nullptr && owned_state(home) == nullptr)) return false;
  try {
    return home.runtime->captures.hand_over(allocation);
  } catch (...) {
    report_current_exception();
    // Not knowing whether a graph uses it, keep it for good.
    ++allocation.holders;
    return false;
  }
}

void add_home_use(Allocation& allocation) noexcept {
  const StreamHandle& home = allocation.home;
  const bool is_captured = hand_to_capture(allocation);
  if (home.state != nullptr) return allocation.add_use(home.state->end_of_all_work());

  const StreamHandle* running = running_host_task(*home.runtime);
  if (is_captured) {
    // A capture's own temporary has no work outside the graph.
    if (allocation.temporary_of == nullptr) allocation.needs_home_mark = true;
  } else if (running == nullptr) {
    allocation.mark_home(mark_borrowed(home));
  } else if (!allocation.is_at_home(*running)) {
    allocation.needs_home_mark = true;
  }
}

}  // namespace

std::optional<Point> mark_borrowed(const StreamHandle& stream) noexcept {
  if (is_exiting) return std::nullopt;
  try {
    Runtime& runtime = *stream.runtime;
    const DeviceScope scope{runtime, stream.device};
    return runtime.device(stream.device).markers.mark(stream.native);
  } catch (const Error& error) {
    if (!error.is_sticky()) report_current_exception();
  } catch (...) {
    report_current_exception();
  }
  return std::nullopt;
}

void Allocation::add_use(std::optional<Point> point) noexcept {
  if (point && has_passed(*point)) return;
  const std::scoped_lock guard{lock};
  if (!point) {
    has_lost_use = true;
    return;
  }
  std::erase_if(uses, [&](Point use) { return has_passed(use) || covers(*point, use); });
  try {
    uses.push_back(*point);
  } catch (const std::bad_alloc&) {
    has_lost_use = true;
  }
}

void Allocation::mark_home(std::optional<Point> point) noexcept {
  needs_home_mark = point && point->timeline == nullptr;
  add_use(point);
}

void forget_uses(const ViewHeader& view) noexcept {
  const std::scoped_lock guard{view.allocation->lock};
  view.allocation->uses.clear();
}

void Allocation::drop() noexcept {
  generation.store(generation.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (home.runtime != nullptr) add_home_use(*this);
  let_go();
}

void Allocation::drop_scratch(Capture* capture) noexcept {
  if (capture != nullptr && temporary_of == capture) capture->add_spare(*this);
  let_go();
}

void Allocation::let_go() noexcept {
  if (holders.load(std::memory_order_acquire) == 1 || holders.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    pool->give_back(*this);
  }
}

}  // namespace suri::detail
