// A radix sort, whose passes each count the digits of each tile, scan the counts, and move the items. The
// vendors' sorts would need the positions in memory first, another look at the keys to check them, and always
// a search for the offsets.
#pragma once

#include <suri/algorithm/detail/digit_tile.hpp>
#include <suri/algorithm/detail/partition_point.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

inline constexpr int resident_digit_tiles = 3;

/// How many items with each digit come before each tile. Consecutive tiles form a chunk, which one block
/// counts.
struct DigitCounts {
  /// The counts of the chunk, and after the scan those of all earlier ones. Chunk number `chunks` has the
  /// totals.
  [[nodiscard]] SURI_DEVICE Index& before_chunk(Index chunk, int digit) const {
    return of_chunks[chunk * digits + digit];
  }
  [[nodiscard]] SURI_DEVICE unsigned& earlier_in_chunk(Index tile, int digit) const {
    return of_tiles[tile * digits + digit];
  }

  Index tiles;
  /// A chunk has 2 to this power of tiles.
  int chunk_bits;
  Index chunks;
  int digits;
  /// Null if there is one tile, which counts for itself.
  Index* of_chunks = nullptr;
  unsigned* of_tiles = nullptr;
};

/// A block for each chunk.
template <class Key, class Member>
SURI_KERNEL(grouping_threads)
count_digits_kernel(const GridOrigin origin, const DigitPass<Key, Member> pass, const DigitCounts counts) {
  using Tile = DigitTile<Key, Member>;
  wait_for_grid_dependency(origin);
  unsigned* counted = gpu::ThreadBlock::shared<unsigned[grouping_digits], Tile>();
  const int thread = gpu::ThreadBlock::thread();
  counted[thread] = counted[thread + grouping_threads] = 0;
  const auto count = [&](Key key) {
    const unsigned digit = pass.digit_of(pass.range.group_of(static_cast<typename Tile::Code>(key)));
    BlockAtomicRef<unsigned>{counted[digit]}.fetch_add(1, relaxed);
  };
  const Index chunk = gpu::block_index();
  const Index end = suri::min((chunk + 1) << counts.chunk_bits, counts.tiles);
  for (Index tile = chunk << counts.chunk_bits; tile < end; ++tile) {
    const Index first = tile * Tile::size + thread;
    const bool is_full = (tile + 1) * Tile::size <= pass.size;
    Key keys[Tile::items];
    SURI_UNROLL
    for (int k = 0; k < Tile::items; ++k) keys[k] = is_full ? pass.keys[first + k * grouping_threads] : Key{};
    gpu::ThreadBlock::barrier();
    for (int d = thread; d < counts.digits; d += grouping_threads)
      counts.earlier_in_chunk(tile, d) = counted[d];
    gpu::ThreadBlock::barrier();
    if (is_full) {
      SURI_UNROLL
      for (int k = 0; k < Tile::items; ++k) count(keys[k]);
    } else {
      for (Index i = first; i < pass.size; i += grouping_threads) count(pass.keys[i]);
    }
  }
  gpu::ThreadBlock::barrier();
  for (int d = thread; d < counts.digits; d += grouping_threads) counts.before_chunk(chunk, d) = counted[d];
}

/// A block for each digit.
template <int Threads>
SURI_KERNEL(Threads)
scan_digit_counts_kernel(const GridOrigin origin, const DigitCounts counts) {
  wait_for_grid_dependency(origin);
  const auto row = [&](Index chunk) -> Index& {
    return counts.before_chunk(chunk, static_cast<int>(gpu::block_index()));
  };
  const int thread = gpu::ThreadBlock::thread();
  const Index share = suri::divide_up(counts.chunks, Threads);
  const Index end = suri::min((thread + 1) * share, counts.chunks);
  Index total = 0;
  for (Index chunk = thread * share; chunk < end; ++chunk) total += row(chunk);
  const auto scanned = detail::scan_threads(
      Warp<gpu::ThreadBlock>{Threads}, gpu::ThreadBlock::shared<WarpTotals<Index, Threads>, DigitCounts>(),
      total, Plus{}, Threads);
  Index next = scanned.through - total;
  for (Index chunk = thread * share; chunk < end; ++chunk) {
    const Index count = row(chunk);
    row(chunk) = next;
    next += count;
  }
  if (thread == 0) row(counts.chunks) = scanned.total;
}

/// A block for each tile. So adjacent runs are written at about the same time, and meet in the cache.
template <class Key, class Offset, class Member>
SURI_RESIDENT_KERNEL(grouping_threads, resident_digit_tiles)
move_items_kernel(const GridOrigin origin, const DigitPass<Key, Member> pass, const DigitCounts counts,
                  Offset* offsets, const BadItems bad_keys) {
  using Tile = DigitTile<Key, Member>;
  using Position = typename Tile::Position;
  wait_for_grid_dependency(origin);
  const Index number = block_index(origin, 0);
  Tile tile{pass, gpu::ThreadBlock::shared<typename Tile::Shared, Grouping<Key, Offset, Member>>(), number};
  tile.load_keys();
  tile.check_keys(bad_keys);
  tile.rank_in_warp();
  tile.load_members();

  const int own_digit = 2 * gpu::ThreadBlock::thread();
  DigitPair<Index> totals{};
  DigitPair<Position> earlier{};
  SURI_UNROLL
  for (int d = 0; d < 2; ++d) {
    if (counts.tiles == 1 || own_digit + d >= counts.digits) break;
    totals.at[d] = counts.before_chunk(counts.chunks, own_digit + d);
    earlier.at[d] = static_cast<Position>(counts.before_chunk(number >> counts.chunk_bits, own_digit + d)) +
                    counts.earlier_in_chunk(number, own_digit + d);
  }
  auto starts = tile.find_starts(totals);
  if (counts.tiles == 1) starts.in_output = {{starts.in_tile.at[0], starts.in_tile.at[1]}};
  if (number == 0 && pass.sorted_keys == nullptr) {
    SURI_UNROLL
    for (int d = 0; d < 2; ++d) {
      if (own_digit + d < counts.digits) offsets[own_digit + d] = static_cast<Offset>(starts.in_output.at[d]);
    }
    if (own_digit == 0) offsets[counts.digits] = static_cast<Offset>(pass.size);
  }
  tile.sort(starts, earlier);
  tile.store();
}

/// A search in few steps, in each of which every lane looks at one key.
template <class Key>
SURI_DEVICE Index offset_of_group_by_warp(const Warp<gpu::ThreadBlock>& warp, const Key* sorted_keys,
                                          Index size, Index group) {
  Index first = 0;
  for (Index end = size; first < end;) {
    const Index step = (end - first + warp.size - 1) / warp.size;
    const Index probe = first + (warp.lane + 1) * step - 1;
    first +=
        step * suri::popcount(warp.ballot(probe < end && static_cast<Index>(sorted_keys[probe]) < group));
    end = suri::min(end, first + step - 1);
  }
  return first;
}

/// A warp that has several rounds of groups first narrows the keys to those of its own.
template <class Key, class Offset>
SURI_KERNEL(grouping_threads)
offsets_of_keys_kernel(const GridOrigin origin, const Key* sorted_keys, const Index size, Offset* offsets,
                       const Index groups, const int rounds) {
  wait_for_grid_dependency(origin);
  const Warp<gpu::ThreadBlock> warp{grouping_threads};
  const Index first_group = (block_index(origin, 0) * grouping_threads + warp.index * warp.size) * rounds;
  const Index end_group = suri::min(first_group + warp.size * rounds, groups + 1);
  if (first_group > groups) return;
  const Index first = rounds > 1 ? detail::offset_of_group_by_warp(warp, sorted_keys, size, first_group) : 0;
  const Index end =
      rounds > 1 ? detail::offset_of_group_by_warp(warp, sorted_keys, size, end_group - 1) : size;
  for (Index group = first_group + warp.lane; group < end_group; group += warp.size) {
    offsets[group] = static_cast<Offset>(detail::partition_point(
        first, end, [&](Index i) { return static_cast<Index>(sorted_keys[i]) < group; }));
  }
}

template <class Key, class Offset, class Member>
template <class TApi>
void Grouping<Key, Offset, Member>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  const Index units = enqueuer.operation().device().compute_units;
  const DigitPasses<Key, Member> passes{enqueuer, *this, grouping_digit_bits};
  const Index tiles = suri::divide_up(size, DigitTile<Key, Member>::size);
  // A block counts its chunk in 32 bits.
  const int chunk_bits = suri::min(detail::bits_for(static_cast<std::uint64_t>(tiles / (8 * units))), 19);
  DigitCounts counts{tiles, chunk_bits, ((tiles - 1) >> chunk_bits) + 1, passes[0].digits()};
  if (tiles > 1) {
    counts.of_chunks = detail::scratch_for<Index>(enqueuer, (counts.chunks + 1) * counts.digits);
    counts.of_tiles = detail::scratch_for<unsigned>(enqueuer, tiles * counts.digits);
  }
  const BadItems bad_keys{enqueuer, InputFault::key};
  const auto enqueue = [&](auto kernel, Index blocks, const auto&... arguments) {
    detail::enqueue_kernel(enqueuer, kernel, detail::linear_grid(blocks, grouping_threads),
                           Overlap::in_graphs, arguments...);
  };
  for (int number = 0; number < passes.count(); ++number) {
    const auto pass = passes[number];
    counts.digits = pass.digits();
    if (tiles > 1) {
      enqueue(count_digits_kernel<Key, Member>, counts.chunks, pass, counts);
      enqueue(scan_digit_counts_kernel<grouping_threads>, counts.digits, counts);
    }
    enqueue(move_items_kernel<Key, Offset, Member>, tiles, pass, counts, offsets, bad_keys);
  }
  if (passes.sorted_keys() != nullptr) {
    const auto rounds = static_cast<int>(suri::clamp<Index>(groups / (2048 * units), 1, 16));
    enqueue(offsets_of_keys_kernel<Key, Offset>, suri::divide_up(groups + 1, grouping_threads * rounds),
            passes.sorted_keys(), size, offsets, groups, rounds);
  }
}

}  // namespace suri::detail

#endif
