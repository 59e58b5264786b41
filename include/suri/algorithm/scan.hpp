// Scans of contiguous elements. They keep the order of operands, so the operator need only be
// associative. The output may be the input.
#pragma once

#include <suri/algorithm/detail/chain.hpp>
#include <suri/algorithm/detail/source.hpp>

namespace suri {
namespace detail {

template <bool Exclusive, class In, class Out, class T, class Op>
struct Scan {
  using Input = In;
  using Result = Out;
  using Value = T;
  static constexpr bool is_exclusive = Exclusive;

  /// Scans `count` values, at least one, that follow `tile` and then `run`, each null if there is
  /// none. A float sum adds `tile` last, or small values would be lost beside it.
  SURI_CALLS_ANY
  template <int Most = 0, class From, class To>
  SURI_FN SURI_INLINE void scan_run(const From& from, To& to, int count, bool has_tile, const T& tile,
                                    bool has_run, const T& run) const {
    constexpr bool defers = FloatSum<Op, T>;
    Slot<T> total;
    Slot<T> offset;
    bool has_total = true;
    if constexpr (defers) {
      total.value = has_run ? run : T(-0.0);
      offset.value = has_tile ? tile : T(-0.0);
    } else {
      has_total = has_tile || has_run;
      total.value = has_tile && has_run ? T(op(tile, run)) : has_tile ? tile : run;
    }
    const auto step = [&](int i, bool follows) {
      const auto value = static_cast<T>(from[i]);
      const auto emit = [&] {
        if constexpr (defers) {
          to[i] = static_cast<Out>(offset.value + total.value);
        } else {
          to[i] = static_cast<Out>(total.value);
        }
      };
      if (Exclusive) emit();
      total.value = follows ? T(op(total.value, value)) : value;
      if (!Exclusive) emit();
    };
    step(0, has_total);
    SURI_UNROLL
    for (int i = 1; i < (Most > 0 ? Most : count); ++i) {
      if (i < count) step(i, true);
    }
  }

  const In* in;
  Out* out;
  Index size;
  Op op;
  Slot<T> init;
};

template <class Job>
struct ScanLoop {
  using T = typename Job::Value;

  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    const auto total_of = [&](Index first, Index count) {
      return fold_on_host<T, true>(count, local.op, [from = local.in + first](Index i) { return from[i]; });
    };
    const auto finish = [&](Index first, Index count, const T* before) {
      auto* to = local.out + first;
      const T tile = before != nullptr ? *before : static_cast<T>(local.in[first]);
      local.scan_run(local.in + first, to, static_cast<int>(count), before != nullptr, tile, false, tile);
    };
    for (; begin < end; ++begin)
      chain.run_tile(Job::is_exclusive ? &local.init.value : nullptr, local.op, total_of, finish);
  }

  Job job;
  CpuChain<T> chain;
};

#if SURI_DEVICE_COMPILER

template <class Job>
using ScanTiling = Tiling<suri::max(sizeof(typename Job::Input), sizeof(typename Job::Result))>;

/// `own` is a constant for a full tile, which leaves that code without guards.
template <class Job, class Count>
SURI_DEVICE void scan_tile(const Job& job, const GpuChain<typename Job::Value>& chain, Index tile, int count,
                           Count own) {
  using T = typename Job::Value;
  using Out = typename Job::Result;
  using Tile = ScanTiling<Job>;
  const Warp<gpu::Lanes> warp{Tile::threads};
  const auto items = Tile::load(job.in + tile * Tile::size, count);

  auto total = static_cast<T>(items[0]);
  SURI_UNROLL
  for (int i = 1; i < Tile::items; ++i) {
    if (i < own) total = job.op(total, static_cast<T>(items[i]));
  }
  const auto scanned =
      scan_threads<gpu::Lanes, Tile::threads>(warp, total, job.op, (count + Tile::items - 1) / Tile::items);

  Slot<T> before = job.init;
  if (tile > 0) {
    before.value = chain.join(warp, tile, scanned.total, job.op);
  } else {
    chain.start(Job::is_exclusive ? T(job.op(before.value, scanned.total)) : scanned.total);
  }
  if (own > 0) {
    Pack<Out, Tile::items> results;
    job.template scan_run<Tile::items>(items, results, own, Job::is_exclusive || tile > 0, before.value,
                                       gpu::thread_index() > 0, scanned.before);
    store_aligned(Tile::template stage<Out>() + gpu::thread_index() * Tile::items, results);
  }
  Tile::store_staged(job.out + tile * Tile::size, count);
}

template <class Job>
SURI_KERNEL(ScanTiling<Job>::threads)
scan_kernel(const GridOrigin /*origin*/, const Job job, const GpuChain<typename Job::Value> chain) {
  using Tile = ScanTiling<Job>;
  gpu::await_predecessor();
  const Index tile = chain.take_tile();
  const Index left = job.size - tile * Tile::size;
  if (left >= Tile::size) {
    scan_tile(job, chain, tile, Tile::size, Tile::items);
  } else {
    const auto count = static_cast<int>(left);
    scan_tile(job, chain, tile, count,
              suri::min<int>(count - gpu::thread_index() * Tile::items, Tile::items));
  }
}

#endif

template <bool Exclusive, class T, class TApi, class In, class Out, class Op>
void run_scan(const StreamBase<TApi>& stream, Site site, const In& in, const Out& out, const Slot<T>& init,
              const Op& op) {
  using Job = Scan<Exclusive, typename In::value_type, typename Out::value_type, T, Op>;
  if constexpr (can_launch<TApi, Op, T>() &&
                values_fit<T, typename In::value_type, typename Out::value_type>()) {
    Operation operation{Access::handle(stream), Exclusive ? "exclusive_scan" : "inclusive_scan", site};
    require_same_shape(Access::handle(in), Access::handle(out));
    require_apart(Access::handle(in), Access::handle(out), true);
    const Job job{in.flat().data(), out.flat().data(), in.size(), op, init};
    if (job.size == 0) return;
    operation.runs(detail::bind(op, in, out).parts().list);
    if constexpr (TApi::is_gpu) {
#if SURI_DEVICE_COMPILER
      using Tile = ScanTiling<Job>;
      const GpuChain<T> chain{operation, divide_up(job.size, Tile::size)};
      operation.begin();
      chain.template clear<TApi>(operation);
      enqueue_kernel<TApi>(operation, scan_kernel<Job>, {{chain.tiles(), 1, 1}, {Tile::threads, 1, 1}},
                           Overlap::in_graphs, job, chain);
#endif
    } else {
      const CpuChain<T> chain{operation, job.size, sizeof(typename In::value_type)};
      operation.begin();
      enqueue_loop<TApi>(operation, chain.tiles(), 1, ScanLoop<Job>{job, chain});
    }
  }
}

}  // namespace detail

/// `out[i] = in[0] op ... op in[i]`
template <RuntimeApi TApi, detail::HasView In, detail::Output Out, std::copy_constructible Op = Plus>
void inclusive_scan(const StreamBase<TApi>& stream, In&& in, Out&& out, const Op& op = {},
                    Site site = Site::here()) {
  using T = detail::Running<detail::ValueOf<Out>, detail::ValueOf<In>>;
  detail::run_scan<false>(stream, site, detail::read_only(in.view()), out.view(), detail::Slot<T>::zeroed(),
                          op);
}

/// `out[i] = init op in[0] op ... op in[i - 1]`
template <RuntimeApi TApi, detail::HasView In, detail::Output Out, std::copy_constructible Init,
          std::copy_constructible Op = Plus>
void exclusive_scan(const StreamBase<TApi>& stream, In&& in, Out&& out, const Init& init, const Op& op = {},
                    Site site = Site::here()) {
  using T = detail::Running<detail::ValueOf<Out>, detail::ValueOf<In>, Init>;
  detail::Slot<T> first;
  first.value = static_cast<T>(init);
  detail::run_scan<true>(stream, site, detail::read_only(in.view()), out.view(), first, op);
}

}  // namespace suri
