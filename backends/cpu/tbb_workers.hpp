#pragma once

namespace suri::cpu {

/// Runs tasks on oneTBB's workers. It is never destroyed.
class TbbWorkers {
 public:
  /// Starts no thread.
  explicit TbbWorkers(int most_workers);

  /// For each of up to `workers` tasks that are to run at once. oneTBB starts no more threads than that for
  /// them.
  void enqueue(int workers, void (*function)(void* data, int workers), void* data);
  /// Calls the function on this thread, so that oneTBB's algorithms in it may use all workers.
  void execute(void (*function)(void*), void* data);
  /// The same, but they use only this thread.
  static void execute_alone(void (*function)(void*), void* data);

 private:
  class Arenas;
  Arenas* arenas_;
};

}  // namespace suri::cpu
