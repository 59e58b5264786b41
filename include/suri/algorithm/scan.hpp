// Scans, in the order of the indices. They keep the order of operands, so the operator need only be
// associative. The output may be the input.
//
// Every backend cuts the values into the same tiles, and those into runs. A run is scanned serially, from
// the totals of the earlier tiles and the earlier runs, each in the order of pairwise.hpp.
#pragma once

#include <suri/algorithm/detail/chained_scan.hpp>
#include <suri/algorithm/detail/decoupled_lookback.hpp>
#include <suri/algorithm/detail/source.hpp>
#include <suri/algorithm/detail/tiling.hpp>

namespace suri {
namespace detail {

template <bool Exclusive, class In, class Out, class T, class Op>
struct Scan {
  using Input = In;
  using Result = Out;
  using Value = T;
  using Tile = Tiling<Scan, In, Out, 112>;
  static constexpr bool is_exclusive = Exclusive;

  /// Scans values that follow the total of earlier tiles, and then that of earlier threads, if there
  /// are any. A float sum adds the tiles' total last, or small values would be lost beside it.
  class Scanner {
    static constexpr bool adds_tiles_last = FloatSum<Op, T>;

   public:
    SURI_CALLS_ANY
    SURI_FN SURI_INLINE Scanner(const Op& op, bool has_tiles, const T& tiles, bool has_threads,
                                const T& threads)
        : op_{op}, has_total_{adds_tiles_last || has_tiles || has_threads}, total_{threads}, tiles_{tiles} {
      if constexpr (adds_tiles_last) {
        if (!has_threads) total_ = T(-0.0);
        if (!has_tiles) tiles_ = T(-0.0);
      } else if (has_tiles) {
        total_ = has_threads ? T(op(tiles, threads)) : tiles;
      }
    }

    SURI_CALLS_ANY
    SURI_FN SURI_INLINE Out next(const In& input) {
      const T before = total_;
      total_ = Exclusive || has_total_ ? T(op_(before, static_cast<T>(input))) : static_cast<T>(input);
      has_total_ = true;
      return result_of(Exclusive ? before : total_);
    }

    /// Of all the values so far.
    [[nodiscard]] SURI_FN SURI_INLINE Out total() const { return result_of(total_); }

   private:
    SURI_CALLS_ANY
    [[nodiscard]] SURI_FN SURI_INLINE Out result_of(const T& running) const {
      if constexpr (adds_tiles_last) {
        return detail::result_as<Out>(detail::with_one_nan<Op>(op_(tiles_, running)));
      } else {
        return detail::result_as<Out>(detail::with_one_nan<Op>(running));
      }
    }

    const Op& op_;
    bool has_total_;
    T total_;
    T tiles_;
  };

  /// Writes the total, if the output has room for it and the scanner has come to the end.
  SURI_FN SURI_INLINE void append_total(const Scanner& scanner, Index scanned) const {
    if (Exclusive && has_total && scanned == size) out[size] = scanner.total();
  }

  /// The whole scan of no values.
  SURI_FN SURI_INLINE void append_start() const {
    append_total({op, true, init.value, false, init.value}, 0);
  }

  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  const In* in;
  Out* out;
  Index size;
  Op op;
  Slot<T> init;
  bool has_total;
};

template <class Job>
struct ScanLoop {
  using T = typename Job::Value;
  using Op = decltype(Job::op);
  /// Where the order does not matter, a tile is one run.
  static constexpr Index tile_size =
      OrderFree<Op, T> ? cpu_tile_size(sizeof(typename Job::Input)) : Job::Tile::size;
  static constexpr Index run_size = OrderFree<Op, T> ? tile_size : Job::Tile::items;

  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    if (Job::is_exclusive && local.size == 0) return local.append_start();
    Slot<T> through[static_cast<std::size_t>(tile_size / run_size)];
    Index totalled = -1;
    const auto total_of = [&](Index first, Index count) {
      int runs = 0;
      for (Index done = 0; done < count; done += run_size)
        through[runs++].value =
            total_of_run(local, local.in + first + done, suri::min(run_size, count - done));
      detail::scan_pairwise(through, runs, local.op);
      totalled = first;
      return through[runs - 1].value;
    };
    const auto finish = [&](Index first, Index count, const T* before) {
      if (totalled != first && count > run_size) total_of(first, count);
      const T tiles = before != nullptr ? *before : static_cast<T>(local.in[first]);
      for (Index run = 0; run * run_size < count; ++run) {
        typename Job::Scanner scanner{local.op, before != nullptr, tiles, run > 0,
                                      run > 0 ? through[run - 1].value : tiles};
        const Index start = first + run * run_size;
        const Index length = suri::min(run_size, count - run * run_size);
        scan_run(scanner, local.in + start, local.out + start, length);
        local.append_total(scanner, start + length);
      }
    };
    for (; begin < end; ++begin)
      chain.run_tile(Job::is_exclusive ? &local.init.value : nullptr, local.op, total_of, finish);
  }

  static T total_of_run(const Job& local, const typename Job::Input* from, Index count) {
    if constexpr (OrderFree<Op, T>) {
      return detail::fold_integers<T>(
          count, local.op, [&](Index i) { return from[i]; },
          [&](Index i) { detail::prefetch_ahead<4096>(from + i); });
    } else {
      for (std::size_t byte = 0; byte < run_size * sizeof *from; byte += 64)
        detail::prefetch_ahead<4096>(reinterpret_cast<const char*>(from) + byte);
      return detail::fold_serially<T>(count, local.op, [&](Index i) -> const auto& { return from[i]; });
    }
  }

  static void scan_run(typename Job::Scanner& scanner, const typename Job::Input* from,
                       typename Job::Result* to, Index count) {
    to[0] = scanner.next(from[0]);
    Index i = 1;
    for (constexpr int line = 14; i + line <= count; i += line) {
      detail::prefetch_ahead<2048>(to + i);
      for (int k = 0; k < line; ++k) to[i + k] = scanner.next(from[i + k]);
    }
    for (; i < count; ++i) to[i] = scanner.next(from[i]);
  }

  Job job;
  ChainedScan<T> chain;
};

template <bool Exclusive, class In, class Out, class T, class Op>
template <class TApi>
void Scan<Exclusive, In, Out, T, Op>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  const ChainedScan<T> chain{enqueuer, size, ScanLoop<Scan>::tile_size};
  detail::enqueue_loop(enqueuer, chain.tiles(), 1, ScanLoop<Scan>{*this, chain});
}

#if SURI_DEVICE_COMPILER

/// A total that starts with no value, since an operator need have no identity.
template <class T, class Op>
struct OptionalTotal {
  SURI_DEVICE void add(const T& value) {
    total.value = has_value ? static_cast<T>(op(total.value, value)) : value;
    has_value = true;
  }

  const Op& op;
  Slot<T> total = zeroed_slot<T>();
  bool has_value = false;
};

/// The items stay in shared memory while the tile waits, so that many tiles can be resident.
template <class Job>
SURI_RESIDENT_KERNEL(Job::Tile::threads, resident_tiles<typename Job::Value>)
scan_kernel(const GridOrigin origin, const Job job, const DecoupledLookback<typename Job::Value> lookback) {
  using T = typename Job::Value;
  using Tile = typename Job::Tile;
  wait_for_grid_dependency(origin);
  if (Job::is_exclusive && job.size == 0) return gpu::thread_index() == 0 ? job.append_start() : void();
  const Index tile = lookback.take_tile();
  const auto count = static_cast<int>(suri::min<Index>(job.size - tile * Tile::size, Tile::size));
  const int own = suri::min(count - Tile::own_first(), Tile::items);
  Tile::load(job.in + tile * Tile::size, count);

  // Visits this thread's items in whole steps, and the rest one by one.
  const auto visit = [&](auto use) {
    int done = 0;
    SURI_NO_UNROLL
    for (; done + Tile::step <= own; done += Tile::step) {
      use(Tile::own_first() + done,
          detail::load_aligned<Tile::step>(Tile::inputs() + Tile::own_first() + done));
    }
    SURI_NO_UNROLL
    for (; done < own; ++done)
      use(Tile::own_first() + done, detail::load_aligned<1>(Tile::inputs() + Tile::own_first() + done));
  };
  OptionalTotal<T, decltype(job.op)> sum{job.op};
  visit([&]<int Length>(int /*at*/, const Loaded<typename Job::Input, Length>& items) {
    SURI_UNROLL
    for (int i = 0; i < Length; ++i) sum.add(static_cast<T>(items[i]));
  });
  const Warp<gpu::ThreadBlock> warp{Tile::threads};
  const auto scanned =
      detail::scan_threads(warp, gpu::ThreadBlock::shared<WarpTotals<T, Tile::threads>, Job>(),
                           sum.total.value, job.op, (count + Tile::items - 1) / Tile::items);

  Slot<T> before = job.init;
  if (tile > 0) {
    before.value = lookback.total_before(warp, tile, scanned.total, job.op);
  } else {
    lookback.post_first(Job::is_exclusive ? T(job.op(before.value, scanned.total)) : scanned.total);
  }
  if (own > 0) {
    typename Job::Scanner scanner{job.op, Job::is_exclusive || tile > 0, before.value,
                                  gpu::thread_index() > 0, scanned.before};
    visit([&]<int Length>(int at, const Loaded<typename Job::Input, Length>& items) {
      Pack<typename Job::Result, Length> results;
      SURI_UNROLL
      for (int i = 0; i < Length; ++i) results[i] = scanner.next(items[i]);
      detail::store_aligned(Tile::outputs() + at, results);
    });
    job.append_total(scanner, tile * Tile::size + Tile::own_first() + own);
  }
  Tile::store(job.out + tile * Tile::size, count);
}

template <bool Exclusive, class In, class Out, class T, class Op>
template <class TApi>
void Scan<Exclusive, In, Out, T, Op>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  const DecoupledLookback<T> lookback{enqueuer, suri::max<Index>(1, suri::divide_up(size, Tile::size))};
  detail::enqueue_kernel(enqueuer, scan_kernel<Scan>, detail::linear_grid(lookback.tiles(), Tile::threads),
                         Overlap::in_graphs, *this, lookback);
}

#endif

template <bool Exclusive, class T, class TApi, class In, class Out, class Op>
void run_scan(const StreamBase<TApi>& stream, Site site, Schedule schedule, const In& in, const Out& out,
              const Slot<T>& init, const Op& op) {
  using Job = Scan<Exclusive, typename In::value_type, typename Out::value_type, T, Op>;
  if constexpr (can_launch<TApi, Op, T>() && can_combine<T, Op, typename In::value_type>() &&
                values_fit<typename In::value_type, typename Out::value_type>()) {
    const char* name = Exclusive ? "exclusive_scan" : "inclusive_scan";
    const bool has_total = Exclusive && Out::rank == 1 && out.size() == in.size() + 1;
    const auto check = [&] {
      if constexpr (Exclusive && Out::rank == 1) {
        if (has_total) {
          detail::require_apart(Access::handle(in), Access::handle(out.subview(0, in.size())), In::rank == 1);
          return detail::require_apart(Access::handle(in), Access::handle(out.subview(in.size(), 1)), false);
        }
      }
      detail::require_same_shape(Access::handle(in), Access::handle(out));
      detail::require_apart(Access::handle(in), Access::handle(out), true);
    };
    detail::check_operands(stream, name, site, check, in, out);
    Packed packed_in{stream, in, site};
    Packed packed_out{stream, out, site, Contents::overwritten};
    const auto from = packed_in.flat();
    const auto to = packed_out.flat();
    if (Submission submission{stream, name, site, schedule}; !out.empty()) {
      submission.submit(Job{from.data(), to.data(), in.size(), op, init, has_total},
                        detail::bind(op, from, to).parts().list, StartValue<T>{init.value});
    }
    packed_out.write_back();
  }
}

}  // namespace detail

/// `out[i] = in[0] op ... op in[i]`
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible Op = Plus,
          detail::AnyOptions O = detail::NoOptions>
void inclusive_scan(const StreamBase<TApi>& stream, In&& in, Out&& out, const Op& op = {},
                    const O& options = {}, Site site = Site::here()) {
  using Combine = detail::OperatorOr<Plus, Op>;
  using T = detail::ScanType<Combine, detail::ValueOf<In>, detail::ValueOf<Out>>;
  detail::run_scan<false>(stream, site, detail::options_among(op, options).run.schedule,
                          detail::input_view(in), detail::view_of(out), detail::zeroed_slot<T>(),
                          detail::operator_or<Plus>(op));
}

/// `out[i] = init op in[0] op ... op in[i - 1]`. An `out` of rank 1 may have one more element, which gets the
/// total.
template <RuntimeApi TApi, detail::Input In, detail::Output Out, std::copy_constructible Init,
          std::copy_constructible Op = Plus, detail::AnyOptions O = detail::NoOptions>
void exclusive_scan(const StreamBase<TApi>& stream, In&& in, Out&& out, const Init& init, const Op& op = {},
                    const O& options = {}, Site site = Site::here()) {
  static_assert(!detail::BuiltIn<Init>, "an exclusive scan takes its start value before its operator");
  using Combine = detail::OperatorOr<Plus, Op>;
  using T = detail::ScanType<Combine, detail::ValueOf<In>, detail::ValueOf<Out>, Init>;
  detail::run_scan<true>(stream, site, detail::options_among(op, options).run.schedule,
                         detail::input_view(in), detail::view_of(out), detail::start_as<T, Combine>(init),
                         detail::operator_or<Plus>(op));
}

}  // namespace suri
