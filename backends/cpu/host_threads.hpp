#pragma once

#include <functional>

namespace suri::cpu {

/// Runs a host function on a thread of its own, since it may block for as long as it likes.
void run_on_host_thread(std::function<void()> function);

}  // namespace suri::cpu
