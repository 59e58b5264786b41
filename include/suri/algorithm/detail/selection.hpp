// Stream compaction in one pass, which copy_if, remove_if and unique share.
//
// It can work in place. A tile writes only once it knows the counts of all earlier tiles, and each of those
// has read its elements before it gives its count. The last element of a tile, which the next tile may
// compare with, is never written by its own tile: either it stays where it is, or the output ends before it.
#pragma once

#include <suri/algorithm/detail/candidates.hpp>
#include <suri/algorithm/detail/chained_scan.hpp>
#include <suri/algorithm/detail/decoupled_lookback.hpp>
#include <suri/algorithm/detail/source.hpp>
#include <suri/algorithm/detail/tiling.hpp>
#include <suri/algorithm/future.hpp>

namespace suri::detail {

/// An output that may be too short for all that is meant for it.
template <class T>
struct BoundedOutput {
  /// How many of `count` values fit from position `first` on.
  [[nodiscard]] SURI_FN Index room(Index first, Index count) const {
    return first < size ? suri::min(size - first, count) : 0;
  }
  [[nodiscard]] SURI_FN T* from(Index first) const { return data + suri::min(first, size); }

  T* data;
  Index size;
};

template <class Candidates, bool InPlace, class Sink>
struct Selection {
  using Value = typename Candidates::Value;
  static constexpr bool is_in_place = InPlace;

  /// How many of a tile's kept values must be written.
  [[nodiscard]] SURI_FN Index moved(Index first, Index count, Index before, Index kept) const {
    if constexpr (InPlace) {
      return before == first && kept == count ? 0 : kept;
    } else {
      return out.room(before, kept);
    }
  }

  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  Candidates candidates;
  Index size;
  BoundedOutput<Value> out;
  Sink sink;
};

template <class Job>
struct SelectLoop {
  using T = typename Job::Value;
  static constexpr Index tile_size = detail::cpu_tile_size(Job::is_in_place ? 2 * sizeof(T) : sizeof(T));

  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    MarkWord marks[static_cast<std::size_t>(tile_size / marks_per_word + 1)];
    Slot<T[static_cast<std::size_t>(Job::is_in_place ? tile_size : 1)]> saved;
    Index marked = -1;
    Index kept = 0;
    const auto count_kept = [&](Index first, Index count) {
      kept = detail::mark_passing(local.candidates, first, count, marks);
      if constexpr (Job::is_in_place) detail::copy_marked(local.candidates, first, marks, kept, saved.value);
      marked = first;
      return kept;
    };
    const auto finish = [&](Index first, Index count, const Index* before) {
      if (marked != first) count_kept(first, count);
      const Index moved = local.moved(first, count, *before, kept);
      T* const to = local.out.from(*before);
      if constexpr (Job::is_in_place) {
        if (moved > 0)
          __builtin_memcpy(static_cast<void*>(to), &saved, static_cast<std::size_t>(moved) * sizeof(T));
      } else {
        detail::copy_marked(local.candidates, first, marks, moved, to);
      }
      if (first + count == local.size) local.sink(*before + kept);
    };
    const Index none = 0;
    for (; begin < end; ++begin) chain.run_tile(&none, plus, count_kept, finish);
  }

  Job job;
  ChainedScan<Index> chain;
};

template <class Candidates, bool InPlace, class Sink>
template <class TApi>
void Selection<Candidates, InPlace, Sink>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  constexpr Index most = SelectLoop<Selection>::tile_size;
  // A test of an index may be heavy, and is spread over more threads.
  const Index tile_size = InMemory<Candidates> ? suri::min(suri::max<Index>(size / 8, 8192), most)
                                               : suri::clamp<Index>(size / 64, 512, most);
  const ChainedScan<Index> chain{enqueuer, size, tile_size};
  detail::enqueue_loop(enqueuer, chain.tiles(), 1, SelectLoop<Selection>{*this, chain});
}

#if SURI_DEVICE_COMPILER

/// A thread holds its items in registers, which limits their number.
template <class Job>
using SelectTiling = Tiling<Job, typename Job::Value, typename Job::Value, 48>;

template <class T>
inline constexpr int resident_select_tiles = suri::min(resident_tiles<T>, 4);

/// Counts the marks of the threads before this one, and of all. It includes a barrier.
template <class Tile>
SURI_DEVICE Scanned<int> count_marks(const Warp<gpu::ThreadBlock>& warp, std::uint64_t marks) {
  auto scanned = detail::scan_threads(warp, gpu::ThreadBlock::shared<WarpTotals<int, Tile::threads>, Tile>(),
                                      suri::popcount(marks), Plus{}, Tile::threads);
  if (gpu::thread_index() == 0) scanned.before = 0;
  return scanned;
}

/// Hides where the marks came from. Otherwise a compiler may keep each in a register of its own, and spill.
SURI_DEVICE std::uint64_t packed_marks(const Warp<gpu::ThreadBlock>& warp, std::uint64_t marks) {
  return warp.shuffle(marks, warp.lane);
}

template <class T, int Items>
SURI_DEVICE void stage_marked(const Loaded<T, Items>& items, std::uint64_t marks, T* to) {
  SURI_UNROLL
  for (int i = 0; i < Items; ++i) {
    if ((marks >> i & 1) != 0) *to++ = items[i];
  }
}

/// Leaves the tile's kept elements at the front of its stage, and returns their number.
template <class Tile, InMemory Candidates>
SURI_DEVICE int stage_kept(const Warp<gpu::ThreadBlock>& warp, const Candidates& candidates, Index first,
                           int count, int /*items_per_thread*/) {
  [[maybe_unused]] Slot<typename Candidates::Value> previous;
  if constexpr (Candidates::needs_previous) previous = candidates.before_tile(first);
  Tile::load(candidates.in + first, count);
  // Into registers, since the kept items will overwrite the tile in shared memory.
  const auto* staged = Tile::inputs() + Tile::own_first();
  const auto items = detail::load_aligned<Tile::items>(staged);
  std::uint64_t marks = 0;
  if constexpr (Candidates::needs_previous) {
    marks = candidates.test_on_device(items, count - Tile::own_first(), staged, first, previous);
  } else {
    marks = candidates.test_on_device(items, count - Tile::own_first());
  }
  marks = detail::packed_marks(warp, marks);
  const Scanned<int> kept = detail::count_marks<Tile>(warp, marks);
  detail::stage_marked(items, marks, Tile::outputs() + kept.before);
  return kept.total;
}

inline constexpr int tests_in_flight = 8;

/// Adjacent lanes take adjacent indices, so that the test's own loads are coalesced.
template <class Tile, class T, class F>
SURI_DEVICE int stage_kept(const Warp<gpu::ThreadBlock>& warp, const PassingIndices<T, F>& candidates,
                           Index first, int count, int items_per_thread) {
  const int own_first = warp.index * warp.size * items_per_thread + warp.lane;
  const int own = suri::min((count - own_first + warp.size - 1) / warp.size, items_per_thread);
  const Index index = candidates.origin + first + own_first;
  std::uint64_t marks = 0;
  SURI_UNROLL_BY(tests_in_flight)
  for (int i = 0; i < own; ++i)
    marks |= std::uint64_t{static_cast<bool>(candidates.function(index + i * warp.size))} << i;
  const Scanned<int> kept = detail::count_marks<Tile>(warp, marks);
  int next = warp.shuffle(kept.before, 0);
  for (int group = 0; group < items_per_thread; group += tests_in_flight) {
    SURI_UNROLL
    for (int i = 0; i < tests_in_flight; ++i, marks >>= 1) {
      const std::uint64_t votes = warp.ballot((marks & 1) != 0);
      const int rank = suri::popcount(votes & ((std::uint64_t{1} << warp.lane) - 1));
      if ((marks & 1) != 0) Tile::outputs()[next + rank] = static_cast<T>(index + (group + i) * warp.size);
      next += suri::popcount(votes);
    }
  }
  return kept.total;
}

template <class Job>
SURI_RESIDENT_KERNEL(SelectTiling<Job>::threads, resident_select_tiles<typename Job::Value>)
select_kernel(const GridOrigin origin, const Job job, const DecoupledLookback<Index> lookback,
              const int items_per_thread) {
  using Tile = SelectTiling<Job>;
  wait_for_grid_dependency(origin);
  const Warp<gpu::ThreadBlock> warp{Tile::threads};
  const int tile_size = InMemory<decltype(job.candidates)> ? Tile::size : Tile::threads * items_per_thread;
  const Index tile = lookback.take_tile();
  const auto count = static_cast<int>(suri::min<Index>(job.size - tile * tile_size, tile_size));
  const int kept = detail::stage_kept<Tile>(warp, job.candidates, tile * tile_size, count, items_per_thread);

  Index before = 0;
  if (tile > 0) {
    before = lookback.total_before(warp, tile, kept, Plus{});
  } else {
    lookback.post_first(kept);
  }
  Tile::store(job.out.from(before), static_cast<int>(job.moved(tile * tile_size, count, before, kept)));
  if (tile == lookback.tiles() - 1 && gpu::thread_index() == 0) job.sink(before + kept);
}

template <class Candidates, bool InPlace, class Sink>
template <class TApi>
void Selection<Candidates, InPlace, Sink>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  using Tile = SelectTiling<Selection>;
  Index items = Tile::items;
  if constexpr (!InMemory<Candidates>) {
    // A test of an index may be heavy, and is spread over more threads.
    const Index resident =
        Index{Tile::threads} * resident_select_tiles<Value> * enqueuer.operation().device().compute_units;
    items = tests_in_flight *
            suri::clamp<Index>(suri::divide_up(size, resident * tests_in_flight), 1, items / tests_in_flight);
  }
  const DecoupledLookback<Index> lookback{enqueuer,
                                          suri::max<Index>(1, suri::divide_up(size, Tile::threads * items))};
  detail::enqueue_kernel(enqueuer, select_kernel<Selection>,
                         detail::linear_grid(lookback.tiles(), Tile::threads), Overlap::in_graphs, *this,
                         lookback, static_cast<int>(items));
}

#endif

/// Other blocks may still be writing when the count arrives.
template <class TApi>
FutureResult<Index, TApi> future_count(const StreamBase<TApi>& stream, Site site) {
  return {stream, site, Arrival::before_the_end};
}

template <class Count, class Init>
PlacedResult<Count> placed_count(const Into<Count, Init>& count, Index most) {
  static_assert(Same<Init, NoStart>, "a count takes no start value: write into(place)");
  if (!std::in_range<Count>(most))
    detail::fail(ErrorKind::invalid_argument, "a count of %zu bytes cannot hold %ld", sizeof(Count), most);
  return PlacedResult<Count>{count.out};
}

/// Throws if the count's place is among the first `most` elements of a view.
template <class Result, class Elements>
void require_count_apart([[maybe_unused]] const Result& result, [[maybe_unused]] Elements elements,
                         [[maybe_unused]] Index most) {
  if constexpr (requires { result.place(); }) {
    if constexpr (Elements::rank == 1) elements = elements.subview(0, suri::min(elements.size(), most));
    detail::require_apart(Access::handle(elements), Access::handle(result.place()), false);
  }
}

template <class TApi, class F, class T>
constexpr bool can_test() {
  constexpr bool tests = Gives<F, bool, const T&>;
  static_assert(tests, "the test must take one element, and return a bool");
  return tests && can_launch<TApi, F>() && values_fit<T>();
}

template <class TApi, class Equal, class T>
constexpr bool can_find_runs() {
  constexpr bool compares = Gives<Equal, bool, const T&, const T&>;
  static_assert(compares, "`equal` must take two elements and return a bool: a type that lacks == needs one");
  return compares && can_launch<TApi, Equal>() && values_fit<T>();
}

/// Selects from one view into another.
template <class Candidates, class TApi, class In, class Out, class F, class Result>
void select_into(const StreamBase<TApi>& stream, const char* name, Site site, Schedule schedule, const In& in,
                 const Out& out, const F& function, const Result& result) {
  const auto check = [&] {
    detail::require_apart(Access::handle(in), Access::handle(out), false);
    detail::require_count_apart(result, out, in.size());
  };
  detail::check_operands(stream, name, site, check, in, out);
  Packed packed_in{stream, in, site};
  Packed packed_out{stream, out, site};
  const auto from = packed_in.flat();
  const auto to = packed_out.flat();
  const Selection<Candidates, false, typename Result::Sink> job{
      {from.data(), function}, from.size(), {to.data(), to.size()}, result.sink()};
  Submission{stream, name, site, schedule}.submit(job, result, detail::bind(function, from, to).parts().list);
  packed_out.write_back();
}

template <class Candidates, class TApi, class Data, class F, class Result>
void select_in_place(const StreamBase<TApi>& stream, const char* name, Site site, Schedule schedule,
                     const Data& data, const F& function, const Result& result) {
  detail::check_operands(
      stream, name, site, [&] { detail::require_count_apart(result, data, data.size()); }, data);
  Packed packed{stream, data, site};
  const auto flat = packed.flat();
  const Selection<Candidates, true, typename Result::Sink> job{
      {flat.data(), function}, flat.size(), {flat.data(), flat.size()}, result.sink()};
  Submission{stream, name, site, schedule}.submit(job, result, detail::bind(function, flat).parts().list);
  packed.write_back();
}

}  // namespace suri::detail
