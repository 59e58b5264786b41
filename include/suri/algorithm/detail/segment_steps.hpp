// How a GPU's warp goes through a tile of segments.
#pragma once

#include <suri/algorithm/detail/fold_on_gpu.hpp>
#include <suri/algorithm/detail/segment_tiles.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

/// Segments are cut into runs of up to `RunLength` elements. In each step a lane takes one run: of as many
/// whole segments as fit, or of a long one. The elements of a step are adjacent, so its loads coalesce.
template <int RunLength, int Threads, class Offset, class Tag>
class SegmentSteps {
 public:
  /// A tile has up to 2^14 elements. With `only_cut`, the segments that lie in one tile are left out.
  SURI_DEVICE SegmentSteps(const GridOrigin& origin, const SegmentTiles<Offset>& tiles, bool only_cut = false)
      : tiles_{tiles}, origin_{origin} {
    if (tile() >= tiles.tiles()) return;
    segment = tiles.first_segment(tile());
    const auto own = static_cast<int>(tiles.first_segment(tile() + 1) - segment);
    if (warp.ballot(!tiles.are_valid(warp.lane, warp.size)) != 0) return;
    ahead_ = own;
    if (only_cut) ahead_ = tiles.cut_at(tile(), 1).count > 0 ? 1 : 0;
    taken_ = own - ahead_;
    load_offsets();
    if (segment == 0) return;
    const Chunk chunk = tiles.chunk_of(--segment, tile());
    ++taken_;
    cut_side = 0;
    start_chunk(chunk.begin, static_cast<int>(suri::max<Index>(0, chunk.end - chunk.begin)));
  }

  [[nodiscard]] SURI_DEVICE bool has_work() const { return left_ > 0 || ahead_ > 0; }

  /// Returns false when the tile is done.
  SURI_DEVICE bool next() {
    if (left_ == 0) {
      if (ahead_ == 0) return false;
      take_segments();
    }
    load_offsets();
    if (left_ > 0) {
      first += count;
      ++step;
      count = suri::min(left_, RunLength * warp.size);
      left_ -= count;
      set_run(0, warp.lane, 0, count);
    }
    return true;
  }

  /// If the tile's segments are tiny on average, takes `Rounds` of them for each lane at a time, until it
  /// meets one of more than a run. `visit(segment, first, begins, lengths)` gets the first segment and
  /// element of all lanes, and where the lane's own begin among those elements. A length of -1 stands for no
  /// segment.
  template <int Rounds, class Visit>
  SURI_DEVICE void take_tiny_segments(const Visit& visit) {
    constexpr int most_on_average = 3;
    if (ahead_ * (segment_weight + most_on_average) < tiles_.span()) return;
    SURI_NO_UNROLL
    while (ahead_ > 0) {
      const Offset* offsets = tiles_.offsets() + (segment + taken_);
      const Offset start = offsets[0];
      int begins[static_cast<std::size_t>(Rounds)];
      int lengths[static_cast<std::size_t>(Rounds)];
      bool is_too_long = false;
      SURI_UNROLL
      for (int k = 0; k < Rounds; ++k) {
        const int number = k * warp.size + warp.lane;
        const Offset* own = offsets + suri::min(number, ahead_ - 1);
        is_too_long |= own[1] - own[0] > RunLength;
        begins[k] = static_cast<int>(own[0] - start);
        lengths[k] = number < ahead_ ? static_cast<int>(own[1] - own[0]) : -1;
      }
      if (warp.ballot(is_too_long) != 0) break;
      visit(segment + taken_, static_cast<Index>(start), begins, lengths);
      const int done = suri::min(ahead_, Rounds * warp.size);
      taken_ += done;
      ahead_ -= done;
    }
    load_offsets();
  }

  /// Call it in each step before `segment_at`.
  SURI_DEVICE void share_ends() const {
    gpu::ThreadBlock::warp_barrier();
    words()[warp.lane] = end_;
    gpu::ThreadBlock::warp_barrier();
  }

  /// The segment of the step's element `i`.
  [[nodiscard]] SURI_DEVICE Index segment_at(int i) const {
    int before = 0;
    if (is_long()) return segment;
    SURI_UNROLL
    for (int half = warp.size / 2; half > 0; half /= 2) before += words()[before + half - 1] <= i ? half : 0;
    return segment + before;
  }

  [[nodiscard]] SURI_DEVICE Index tile() const {
    return detail::block_index(origin_, 0) * warp.count + warp.index;
  }
  /// Whether the step is one of a single long segment or chunk.
  [[nodiscard]] SURI_DEVICE bool is_long() const { return step >= 0; }
  /// Whether the lane's run is the last of its segment or chunk.
  [[nodiscard]] SURI_DEVICE bool has_last_run() const { return left_ == 0 && run.number == run.count - 1; }

  const GpuWarp warp{Threads};
  /// The step's first segment, and its elements.
  Index segment = 0;
  Index first = 0;
  int count = 0;
  /// How many steps of its chunk came before, or -1.
  int step = -1;
  /// As for `SegmentTiles::cut_at`, or -1 if the step's segments are not cut.
  int cut_side = -1;

  /// The lane's run. An empty segment has one empty run. An idle lane's is all zeros.
  struct Run {
    int segment;
    int number;
    int count;
    int first;
    int length;
  } run{};

 private:
  [[nodiscard]] SURI_DEVICE int* words() const {
    return gpu::ThreadBlock::shared<int[Threads], SegmentSteps>() + warp.index * warp.size;
  }

  /// A step ahead, so that they arrive with that step's elements.
  SURI_DEVICE void load_offsets() {
    const Offset* next = tiles_.offsets() + (segment + taken_);
    next_first_ = next[0];
    next_end_ = next[suri::min(warp.lane + 1, ahead_)];
  }

  SURI_DEVICE void start_chunk(Index begin, int length) {
    first = begin;
    left_ = length;
    count = 0;
  }

  SURI_DEVICE static int runs_in(int length) {
    return suri::max(1, static_cast<int>(static_cast<unsigned>(length + RunLength - 1) / RunLength));
  }

  SURI_DEVICE void set_run(int of_segment, int number, int segment_first, int segment_length) {
    const int skipped = number * RunLength;
    const int length = suri::min(segment_length, skipped + RunLength) - skipped;
    run = {of_segment, number, runs_in(segment_length), segment_first + skipped, length};
    if (number >= run.count) run = {};
  }

  /// Takes the segments of one step, or starts a chunk if the first alone is too long.
  SURI_DEVICE void take_segments() {
    using Wide = std::make_unsigned_t<decltype(Offset{} + 0)>;
    const auto span = static_cast<int>(tiles_.span());
    segment += taken_;
    first = static_cast<Index>(next_first_);
    step = -1;
    end_ = static_cast<int>(suri::min<Wide>(static_cast<Wide>(next_end_ - next_first_), 1 << 20));
    const int end_before = warp.shuffle_up(end_, 1);
    const int begin = warp.lane > 0 ? end_before : 0;
    const int length = end_ - begin;
    const bool are_single = warp.ballot(length > RunLength) == 0;
    int runs_through = warp.lane + 1;
    if (!are_single) {
      runs_through = runs_in(length);
      SURI_UNROLL
      for (int by = 1; by < warp.size; by *= 2) {
        const int before = warp.shuffle_up(runs_through, by);
        if (warp.lane >= by) runs_through += before;
      }
    }
    // A segment that is longer than the tile is cut, even if it would fit a step.
    const bool fits = runs_through <= warp.size && warp.lane < ahead_ && length <= span;
    const int fitting = suri::popcount(warp.ballot(fits));
    taken_ = suri::max(fitting, 1);
    ahead_ -= taken_;
    count = warp.shuffle(end_, taken_ - 1);
    cut_side = count > span ? 1 : -1;
    if (fitting == 0) return start_chunk(first, suri::min(count, span));
    if (are_single) {
      run = fits ? Run{warp.lane, 0, 1, begin, length} : Run{};
    } else {
      spread_runs(fits, runs_through - runs_in(length), begin, length);
    }
  }

  /// Each segment's lane writes to the lane of its first run, which those of the other runs then ask.
  SURI_DEVICE void spread_runs(bool fits, int first_run, int begin, int length) {
    gpu::ThreadBlock::warp_barrier();
    words()[warp.lane] = -1;
    gpu::ThreadBlock::warp_barrier();
    if (fits) words()[first_run] = warp.lane << 24 | begin << 12 | length;
    gpu::ThreadBlock::warp_barrier();
    const int own = words()[warp.lane];
    const int head = 63 - suri::countl_zero(warp.ballot(own >= 0) & ((std::uint64_t{2} << warp.lane) - 1));
    const int word = warp.shuffle(own, head);
    set_run(word >> 24, warp.lane - head, word >> 12 & 0xfff, word & 0xfff);
  }

  const SegmentTiles<Offset>& tiles_;
  const GridOrigin& origin_;
  /// The segments of this step, and the tile's after them.
  int taken_ = 0;
  int ahead_ = 0;
  /// The elements of the chunk after this step.
  int left_ = 0;
  /// Where the lane's segment ends among the step's elements.
  int end_ = 0;
  Offset next_first_{};
  Offset next_end_{};
};

/// A grid with a warp for each tile.
template <int Threads, class TApi>
GridShape grid_of_tiles(const Enqueuer<TApi>& enqueuer, Index tiles) {
  return detail::linear_grid(suri::divide_up(tiles, Threads / enqueuer.operation().device().warp_size),
                             Threads);
}

}  // namespace suri::detail

#endif
