// Reductions of segments. Segment s has the elements from offsets[s] up to offsets[s + 1], and its result
// goes to out[s]. The operator must be associative, and needs no identity.
#pragma once

#include <suri/algorithm/detail/segment_source.hpp>
#include <suri/algorithm/detail/segment_totals.hpp>

namespace suri {
namespace detail {

template <class TApi, class Source, class Offsets, class Out, class Init, class Op>
void reduce_segments(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Source& source,
                     const Offsets& offsets, const TileTable& prepared, const Out& out, const Init& init,
                     const Op& op) {
  static_assert(!BuiltIn<Init>, "a reduction takes its start value before its operator");
  using In = typename Source::Value;
  using Result = typename Out::value_type;
  using T = ScanType<Op, In, Result, Init>;
  if constexpr (can_launch<TApi, decltype(source.call.function), T>() && can_launch<TApi, Op>() &&
                can_combine<T, Op, In>()) {
    const Start<T> start{detail::start_as<T, Op>(init), false};
    Packed packed_offsets{stream, offsets, site};
    Packed packed_out{stream, out, site};
    const auto bounds = packed_offsets.flat();
    const auto to = packed_out.flat();
    const auto enqueue = [&](Enqueuer<TApi>& enqueuer) {
      const int least_runs = TApi::is_gpu ? enqueuer.operation().device().warp_size : 1;
      // A function makes tiles slower, and the last ones then leave more of the GPU idle.
      constexpr int most_runs = (TApi::is_gpu && BuiltIn<decltype(source.call.function)> ? 2 : 1) * tile_runs;
      const auto tiles = detail::balanced_tiles(enqueuer, bounds, prepared, source.size,
                                                least_runs * segment_run<T>, most_runs * segment_run<T>);
      const ChunkTotals<T> tree{enqueuer, tiles.tiles(), false};
      tiles.enqueue(enqueuer);
      SegmentTotals<Source, typename Offsets::value_type, Result, T, Op>{source,    tiles, tree,
                                                                         to.data(), op,    start}
          .enqueue(enqueuer);
    };
    if (Submission submission{stream, "segmented_reduce", site, schedule}; !offsets.empty()) {
      submission.submit(JobOf{enqueue}, source.call.parts().list, detail::bind(op, bounds, to).parts().list,
                        StartValue<T>{start.init.value}, prepared);
    }
    packed_out.write_back();
  }
}

template <class TApi, class Offsets, class Out, class... Views>
void check_segmented_reduce(const StreamBase<TApi>& stream, Site site, const Offsets& offsets, const Out& out,
                            const Views&... inputs) {
  const auto check = [&] {
    if (out.size() != detail::segments_of(offsets)) {
      detail::fail(ErrorKind::invalid_argument,
                   "%ld offsets give %ld segments, but the output has %ld elements", offsets.size(),
                   detail::segments_of(offsets), out.size());
    }
    (detail::require_same_shape(Access::handle(detail::argument_at<0>(inputs...)), Access::handle(inputs)),
     ...);
    (detail::require_apart(Access::handle(inputs), Access::handle(out), false), ...);
    detail::require_apart(Access::handle(offsets), Access::handle(out), false);
  };
  detail::check_operands(stream, "segmented_reduce", site, check, offsets, out, inputs...);
}

template <class TApi, class Offsets, class Out, class Init, class Op, class F, class... Views>
void reduce_segments_of(const StreamBase<TApi>& stream, Site site, Schedule schedule, const Offsets& offsets,
                        const TileTable& prepared, const Out& out, const Init& init, const Op& op,
                        const F& function, const Views&... inputs) {
  constexpr bool takes = CallableWith<F, const typename Views::value_type&...>;
  static_assert(takes, "segmented_transform_reduce's function must take one element of each input");
  if constexpr (takes) {
    detail::check_segmented_reduce(stream, site, offsets, out, inputs...);
    // The packed inputs live until the call returns.
    detail::reduce_segments(stream, site, schedule,
                            detail::elements_of(function, Packed{stream, inputs, site}.flat()...), offsets,
                            prepared, out, init, op);
  }
}

}  // namespace detail

/// `out[s] = init op in[offsets[s]] op ... op in[offsets[s + 1] - 1]`
template <RuntimeApi TApi, detail::Input In, detail::OffsetsInput Offsets, detail::Output Out,
          std::copy_constructible Init, std::copy_constructible Op = Plus,
          detail::AnyOptions O = detail::NoOptions>
void segmented_reduce(const StreamBase<TApi>& stream, In&& in, Offsets&& offsets, Out&& out, const Init& init,
                      const Op& op = {}, const O& options = {}, Site site = Site::here()) {
  detail::reduce_segments_of(stream, site, detail::options_among(op, options).run.schedule,
                             detail::input_view(offsets), detail::TileTable::of(offsets),
                             detail::view_of(out), init, detail::operator_or<Plus>(op), detail::Identity{},
                             detail::input_view(in));
}

/// Reduces `function(element)`.
template <RuntimeApi TApi, detail::Input In, detail::OffsetsInput Offsets, detail::Output Out,
          std::copy_constructible Init, std::copy_constructible Op, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
  requires(!detail::Input<Init>)
void segmented_transform_reduce(const StreamBase<TApi>& stream, In&& in, Offsets&& offsets, Out&& out,
                                const Init& init, const Op& op, const F& function, const O& options = {},
                                Site site = Site::here()) {
  detail::reduce_segments_of(stream, site, options.run.schedule, detail::input_view(offsets),
                             detail::TileTable::of(offsets), detail::view_of(out), init, op, function,
                             detail::input_view(in));
}

/// Reduces `function(element of a, element of b)`.
template <RuntimeApi TApi, detail::Input A, detail::Input B, detail::OffsetsInput Offsets, detail::Output Out,
          std::copy_constructible Init, std::copy_constructible Op, std::copy_constructible F,
          detail::AnyOptions O = detail::NoOptions>
void segmented_transform_reduce(const StreamBase<TApi>& stream, A&& a, B&& b, Offsets&& offsets, Out&& out,
                                const Init& init, const Op& op, const F& function, const O& options = {},
                                Site site = Site::here()) {
  detail::reduce_segments_of(stream, site, options.run.schedule, detail::input_view(offsets),
                             detail::TileTable::of(offsets), detail::view_of(out), init, op, function,
                             detail::input_view(a), detail::input_view(b));
}

/// A segmented_for_each that also reduces what `function(segment, element, args...)` returns.
template <RuntimeApi TApi, detail::OffsetsInput Offsets, detail::Output Out, std::copy_constructible Init,
          std::copy_constructible Op, std::copy_constructible F, class... All>
void segmented_transform_reduce(const StreamBase<TApi>& stream, const Indices<1>& elements, Offsets&& offsets,
                                Out&& out, const Init& init, const Op& op, const F& function, All&&... all) {
  const auto bounds = detail::input_view(offsets);
  const auto to = detail::view_of(out);
  const auto run = [&]<class... Args>([[maybe_unused]] const auto& options, Args&... args) {
    if constexpr (detail::takes_segment_and_element<TApi, F, detail::ArgumentOf<Args>...>()) {
      detail::check_segmented_reduce(stream, elements.site, bounds, to);
      detail::reduce_segments(stream, elements.site, options.run.schedule,
                              detail::segment_source(elements, function, args...), bounds,
                              detail::TileTable::of(offsets), to, init, op);
    }
  };
  detail::with_options_first(run, all...);
}

}  // namespace suri
