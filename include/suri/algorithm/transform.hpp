#pragma once

#include <suri/algorithm/detail/source.hpp>
#include <suri/base/strided_row_map.hpp>

namespace suri {
namespace detail {

template <class Source, class Out>
struct TransformLoop {
  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Source local = source;
    const Out local_out = out;
    detail::for_each_row(local.shape(), begin, end, [&](const auto& first, Index count) {
      const auto row = local.row(first);
      auto* to = detail::element_at(local_out, first);
      const auto run = [&](Index from, Index length) {
        SURI_INDEPENDENT_LOOP
        for (Index i = from; i < from + length; ++i)
          to[i] = static_cast<typename Out::Element>(row.template at<OnHost>(i));
      };
      // Two cache lines of the widest input at a time.
      constexpr Index step = suri::max<Index>(128 / Source::widest_element, 2);
      Index done = 0;
      for (; done + step <= count; done += step) {
        row.template prefetch<2048, Cache::l1>(done);
        row.template prefetch<2048, Cache::l1>(done + step / 2);
        run(done, step);
      }
      run(done, count - done);
    });
  }

  Source source;
  Out out;
};

template <class Source, class Out>
struct Transform {
  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
    detail::enqueue_loop(enqueuer, source.size, detail::grain_for(source.size),
                         TransformLoop<Source, Out>{source, out});
  }
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  const Source& source;
  const Out& out;
};

#if SURI_DEVICE_COMPILER

inline constexpr int transform_threads = 256;

/// How a GPU kernel splits a source: whole packs in the middle, and single elements at both edges.
struct PackRange {
  PackRange(Index size, int unaligned, int length)
      : head{static_cast<int>(suri::min<Index>(unaligned, size))},
        packs{(size - head) / length},
        edges{static_cast<int>(size - packs * length)} {}

  template <int Length>
  [[nodiscard]] SURI_FN Index edge_element(int edge) const {
    return edge < head ? edge : edge + packs * Length;
  }

  int head;
  Index packs;
  int edges;
};

/// Enough packs for each thread to keep some 32 bytes in flight.
template <class Source, class Out, int Length>
inline constexpr int transform_rounds = suri::clamp<int>(
    32 / (Length * Source::bytes_read), 1, Length > 1 && sizeof(typename Out::Element) * Length > 16 ? 2 : 8);

template <int Length, class Source, class Out>
SURI_KERNEL(transform_threads)
transform_kernel(const GridOrigin origin, const Source source, const Out out, const PackRange range) {
  using T = typename Out::Element;
  constexpr int rounds = transform_rounds<Source, Out, Length>;
  wait_for_grid_dependency(origin);
  const Index first = block_index(origin, 0) * (rounds * transform_threads) + gpu::thread_index();
  const auto start_of = [&](int k) { return range.head + (first + k * transform_threads) * Length; };

  Slot<typename Source::template Packs<Length>> loaded[rounds];
  SURI_UNROLL
  for (int k = 0; k < rounds; ++k) {
    if (first + k * transform_threads < range.packs)
      loaded[k].value = source.template load<Length>(start_of(k));
  }
  // With packs of several words, each store of a warp would fill only part of each memory sector. Such packs
  // go through shared memory, and are stored coalesced.
  constexpr std::size_t pack_bytes = sizeof(T) * Length;
  constexpr bool is_staged = Length > 1 && pack_bytes > 16 && pack_bytes % 16 == 0;
  constexpr int stage_bytes = is_staged ? rounds * transform_threads * pack_bytes : 16;
  Word<16>* stage = is_staged ? gpu::ThreadBlock::shared<Word<16>[stage_bytes / 16], Out>() : nullptr;
  SURI_UNROLL
  for (int k = 0; k < rounds; ++k) {
    if (first + k * transform_threads >= range.packs) break;
    Pack<T, Length> results;
    SURI_UNROLL
    for (int i = 0; i < Length; ++i)
      results[i] = static_cast<T>(source.template value<Length>(loaded[k].value, i));
    if constexpr (is_staged) {
      detail::store_aligned(
          reinterpret_cast<T*>(stage) + (k * transform_threads + gpu::thread_index()) * Length, results);
    } else {
      detail::store_pack(out.data() + start_of(k), results);
    }
  }
  if constexpr (is_staged) {
    const Index block_first = first - gpu::thread_index();
    const auto packs =
        static_cast<int>(suri::min<Index>(range.packs - block_first, rounds * transform_threads));
    gpu::ThreadBlock::barrier();
    detail::copy_with_block<Towards::global, transform_threads, stage_bytes>(
        stage, out.data() + range.head + block_first * Length, packs * pack_bytes);
  }
  if (Length > 1 && first < range.edges) {
    const Index i = range.edge_element<Length>(static_cast<int>(first));
    out.data()[i] = static_cast<T>(source.row({}).template at<OnDevice>(i));
  }
}

/// For views with gaps.
template <class Source, class Out>
SURI_KERNEL(transform_threads)
transform_rows_kernel(const GridOrigin origin, const Source source, const Out out,
                      const StridedRowMap<Source::rank> map) {
  constexpr int rounds = transform_rounds<Source, Out, 1>;
  wait_for_grid_dependency(origin);
  const Index number = block_index(origin, 0) * transform_threads + gpu::thread_index();
  if (number >= map.threads.size()) return;
  const auto start = map.threads.index_at(number);
  const auto row = source.row(start);
  auto* to = detail::element_at(out, start);
  Slot<typename Source::template Packs<1>> loaded[rounds];
  SURI_UNROLL
  for (int k = 0; k < rounds; ++k) {
    if (!map.has(start[Source::rank - 1], k)) break;
    loaded[k].value = source.load(row, k * map.step);
  }
  SURI_UNROLL
  for (int k = 0; k < rounds; ++k) {
    if (!map.has(start[Source::rank - 1], k)) break;
    to[k * map.step] = static_cast<typename Out::Element>(source.value(loaded[k].value, 0));
  }
}

template <class Source, class Out>
template <class TApi>
void Transform<Source, Out>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  if constexpr (Source::rank > 1) {
    if (!source.is_flat) {
      const StridedRowMap map{source.shape(), transform_rounds<Source, Out, 1>};
      return detail::enqueue_kernel(
          enqueuer, transform_rows_kernel<Source, Out>,
          detail::linear_grid(suri::divide_up(map.threads.size(), transform_threads), transform_threads),
          Overlap::in_graphs, source, out, map);
    }
  }
  constexpr int length =
      detail::pack_length(suri::max(Source::widest_element, sizeof(typename Out::Element)));
  const PackRange range{source.size, detail::unaligned_head<length>(out.data()), length};
  const Index blocks = suri::max<Index>(
      1, suri::divide_up(range.packs, transform_rounds<Source, Out, length> * transform_threads));
  detail::enqueue_kernel(enqueuer, transform_kernel<length, Source, Out>,
                         detail::linear_grid(blocks, transform_threads), Overlap::in_graphs, source, out,
                         range);
}

#endif

template <class TApi, class Out, class F, class... Inputs>
void run_transform(const StreamBase<TApi>& stream, Site site, const Out& out, const F& function,
                   Inputs&... inputs) {
  constexpr bool gives = Gives<F, typename Out::Element, const ValueOf<Inputs>&...>;
  static_assert(gives,
                "transform's function must take one element of each input, and return one of the output");
  if constexpr (gives && can_launch<TApi, F>()) {
    Submission submission{stream, "transform", site};
    auto source = detail::elements_of(function, inputs...);
    using Source = decltype(source);
    static_assert(Out::rank == Source::rank, "the output must have the inputs' rank: flat() gives rank 1");
    detail::require_same_shape(Access::handle(source.first()), Access::handle(out));
    (detail::require_apart(Access::handle(inputs.view()), Access::handle(out), true), ...);
    if (source.size == 0) return;
    source.is_flat = source.is_flat && out.is_contiguous();
    submission.submit(Transform<Source, Out>{source, out}, source.call.parts().list, out);
  }
}

}  // namespace detail

/// Sets each element of `out` to `function` of the inputs' elements. All have one shape. The output
/// may be one of the inputs.
template <RuntimeApi TApi, detail::HasView A, detail::Output Out, std::copy_constructible F>
void transform(const StreamBase<TApi>& stream, A&& a, Out&& out, const F& function,
               Site site = Site::here()) {
  detail::run_transform(stream, site, out.view(), function, a);
}

template <RuntimeApi TApi, detail::HasView A, detail::HasView B, detail::Output Out,
          std::copy_constructible F>
void transform(const StreamBase<TApi>& stream, A&& a, B&& b, Out&& out, const F& function,
               Site site = Site::here()) {
  detail::run_transform(stream, site, out.view(), function, a, b);
}

template <RuntimeApi TApi, detail::HasView A, detail::HasView B, detail::HasView C, detail::Output Out,
          std::copy_constructible F>
void transform(const StreamBase<TApi>& stream, A&& a, B&& b, C&& c, Out&& out, const F& function,
               Site site = Site::here()) {
  detail::run_transform(stream, site, out.view(), function, a, b, c);
}

}  // namespace suri
