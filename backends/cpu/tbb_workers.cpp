// Built without ThreadSanitizer, which cannot see how oneTBB hands a task from thread to thread.
#include "backends/cpu/tbb_workers.hpp"

#include <oneapi/tbb/task_arena.h>

#include <deque>

// Null unless the program has ThreadSanitizer.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
// NOLINTEND(readability-identifier-naming)

namespace suri::cpu {

/// One task in an arena wakes as many threads as the arena has room for, so there is one for each number of
/// workers. oneTBB initialises each at its first use.
class TbbWorkers::Arenas {
 public:
  explicit Arenas(int most_workers) {
    // Each keeps one place for a thread that is not a worker.
    for (int workers = 0; workers <= most_workers; ++workers) by_workers_.emplace_back(workers + 1, 1);
    largest().initialize();
  }

  tbb::task_arena& with(int workers) { return by_workers_[workers]; }
  tbb::task_arena& largest() { return by_workers_.back(); }

 private:
  std::deque<tbb::task_arena> by_workers_;
};

TbbWorkers::TbbWorkers(int most_workers) : arenas_{new Arenas{most_workers}} {}

void TbbWorkers::enqueue(int workers, void (*function)(void*, int), void* data) {
  // At a thread's first call, oneTBB clears a record that an ended thread had, which looks like a race.
  const bool is_sanitized = AnnotateIgnoreWritesBegin != nullptr;
  if (is_sanitized) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  arenas_->with(workers).enqueue([=] { function(data, workers); });
  if (is_sanitized) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

void TbbWorkers::execute(void (*function)(void*), void* data) {
  arenas_->largest().execute([=] { function(data); });
}

}  // namespace suri::cpu
