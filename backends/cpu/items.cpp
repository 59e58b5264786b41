#include "backends/cpu/items.hpp"

#include "backends/cpu/fault.hpp"

namespace suri::cpu {
namespace {

thread_local bool in_kernel = false;
thread_local bool uses_no_workers = false;

}  // namespace

void run_items(const HostLoop& loop, Index begin, Index end, bool stops_at_fault) noexcept {
  in_kernel = true;
  try {
    if (!stops_at_fault || health() == Status::success) loop.run(begin, end);
  } catch (...) {
    fault_with_current_exception();
  }
  in_kernel = false;
}

void run_on_this_thread(const HostLoop& loop) noexcept {
  uses_no_workers = true;
  run_items(loop, 0, loop.count);
  uses_no_workers = false;
}

bool is_in_kernel() noexcept { return in_kernel; }

bool keeps_to_this_thread() noexcept { return uses_no_workers; }

}  // namespace suri::cpu
