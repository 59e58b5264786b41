// The rejected elements start where the passing ones end, which is known only when all are tested. So one
// pass keeps the test's answers as bits and counts them, and a second moves the elements. That reads the
// input twice, but neither pass waits for other tiles on a GPU.
#pragma once

#include <suri/algorithm/detail/selection.hpp>

namespace suri::detail {

template <class T, class F, class Sink>
struct Partition {
  using Value = T;

  template <class TApi>
  void enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const;
  template <class TApi>
  void enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const;

  PassingElements<T, F> candidates;
  Index size;
  T* out;
  Sink sink;
};

/// What the CPU's first pass leaves for the second.
struct MarkedTiles {
  [[nodiscard]] MarkWord* marks_of(Index tile) const { return marks + tile * (tile_size / marks_per_word); }

  /// A multiple of `marks_per_word`.
  Index tile_size;
  MarkWord* marks;
  /// How many pass before each tile, and last in all.
  Index* passed;
};

template <class Job>
struct MarkLoop {
  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    for (Index tile = begin; tile < end; ++tile) {
      const Index first = tile * marked.tile_size;
      marked.passed[tile + 1] = detail::mark_passing(
          local.candidates, first, suri::min(marked.tile_size, local.size - first), marked.marks_of(tile));
    }
    if (AtomicRef{*ended}.fetch_add(end - begin, acq_rel) + end - begin < tiles) return;
    *ended = 0;
    marked.passed[0] = 0;
    for (Index tile = 0; tile < tiles; ++tile) marked.passed[tile + 1] += marked.passed[tile];
  }

  Job job;
  MarkedTiles marked;
  Index tiles;
  Index* ended;
};

template <class Job>
struct PartitionLoop {
  [[gnu::flatten]] void operator()(Index begin, Index end) const {
    const Job local = job;
    const Index all_passed = marked.passed[tiles];
    for (Index tile = begin; tile < end; ++tile) {
      const Index first = tile * marked.tile_size;
      const Index before = marked.passed[tile];
      const Index passed = marked.passed[tile + 1] - before;
      const Index rejected = suri::min(marked.tile_size, local.size - first) - passed;
      detail::copy_marked(local.candidates, first, marked.marks_of(tile), passed, local.out + before);
      detail::copy_marked<false>(local.candidates, first, marked.marks_of(tile), rejected,
                                 local.out + all_passed + (first - before));
    }
    if (begin == 0) local.sink(all_passed);
  }

  Job job;
  MarkedTiles marked;
  Index tiles;
};

template <class T, class F, class Sink>
template <class TApi>
void Partition<T, F, Sink>::enqueue_on_cpu(Enqueuer<TApi>& enqueuer) const {
  constexpr Index tile_size = cpu_tile_size(sizeof(T)) / marks_per_word * marks_per_word;
  const Index tiles = suri::max<Index>(1, suri::divide_up(size, tile_size));
  const MarkedTiles marked{tile_size, detail::scratch_for<MarkWord>(enqueuer, size / marks_per_word + 1),
                           detail::scratch_for<Index>(enqueuer, tiles + 1)};
  auto* const ended = detail::scratch_for<Index>(enqueuer, 1, Scratch::zeroed);
  detail::enqueue_loop(enqueuer, tiles, 1, MarkLoop<Partition>{*this, marked, tiles, ended});
  detail::enqueue_loop(enqueuer, tiles, 1, PartitionLoop<Partition>{*this, marked, tiles});
}

#if SURI_DEVICE_COMPILER

/// What a GPU's first pass leaves for the second. Each of its blocks takes a chunk of tiles. There are so few
/// chunks that each block of the second adds up their counts for itself.
struct MarkedChunks {
  static constexpr int most_per_thread = 4;

  Index tiles;
  Index tiles_per_chunk;
  int chunks;
  /// One word for each thread of each tile.
  std::uint64_t* marks;
  /// For each tile, how many pass before it in its chunk.
  Index* passed_before;
  Index* passed_in_chunk;
};

/// Gives the first pass a stage of its own.
template <class Job>
struct MarkPass : Job {};

template <class Job>
SURI_RESIDENT_KERNEL(SelectTiling<Job>::threads, resident_select_tiles<typename Job::Value>)
mark_kernel(const GridOrigin origin, const Job job, const MarkedChunks marked) {
  using Tile = SelectTiling<MarkPass<Job>>;
  wait_for_grid_dependency(origin);
  const Warp<gpu::ThreadBlock> warp{Tile::threads};
  const Index chunk = gpu::block_index();
  const Index end = suri::min((chunk + 1) * marked.tiles_per_chunk, marked.tiles);
  Index passed = 0;
  SURI_NO_UNROLL
  for (Index tile = chunk * marked.tiles_per_chunk; tile < end; ++tile) {
    const auto count = static_cast<int>(suri::min<Index>(job.size - tile * Tile::size, Tile::size));
    Tile::load(job.candidates.in + tile * Tile::size, count);
    const std::uint64_t marks = job.candidates.test_on_device(
        detail::load_aligned<Tile::items>(Tile::inputs() + Tile::own_first()), count - Tile::own_first());
    marked.marks[tile * Tile::threads + gpu::thread_index()] = marks;
    if (gpu::thread_index() == 0) marked.passed_before[tile] = passed;
    passed += detail::count_marks<Tile>(warp, marks).total;
  }
  if (gpu::thread_index() == 0) marked.passed_in_chunk[chunk] = passed;
}

struct PassedCounts {
  SURI_DEVICE PassedCounts operator+(const PassedCounts& other) const {
    return {in_earlier_chunks + other.in_earlier_chunks, in_all + other.in_all};
  }

  Index in_earlier_chunks;
  Index in_all;
};

template <class Job>
SURI_RESIDENT_KERNEL(SelectTiling<Job>::threads, resident_select_tiles<typename Job::Value>)
partition_kernel(const GridOrigin origin, const Job job, const MarkedChunks marked) {
  using T = typename Job::Value;
  using Tile = SelectTiling<Job>;
  wait_for_grid_dependency(origin);
  const Warp<gpu::ThreadBlock> warp{Tile::threads};
  const auto thread = static_cast<int>(gpu::thread_index());
  const Index tile = detail::block_index(origin, 0);
  const auto chunk =
      static_cast<int>(static_cast<unsigned>(tile) / static_cast<unsigned>(marked.tiles_per_chunk));
  const Index first = tile * Tile::size;
  const auto count = static_cast<int>(suri::min<Index>(job.size - first, Tile::size));

  // These loads are in flight together with the tile's.
  const std::uint64_t marks = marked.marks[tile * Tile::threads + thread];
  const Index before_in_chunk = marked.passed_before[tile];
  Index in_chunks[MarkedChunks::most_per_thread];
  SURI_UNROLL
  for (int k = 0; k < MarkedChunks::most_per_thread; ++k) {
    const int other = thread + k * Tile::threads;
    in_chunks[k] = other < marked.chunks ? marked.passed_in_chunk[other] : 0;
  }
  Tile::load(job.candidates.in + first, count);
  PassedCounts counts{};
  SURI_UNROLL
  for (int k = 0; k < MarkedChunks::most_per_thread; ++k)
    counts = counts + PassedCounts{thread + k * Tile::threads < chunk ? in_chunks[k] : 0, in_chunks[k]};
  counts =
      detail::scan_threads(warp, gpu::ThreadBlock::shared<WarpTotals<PassedCounts, Tile::threads>, Job>(),
                           counts, Plus{}, Tile::threads)
          .total;

  const auto items = detail::load_aligned<Tile::items>(Tile::inputs() + Tile::own_first());
  const Scanned<int> passed = detail::count_marks<Tile>(warp, marks);
  // What lies past the end of a short tile counts as rejected, and so stays at the end.
  int next_passed = passed.before;
  int next_rejected = passed.total + Tile::own_first() - passed.before;
  SURI_UNROLL
  for (int i = 0; i < Tile::items; ++i)
    Tile::outputs()[(marks >> i & 1) != 0 ? next_passed++ : next_rejected++] = items[i];

  const Index before = counts.in_earlier_chunks + before_in_chunk;
  Tile::store(job.out + before, passed.total);
  detail::copy_with_block<Towards::global, Tile::threads, Tile::size * sizeof(T)>(
      Tile::outputs() + passed.total, job.out + counts.in_all + (first - before),
      (count - passed.total) * int{sizeof(T)});
  if (tile == 0 && thread == 0) job.sink(counts.in_all);
}

template <class T, class F, class Sink>
template <class TApi>
void Partition<T, F, Sink>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  using Tile = SelectTiling<Partition>;
  const Index tiles = suri::max<Index>(1, suri::divide_up(size, Tile::size));
  const Index most_chunks = suri::min(enqueuer.operation().device().compute_units * resident_select_tiles<T>,
                                      Tile::threads * MarkedChunks::most_per_thread);
  const Index tiles_per_chunk = suri::divide_up(tiles, most_chunks);
  const Index chunks = suri::divide_up(tiles, tiles_per_chunk);
  Index* const counts = detail::scratch_for<Index>(enqueuer, tiles + chunks);
  const MarkedChunks marked{tiles,
                            tiles_per_chunk,
                            static_cast<int>(chunks),
                            detail::scratch_for<std::uint64_t>(enqueuer, tiles * Tile::threads),
                            counts,
                            counts + tiles};
  detail::enqueue_kernel(enqueuer, mark_kernel<Partition>, detail::linear_grid(chunks, Tile::threads),
                         Overlap::in_graphs, *this, marked);
  detail::enqueue_kernel(enqueuer, partition_kernel<Partition>, detail::linear_grid(tiles, Tile::threads),
                         Overlap::within_call, *this, marked);
}

#endif

}  // namespace suri::detail
