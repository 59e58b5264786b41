// How a GPU's warp goes through a tile of segments.
#pragma once

#include <suri/algorithm/detail/fold_on_gpu.hpp>
#include <suri/algorithm/detail/segment_tiles.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

/// Segments are cut into runs of up to `RunLength` elements. In each step a lane takes one run: of as many
/// whole segments as fit, or of a long one. The elements of a step are adjacent, so its loads coalesce.
template <int RunLength, int Threads, class Tag>
class SegmentSteps {
 public:
  /// With `only_cut`, it leaves out the segments that lie in one tile.
  template <class Offset>
  SURI_DEVICE SegmentSteps(const GridOrigin& origin, const SegmentTiles<Offset>& tiles, bool only_cut = false)
      : tile{detail::block_index(origin, 0) * warp.count + warp.index} {
    if (tile >= tiles.tiles()) return;
    const Index own_first = tiles.first_segment(tile);
    const Index own_end = tiles.first_segment(tile + 1);
    if (warp.ballot(!tiles.are_valid(warp.lane, warp.size)) != 0) return;
    next_segment_ = own_first;
    end_segment_ = own_end;
    if (only_cut && own_end > own_first)
      next_segment_ = tiles.chunk_of(own_end - 1, tile).count > 1 ? own_end - 1 : own_end;
    if (own_first > 0) start_chunk(tiles.chunk_of(own_first - 1, tile));
  }

  /// Returns false when the tile is done.
  template <class Offset>
  SURI_DEVICE bool next(const SegmentTiles<Offset>& tiles) {
    if (left_ == 0) {
      if (next_segment_ == end_segment_) return false;
      if (take_segments(tiles)) return true;
      start_chunk(tiles.chunk_of(next_segment_++, tile));
    }
    first += count;
    ++step;
    count = suri::min(left_, RunLength * warp.size);
    left_ -= count;
    set_run(0, warp.lane, 0, count);
    return true;
  }

  /// The segment of the step's element `i`.
  [[nodiscard]] SURI_DEVICE Index segment_at(int i) const {
    int before = 0;
    for (int half = search_half_; half > 0; half /= 2) before += ends()[before + half - 1] <= i ? half : 0;
    return segment + before;
  }

  /// Whether the step is the last of its segments or chunk.
  [[nodiscard]] SURI_DEVICE bool is_last() const { return left_ == 0; }

  const GpuWarp warp{Threads};
  const Index tile;
  /// The step's first segment, and its elements.
  Index segment = 0;
  Index first = 0;
  int count = 0;
  /// How many steps of its chunk came before.
  int step = 0;
  /// Whether the segment may have other chunks.
  bool is_long = false;

  /// The lane's run. An empty segment has one empty run, and an idle lane's `number` is at least `count`.
  struct Run {
    int segment;
    int number;
    int count;
    int first;
    int length;
  } run{};

 private:
  SURI_DEVICE int* ends() const {
    return gpu::ThreadBlock::shared<int[Threads], SegmentSteps>() + warp.index * warp.size;
  }

  SURI_DEVICE void start_chunk(const Chunk& chunk) {
    left_ = static_cast<int>(suri::max<Index>(0, chunk.end - chunk.begin));
    segment = chunk.segment;
    first = chunk.begin;
    count = 0;
    step = -1;
    is_long = true;
    search_half_ = 0;
  }

  SURI_DEVICE static int runs_in(int length) {
    return suri::max(1, static_cast<int>(static_cast<unsigned>(length + RunLength - 1) / RunLength));
  }

  SURI_DEVICE void set_run(int of_segment, int number, int segment_first, int segment_length) {
    const int skipped = number * RunLength;
    const int length = suri::min(segment_length, skipped + RunLength) - skipped;
    run = {of_segment, number, runs_in(segment_length), segment_first + skipped, length};
  }

  /// Returns false if the next segment alone is too long.
  template <class Offset>
  SURI_DEVICE bool take_segments(const SegmentTiles<Offset>& tiles) {
    const int most = RunLength * warp.size;
    const auto ahead = static_cast<int>(end_segment_ - next_segment_);
    first = tiles.offset(next_segment_);
    const Index own_end = tiles.offset(next_segment_ + suri::min(warp.lane + 1, ahead));
    const auto end = static_cast<int>(suri::min<Index>(own_end - first, 2 * most));
    const int end_before = warp.shuffle_up(end, 1);
    const int begin = warp.lane > 0 ? end_before : 0;
    // A segment that is longer than the tile is cut, even if it would fit a step.
    const bool is_whole = end - begin <= tiles.span();
    const bool are_single = warp.ballot(end - begin > RunLength) == 0;
    int runs_through = warp.lane + 1;
    if (!are_single) runs_through = warp.inclusive_scan(runs_in(end - begin), Plus{});
    const int taken = suri::popcount(warp.ballot(runs_through <= warp.size && warp.lane < ahead && is_whole));
    if (taken == 0) return false;

    count = warp.shuffle(end, taken - 1);
    search_half_ = taken > 1 ? 1 << (31 - suri::countl_zero(static_cast<unsigned>(taken - 1))) : 0;
    int owner = warp.lane;
    if (are_single) {
      set_run(owner, 0, begin, end - begin);
    } else {
      owner = 0;
      for (int half = search_half_; half > 0; half /= 2)
        owner += warp.shuffle(runs_through, owner + half - 1) <= warp.lane ? half : 0;
      const int bounds = warp.shuffle(end << 16 | begin, owner);
      const int length = (bounds >> 16) - (bounds & 0xffff);
      set_run(owner, warp.lane + runs_in(length) - warp.shuffle(runs_through, owner), bounds & 0xffff,
              length);
    }
    if (owner >= taken) run = {0, 0, 0, 0, 0};
    gpu::ThreadBlock::warp_barrier();
    ends()[warp.lane] = end;
    gpu::ThreadBlock::warp_barrier();
    segment = next_segment_;
    next_segment_ += taken;
    step = 0;
    is_long = false;
    return true;
  }

  Index next_segment_ = 0;
  Index end_segment_ = 0;
  /// The elements of the chunk after this step.
  int left_ = 0;
  /// Where a binary search among the step's segments starts.
  int search_half_ = 0;
};

/// A grid with a warp for each tile.
template <int Threads, class TApi>
GridShape grid_of_tiles(const Enqueuer<TApi>& enqueuer, Index tiles) {
  return detail::linear_grid(suri::divide_up(tiles, Threads / enqueuer.operation().device().warp_size),
                             Threads);
}

}  // namespace suri::detail

#endif
