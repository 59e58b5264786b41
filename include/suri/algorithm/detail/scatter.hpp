// The engine under scatter_add, histograms and accumulators. It runs a Call, some of whose arguments are
// ScatterTargets, for each of some items. `Items` has these members:
//
//   is_light       an item is little more than one add
//   has_few_cells  the grid is known to fit shared memory
//   per_thread     how many items a GPU's thread takes at once
//   count()        their number, as a kernel sees it
//   on_host(begin, end, visit), on_device(thread, threads, visit)
//                  call `visit(position, the function's leading arguments...)` for their share
//   ending         if there is one, a GPU's threads call its `run_in_last_block()` when their sums are in the
//   grids
#pragma once

#include <suri/algorithm/detail/scatter_on_cpu.hpp>
#include <suri/algorithm/detail/scatter_on_gpu.hpp>

namespace suri::detail {

/// The constructor takes the scratch memory, so a job can enqueue other steps between it and `enqueue`.
template <class TApi, class Items, class Call>
class Scatter {
  using Targets = ScatterCall<Call>;

 public:
  /// `size` is about the number of items, and at least 1.
  Scatter(Enqueuer<TApi>& enqueuer, const Call& call, Index size, InputFault fault)
      : enqueuer_{enqueuer},
        call_{call},
        bad_items_{enqueuer, fault},
        backend_{enqueuer, prepared_call(), size} {}

  [[nodiscard]] const BadItems& bad_items() const { return bad_items_; }

  void enqueue(const Items& items) const {
    backend_.enqueue(enqueuer_, items, call_, bad_items_);
    Targets::for_each_target(call_, [&](const auto& target) { target.finish(enqueuer_); });
  }

 private:
  Call& prepared_call() {
    Targets::for_each_target(call_, [&](auto& target) { target.prepare(enqueuer_); });
    return call_;
  }

  Enqueuer<TApi>& enqueuer_;
  Call call_;
  BadItems bad_items_;
  std::conditional_t<TApi::is_gpu, GpuScatter<Items, Call>, CpuScatter<Items, Call>> backend_;
};

}  // namespace suri::detail
