// Built without ThreadSanitizer, which cannot see how oneTBB hands a task from thread to thread.
#include "backends/cpu/tbb_workers.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "backends/cpu/cores.hpp"
#include "backends/cpu/own_threads.hpp"

// Null unless the program has ThreadSanitizer.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
extern "C" [[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
// NOLINTEND(readability-identifier-naming)

namespace suri::cpu {

namespace {

class WorkerSetUp : public tbb::task_scheduler_observer {
 public:
  explicit WorkerSetUp(tbb::task_arena& arena) : task_scheduler_observer{arena} { observe(); }

  void on_scheduler_entry(bool is_worker) override {
    thread_local bool is_set_up = false;
    if (!is_worker || std::exchange(is_set_up, true)) return;
    register_worker();
    // oneTBB gives its workers the mask that the main thread had when it started, which OpenMP may have
    // narrowed. Otherwise their masks are the program's business.
    if (tbb::info::default_concurrency() < process_cores().count()) process_cores().bind_this_thread();
  }
};

struct Arena {
  /// It keeps one place for a thread that is not a worker.
  explicit Arena(int workers) : arena{workers + 1, 1} {}

  tbb::task_arena arena;
  std::once_flag first_use;
  std::optional<WorkerSetUp> set_up;
};

}  // namespace

/// One task in an arena wakes as many threads as the arena has room for, so there is one for each number of
/// workers. Each is initialised at its first use.
class TbbWorkers::Arenas {
 public:
  explicit Arenas(int most_workers) {
    // This lifts oneTBB's default. A lower limit that the program sets still holds.
    if (most_workers >= tbb::info::default_concurrency())
      limit_.emplace(tbb::global_control::max_allowed_parallelism, most_workers + 1);
    for (int workers = 0; workers <= most_workers; ++workers) by_workers_.emplace_back(workers);
    largest();
  }

  tbb::task_arena& with(int workers) {
    Arena& found = by_workers_[workers];
    std::call_once(found.first_use, [&] { found.set_up.emplace(found.arena); });
    return found.arena;
  }
  [[nodiscard]] int most_workers() const noexcept { return static_cast<int>(by_workers_.size()) - 1; }
  tbb::task_arena& largest() { return with(most_workers()); }

 private:
  std::optional<tbb::global_control> limit_;
  std::deque<Arena> by_workers_;
};

TbbWorkers::TbbWorkers(int most_workers) : arenas_{new Arenas{most_workers}} {}

void TbbWorkers::enqueue(int workers, void (*function)(void*, int), void* data) {
  // At a thread's first call, oneTBB clears a record that an ended thread had, which looks like a race.
  const bool is_sanitized = AnnotateIgnoreWritesBegin != nullptr;
  if (is_sanitized) AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
  expect_workers(workers);
  arenas_->with(workers).enqueue([=] { function(data, workers); });
  if (is_sanitized) AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

void TbbWorkers::execute_alone(void (*function)(void*), void* data) {
  tbb::task_arena{1}.execute([=] { function(data); });
}

void TbbWorkers::execute(void (*function)(void*), void* data) {
  expect_workers(arenas_->most_workers());
  arenas_->largest().execute([=] { function(data); });
}

}  // namespace suri::cpu
