// Built without ThreadSanitizer, which cannot see how oneTBB hands a task from thread to thread.
#include "backends/cpu/tbb_workers.hpp"

#include <oneapi/tbb/task_arena.h>

namespace suri::cpu {

struct TbbWorkers::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

TbbWorkers::TbbWorkers(int threads) : arena_{new Arena{threads, 1}} { arena_->initialize(); }

void TbbWorkers::enqueue(void (*function)(void*), void* data) {
  arena_->enqueue([=] { function(data); });
}

void TbbWorkers::execute(void (*function)(void*), void* data) {
  arena_->execute([=] { function(data); });
}

int TbbWorkers::this_seat() { return tbb::this_task_arena::current_thread_index(); }

}  // namespace suri::cpu
