#include "backends/cpu/open_mp.hpp"

#include <atomic>

// Null unless the program has them.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
[[gnu::weak]] int omp_get_proc_bind();
[[gnu::weak]] int omp_get_num_procs();
[[gnu::weak]] int omp_get_num_places();
[[gnu::weak]] int omp_get_place_num_procs(int place);
[[gnu::weak]] void omp_get_place_proc_ids(int place, int* ids);
[[gnu::weak]] int omp_get_level();
[[gnu::weak]] int omp_get_max_threads();
[[gnu::weak]] int omp_get_thread_num();
// What `#pragma omp parallel` calls in libgomp's ABI, which LLVM's and Intel's runtimes have too.
[[gnu::weak]] void GOMP_parallel(void (*function)(void*), void* data, unsigned threads, unsigned flags);
// Only in those two.
[[gnu::weak]] int kmp_get_blocktime();
}
// NOLINTEND(readability-identifier-naming)

namespace suri::cpu::open_mp {
namespace {

/// A static runtime gives a program only the functions that it uses.
template <class... Functions>
bool are_linked(Functions*... functions) noexcept {
  return (... && (functions != nullptr));
}

}  // namespace

Binding binding() {
  if (!are_linked(omp_get_proc_bind, omp_get_num_procs, omp_get_num_places, omp_get_place_num_procs,
                  omp_get_place_proc_ids) ||
      omp_get_proc_bind() == 0) {
    return {};
  }
  Binding found{{}, omp_get_num_procs()};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const std::size_t known = found.cores.size();
    found.cores.resize(known + omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, found.cores.data() + known);
  }
  return found;
}

int team_size() noexcept {
  if (!are_linked(GOMP_parallel, omp_get_level, omp_get_max_threads, omp_get_thread_num)) return 0;
  return omp_get_level() == 0 ? omp_get_max_threads() : 0;
}

Duration spin_time() noexcept { return std::chrono::milliseconds{are_linked(kmp_get_blocktime) ? 250 : 25}; }

void parallel(void (*function)(void*, int), void* data) {
  // ThreadSanitizer cannot see the runtime's fork and join, so atomics repeat them.
  struct Region {
    void (*function)(void*, int);
    void* data;
    std::atomic<int> ended{0};
  };
  static std::atomic<Region*> current;
  Region region{function, data};
  current.store(&region, std::memory_order_release);
  const auto run = [](void* /*unused*/) {
    Region& own = *current.load(std::memory_order_acquire);
    own.function(own.data, omp_get_thread_num());
    own.ended.fetch_add(1, std::memory_order_release);
  };
  GOMP_parallel(run, nullptr, 0, 0);
  static_cast<void>(region.ended.load(std::memory_order_acquire));
  current.store(nullptr, std::memory_order_relaxed);
}

}  // namespace suri::cpu::open_mp
