#include "backends/cpu/items.hpp"

#include <optional>

#include "backends/cpu/fault.hpp"
#include "backends/cpu/settings.hpp"

namespace suri::cpu {
namespace {

thread_local bool in_kernel = false;
thread_local bool uses_no_workers = false;

}  // namespace

void run_items(const HostLoop& loop, Index begin, Index end, bool stops_at_fault) noexcept {
  static const FloatModes of_kernels = settings().float_modes;
  std::optional<FloatModes> of_thread;
  if (!of_kernels.are_surely_current()) {
    of_thread.emplace();
    of_kernels.apply();
  }
  in_kernel = true;
  try {
    if (!stops_at_fault || health() == Status::success) loop.run(begin, end);
  } catch (...) {
    fault_with_current_exception();
  }
  in_kernel = false;
  if (of_thread) of_thread->apply();
}

void run_on_this_thread(const HostLoop& loop) noexcept {
  uses_no_workers = true;
  run_items(loop, 0, loop.count);
  uses_no_workers = false;
}

bool is_in_kernel() noexcept { return in_kernel; }

bool keeps_to_this_thread() noexcept { return uses_no_workers; }

}  // namespace suri::cpu
