// The totals of runs of equal keys, as a segmented scan in one pass.
//
// Every backend cuts the input into the same tiles, and those into strips, one for each thread of a GPU. A
// run's values in one strip are combined from left to right. What earlier strips and then earlier tiles carry
// into it comes from totals in the order of pairwise.hpp. So the bits are the same everywhere.
#pragma once

#include <suri/algorithm/detail/run_sums_on_cpu.hpp>
#include <suri/algorithm/detail/selection.hpp>
#include <suri/algorithm/detail/split_index.hpp>

namespace suri::detail {

/// Sums up a stretch of the input.
template <class Count, class T>
struct Runs {
  /// How many runs start in it.
  Count heads;
  /// The total of its values from the last head on, or of all if it has none.
  T carry;
};

template <class Op>
struct JoinRuns {
  SURI_CALLS_ANY
  template <class Count, class T>
  SURI_FN SURI_INLINE Runs<Count, T> operator()(const Runs<Count, T>& a, const Runs<Count, T>& b) const {
    return {a.heads + b.heads, b.heads > 0 ? b.carry : static_cast<T>(op(a.carry, b.carry))};
  }

  const Op& op;
};

/// In a tile, total number n is that of the run that ends before head n. So the first belongs to a run of
/// an earlier tile.
template <class Key, class Equal, class In, class Out, class T, class Op, class Sink>
struct RunReduction {
  using KeyType = Key;
  using Input = In;
  using Value = T;
  static constexpr std::size_t value_bytes = suri::max(sizeof(In), sizeof(T));
  using Tile = TileShape<int{sizeof(Key) + value_bytes}, suri::max(sizeof(Key), value_bytes), 48>;

  /// Completes the first total of a strip or tile, which is not yet set if that starts with a head.
  SURI_CALLS_ANY
  SURI_FN SURI_INLINE void carry_into(Slot<T>& total, const T& carry, bool starts_with_head) const {
    total.value = starts_with_head ? carry : static_cast<T>(op(carry, total.value));
  }

  SURI_FN SURI_INLINE void put_total(Index run, const T& total) const {
    out_values.data[run] = detail::result_as<Out>(detail::with_one_nan<Op>(total));
  }

  /// No head follows the last run.
  template <class Count>
  SURI_FN SURI_INLINE void finish(const Runs<Count, T>& all) const {
    const Index runs = all.heads;
    if (runs <= out_values.size) put_total(runs - 1, all.carry);
    sink(runs);
  }

  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  RunHeads<Key, Equal> keys;
  const In* values;
  Index size;
  BoundedOutput<Key> out_keys;
  BoundedOutput<Out> out_values;
  Op op;
  Sink sink;
};

template <class Job>
struct RunReductionLoop {
  using T = typename Job::Value;
  using Tile = typename Job::Tile;

  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    if (local.size == 0) return local.sink(Index{0});
    const JoinRuns<decltype(local.op)> join{local.op};
    MarkWord heads[Tile::size / marks_per_word + 2]{};
    Slot<T> totals[Tile::size + 1];
    auto own = zeroed_slot<Runs<Index, T>>();
    Index totalled = -1;
    const auto total_of = [&](Index first, Index count) {
      const bool are_short = 12 * detail::mark_passing(local.keys, first, count, heads) > count;
      own.value = total_runs(local, local.values + first, static_cast<int>(count), heads, are_short, totals);
      totalled = first;
      return own.value;
    };
    const auto finish = [&](Index first, Index count, const Runs<Index, T>* before) {
      if (totalled != first) total_of(first, count);
      const Index earlier = before != nullptr ? before->heads : 0;
      detail::copy_marked(local.keys, first, heads, local.out_keys.room(earlier, own.value.heads),
                          local.out_keys.from(earlier));
      if (before != nullptr && own.value.heads > 0)
        local.carry_into(totals[0], before->carry, (heads[0] & 1) != 0);
      const Index stop = local.out_values.room(earlier - 1, own.value.heads);
      for (Index i = before != nullptr ? 0 : 1; i < stop; ++i)
        local.put_total(earlier - 1 + i, totals[i].value);
      if (first + count == local.size) local.finish(before != nullptr ? join(*before, own.value) : own.value);
    };
    for (; begin < end; ++begin) chain.run_tile(nullptr, join, total_of, finish);
  }

  static Runs<Index, T> total_runs(const Job& local, const typename Job::Input* values, int count,
                                   const MarkWord* heads, [[maybe_unused]] bool are_short, Slot<T>* totals) {
    const auto fold = [&](int first, int end) {
      return detail::fold_serially<T>(end - first, local.op,
                                      [&](Index i) -> const auto& { return values[first + i]; });
    };
    Slot<Runs<int, T>> through[Tile::threads];
    int strips = 0;
    int found = 0;
    for (int strip = 0; strip < count; strip += Tile::items) {
      detail::prefetch_after(values + strip, Tile::items);
      const int length = suri::min(count - strip, Tile::items);
      const int found_before = found;
      if constexpr (SumsWithoutBranches<decltype(local.op), T>) {
        if (are_short) {
          const T carry = detail::sum_short_runs(values + strip, length,
                                                 detail::marks_from(heads, strip, length), totals, found);
          through[strips++].value = {found - found_before, carry};
          continue;
        }
      }
      int first = strip;
      for (MarkWord rest = detail::marks_from(heads, strip, length); rest != 0; rest &= rest - 1, ++found) {
        const int head = strip + __builtin_ctzll(rest);
        if (head > strip) totals[found].value = fold(first, head);
        first = head;
      }
      const bool is_one_piece = first == strip && length == Tile::items;
      through[strips++].value = {found - found_before, is_one_piece ? fold(strip, strip + Tile::items)
                                                                    : fold(first, strip + length)};
    }
    detail::scan_pairwise(through, strips, JoinRuns<decltype(local.op)>{local.op});
    for (int strip = 1; strip < strips; ++strip) {
      const Runs<int, T>& before = through[strip - 1].value;
      if (through[strip].value.heads > before.heads)
        local.carry_into(totals[before.heads], before.carry,
                         detail::marks_from(heads, strip * Tile::items, 1) != 0);
    }
    return {found, through[strips - 1].value.carry};
  }

  Job job;
  ChainedScan<Runs<Index, T>> chain;
};

template <class Key, class Equal, class In, class Out, class T, class Op, class Sink>
template <class TApi>
void RunReduction<Key, Equal, In, Out, T, Op, Sink>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  const ChainedScan<Runs<Index, T>> chain{enqueuer, size, Tile::size};
  detail::enqueue_loop(enqueuer, chain.tiles(), 1, RunReductionLoop<RunReduction>{*this, chain});
}

#if SURI_DEVICE_COMPILER

/// The heads' keys take the place of all keys, and the totals that of the values.
template <class Job>
struct RunStage {
  using Key = typename Job::KeyType;
  using In = typename Job::Input;
  static constexpr int threads = Job::Tile::threads;
  static constexpr int size = Job::Tile::size;

  SURI_DEVICE void load(const Key* from_keys, const In* from_values, int count) {
    if (count == size && detail::is_aligned(from_keys, 16) && detail::is_aligned(from_values, 16)) {
      // Both are in flight at once.
      start_copy<size * sizeof(Key) / 16>(from_keys, keys);
      start_copy<size * sizeof(In) / 16>(from_values, values);
      gpu::finish_copies_to_shared();
    } else {
      detail::copy_with_block<Towards::shared, threads, size * sizeof(Key)>(from_keys, keys,
                                                                            count * int{sizeof(Key)});
      detail::copy_with_block<Towards::shared, threads, size * sizeof(In)>(from_values, values,
                                                                           count * int{sizeof(In)});
    }
    gpu::ThreadBlock::barrier();
  }

  template <int Words>
  SURI_DEVICE static void start_copy(const void* from, void* to) {
    SURI_UNROLL
    for (int first = 0; first < Words; first += threads) {
      const int i = first + static_cast<int>(gpu::thread_index() % threads);
      if (i < Words)
        gpu::start_copy_to_shared(static_cast<const Word<16>*>(from) + i, static_cast<Word<16>*>(to) + i);
    }
  }

  alignas(suri::max<std::size_t>(16, alignof(Key))) std::byte keys[size * sizeof(Key)];
  alignas(suri::max<std::size_t>(
      16, suri::max(alignof(In), alignof(typename Job::Value)))) std::byte values[size * Job::value_bytes];
};

template <class Job>
SURI_RESIDENT_KERNEL(Job::Tile::threads,
                     (sizeof(typename Job::KeyType) > 8 ? 1 : resident_tiles<typename Job::Value>))
reduce_runs_kernel(const GridOrigin origin, const Job job,
                   const DecoupledLookback<Runs<SplitIndex, typename Job::Value>> lookback) {
  using Key = typename Job::KeyType;
  using In = typename Job::Input;
  using T = typename Job::Value;
  using Tile = typename Job::Tile;
  wait_for_grid_dependency(origin);
  const auto thread = static_cast<int>(gpu::thread_index());
  if (job.size == 0) return thread == 0 ? job.sink(Index{0}) : void();
  const Warp<gpu::ThreadBlock> warp{Tile::threads};
  const JoinRuns<decltype(job.op)> join{job.op};
  auto& stage = gpu::ThreadBlock::shared<RunStage<Job>, Job>();
  Key* const staged_keys = reinterpret_cast<Key*>(stage.keys);
  auto* const totals = reinterpret_cast<Slot<T>*>(stage.values);

  const Index tile = lookback.take_tile();
  const Index first = tile * Tile::size;
  const auto count = static_cast<int>(suri::min<Index>(job.size - first, Tile::size));
  const int strip = thread * Tile::items;
  const int own = count - strip;
  const Slot<Key> previous = job.keys.before_tile(first);
  stage.load(job.keys.in + first, job.values + first, count);

  // Keys and values are each read twice, since registers that held both would leave fewer tiles resident.
  const auto load_keys = [&] { return detail::load_aligned<Tile::items>(staged_keys + strip); };
  const auto load_values = [&] {
    return detail::load_aligned<Tile::items>(reinterpret_cast<const In*>(stage.values) + strip);
  };
  const std::uint64_t heads = detail::packed_marks(
      warp, job.keys.test_on_device(load_keys(), own, staged_keys + strip, first, previous));
  const auto fold_strip = [&](const Loaded<In, Tile::items>& values, const auto& end_run) {
    T total = static_cast<T>(values[0]);
    SURI_UNROLL
    for (int i = 1; i < Tile::items; ++i) {
      const bool is_head = (heads >> i & 1) != 0;
      if (is_head) end_run(total);
      if (i < own)
        total =
            is_head ? static_cast<T>(values[i]) : static_cast<T>(job.op(total, static_cast<T>(values[i])));
    }
    return total;
  };
  auto in_strip = zeroed_slot<Runs<int, T>>();
  if (own > 0) in_strip.value = {suri::popcount(heads), fold_strip(load_values(), [](const T& /*total*/) {})};
  const auto scanned =
      detail::scan_threads(warp, gpu::ThreadBlock::shared<WarpTotals<Runs<int, T>, Tile::threads>, Job>(),
                           in_strip.value, join, (count + Tile::items - 1) / Tile::items);
  const int found = scanned.total.heads;
  const Runs<SplitIndex, T> in_tile{found, scanned.total.carry};
  lookback.post_early(tile, in_tile);

  const bool starts_with_head = (heads & 1) != 0;
  if (found > 0) {
    const int rank = thread > 0 ? scanned.before.heads : 0;
    const auto keys = load_keys();
    gpu::ThreadBlock::barrier();
    if (heads != 0) detail::stage_marked(keys, heads, staged_keys + rank);
    const auto values = load_values();
    gpu::ThreadBlock::barrier();
    if (heads != 0) {
      Slot<T>* next = totals + rank + (starts_with_head ? 1 : 0);
      fold_strip(values, [&](const T& total) { (next++)->value = total; });
      if (thread > 0) job.carry_into(totals[rank], scanned.before.carry, starts_with_head);
    }
  }

  Index earlier = 0;
  if (tile > 0) {
    const Runs<SplitIndex, T> before = lookback.total_before(warp, tile, in_tile, join);
    earlier = before.heads;
    if (thread == 0 && found > 0) job.carry_into(totals[0], before.carry, starts_with_head);
    if (thread == 0 && tile == lookback.tiles() - 1) job.finish(join(before, in_tile));
  } else {
    if (thread == 0 && lookback.tiles() == 1) job.finish(in_tile);
    gpu::ThreadBlock::barrier();
  }
  detail::copy_with_block<Towards::global, Tile::threads, Tile::size * sizeof(Key)>(
      staged_keys, job.out_keys.from(earlier),
      static_cast<int>(job.out_keys.room(earlier, found)) * int{sizeof(Key)});
  const auto stop = static_cast<int>(job.out_values.room(earlier - 1, found));
  SURI_UNROLL_BY(4)
  for (int i = tile == 0 && thread == 0 ? Tile::threads : thread; i < stop; i += Tile::threads)
    job.put_total(earlier - 1 + i, totals[i].value);
}

template <class Key, class Equal, class In, class Out, class T, class Op, class Sink>
template <class TApi>
void RunReduction<Key, Equal, In, Out, T, Op, Sink>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  const DecoupledLookback<Runs<SplitIndex, T>> lookback{
      enqueuer, suri::max<Index>(1, suri::divide_up(size, Tile::size))};
  detail::enqueue_kernel(enqueuer, reduce_runs_kernel<RunReduction>,
                         detail::linear_grid(lookback.tiles(), Tile::threads), Overlap::in_graphs, *this,
                         lookback);
}

#endif

}  // namespace suri::detail
