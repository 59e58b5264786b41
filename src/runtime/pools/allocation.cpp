#include "runtime/pools/allocation.hpp"

#include <algorithm>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

/// A capture on the buffer's own stream may use it in ways that suri did not see. Says whether there is one.
bool hand_to_capture(Allocation& allocation) noexcept {
  const StreamHandle& home = allocation.home;
  if (!home.runtime->captures.any() || (home.state != nullptr && owned_state(home) == nullptr)) return false;
  try {
    return home.runtime->captures.hand_over(allocation);
  } catch (...) {
    report_current_exception();
    // Not knowing whether a graph uses it, keep it for good.
    ++allocation.holders;
    return true;
  }
}

void leave_home(const Allocation& allocation) noexcept {
  if (allocation.home.state == nullptr && allocation.home_counter != nullptr)
    intrusive_ptr_release(static_cast<BorrowedStream*>(allocation.home_counter));
}

}  // namespace

void Allocation::add_use(Point point) noexcept {
  if (has_passed(point)) return;
  const std::scoped_lock guard{lock};
  const auto same = std::ranges::find(uses, point.counter, &Point::counter);
  if (same != uses.end()) {
    same->tick = std::max(same->tick, point.tick);
    return;
  }
  std::erase_if(uses, has_passed);
  try {
    uses.push_back(point);
  } catch (const std::bad_alloc&) {
    ++holders;
  }
}

void Allocation::drop() noexcept {
  generation.store(generation.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (home_counter != nullptr) {
    const bool is_captured = hand_to_capture(*this);
    if (home.state != nullptr) {
      // All work before a capture was counted as it began.
      add_use(is_captured ? home.state->end() : home.state->end_of_all_work());
    } else {
      // Native work on a borrowed stream may use it too. The stream may be gone, so the tick is not marked.
      add_use(home_counter->advance());
    }
  }
  release_hold();
}

void Allocation::drop_scratch(Capture* capture) noexcept {
  if (capture != nullptr) capture->add_spare(*this);
  release_hold();
}

bool Allocation::try_hold() noexcept {
  for (int seen = holders.load(std::memory_order_relaxed); seen > 0;) {
    if (holders.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire)) return true;
  }
  return false;
}

void Allocation::release_hold() noexcept {
  if (holders.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  if (is_imported) return Imports::retire(*this);
  leave_home(*this);
  cache->put(*this);
}

}  // namespace suri::detail
