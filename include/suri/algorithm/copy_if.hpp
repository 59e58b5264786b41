#pragma once

#include <suri/algorithm/detail/chained_scan.hpp>
#include <suri/algorithm/detail/decoupled_lookback.hpp>
#include <suri/algorithm/detail/source.hpp>
#include <suri/algorithm/detail/tiling.hpp>
#include <suri/algorithm/future.hpp>

namespace suri {
namespace detail {

template <class T, class F, class Sink>
struct Selection {
  using Value = T;

  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  const T* in;
  T* out;
  Index size;
  F keeps;
  Sink sink;
};

template <class Job>
struct SelectLoop {
  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    // The predicate is asked once for each element, however many passes there are.
    bool kept[max_run];
    Index decided = -1;
    const auto count_kept = [&](Index first, Index count) {
      int total = 0;
      for (Index i = 0; i < count; ++i) total += (kept[i] = local.keeps(local.in[first + i])) ? 1 : 0;
      decided = first;
      return Index{total};
    };
    const auto finish = [&](Index first, Index count, const Index* before) {
      if (decided != first) count_kept(first, count);
      Index next = *before;
      // No branch: every element is stored, and the next overwrites one that is not kept. So the loop must
      // end at the last kept element.
      Index last = count;
      while (last > 0 && !kept[last - 1]) --last;
      for (Index i = 0; i < last; ++i) {
        local.out[next] = local.in[first + i];
        next += kept[i] ? 1 : 0;
      }
      if (first + count == local.size) local.sink(next);
    };
    const Index none = 0;
    for (; begin < end; ++begin) chain.run_tile(&none, plus, count_kept, finish);
  }

  Job job;
  ChainedScan<Index> chain;
};

template <class T, class F, class Sink>
template <class TApi>
void Selection<T, F, Sink>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  const ChainedScan<Index> chain{enqueuer, size, detail::cpu_tile_size(sizeof(T))};
  detail::enqueue_loop(enqueuer, chain.tiles(), 1, SelectLoop<Selection>{*this, chain});
}

#if SURI_DEVICE_COMPILER

/// A thread holds its items in registers, which limits their number.
template <class Job>
using SelectTiling = Tiling<Job, typename Job::Value, typename Job::Value, 48>;

template <class Job>
SURI_RESIDENT_KERNEL(SelectTiling<Job>::threads, suri::min(resident_tiles<typename Job::Value>, 4))
select_kernel(const GridOrigin origin, const Job job, const DecoupledLookback<Index> lookback) {
  using Tile = SelectTiling<Job>;
  wait_for_grid_dependency(origin);
  const Warp<gpu::ThreadBlock> warp{Tile::threads};
  const Index tile = lookback.take_tile();
  const auto count = static_cast<int>(suri::min<Index>(job.size - tile * Tile::size, Tile::size));
  const int own = count - Tile::own_first();
  Tile::load(job.in + tile * Tile::size, count);
  // Into registers, since the kept items will overwrite the tile in shared memory.
  const auto items = detail::load_aligned<Tile::items>(Tile::inputs() + Tile::own_first());

  std::uint64_t kept = 0;
  SURI_UNROLL
  for (int i = 0; i < Tile::items; ++i) {
    if (i < own && job.keeps(items[i])) kept |= std::uint64_t{1} << i;
  }
  const auto scanned =
      detail::scan_threads(warp, gpu::ThreadBlock::shared<WarpTotals<int, Tile::threads>, Job>(),
                           suri::popcount(kept), Plus{}, Tile::threads);
  int next = gpu::thread_index() > 0 ? scanned.before : 0;
  SURI_UNROLL
  for (int i = 0; i < Tile::items; ++i) {
    if ((kept >> i & 1) != 0) Tile::outputs()[next++] = items[i];
  }

  Index before = 0;
  if (tile > 0) {
    before = lookback.total_before(warp, tile, scanned.total, Plus{});
  } else {
    lookback.post_first(scanned.total);
  }
  Tile::store(job.out + before, scanned.total);
  if (tile == lookback.tiles() - 1 && gpu::thread_index() == 0) job.sink(before + scanned.total);
}

template <class T, class F, class Sink>
template <class TApi>
void Selection<T, F, Sink>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  using Tile = SelectTiling<Selection>;
  const DecoupledLookback<Index> lookback{enqueuer, suri::max<Index>(1, suri::divide_up(size, Tile::size))};
  detail::enqueue_kernel(enqueuer, select_kernel<Selection>,
                         detail::linear_grid(lookback.tiles(), Tile::threads), Overlap::in_graphs, *this,
                         lookback);
}

#endif

template <class TApi, class In, class Out, class F, class Result>
auto run_copy_if(const StreamBase<TApi>& stream, Site site, Schedule schedule, const In& in, const Out& out,
                 const F& keeps, Result result) {
  using T = typename Out::value_type;
  static_assert(Gives<F, bool, const T&>, "copy_if's function must take one element, and return a bool");
  if constexpr (Gives<F, bool, const T&> && can_launch<TApi, F>() && values_fit<T>()) {
    const auto check = [&] {
      if (out.size() < in.size()) {
        detail::fail(ErrorKind::invalid_argument,
                     "an output of %ld elements may not hold what is kept of %ld", out.size(), in.size());
      }
      detail::require_apart(Access::handle(in), Access::handle(out), false);
    };
    detail::check_operands(stream, "copy_if", site, check, in, out);
    Packed packed_in{stream, in, site};
    Packed packed_out{stream, out, site};
    const auto from = packed_in.flat();
    const auto to = packed_out.flat();
    const Selection<T, F, typename Result::Sink> job{from.data(), to.data(), in.size(), keeps, result.sink()};
    Submission{stream, "copy_if", site, schedule}.submit(job, result,
                                                         detail::bind(keeps, from, to).parts().list);
    packed_out.write_back();
  }
  return result.finish(stream);
}

}  // namespace detail

/// Copies the elements for which `keeps` is true to the front of `out`, in the order of their indices, and
/// gives their number. The two are apart, and `out` is at least as long as `in`.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
Future<Index, TApi> copy_if(const StreamBase<TApi>& stream, In&& in, Out&& out, const F& keeps,
                            const O& options = {}, Site site = Site::here()) {
  // Other blocks may still be writing when the number arrives.
  detail::FutureResult<Index, TApi> result{stream, site, detail::Arrival::before_the_end};
  return detail::run_copy_if(stream, site, options.run.schedule, detail::read_only(detail::view_of(in)),
                             detail::view_of(out), keeps, std::move(result));
}

/// Sends the number to `suri::into(place)`.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible F,
          detail::Integer Count, class Init, detail::AnyOptions O = detail::NoOptions>
  requires detail::Same<detail::ValueOf<In>, detail::ValueOf<Out>>
void copy_if(const StreamBase<TApi>& stream, In&& in, Out&& out, const F& keeps,
             const Into<Count, Init>& count, const O& options = {}, Site site = Site::here()) {
  const auto from = detail::read_only(detail::view_of(in));
  if (!std::in_range<Count>(from.size()))
    detail::fail(ErrorKind::invalid_argument, "a count of %zu bytes cannot hold %ld", sizeof(Count),
                 from.size());
  detail::run_copy_if(stream, site, options.run.schedule, from, detail::view_of(out), keeps,
                      detail::PlacedResult<Count>{count.out});
}

}  // namespace suri
