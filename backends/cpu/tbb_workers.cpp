// Built without ThreadSanitizer, which cannot see how oneTBB hands a task from thread to thread.
#include "backends/cpu/tbb_workers.hpp"

#include <oneapi/tbb/task_arena.h>

// Null unless the program has ThreadSanitizer.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
// NOLINTEND(readability-identifier-naming)

namespace suri::cpu {

struct TbbWorkers::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

TbbWorkers::TbbWorkers(int threads) : arena_{new Arena{threads, 1}} { arena_->initialize(); }

void TbbWorkers::enqueue(void (*function)(void*), void* data) {
  // At a thread's first call, oneTBB clears a record that an ended thread had, which looks like a race.
  const bool is_sanitized = AnnotateIgnoreWritesBegin != nullptr;
  if (is_sanitized) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  arena_->enqueue([=] { function(data); });
  if (is_sanitized) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

void TbbWorkers::execute(void (*function)(void*), void* data) {
  arena_->execute([=] { function(data); });
}

int TbbWorkers::this_seat() { return tbb::this_task_arena::current_thread_index(); }

}  // namespace suri::cpu
