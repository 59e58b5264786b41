#pragma once

#include <suri/algorithm/detail/reduction.hpp>

namespace suri::detail {

template <class Job>
struct ReduceLoop {
  using T = typename Job::Value;
  using Carry = typename Job::Carry;

  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    if (local.source.size == 0) return local.sink(local.init);
    if (blocks == 1) return local.sink(static_cast<T>(local.op(Carry(local.init), total_of(local, 0))));
    for (Index block = begin; block < end; ++block) totals[block] = total_of(local, block);
    if (AtomicRef{*ended}.fetch_add(end - begin, acq_rel) + end - begin < blocks) return;
    *ended = 0;
    const auto total = fold_on_host<Carry, false>(
        blocks, local.op, [&](Index block) { return totals[block]; }, [](Index /*block*/) {});
    local.sink(static_cast<T>(local.op(Carry(local.init), total)));
  }

  [[nodiscard]] Carry total_of(const Job& local, Index block) const {
    const Index begin = block * block_size;
    auto total = zeroed_slot<Carry>();
    bool is_first = true;
    for_each_row(local.source.shape(), begin, suri::min(begin + block_size, local.source.size),
                 [&](const auto& first, Index count) {
                   const auto row = local.source.row(first);
                   const auto run = static_cast<Carry>(fold_on_host<typename Job::Run, false>(
                       count, local.op, [&](Index i) { return row.template at<OnHost>(i); },
                       [&](Index i) { row.template prefetch<16384, Cache::second>(i); }));
                   total.value = is_first ? run : Carry(local.op(total.value, run));
                   is_first = false;
                 });
    return total.value;
  }

  Job job;
  Index block_size;
  Index blocks;
  Carry* totals = nullptr;
  Index* ended = nullptr;
};

template <class TApi, class Job>
void reduce_on_cpu(Operation& operation, const Job& job) {
  // A few elements are not worth sharing out, but a function of an index may be heavy.
  constexpr Index least = decltype(job.source)::has_side_effects ? 1 : 2048;
  const Index block_size = suri::clamp(divide_up(job.source.size, 256), least, max_run);
  ReduceLoop<Job> loop{job, block_size, suri::max<Index>(1, divide_up(job.source.size, block_size))};
  if (loop.blocks > 1) {
    using Carry = typename Job::Carry;
    loop.totals =
        static_cast<Carry*>(operation.scratch(loop.blocks * sizeof(Carry), Scratch::device, alignof(Carry)));
    loop.ended = static_cast<Index*>(operation.scratch(sizeof(Index), Scratch::zeroed));
  }
  operation.begin();
  enqueue_loop<TApi>(operation, loop.blocks, 1, loop);
}

}  // namespace suri::detail
