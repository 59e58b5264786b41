#include "backends/cpu/open_mp.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <string_view>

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
[[gnu::weak]] int omp_get_num_threads();
// What `#pragma omp parallel` calls in libgomp's ABI, which LLVM's and Intel's runtimes have too.
[[gnu::weak]] void GOMP_parallel(void (*function)(void*), void* data, unsigned threads, unsigned flags);
// Only in those two.
[[gnu::weak]] int kmp_get_blocktime();
// ThreadSanitizer's.
[[gnu::weak]] void AnnotateHappensBefore(const char* file, int line, const volatile void* address);
[[gnu::weak]] void AnnotateHappensAfter(const char* file, int line, const volatile void* address);
}
// NOLINTEND(readability-identifier-naming)

namespace suri::cpu::open_mp {
namespace {

/// A static runtime gives a program only the functions that it uses.
template <class... Functions>
bool are_linked(Functions*... functions) noexcept {
  return (... && (functions != nullptr));
}

// ThreadSanitizer cannot see the runtime's fork and join.
void annotate_release(const void* address) noexcept {
  if (are_linked(AnnotateHappensBefore)) AnnotateHappensBefore(__FILE__, __LINE__, address);
}

void annotate_acquire(const void* address) noexcept {
  if (are_linked(AnnotateHappensAfter)) AnnotateHappensAfter(__FILE__, __LINE__, address);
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
  if (!are_linked(GOMP_parallel, omp_get_level, omp_get_max_threads, omp_get_thread_num, omp_get_num_threads))
    return 0;
  return omp_get_level() == 0 ? omp_get_max_threads() : 0;
}

bool has_small_stacks() noexcept {
  constexpr double tbb_stack_bytes = 4 << 20;
  return std::ranges::any_of(
      std::array{"OMP_STACKSIZE", "GOMP_STACKSIZE", "KMP_STACKSIZE"}, [](const char* name) {
        const char* text = std::getenv(name);
        if (text == nullptr) return false;
        char* unit = nullptr;
        const auto size = static_cast<double>(std::strtoul(text, &unit, 10));
        while (*unit == ' ') ++unit;
        const std::size_t power = std::string_view{"bkmgBKMG"}.find(*unit == '\0' ? 'k' : *unit) % 4;
        return std::ldexp(size, 10 * static_cast<int>(power)) < tbb_stack_bytes;
      });
}

Duration spin_time() noexcept { return std::chrono::milliseconds{are_linked(kmp_get_blocktime) ? 250 : 25}; }

void parallel(void (*function)(void*, int, int), void* data) {
  struct Region {
    void (*function)(void*, int, int);
    void* data;
    /// Only its address is used.
    char join;
  } region{function, data, 0};
  const auto run = [](void* shared) {
    auto* own = static_cast<Region*>(shared);
    annotate_acquire(own);
    // In a region of its own, or an orphaned `omp for` or barrier in the function would bind to this team.
    auto alone = [own, thread = omp_get_thread_num(), threads = omp_get_num_threads()] {
      own->function(own->data, thread, threads);
    };
    GOMP_parallel([](void* body) { (*static_cast<decltype(alone)*>(body))(); }, &alone, 1, 0);
    annotate_release(&own->join);
  };
  annotate_release(&region);
  GOMP_parallel(run, &region, 0, 0);
  annotate_acquire(&region.join);
}

}  // namespace suri::cpu::open_mp
