// The threads that work for the backend.
#pragma once

#include <sys/types.h>

#include <functional>
#include <vector>

namespace suri::cpu {

/// Starts a detached thread on all of the process's cores, however the calling thread is bound.
void start_thread(std::function<void()> function);

/// For the workers and the other threads that last as long as the process.
void register_this_thread();

/// The process's threads, less the calling one and those that are registered.
std::vector<pid_t> other_threads();

}  // namespace suri::cpu
