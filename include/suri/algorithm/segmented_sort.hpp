// Stable sorts in place of each segment: the elements from offsets[s] to offsets[s + 1].
#pragma once

#include <bit>
#include <suri/algorithm/detail/segmented_merge_sort.hpp>
#include <suri/algorithm/sort.hpp>

namespace suri {
namespace detail {

/// `Value` is void where there are only keys.
template <class Key, class Value, class Offset, class Less>
struct SegmentedSort {
  template <class TApi>
    requires SortsAsNumber<Key, Less>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
    const SegmentTiles<Offset> path{enqueuer, offsets, prepared, size, span(enqueuer, 256)};
    const NumberSortLoops loops{enqueuer, detail::number_arrays<Less>(data.keys, data.values, size)};
    path.enqueue(enqueuer);
    loops.sort_segments(path);
  }

  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
    const SegmentTiles<Offset> path{enqueuer, offsets, prepared, size, span(enqueuer, 256)};
    // Values are sorted together with their keys, in the scratch memory.
    using Item = std::conditional_t<std::is_void_v<Value>, Key, KeyAndValue<Key, Value>>;
    Item* scratch = detail::scratch_for<Item>(enqueuer, std::is_void_v<Value> ? size : 2 * size);
    path.enqueue(enqueuer);
    detail::enqueue_loop(enqueuer, path.tiles(), 1, [job = *this, path, scratch](Index begin, Index end) {
      if (!path.are_valid()) return;
      for (Index segment = path.first_segment(begin); segment < path.first_segment(end); ++segment)
        job.sort_on_cpu(path.offset(segment), path.offset(segment + 1), scratch);
    });
  }

  template <class Item>
  void sort_on_cpu(Index begin, Index end, Item* scratch) const {
    const auto count = static_cast<std::size_t>(end - begin);
    if (count < 2) return;
    if constexpr (std::is_void_v<Value>) {
      cpu::stable_sort(data.keys + begin, scratch + begin, count, less);
    } else {
      for (Index i = begin; i < end; ++i) scratch[i] = {data.keys[i], data.values[i]};
      cpu::stable_sort(scratch + begin, scratch + size + begin, count,
                       [&](const Item& a, const Item& b) { return less(a.key, b.key); });
      for (Index i = begin; i < end; ++i) {
        data.keys[i] = scratch[i].key;
        data.values[i] = scratch[i].value;
      }
    }
  }

  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  /// How much of the merge path a block or a CPU's task takes: two batches, unless that leaves the device
  /// idle.
  template <class TApi>
  [[nodiscard]] Index span(const Enqueuer<TApi>& enqueuer, Index least) const {
    const Index share =
        (detail::segments_of(offsets) + size) / (4 * Index{enqueuer.operation().device().compute_units});
    return static_cast<Index>(
        std::bit_floor(static_cast<std::uint64_t>(suri::clamp<Index>(share, least, 8192))));
  }

  SortArrays<Key, Value> data;
  Index size;
  View<const Offset> offsets;
  TileTable prepared;
  Less less;
};

#if SURI_DEVICE_COMPILER

template <class Key, class Value, class Offset, class Less>
template <class TApi>
void SegmentedSort<Key, Value, Offset, Less>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  using Job = SegmentSort<Key, Value, Less>;
  const SegmentTiles<Offset> path{enqueuer, offsets, prepared, size, span(enqueuer, 1024)};
  const Index long_tiles = Job::most_long_tiles(size);
  const Job job{data,
                detail::spare_arrays<Key, Value>(enqueuer, suri::max<Index>(size, 1)),
                detail::scratch_for<LongTile>(enqueuer, long_tiles + 1),
                detail::scratch_for<TileState>(enqueuer, long_tiles + 1),
                detail::scratch_for<LongTileCounters>(enqueuer, 1, Scratch::zeroed),
                less};
  path.enqueue(enqueuer);
  const ResidentLaunch<TApi> enqueue{enqueuer};
  enqueue(Grid<1, Job::ShortTile::threads>{path.tiles()}, SortShortSegments<Job, Offset>{job, path});
  if (size > Job::ShortTile::size) {
    const Index resident = blocks_that_fit<Job::Tile::threads, SortLongSegments<Job>> *
                           Index{enqueuer.operation().device().compute_units};
    enqueue(Grid<1, Job::Tile::threads>{suri::min(long_tiles, resident)}, SortLongSegments<Job>{job});
  }
}

#endif

template <class TApi, class Key, class Value, class Offset, class Less, class... Views>
void run_segmented_sort(const StreamBase<TApi>& stream, const char* name, Site site, Schedule schedule,
                        View<Key> keys, Value* values, View<const Offset> offsets, const TileTable& prepared,
                        const Less& less, const Views&... views) {
  if constexpr (detail::can_sort<TApi, Key, Less>()) {
    Submission submission{stream, name, site, schedule};
    if (offsets.empty()) return;
    submission.submit(
        SegmentedSort<Key, Value, Offset, Less>{{keys.data(), values}, keys.size(), offsets, prepared, less},
        keys, offsets, prepared, views..., detail::bind(less).parts().list);
  }
}

}  // namespace detail

/// Takes n + 1 offsets for n segments. Keys before the first offset and from the last on stay as they are.
template <RuntimeApi TApi, detail::Output Keys, detail::OffsetsInput Offsets,
          std::copy_constructible Less = detail::Ascending, detail::AnyOptions O = detail::NoOptions>
void segmented_sort(const StreamBase<TApi>& stream, Keys&& keys, Offsets&& offsets, const Less& less = {},
                    const O& options = {}, Site site = Site::here()) {
  using detail::Access;
  const auto key_view = detail::view_of(keys);
  const auto offset_view = detail::input_view(offsets);
  const auto check = [&] {
    detail::require_apart(Access::handle(offset_view), Access::handle(key_view), false);
  };
  detail::check_operands(stream, "segmented_sort", site, check, key_view, offset_view);
  detail::Packed packed_keys{stream, key_view, site};
  detail::Packed packed_offsets{stream, offset_view, site};
  detail::run_segmented_sort(stream, "segmented_sort", site,
                             detail::options_among(less, options).run.schedule, packed_keys.flat(),
                             static_cast<void*>(nullptr), packed_offsets.flat(),
                             detail::TileTable::of(offsets), detail::order_for<detail::ValueOf<Keys>>(less));
  packed_keys.write_back();
}

/// Moves each value as its key moves.
template <RuntimeApi TApi, detail::Output Keys, detail::Output Values, detail::OffsetsInput Offsets,
          std::copy_constructible Less = detail::Ascending, detail::AnyOptions O = detail::NoOptions>
void segmented_sort_by_key(const StreamBase<TApi>& stream, Keys&& keys, Values&& values, Offsets&& offsets,
                           const Less& less = {}, const O& options = {}, Site site = Site::here()) {
  using detail::Access;
  const auto key_view = detail::view_of(keys);
  const auto value_view = detail::view_of(values);
  const auto offset_view = detail::input_view(offsets);
  const auto check = [&] {
    detail::require_values_for(key_view, value_view);
    detail::require_apart(Access::handle(offset_view), Access::handle(key_view), false);
    detail::require_apart(Access::handle(offset_view), Access::handle(value_view), false);
  };
  detail::check_operands(stream, "segmented_sort_by_key", site, check, key_view, value_view, offset_view);
  detail::Packed packed_keys{stream, key_view, site};
  detail::Packed packed_values{stream, value_view, site};
  detail::Packed packed_offsets{stream, offset_view, site};
  const auto flat_values = packed_values.flat();
  detail::run_segmented_sort(stream, "segmented_sort_by_key", site,
                             detail::options_among(less, options).run.schedule, packed_keys.flat(),
                             flat_values.data(), packed_offsets.flat(), detail::TileTable::of(offsets),
                             detail::order_for<detail::ValueOf<Keys>>(less), flat_values);
  packed_keys.write_back();
  packed_values.write_back();
}

}  // namespace suri
