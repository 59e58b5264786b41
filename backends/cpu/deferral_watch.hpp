// A thread that starts the deferred loops which no caller comes for. It runs no kernel itself, so nothing can
// hold it up.
#pragma once

namespace suri::cpu {

class Queue;

/// Starts the thread, at the first call.
void prepare_deferral_watch();

/// Has the queue polled until it is idle.
void watch_deferrals(Queue& queue);

}  // namespace suri::cpu
