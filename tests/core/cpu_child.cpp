// Scenes for cpu_processes.cpp, in a program that links OpenMP.
#include <omp.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string_view>
#include <suri/suri.hpp>
#include <thread>

#include "core/cpu_support.hpp"
#include "core/regions.hpp"
#include "support/threads.hpp"

namespace {

using namespace std::chrono_literals;
using suri::Index;

int cores_of_this_thread() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return CPU_COUNT(&mask);
}

/// Prints how many threads are in one kernel at once, and the fewest cores that any of suri's may use.
void threads() {
  on_whole_openmp_team([] {});
  const int own_cores = cores_of_this_thread();
  const CpuStream stream;
  const int count = compute_threads();
  std::atomic<int> arrived{0};
  std::atomic<int> fewest_cores{CPU_SETSIZE};
  const auto note_cores = [&] {
    for (int seen = fewest_cores;
         !fewest_cores.compare_exchange_weak(seen, std::min(seen, cores_of_this_thread()));) {
    }
  };
  suri::for_each(stream, count, [&](Index) {
    note_cores();
    for (++arrived; arrived < count;) std::this_thread::sleep_for(100us);
  });
  stream.enqueue(note_cores);
  stream.synchronize(suri::Wait::sleep);
  std::printf("%d threads on %d cores\n", arrived.load(), fewest_cores.load());
  if (cores_of_this_thread() != own_cores) std::puts("the caller's mask has changed");
}

void on_caller() {
  // A sanitizer starts its thread here.
  std::thread{[] {}}.join();
  std::this_thread::sleep_for(20ms);
  const auto before = thread_count();
  const CpuStream stream{suri::Execution::on_caller};
  suri::Buffer<int, 1, suri::CpuApi> values{stream, 1 << 20};
  suri::fill(stream, values, 1);
  std::printf("%td threads started\n", thread_count() - before);
  suri::for_each(stream, 1, [](Index) { throw std::runtime_error{"bad kernel"}; });
  try {
    stream.synchronize();
  } catch (const suri::Error& error) {
    const bool is_named = std::string_view{error.what()}.find("bad kernel") != std::string_view::npos;
    if (error.is_sticky() && is_named) std::puts("sticky fault");
  }
}

void team() {
  const CpuStream stream;
  const auto runs_on_team = [&] {
    std::atomic<bool> is_in_region{false};
    suri::for_each(stream, 8, [&](Index) {
      std::this_thread::sleep_for(50us);
      if (omp_get_level() > 0) is_in_region = true;
      if (omp_get_num_threads() > 1) std::puts("a kernel's own OpenMP constructs would bind to the team");
    });
    stream.synchronize();
    return is_in_region.load();
  };
  for (int round = 0; round < 50; ++round) {
    if (runs_on_team()) std::puts("a team has run that the program never made");
  }
  if (comes_true([&] { return on_whole_openmp_team([] {}), runs_on_team(); })) std::puts("borrowed");
  if (comes_true([&] { return !runs_on_team(); })) std::puts("given back");
}

/// The child has a team on record, but not its threads. A busy thread of its own could pass for one of them.
void forked_after_team() {
  on_whole_openmp_team([] {});
  if (const pid_t child = fork(); child != 0) return static_cast<void>(waitpid(child, nullptr, 0));
  alarm(30);
  std::thread{[] {
    for (;;) std::this_thread::yield();
  }}.detach();
  const CpuStream stream;
  for (int round = 0; round < 100; ++round) {
    suri::for_each(stream, 4, [](Index) { std::this_thread::sleep_for(50us); });
    stream.synchronize();
  }
  std::puts("ended");
  static_cast<void>(std::fflush(stdout));
  _exit(0);
}

/// Waits for a time in which no thread but this one wakes.
void rest() {
  const CpuStream stream;
  for (int round = 0; round < 20; ++round) {
    suri::for_each(stream, 100, [](Index) {});
    if (round < 18) stream.synchronize();
  }
  const auto others_use = [] {
    rusage all{};
    rusage own{};
    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &own);
    return all.ru_nvcsw + all.ru_nivcsw - own.ru_nvcsw - own.ru_nivcsw;
  };
  for (long last = -1; std::exchange(last, others_use()) != last;) std::this_thread::sleep_for(50ms);
  std::puts("at rest");
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view scene = count > 1 ? arguments[1] : "";
  if (scene == "threads") return threads(), 0;
  if (scene == "on_caller") return on_caller(), 0;
  if (scene == "team") return team(), 0;
  if (scene == "forked_after_team") return forked_after_team(), 0;
  if (scene == "rest") return rest(), 0;
  return 2;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
