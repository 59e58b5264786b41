#pragma once

namespace suri::cpu {

/// An arena of oneTBB's workers, which is never destroyed.
class TbbWorkers {
 public:
  /// The arena has `threads - 1` workers, in seats 1 and up. Seat 0 is for other threads.
  explicit TbbWorkers(int threads);

  void enqueue(void (*function)(void*), void* data);
  void execute(void (*function)(void*), void* data);
  static int this_seat();

 private:
  struct Arena;
  Arena* arena_;
};

}  // namespace suri::cpu
