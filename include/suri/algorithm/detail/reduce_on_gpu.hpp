#pragma once

#include <suri/algorithm/detail/reduction.hpp>
#include <suri/kernel/detail/combs.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

inline constexpr int reduce_threads = 256;

/// How many packs a thread loads at once.
template <class Source, int Length>
inline constexpr int reduce_rounds = suri::clamp<int>(64 / (Length * Source::bytes_read), 2, 16);

template <class Job>
concept TakesParts = requires(const Job& job) { job.sink.place->parts; };

template <int Length, bool IsAligned, class Job>
SURI_DEVICE typename Job::Value total_of_packs(const Job& job, const PackRange& range) {
  using Source = decltype(job.source);
  using Run = typename Job::Run;
  constexpr int rounds = reduce_rounds<Source, Length>;
  const Index stride = Index{gpu::block_count()} * reduce_threads;
  const Index thread = Index{gpu::block_index()} * reduce_threads + gpu::thread_index();
  Accumulator<typename Job::Value, decltype(job.op)> sum{job.op};

  for (Index first = thread; first < range.packs; first += rounds * stride) {
    Slot<typename Source::template Packs<Length>> loaded[rounds];
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      if (first + k * stride < range.packs)
        loaded[k].value =
            job.source.template load<Length, IsAligned>(range.head + (first + k * stride) * Length);
    }
    const auto value = [&](int k, int i) {
      return static_cast<Run>(job.source.template value<Length>(loaded[k].value, i));
    };
    Run total = value(0, 0);
    SURI_UNROLL
    for (int k = 0; k < rounds; ++k) {
      if (first + k * stride >= range.packs) break;
      SURI_UNROLL
      for (int i = k == 0 ? 1 : 0; i < Length; ++i) total = job.op(total, value(k, i));
    }
    sum.add(static_cast<typename Job::Value>(total));
  }
  if (Length > 1 && thread < range.edges) {
    const Index i = range.edge_element<Length>(static_cast<int>(thread));
    sum.add(static_cast<typename Job::Value>(job.source.row({}).template at<OnDevice>(i)));
  }
  return sum.total.value;
}

// A share says which values fall to which thread. Each of its first `threads` has one at least.

/// For views with no gaps.
template <int Length>
struct PackShare {
  template <class Job>
  SURI_DEVICE typename Job::Value total_of_thread(const Job& job) const {
    return Length == 1 || are_aligned ? total_of_packs<Length, true>(job, range)
                                      : total_of_packs<Length, false>(job, range);
  }

  PackRange range;
  bool are_aligned;
  Index threads = suri::max<Index>(range.packs, range.edges);
};

/// For indices, and for views with gaps.
template <int Rank, int Rounds>
struct CombShare {
  template <class Job>
  SURI_DEVICE typename Job::Value total_of_thread(const Job& job) const {
    using Source = decltype(job.source);
    using Run = typename Job::Run;
    Accumulator<typename Job::Value, decltype(job.op)> sum{job.op};
    SURI_NO_UNROLL
    for (Index number = Index{gpu::block_index()} * reduce_threads + gpu::thread_index(); number < threads;
         number += Index{gpu::block_count()} * reduce_threads) {
      const auto start = combs.start(number);
      const auto row = job.source.row(start);
      Accumulator<Run, decltype(job.op)> run{job.op};
      if constexpr (Source::has_side_effects) {
        SURI_UNROLL
        for (int k = 0; k < Rounds; ++k) {
          if (k == 0 || combs.has(start, k))
            run.add(static_cast<Run>(row.template at<OnDevice>(k * combs.step)));
        }
      } else {
        Slot<typename Source::template Packs<1>> loaded[Rounds];
        SURI_UNROLL
        for (int k = 0; k < Rounds; ++k) {
          if (k == 0 || combs.has(start, k)) loaded[k].value = job.source.load(row, k * combs.step);
        }
        SURI_UNROLL
        for (int k = 0; k < Rounds; ++k) {
          if (k == 0 || combs.has(start, k)) run.add(static_cast<Run>(job.source.value(loaded[k].value, 0)));
        }
      }
      sum.add(static_cast<typename Job::Value>(run.total.value));
    }
    return sum.total.value;
  }

  Combs<Rank> combs;
  Index threads = combs.count;
};

/// Of the first `threads_with_one` threads.
template <class T, class Op>
SURI_DEVICE T total_of_block(const T& value, const Op& op, Index threads_with_one) {
  const auto valid = static_cast<int>(suri::min<Index>(threads_with_one, reduce_threads));
  return scan_threads(Warp<gpu::Lanes>{reduce_threads},
                      gpu::Lanes::shared<WarpTotals<T, reduce_threads>, Op>(), value, op, valid)
      .total;
}

template <class Job>
using TotalBox = Mailbox<typename Job::Value, Scope::device>;

/// For the last block. Totals travel by mailbox, which takes one trip to memory where a counter and
/// fences take four. It leaves the boxes empty again.
template <class Job>
SURI_DEVICE typename Job::Carry total_of_grid(const Job& job, const typename Job::Value& own,
                                              TotalBox<Job>* boxes, int others) {
  using Carry = typename Job::Carry;
  Accumulator<Carry, decltype(job.op)> sum{job.op};
  int block = gpu::Lanes::thread();
  SURI_NO_UNROLL
  for (; block < others; block += reduce_threads) {
    auto letter = boxes[block].read();
    while (letter.tag == 0) letter = boxes[block].read();
    boxes[block].clear();
    sum.add(Carry(letter.content.value));
  }
  if (block == others) sum.add(Carry(own));
  gpu::Lanes::barrier();
  return total_of_block(sum.total.value, job.op, others + 1);
}

/// `boxes` is null if there is one block, or if the sink takes parts.
template <class Job, class Share>
SURI_KERNEL(reduce_threads)
reduce_kernel(const GridOrigin origin, const Job job, const Share share, TotalBox<Job>* boxes) {
  using T = typename Job::Value;
  using Carry = typename Job::Carry;
  // The sink's own fence covers only the block that calls it.
  constexpr bool must_fence = decltype(job.sink)::is_polled && decltype(job.source)::has_side_effects;
  await_predecessor(origin);
  const int thread = gpu::Lanes::thread();
  const auto block = static_cast<int>(gpu::block_index());
  const auto others = static_cast<int>(gpu::block_count()) - 1;
  if (job.source.size == 0) return thread == 0 ? job.sink(job.init) : void();

  const Index busy_threads = share.threads - Index{block} * reduce_threads;
  Slot<T> own{};
  if (thread < busy_threads) own.value = share.total_of_thread(job);
  own.value = total_of_block(own.value, job.op, busy_threads);
  const bool collects = block == others && boxes != nullptr;
  const Carry total = collects ? total_of_grid(job, own.value, boxes, others) : Carry(own.value);
  if (thread != 0) return;
  if (collects || others == 0) {
    job.sink(static_cast<T>(job.op(Carry(job.init), total)));
  } else if (boxes != nullptr) {
    if constexpr (must_fence) fence<Scope::system>();
    boxes[block].post(1, own.value);
  } else if constexpr (TakesParts<Job>) {
    job.sink.place->parts[block].post(own.value);
  }
}

/// Tells the sink to expect that many parts, if it can take them.
template <class Job>
bool expects_parts([[maybe_unused]] const Job& job, [[maybe_unused]] Index count) {
  if constexpr (TakesParts<Job>) {
    if (count > job.sink.place->most_parts) return false;
    job.sink.place->count = static_cast<int>(count);
    job.sink.place->init = job.init;
  }
  return TakesParts<Job>;
}

/// Few enough that all are resident at once.
inline Index most_reduce_blocks(const Operation& operation) {
  return Index{4} * operation.device().compute_units;
}

template <class TApi, class Job, class Share>
void enqueue_reduce(Operation& operation, const Job& job, const Share& share, Index threads) {
  const Index blocks =
      suri::clamp<Index>(divide_up(threads, reduce_threads), 1, most_reduce_blocks(operation));
  void* boxes = blocks == 1 || expects_parts(job, blocks)
                    ? nullptr
                    : operation.scratch(blocks * sizeof(TotalBox<Job>), Scratch::zeroed);
  operation.begin();
  enqueue_kernel<TApi>(operation, reduce_kernel<Job, Share>, {{blocks, 1, 1}, {reduce_threads, 1, 1}},
                       Overlap::in_graphs, job, share, static_cast<TotalBox<Job>*>(boxes));
}

template <class TApi, int Rounds, class Job>
void reduce_by_combs(Operation& operation, const Job& job) {
  // Combs grow only once all threads have one.
  const Index length =
      suri::clamp<Index>(job.source.size / (most_reduce_blocks(operation) * reduce_threads), 1, Rounds);
  const CombShare<decltype(job.source)::rank, Rounds> share{{job.source.shape(), length, Combed::read}};
  enqueue_reduce<TApi>(operation, job, share, share.threads);
}

template <class TApi, class Job>
void reduce_on_gpu(Operation& operation, const Job& job) {
  using Source = decltype(job.source);
  if constexpr (Source::has_side_effects) {
    reduce_by_combs<TApi, 4>(operation, job);
  } else {
    if constexpr (Source::rank > 1) {
      if (!job.source.is_flat)
        return reduce_by_combs<TApi, suri::min(reduce_rounds<Source, 1>, 8)>(operation, job);
    }
    constexpr int length = pack_length(Source::widest_element);
    const int head = unaligned_head<length>(job.source.first().data());
    const PackShare<length> share{{job.source.size, head, length},
                                  job.source.template are_aligned<length>(head)};
    // A user's function may be heavy, and is spread over more threads.
    constexpr bool is_light = BuiltIn<decltype(job.source.call.function)> && BuiltIn<decltype(job.op)>;
    enqueue_reduce<TApi>(operation, job, share,
                         divide_up(share.range.packs, is_light ? reduce_rounds<Source, length> : 1));
  }
}

}  // namespace suri::detail

#endif
