// Running a loop's items on the calling thread.
#pragma once

#include <suri/base/launch.hpp>

namespace suri::cpu {

/// An exception becomes the backend's fault. After one, nothing runs if it `stops_at_fault`.
void run_items(const HostLoop& loop, Index begin, Index end, bool stops_at_fault = true) noexcept;

/// Runs all items, and keeps oneTBB's algorithms in them on this thread too.
void run_on_this_thread(const HostLoop& loop) noexcept;

/// Whether this thread is running a loop's items, and whether it does so in `run_on_this_thread`.
bool is_in_kernel() noexcept;
bool keeps_to_this_thread() noexcept;

}  // namespace suri::cpu
