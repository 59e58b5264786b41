#pragma once

#include <suri/algorithm/detail/source.hpp>
#include <suri/base/strided_row_map.hpp>
#include <suri/kernel/for_each.hpp>

namespace suri {
namespace detail {

template <class Source, class Out>
struct TransformLoop {
  void operator()(Index begin, Index end) const {
    detail::with_widest_vectors([&]() SURI_INLINE_LAMBDA { run_rows(begin, end); });
  }

  SURI_INLINE void run_rows(Index begin, Index end) const {
    const Source local = source;
    const Out local_out = out;
    detail::for_each_row(local.shape(), begin, end, [&](const auto& first, Index count) SURI_INLINE_LAMBDA {
      const auto row = local.row(first);
      auto* to = detail::element_at(local_out, first);
      const auto run = [&](Index from, Index length) SURI_INLINE_LAMBDA {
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
  if (start[Source::rank - 1] == 0) gpu::prefetch_row_ends(to, to + map.width);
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

/// A transform as the body of a for_each, which has the orders and options.
template <class Side, class F, class Dimensions>
struct TransformAt;

template <class Side, class F, int... D>
struct TransformAt<Side, F, std::integer_sequence<int, D...>> {
  SURI_CALLS_ANY
  template <class Out, class... Inputs>
  SURI_FN SURI_INLINE void operator()(IndexValue<D>... at, const Out& out, const Inputs&... inputs) const {
    const Extents<sizeof...(D)> index{at...};
    *detail::element_at(out, index) =
        static_cast<typename Out::Element>(Side::call(function, *detail::element_at(inputs, index)...));
  }

  F function;
};

template <class TApi, class Out, class F, class... Inputs>
void submit_rows(Submission<TApi>& submission, const Out& out, const F& function, const Inputs&... inputs) {
  auto source = detail::elements_of(function, inputs...);
  source.is_flat = source.is_flat && out.is_contiguous();
  submission.submit(Transform<decltype(source), Out>{source, out}, source.call.parts().list, out);
}

/// The same elements as a row-major view, for an operation to which their order does not matter.
template <class T, int Rank, class Layout>
View<T, Rank> as_rows(const View<T, Rank, Layout>& view) {
  if constexpr (is_row_major<Layout>) {
    return Access::make<View<T, Rank>>(Access::handle(view), view.data(), view.extents(), view.strides());
  } else {
    const auto transposed = view.transposed();
    return Access::make<View<T, Rank>>(Access::handle(view), view.data(), transposed.extents(),
                                       transposed.strides());
  }
}

template <class TApi, class O, class Out, class F, class... Inputs>
void submit_transform(Submission<TApi>& submission, const O& options, const Out& out, const F& function,
                      const Inputs&... inputs) {
  constexpr int layouts = (layouts_of<typename Out::Layout> | ... | layouts_of<typename Inputs::Layout>);
  constexpr bool are_rows = layouts != both_seen || (ContiguousRange<Out> && ... && ContiguousRange<Inputs>);
  if constexpr (Same<O, NoOptions> && are_rows) {
    detail::submit_rows(submission, detail::as_rows(out), function, detail::as_rows(inputs)...);
  } else {
    if constexpr (Same<O, NoOptions>) {
      if (detail::are_dense_alike({&Access::handle(out), &Access::handle(inputs)...}))
        return detail::submit_rows(submission, detail::memory_of(out), function,
                                   detail::memory_of(inputs)...);
    }
    const auto call =
        detail::bind(TransformAt<SideOf<TApi>, F, Dimensions<Out::rank>>{function}, out, inputs...);
    detail::submit_for_each(submission, Bounds<Out::rank>{{}, out.extents()}, options, call,
                            detail::bind(function, inputs...).parts().list, out);
  }
}

template <class TApi, class O, class Out, class F, class... Inputs>
void run_transform(const StreamBase<TApi>& stream, Site site, const O& options, const Out& out,
                   const F& function, const Inputs&... inputs) {
  constexpr bool gives = Gives<F, typename Out::Element, const typename Inputs::value_type&...>;
  constexpr bool have_one_rank = (... && (Inputs::rank == Out::rank));
  static_assert(gives,
                "transform's function must take one element of each input, and return one of the output");
  static_assert(have_one_rank, "the inputs and the output must have one rank: flat() gives rank 1");
  if constexpr (gives && have_one_rank && can_launch<TApi, F>()) {
    Submission submission{stream, "transform", site, options.run.schedule};
    const ViewHeader& first = Access::handle(detail::argument_at<0>(inputs...));
    (detail::require_same_shape(first, Access::handle(inputs)), ...);
    detail::require_same_shape(first, Access::handle(out));
    (detail::require_apart(Access::handle(inputs), Access::handle(out), true), ...);
    if (!out.empty())
      detail::submit_transform(submission, options, out, function, detail::read_only(inputs)...);
  }
}

}  // namespace detail

/// Sets each element of `out` to `function` of the inputs' elements. All have one shape, in any layouts. The
/// output may be one of the inputs.
template <RuntimeApi TApi, detail::Input A, detail::Output Out, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
void transform(const StreamBase<TApi>& stream, A&& a, Out&& out, const F& function, const O& options = {},
               Site site = Site::here()) {
  detail::run_transform(stream, site, options, detail::view_of(out), function, detail::view_of(a));
}

template <RuntimeApi TApi, detail::Input A, detail::Input B, detail::Output Out, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
void transform(const StreamBase<TApi>& stream, A&& a, B&& b, Out&& out, const F& function,
               const O& options = {}, Site site = Site::here()) {
  detail::run_transform(stream, site, options, detail::view_of(out), function, detail::view_of(a),
                        detail::view_of(b));
}

template <RuntimeApi TApi, detail::Input A, detail::Input B, detail::Input C, detail::Output Out,
          std::copy_constructible F, detail::AnyOptions O = detail::NoOptions>
void transform(const StreamBase<TApi>& stream, A&& a, B&& b, C&& c, Out&& out, const F& function,
               const O& options = {}, Site site = Site::here()) {
  detail::run_transform(stream, site, options, detail::view_of(out), function, detail::view_of(a),
                        detail::view_of(b), detail::view_of(c));
}

}  // namespace suri
