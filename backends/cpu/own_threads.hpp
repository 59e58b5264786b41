// The threads that work for the backend.
#pragma once

#include <sys/types.h>

#include <functional>
#include <vector>

namespace suri::cpu {

/// Starts a detached thread on all of the process's cores, however the calling thread is bound.
void start_thread(std::function<void()> function);

/// Says that oneTBB is about to have at least this many workers.
void expect_workers(int count);
/// Each of oneTBB's workers calls this once.
void register_worker();

/// The process's threads, less the calling one and those that are known to be the backend's.
std::vector<pid_t> other_threads();

/// So many of those may be the backend's all the same, and have yet to get a core.
int starting_threads();

}  // namespace suri::cpu
