// One launch: each block leaves its total, and the last to end combines them in a fixed order. How
// values fall to blocks depends on their number and address alone, so the bits never vary.
#pragma once

#include <suri/algorithm/detail/running.hpp>
#include <suri/algorithm/detail/source.hpp>
#include <suri/kernel/atomic.hpp>
#include <suri/kernel/detail/warp.hpp>

namespace suri::detail {

template <class Source, class T, class Op, class Sink>
struct Reduction {
  using Value = T;
  using Carry = Carried<Op, T>;
  using Run = RunTotal<Op, typename Source::Value, T>;

  /// Takes scratch memory, unless one block does it all.
  void prepare(Operation& operation, Index block_count) {
    blocks = block_count;
    if (blocks == 1) return;
    totals = static_cast<Carry*>(operation.scratch(blocks * sizeof(Carry), Scratch::device, alignof(Carry)));
    ended = static_cast<Index*>(operation.scratch(sizeof(Index), Scratch::zeroed));
  }

  /// Counts blocks that have stored their totals, and says whether they were the last.
  [[nodiscard]] SURI_FN bool are_last(Index count) const {
    const AtomicRef counter{*ended};
    return counter.fetch_add(count, acq_rel) + count == blocks && counter.exchange(0, relaxed) == blocks;
  }

  Source source;
  Op op;
  T init;
  Sink sink;
  Index blocks = 1;
  Carry* totals = nullptr;
  Index* ended = nullptr;
};

template <class Job>
struct ReduceLoop {
  using T = typename Job::Value;
  using Carry = typename Job::Carry;

  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    if (local.source.size == 0) return local.sink(local.init);
    if (local.blocks == 1) return local.sink(static_cast<T>(local.op(Carry(local.init), total_of(local, 0))));
    for (Index block = begin; block < end; ++block) local.totals[block] = total_of(local, block);
    if (!local.are_last(end - begin)) return;
    const auto total =
        fold_on_host<Carry, false>(local.blocks, local.op, [&](Index block) { return local.totals[block]; });
    local.sink(static_cast<T>(local.op(Carry(local.init), total)));
  }

  [[nodiscard]] Carry total_of(const Job& local, Index block) const {
    const Index begin = block * block_size;
    auto total = Slot<Carry>::zeroed();
    for_each_row(local.source.width(), begin, suri::min(begin + block_size, local.source.size),
                 [&](Index first, Index count) {
                   const auto row = local.source.row(first);
                   const auto run = static_cast<Carry>(fold_on_host<typename Job::Run, false>(
                       count, local.op, [&](Index i) { return row.template at<OnHost>(i); }));
                   total.value = first == begin ? run : Carry(local.op(total.value, run));
                 });
    return total.value;
  }

  Job job;
  Index block_size;
};

template <class TApi, class Job>
void reduce_on_cpu(Operation& operation, Job job) {
  // A few elements are not worth sharing out, but a function of an index may be heavy.
  constexpr Index least = decltype(job.source)::has_side_effects ? 1 : 2048;
  const Index block_size = suri::clamp(divide_up(job.source.size, 256), least, max_run);
  job.prepare(operation, suri::max<Index>(1, divide_up(job.source.size, block_size)));
  operation.begin();
  enqueue_loop<TApi>(operation, job.blocks, 1, ReduceLoop<Job>{job, block_size});
}

#if SURI_DEVICE_COMPILER

inline constexpr int reduce_threads = 256;

template <int Length, class Job>
SURI_DEVICE typename Job::Carry total_of_thread(const Job& job, const PackRange& range) {
  using Source = decltype(job.source);
  using Run = typename Job::Run;
  constexpr int rounds = suri::clamp<int>(64 / (Length * Source::bytes_read), 2, 16);
  const Index stride = job.blocks * reduce_threads;
  const Index thread = Index{gpu::block_index()} * reduce_threads + gpu::thread_index();
  Accumulator<typename Job::Value, decltype(job.op)> sum{job.op};

  for (Index first = thread; first < range.packs; first += rounds * stride) {
    Slot<typename Source::template Packs<Length>> loaded[rounds];
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      if (first + k * stride < range.packs)
        loaded[k].value = job.source.template load<Length>(range.head + (first + k * stride) * Length);
    }
    Accumulator<Run, decltype(job.op)> round{job.op};
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      if (first + k * stride >= range.packs) break;
      SURI_UNROLL
      for (int i = 0; i < Length; ++i)
        round.add(static_cast<Run>(job.source.template value<Length>(loaded[k].value, i)));
    }
    sum.add(static_cast<typename Job::Value>(round.total.value));
  }
  if (Length > 1 && thread < range.edges) {
    const auto row = job.source.row(range.edge_element<Length>(static_cast<int>(thread)));
    sum.add(static_cast<typename Job::Value>(row.template at<OnDevice>(0)));
  }
  return static_cast<typename Job::Carry>(sum.total.value);
}

template <int Length, class Job>
SURI_KERNEL(reduce_threads)
reduce_kernel(const GridOrigin /*origin*/, const Job job, const PackRange range) {
  using Carry = typename Job::Carry;
  using gpu::Lanes;
  gpu::await_predecessor();
  const int thread = Lanes::thread();
  if (job.source.size == 0) return thread == 0 ? job.sink(job.init) : void();

  const Warp<Lanes> warp{reduce_threads};
  const auto total_of_block = [&](const Carry& value, Index threads_with_one) {
    const auto valid = static_cast<int>(suri::min<Index>(threads_with_one, reduce_threads));
    return scan_threads<Lanes, reduce_threads>(warp, value, job.op, valid).total;
  };
  const Index busy_threads = suri::max<Index>(range.packs, range.edges);
  Carry total = total_of_block(total_of_thread<Length>(job, range),
                               busy_threads - Index{gpu::block_index()} * reduce_threads);

  if (job.blocks > 1) {
    if (thread == 0) job.totals[gpu::block_index()] = total;
    if (!Lanes::barrier_any(thread == 0 && job.are_last(1))) return;
    Accumulator<Carry, decltype(job.op)> sum{job.op};
    for (Index block = thread; block < job.blocks; block += reduce_threads) sum.add(job.totals[block]);
    total = total_of_block(sum.total.value, job.blocks);
  }
  if (thread != 0) return;
  // A host that sees the value goes on as if the kernel had ended.
  if constexpr (decltype(job.sink)::is_polled && decltype(job.source)::has_side_effects)
    fence<Scope::system>();
  job.sink(static_cast<typename Job::Value>(job.op(Carry(job.init), total)));
}

template <class TApi, int Length, class Job>
void reduce_on_gpu(Operation& operation, Job job) {
  int head = 0;
  if constexpr (Length > 1) head = unaligned_head<Length>(job.source.first().data());
  const PackRange range{job.source.size, head, Length};
  // Few enough that all are resident at once.
  const Index most_blocks = Index{4} * operation.device().compute_units;
  job.prepare(operation, suri::clamp<Index>(divide_up(range.packs, reduce_threads), 1, most_blocks));
  operation.begin();
  enqueue_kernel<TApi>(operation, reduce_kernel<Length, Job>, {{job.blocks, 1, 1}, {reduce_threads, 1, 1}},
                       Overlap::in_graphs, job, range);
}

#endif

}  // namespace suri::detail
