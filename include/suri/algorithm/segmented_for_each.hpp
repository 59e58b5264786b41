#pragma once

#include <suri/algorithm/detail/segment_source.hpp>
#include <suri/algorithm/detail/segment_steps.hpp>
#include <suri/kernel/detail/widest_vectors.hpp>

namespace suri {
namespace detail {

template <class Offset, class Call>
struct SegmentLoop {
  void operator()(Index begin, Index end) const {
    if (!tiles.are_valid()) return;
    detail::with_widest_vectors([&]() SURI_INLINE_LAMBDA { run_tiles(begin, end); },
                                detail::widest_for_rows_of(mean_length));
  }

  SURI_INLINE void run_tiles(Index tile, Index end_tile) const {
    const Call local = call;
    const auto run = [&](Index segment, Index begin, Index end) SURI_INLINE_LAMBDA {
      SURI_INDEPENDENT_LOOP
      for (Index element = begin; element < end; ++element)
        OnHost::call_at(local, Extents<2>{segment, element});
    };
    for (; tile < end_tile; ++tile)
      tiles.visit(tile, run, [&](const Chunk& chunk) { run(chunk.segment, chunk.begin, chunk.end); });
  }

  SegmentTiles<Offset> tiles;
  Call call;
  Index mean_length;
};

inline constexpr int segment_loop_threads = 128;

#if SURI_DEVICE_COMPILER

template <class Offset, class Call>
SURI_KERNEL(segment_loop_threads)
segment_loop_kernel(const GridOrigin origin, const SegmentTiles<Offset> tiles, const Call call) {
  detail::wait_for_grid_dependency(origin);
  for (SegmentSteps<16, segment_loop_threads, Offset, SegmentLoop<Offset, Call>> steps{origin, tiles};
       steps.next();) {
    steps.share_ends();
    SURI_NO_UNROLL
    for (int i = steps.warp.lane; i < steps.count; i += steps.warp.size)
      OnDevice::call_at(call, Extents<2>{steps.segment_at(i), steps.first + i});
  }
}

#endif

template <class TApi, class Offset, class Call>
void enqueue_segment_loop(Enqueuer<TApi>& enqueuer, const View<const Offset>& offsets,
                          const TileTable& prepared, const SegmentSource<Call>& source) {
  const Index least_span = TApi::is_gpu ? enqueuer.operation().device().warp_size : 1;
  const auto tiles = detail::balanced_tiles(enqueuer, offsets, prepared, source.size, least_span, 2048);
  tiles.enqueue(enqueuer);
  if constexpr (TApi::is_gpu) {
#if SURI_DEVICE_COMPILER
    detail::enqueue_kernel(enqueuer, segment_loop_kernel<Offset, Call>,
                           detail::grid_of_tiles<segment_loop_threads>(enqueuer, tiles.tiles()),
                           Overlap::within_call, tiles, source.call);
#endif
  } else {
    detail::enqueue_loop(enqueuer, tiles.tiles(), 1,
                         SegmentLoop<Offset, Call>{tiles, source.call, source.size / offsets.size()});
  }
}

}  // namespace detail

/// Calls `function(segment, element, args...)` for each element from `offsets[segment]` up to
/// `offsets[segment + 1]`, in any order and at the same time. No offset may be past the end of `elements`.
template <RuntimeApi TApi, detail::OffsetsInput Offsets, std::copy_constructible F, class... All>
void segmented_for_each(const StreamBase<TApi>& stream, const Indices<1>& elements, Offsets&& offsets,
                        const F& function, All&&... all) {
  const auto view = detail::input_view(offsets);
  const auto prepared = detail::TileTable::of(offsets);
  const auto run = [&]<class... Args>([[maybe_unused]] const auto& options, Args&... args) {
    if constexpr (detail::takes_segment_and_element<TApi, F, detail::ArgumentOf<Args>...>()) {
      detail::check_operands(stream, "segmented_for_each", elements.site, [] {}, view);
      detail::Packed packed{stream, view, elements.site};
      const auto bounds = packed.flat();
      detail::Submission submission{stream, "segmented_for_each", elements.site, options.run.schedule};
      auto source = detail::segment_source(elements, function, args...);
      if (bounds.empty()) return;
      submission.submit(detail::JobOf{[&](auto& enqueuer) {
                          detail::enqueue_segment_loop(enqueuer, bounds, prepared, source);
                        }},
                        source.call.launched_parts().list, bounds, prepared);
    }
  };
  detail::with_options_first(run, all...);
}

}  // namespace suri
