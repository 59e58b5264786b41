// Checks the offsets of segments, and cuts their merge path into tiles of equal work.
//
// On that path segment s begins at segment_weight * s + offsets[s].
#pragma once

#include <bit>
#include <suri/algorithm/detail/input_check.hpp>
#include <suri/algorithm/detail/operands.hpp>
#include <suri/algorithm/detail/partition_point.hpp>

namespace suri::detail {

template <class T>
concept OffsetsInput = Input<T> && Integer<ValueOf<T>>;

/// The number of segments. No offsets at all count as none.
template <class Offsets>
Index segments_of(const Offsets& offsets) {
  return suri::max<Index>(0, offsets.size() - 1);
}

/// The elements of a segment that one tile works on. A segment longer than a tile is cut into chunks of that
/// length, counted from its own start, and these fall to consecutive tiles.
struct Chunk {
  Index segment;
  Index begin;
  Index end;
  Index number;
  /// How many chunks the segment has.
  Index count;
};

/// A segment costs about as much as this many elements.
inline constexpr int segment_weight = 4;

/// The tiles cover all the elements, whatever the offsets are.
inline void require_segment_elements(Index elements) {
  if (elements < 0 || elements > Index{1} << 40)
    detail::fail(ErrorKind::invalid_argument, "segments have from 0 to 2^40 elements, not %ld", elements);
}

/// What the check of a PreparedOffsets has left. Plain offsets have one with no words.
struct TileTable {
  template <class Offsets>
  static TileTable of(const Offsets& offsets) {
    if constexpr (requires { offsets.tile_table(Key{}); }) {
      return offsets.tile_table(Key{});
    } else {
      return {};
    }
  }

  /// A table also serves tiles that are a multiple of its own.
  [[nodiscard]] bool serves(Index wanted_elements, Index wanted_span) const {
    return !words.empty() && elements == wanted_elements && span <= wanted_span;
  }

  void declare(Operation& operation) const {
    if (!words.empty()) operation.uses(Access::handle(words));
  }

  struct Key {};

  View<const Index> words;
  Index elements = 0;
  Index span = 0;
};

template <class Offset>
class SegmentTiles {
 public:
  /// There must be an offset. `span`, the length of a tile, is a power of two. `table` has `table_words`.
  SegmentTiles(const View<const Offset>& offsets, Index elements, Index span, Index* table)
      : offsets_{offsets.data()},
        segments_{detail::segments_of(offsets)},
        elements_{elements},
        span_bits_{bits_of(span)},
        tiles_{table_words(offsets, elements, span) - verdict_words - 1},
        table_{table},
        table_tiles_{tiles_} {}

  /// Takes scratch memory for the table, unless the prepared one serves.
  template <class TApi>
  SegmentTiles(Enqueuer<TApi>& enqueuer, const View<const Offset>& offsets, const TileTable& prepared,
               Index elements, Index span)
      : SegmentTiles{offsets, elements, span, nullptr} {
    is_prepared_ = prepared.serves(elements, span);
    if (is_prepared_) {
      table_ = const_cast<Index*>(prepared.words.data());
      table_tiles_ = prepared.words.size() - verdict_words - 1;
      table_shift_ = span_bits_ - bits_of(prepared.span);
    } else {
      table_ = detail::scratch_for<Index>(enqueuer, table_words(offsets, elements, span));
    }
  }

  static Index table_words(const View<const Offset>& offsets, Index elements, Index span) {
    const Index path = segment_weight * detail::segments_of(offsets) + elements;
    return verdict_words + suri::max<Index>(1, suri::divide_up(path, span)) + 1;
  }

  /// Enqueues the check and the cut, if they are not prepared. Kernels that come after it may use the other
  /// members.
  template <class TApi>
  void enqueue(Enqueuer<TApi>& enqueuer) const;

  /// If not, the stream's next wait throws, and kernels must use neither the offsets nor the tiles. Several
  /// threads may share the question, and then vote.
  [[nodiscard]] SURI_FN SURI_INLINE bool are_valid(int thread = 0, int threads = 1) const {
    Index bad = 0;
    for (int word = thread; word < verdict_words; word += threads) bad |= table_[word];
    return bad == 0;
  }

  [[nodiscard]] SURI_FN Index tiles() const { return tiles_; }
  [[nodiscard]] SURI_FN const Offset* offsets() const { return offsets_; }
  [[nodiscard]] SURI_FN Index span() const { return Index{1} << span_bits_; }
  [[nodiscard]] SURI_FN SURI_INLINE Index offset(Index segment) const {
    return static_cast<Index>(offsets_[segment]);
  }

  /// The first segment that begins in this tile or a later one. `tile` may be `tiles()`.
  [[nodiscard]] SURI_FN SURI_INLINE Index first_segment(Index tile) const {
    return table_[verdict_words + suri::min(tile << table_shift_, table_tiles_)];
  }

  /// The part of a segment that falls to a tile at or after its start. Past its last chunk, `number` is at
  /// least `count`.
  [[nodiscard]] SURI_FN SURI_INLINE Chunk chunk_of(Index segment, Index tile) const {
    const Index begin = offset(segment);
    const Index end = offset(segment + 1);
    const Index number = tile - ((segment_weight * segment + begin) >> span_bits_);
    const Index first = begin + (number << span_bits_);
    return {segment, first, suri::min(first + span(), end), number,
            suri::max<Index>(1, (end - begin + span() - 1) >> span_bits_)};
  }

  /// The chunk of a cut segment at the start of a tile, for side 0, or at its end. If there is none, its
  /// count is 0.
  [[nodiscard]] SURI_FN SURI_INLINE Chunk cut_at(Index tile, int side) const {
    const Index segment = first_segment(tile + side) - 1;
    if (segment < (side == 0 ? 0 : first_segment(tile))) return {};
    const Chunk chunk = chunk_of(segment, tile);
    return chunk.count > 1 && chunk.number < chunk.count ? chunk : Chunk{};
  }

  /// Calls `whole(segment, begin, end)` or `cut(chunk)` for each part of a tile, in order.
  template <class Whole, class Cut>
  SURI_INLINE void visit(Index tile, const Whole& whole, const Cut& cut) const {
    for (int side = 0; side < 2; ++side) {
      const Chunk chunk = cut_at(tile, side);
      const Index end = side == 0 ? 0 : first_segment(tile + 1) - (chunk.count > 0 ? 1 : 0);
      for (Index segment = first_segment(tile); segment < end; ++segment)
        whole(segment, offset(segment), offset(segment + 1));
      if (chunk.count > 0) cut(chunk);
    }
  }

 private:
  template <class>
  friend class OffsetsCheck;

  /// Each part of the check leaves a byte, so nothing has to be cleared first.
  static constexpr int most_parts = 256;
  static constexpr int verdict_words = most_parts / 8;

  static int bits_of(Index span) { return suri::countr_zero(static_cast<std::uint64_t>(span)); }

  const Offset* offsets_;
  Index segments_;
  Index elements_;
  int span_bits_;
  Index tiles_;
  /// The verdicts, and then each tile's first segment.
  Index* table_;
  Index table_tiles_;
  /// A tile is 2^table_shift_ of the table's.
  int table_shift_ = 0;
  bool is_prepared_ = false;
};

/// The length of tiles that give each of a device's threads or warps some. Its bounds are powers of two.
template <class TApi, class Offsets>
Index balanced_span(int compute_units, const Offsets& offsets, Index elements, Index least, Index most) {
  const Index wanted = Index{compute_units} * (TApi::is_gpu ? 64 : 16);
  const Index span = (segment_weight * detail::segments_of(offsets) + elements) / wanted;
  return suri::clamp(static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(span))), least, most);
}

template <class TApi, class Offset>
SegmentTiles<Offset> balanced_tiles(Enqueuer<TApi>& enqueuer, const View<const Offset>& offsets,
                                    const TileTable& prepared, Index elements, Index least_span,
                                    Index most_span) {
  return {enqueuer, offsets, prepared, elements,
          detail::balanced_span<TApi>(enqueuer.operation().device().compute_units, offsets, elements,
                                      least_span, most_span)};
}

/// A part of it checks a range of segments, and finds the first segments of the tiles that begin there. The
/// members that take a thread and a count of threads do that thread's share.
template <class Offset>
class OffsetsCheck {
  using Tiles = SegmentTiles<Offset>;

 public:
  template <class TApi>
  OffsetsCheck(Enqueuer<TApi>& enqueuer, const Tiles& tiles, Index least_part)
      : tiles_{tiles},
        check_{enqueuer},
        part_size_{suri::max(least_part, suri::divide_up(tiles.segments_, Tiles::most_parts))},
        parts_{suri::max<Index>(1, suri::divide_up(tiles.segments_, part_size_))} {}

  [[nodiscard]] Index parts() const { return parts_; }

  [[nodiscard]] SURI_FN SURI_INLINE bool has_fault(Index part, int thread, int threads) const {
    const Offset* offsets = tiles_.offsets_;
    const Index end = end_of(part);
    // Offsets that do not fall are in range if the outer two are.
    Offset faults = thread == 0 && (is_outside(part * part_size_) || is_outside(end)) ? 1 : 0;
    SURI_UNROLL_BY(8)
    for (Index i = part * part_size_ + thread; i < end; i += threads)
      faults = static_cast<Offset>(faults | static_cast<Offset>(offsets[i + 1] < offsets[i]));
    return faults != 0;
  }

  SURI_FN SURI_INLINE void finish(Index part, bool is_bad, int thread, int threads) const {
    for (Index byte = part + thread * parts_; byte < Tiles::most_parts; byte += threads * parts_)
      reinterpret_cast<unsigned char*>(tiles_.table_)[byte] = is_bad ? 1 : 0;
    if (is_bad) return thread == 0 ? report(part) : void();
    const auto tile_after = [&](Index segment) { return (position_of(segment) >> tiles_.span_bits_) + 1; };
    const Index end = end_of(part);
    const Index end_tile = part == parts_ - 1 ? tiles_.tiles_ + 1 : tile_after(end);
    Index segment = part * part_size_;
    for (Index tile = (part == 0 ? 0 : tile_after(segment)) + thread; tile < end_tile; tile += threads) {
      // Each segment takes a place on the path, which bounds the search.
      const Index wanted = tile << tiles_.span_bits_;
      const Index last = suri::min(end, segment + (wanted - position_of(segment)));
      segment = detail::partition_point(segment, last, [&](Index i) { return position_of(i) < wanted; });
      // Beside bad offsets, two parts may write the same entry.
      AtomicRef{tiles_.table_[Tiles::verdict_words + tile]}.store(segment, relaxed);
    }
  }

 private:
  [[nodiscard]] SURI_FN Index end_of(Index part) const {
    return suri::min((part + 1) * part_size_, tiles_.segments_);
  }
  [[nodiscard]] SURI_FN Index position_of(Index segment) const {
    return segment_weight * segment + tiles_.offset(segment);
  }
  [[nodiscard]] SURI_FN bool is_outside(Index i) const {
    return tiles_.offset(i) < 0 || tiles_.offset(i) > tiles_.elements_;
  }

  SURI_FN void report(Index part) const {
    Index i = part * part_size_;
    while (!is_outside(i) && (i == 0 || tiles_.offsets_[i - 1] <= tiles_.offsets_[i])) ++i;
    const bool is_negative = std::is_signed_v<Offset> && tiles_.offset(i) < 0;
    check_.fail(i, is_negative     ? InputFault::negative_offset
                   : is_outside(i) ? InputFault::offset_past_end
                                   : InputFault::falling_offset);
  }

  Tiles tiles_;
  InputCheck check_;
  Index part_size_;
  Index parts_;
};

#if SURI_DEVICE_COMPILER

inline constexpr int offsets_check_threads = 1024;

template <class Offset>
SURI_KERNEL(offsets_check_threads)
offsets_check_kernel(const GridOrigin origin, const OffsetsCheck<Offset> check) {
  detail::wait_for_grid_dependency(origin);
  bool& is_bad = gpu::ThreadBlock::shared<bool, OffsetsCheck<Offset>>();
  const int thread = gpu::ThreadBlock::thread();
  const auto threads = static_cast<int>(gpu::thread_count());
  if (thread == 0) is_bad = false;
  gpu::ThreadBlock::barrier();
  if (check.has_fault(gpu::block_index(), thread, threads)) is_bad = true;
  gpu::ThreadBlock::barrier();
  check.finish(gpu::block_index(), is_bad, thread, threads);
}

#endif

template <class Offset>
template <class TApi>
void SegmentTiles<Offset>::enqueue(Enqueuer<TApi>& enqueuer) const {
  if (is_prepared_) return;
  if constexpr (TApi::is_gpu) {
#if SURI_DEVICE_COMPILER
    const OffsetsCheck<Offset> check{enqueuer, *this, 16};
    const Index threads = suri::max(segments_, tiles_) > 256 * check.parts() ? offsets_check_threads : 256;
    detail::enqueue_kernel(enqueuer, offsets_check_kernel<Offset>,
                           detail::linear_grid(check.parts(), static_cast<unsigned>(threads)),
                           Overlap::within_call, check);
#endif
  } else {
    const OffsetsCheck<Offset> check{enqueuer, *this, 1 << 14};
    detail::enqueue_loop(enqueuer, check.parts(), 1, [check](Index part, Index end) {
      for (; part < end; ++part) check.finish(part, check.has_fault(part, 0, 1), 0, 1);
    });
  }
}

}  // namespace suri::detail
