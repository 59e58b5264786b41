// The cores that the process may use.
#pragma once

#include <sched.h>
#include <sys/types.h>

namespace suri::cpu {

/// An affinity mask.
class CoreSet {
 public:
  /// Of a thread, or of a process's main thread; 0 is the calling thread. Empty if there is no such thread.
  static CoreSet of(pid_t thread) noexcept;
  static CoreSet all() noexcept;

  void add(int core) noexcept;
  void add(const CoreSet& other) noexcept;
  [[nodiscard]] int count() const noexcept;
  /// The kernel leaves out the cores that the thread's cpuset lacks.
  void bind_this_thread() const noexcept;

 private:
  /// As many as Linux can be built for.
  static constexpr int most_cores = 8192;
  cpu_set_t bits_[most_cores / CPU_SETSIZE]{};
};

/// The main thread's mask, as it was before OpenMP bound that thread. Read at the first call.
const CoreSet& process_cores();

}  // namespace suri::cpu
