#pragma once

#include <suri/kernel/atomic.hpp>
#include <suri/kernel/enqueue.hpp>

namespace suri::detail {

/// Lets a kernel report bad input, which the stream's next wait throws. Good input costs the kernel nothing.
class InputCheck {
 public:
  template <class TApi>
  explicit InputCheck(Enqueuer<TApi>& enqueuer) : record_{enqueuer.operation().input_record()} {}

  /// Keeps the least position of the first call that fails. It is slow on a GPU, so a thread should call it
  /// once at most.
  SURI_FN void fail(Index position, InputFault fault) const {
    const std::uint64_t own = record_.call << InputRecord::call_shift |
                              static_cast<std::uint64_t>(position) << InputRecord::fault_bits |
                              static_cast<std::uint64_t>(fault);
    const AtomicRef<std::uint64_t, Scope::system> word{*record_.word};
    std::uint64_t seen = word.load(relaxed);
    while (seen == 0 || (seen >> InputRecord::call_shift == record_.call && own < seen)) {
      if (word.compare_exchange_weak(seen, own, relaxed)) return;
    }
  }

 private:
  InputRecord record_;
};

}  // namespace suri::detail
