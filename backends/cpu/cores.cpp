#include "backends/cpu/cores.hpp"

#include <unistd.h>

#include <cstring>

#include "backends/cpu/open_mp.hpp"

namespace suri::cpu {
namespace {

CoreSet read_process_cores() {
  CoreSet cores = CoreSet::of(getpid());
  const CoreSet own = CoreSet::of(0);
  const open_mp::Binding binding = open_mp::binding();
  if (binding.cores.empty()) return cores;
  // LLVM's runtime binds a thread that asks for the places, but only the main thread is meant to be bound.
  const CoreSet bound = gettid() == getpid() ? CoreSet::of(0) : own;
  for (const int core : binding.cores) cores.add(core);
  // Places may leave cores out, and OpenMP tells only how many the process began with. If that is all of its
  // cpuset, they are known.
  CoreSet::all().bind_this_thread();
  const CoreSet cpuset = CoreSet::of(0);
  bound.bind_this_thread();
  return cpuset.count() == binding.initial_cores ? cpuset : cores;
}

}  // namespace

CoreSet CoreSet::of(pid_t thread) noexcept {
  CoreSet cores;
  sched_getaffinity(thread, sizeof cores.bits_, cores.bits_);
  return cores;
}

CoreSet CoreSet::all() noexcept {
  CoreSet cores;
  std::memset(cores.bits_, 0xFF, sizeof cores.bits_);
  return cores;
}

void CoreSet::add(int core) noexcept { CPU_SET_S(core, sizeof bits_, bits_); }
void CoreSet::add(const CoreSet& other) noexcept { CPU_OR_S(sizeof bits_, bits_, bits_, other.bits_); }
int CoreSet::count() const noexcept { return CPU_COUNT_S(sizeof bits_, bits_); }
void CoreSet::bind_this_thread() const noexcept { sched_setaffinity(0, sizeof bits_, bits_); }

const CoreSet& process_cores() {
  static const CoreSet cores = read_process_cores();
  return cores;
}

}  // namespace suri::cpu
