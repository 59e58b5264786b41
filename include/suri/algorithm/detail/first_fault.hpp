#pragma once

#include <suri/algorithm/detail/input_check.hpp>
#include <suri/kernel/detail/warp.hpp>
#include <suri/kernel/operators.hpp>

namespace suri::detail {

/// The first bad position that a thread has met. A report crosses the bus, so a whole block makes only one.
class FirstFault {
 public:
  SURI_FN void note(Index position) { position_ = suri::min(position_, position); }

  SURI_FN void report(const InputCheck& check, InputFault fault) const {
    if (position_ != none) check.fail(position_, fault);
  }

#if SURI_DEVICE_COMPILER
  /// All threads of the block call it, once. `Tag` belongs to the kernel alone.
  template <int Threads, class Tag>
  SURI_DEVICE void report_for_block(const InputCheck& check, InputFault fault) {
    auto& totals = gpu::ThreadBlock::shared<WarpTotals<Index, Threads>, Tag>();
    position_ =
        detail::scan_threads(Warp<gpu::ThreadBlock>{Threads}, totals, position_, Minimum{}, Threads).total;
    if (gpu::thread_index() == 0) report(check, fault);
  }
#endif

 private:
  static constexpr Index none = INT64_MAX;

  Index position_ = none;
};

}  // namespace suri::detail
