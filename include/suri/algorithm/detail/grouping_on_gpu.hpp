// A pass counts each chunk's digits, scans the counts, and moves the items. The vendors' radix sorts would
// need the indices in memory first, another look at the keys to check them, and a search for every offset.
#pragma once

#include <suri/algorithm/detail/grouping.hpp>

#if SURI_DEVICE_COMPILER

namespace suri::detail {

inline constexpr int grouping_threads = 256;
/// Each thread looks after two digits.
inline constexpr int grouping_digit_bits = 9;
inline constexpr int grouping_digits = 1 << grouping_digit_bits;
inline constexpr int resident_chunks = 2;

/// For each digit, a count for each chunk and then their total. A scan turns the counts into those of the
/// chunks before.
struct DigitCounts {
  [[nodiscard]] SURI_DEVICE Index* of(Index digit) const { return table + digit * (chunks + 1); }

  /// Null if all items fit one tile, which counts for itself.
  Index* table;
  Index chunks;
};

/// The shared memory in which a block sorts a tile by digit, so that its stores are coalesced.
template <class Key, class Member>
struct DigitTile {
  using Code = typename DigitPass<Key, Member>::Code;
  /// Arithmetic on it wraps around.
  using Position = std::conditional_t<sizeof(Member) <= 4, std::uint32_t, std::uint64_t>;
  struct alignas(2 * suri::max(sizeof(Code), sizeof(Position))) Item {
    Code code;
    Position member;
  };
  static constexpr int items = 128 / sizeof(Item);
  static constexpr int size = items * grouping_threads;
  static constexpr int most_warps = grouping_threads / min_warp_size;

  /// Of the word that has this digit's count.
  SURI_DEVICE static unsigned half_of(unsigned digit) { return digit % 2 * 16; }

  Item sorted[size];
  /// Two counts of 16 bits in each word.
  unsigned warp_counts[most_warps][grouping_digits / 2];
  /// From a place in the tile to one in the output.
  Position distances[grouping_digits];
  WarpTotals<unsigned, grouping_threads> tile_totals;
  WarpTotals<Index, grouping_threads> totals;
};

template <class Key, class Member>
SURI_KERNEL(grouping_threads)
count_digits_kernel(const GridOrigin origin, const DigitPass<Key, Member> pass, const DigitCounts counts) {
  using Tile = DigitTile<Key, Member>;
  wait_for_grid_dependency(origin);
  unsigned* own = gpu::ThreadBlock::shared<unsigned[grouping_digits], Tile>();
  const int thread = gpu::ThreadBlock::thread();
  own[thread] = own[thread + grouping_threads] = 0;
  gpu::ThreadBlock::barrier();
  const auto count = [&](Key key) {
    BlockAtomicRef<unsigned>{own[pass.digit_of(pass.code_of(key))]}.fetch_add(1, relaxed);
  };
  const Index end = pass.chunk_first(gpu::block_index() + 1);
  Index first = pass.chunk_first(gpu::block_index());
  for (; first + Tile::size <= end; first += Tile::size) {
    Key keys[Tile::items];
    SURI_UNROLL
    for (int k = 0; k < Tile::items; ++k) keys[k] = pass.keys[first + thread + k * grouping_threads];
    SURI_UNROLL
    for (int k = 0; k < Tile::items; ++k) count(keys[k]);
  }
  for (first += thread; first < end; first += grouping_threads) count(pass.keys[first]);
  gpu::ThreadBlock::barrier();
  for (int digit = thread; digit < pass.digits(); digit += grouping_threads)
    counts.of(digit)[gpu::block_index()] = own[digit];
}

/// A block for each digit.
template <int Threads>
SURI_KERNEL(Threads)
scan_digit_counts_kernel(const GridOrigin origin, const DigitCounts counts) {
  wait_for_grid_dependency(origin);
  Index* row = counts.of(gpu::block_index());
  const int thread = gpu::ThreadBlock::thread();
  const Index share = suri::divide_up(counts.chunks, Threads);
  const Index end = suri::min((thread + 1) * share, counts.chunks);
  Index total = 0;
  for (Index chunk = thread * share; chunk < end; ++chunk) total += row[chunk];
  const auto scanned = detail::scan_threads(
      Warp<gpu::ThreadBlock>{Threads}, gpu::ThreadBlock::shared<WarpTotals<Index, Threads>, DigitCounts>(),
      total, Plus{}, Threads);
  Index next = scanned.through - total;
  for (Index chunk = thread * share; chunk < end; ++chunk) {
    const Index count = row[chunk];
    row[chunk] = next;
    next += count;
  }
  if (thread == 0) row[counts.chunks] = scanned.total;
}

/// How many items with this digit the warp has counted before this lane's, which it counts too.
SURI_DEVICE unsigned rank_in_warp(const Warp<gpu::ThreadBlock>& warp, unsigned digit, int bits,
                                  unsigned& word, unsigned half) {
  std::uint64_t equals = ~std::uint64_t{0} >> (64 - warp.size);
  SURI_UNROLL
  for (int bit = 0; bit < grouping_digit_bits; ++bit) {
    if (bit % 3 == 0 && bit >= bits) break;
    const bool is_set = (digit >> bit & 1) != 0;
    const std::uint64_t set = warp.ballot(is_set);
    equals &= is_set ? set : ~set;
  }
  const int leader = 63 - suri::countl_zero(equals);
  const auto before = static_cast<unsigned>(suri::popcount(equals & ((std::uint64_t{1} << warp.lane) - 1)));
  unsigned counted = 0;
  if (warp.lane == leader) counted = BlockAtomicRef<unsigned>{word}.fetch_add((before + 1) << half, relaxed);
  return (warp.shuffle(counted, leader) >> half & 0xffff) + before;
}

/// A block moves its chunk, tile by tile.
template <class Key, class Offset, class Member>
SURI_RESIDENT_KERNEL(grouping_threads, resident_chunks)
move_items_kernel(const GridOrigin origin, const DigitPass<Key, Member> pass, const DigitCounts counts,
                  Offset* offsets, const InputCheck check) {
  using Tile = DigitTile<Key, Member>;
  using Position = typename Tile::Position;
  using Tag = Grouping<Key, Offset, Member>;
  wait_for_grid_dependency(origin);
  Tile& tile = gpu::ThreadBlock::shared<Tile, Tag>();
  const Warp<gpu::ThreadBlock> warp{grouping_threads};
  const int thread = gpu::ThreadBlock::thread();
  const int own_digit = 2 * thread;
  const auto write_offsets = [&](Index even_start, Index odd_start) {
    if (pass.sorted_keys != nullptr || gpu::block_index() > 0) return;
    if (own_digit < pass.digits()) offsets[own_digit] = static_cast<Offset>(even_start);
    if (own_digit + 1 < pass.digits()) offsets[own_digit + 1] = static_cast<Offset>(odd_start);
    if (thread == 0) offsets[pass.digits()] = static_cast<Offset>(pass.size);
  };

  // Where this chunk's next items with the thread's two digits go.
  Position next[2]{};
  if (counts.table != nullptr) {
    const auto entry = [&](int digit, Index chunk) {
      return digit < pass.digits() ? counts.of(digit)[chunk] : 0;
    };
    const Index even = entry(own_digit, counts.chunks);
    const Index odd = entry(own_digit + 1, counts.chunks);
    const Index after = detail::scan_threads(warp, tile.totals, even + odd, Plus{}, grouping_threads).through;
    write_offsets(after - odd - even, after - odd);
    next[0] = static_cast<Position>(after - odd - even + entry(own_digit, gpu::block_index()));
    next[1] = static_cast<Position>(after - odd + entry(own_digit + 1, gpu::block_index()));
  }

  FirstFault fault;
  const Index end = pass.chunk_first(gpu::block_index() + 1);
  for (Index first = pass.chunk_first(gpu::block_index()); first < end; first += Tile::size) {
    const auto count = static_cast<int>(suri::min<Index>(end - first, Tile::size));
    // Each warp takes consecutive items, so that its ranks keep their order.
    const int own_first = warp.index * warp.size * Tile::items + warp.lane;
    const int own_reach = count - own_first;
    const Key* own_keys = pass.keys + first + own_first;
    Key keys[Tile::items];
    SURI_UNROLL
    for (int k = 0; k < Tile::items; ++k)
      keys[k] = k * warp.size < own_reach ? own_keys[k * warp.size] : Key{};
    SURI_UNROLL
    for (int w = 0; w < Tile::most_warps; ++w) tile.warp_counts[w][thread] = 0;
    gpu::ThreadBlock::barrier();

    typename Tile::Code codes[Tile::items];
    unsigned ranks[Tile::items];
    unsigned bad = 0;
    SURI_UNROLL
    for (int k = 0; k < Tile::items; ++k) {
      bad |= pass.is_valid(keys[k]) ? 0 : 1U << k;
      // Padding has the greatest digit, and so stays last.
      codes[k] = k * warp.size < own_reach ? pass.code_of(keys[k]) : ~typename Tile::Code{0};
      const auto digit = static_cast<unsigned>(pass.digit_of(codes[k]));
      ranks[k] = detail::rank_in_warp(warp, digit, pass.bits, tile.warp_counts[warp.index][digit / 2],
                                      Tile::half_of(digit));
    }
    if (bad != 0) fault.note(first + own_first + suri::countr_zero(bad) * warp.size);
    Position members[Tile::items];
    SURI_UNROLL
    for (int k = 0; k < Tile::items; ++k) {
      const Index i = first + own_first + k * warp.size;
      members[k] = static_cast<Position>(i);
      if (pass.members != nullptr && k * warp.size < own_reach)
        members[k] = static_cast<Position>(pass.members[i]);
    }
    gpu::ThreadBlock::barrier();

    // Turns each warp's counts into the places in the tile of its first items.
    unsigned both = 0;
    SURI_UNROLL
    for (int w = 0; w < Tile::most_warps; ++w) both += tile.warp_counts[w][thread];
    const unsigned even = both & 0xffff;
    const unsigned odd = both >> 16;
    const unsigned odd_start =
        detail::scan_threads(warp, tile.tile_totals, even + odd, Plus{}, grouping_threads).through - odd;
    const unsigned even_start = odd_start - even;
    unsigned starts = even_start | odd_start << 16;
    SURI_UNROLL
    for (int w = 0; w < Tile::most_warps; ++w) {
      const unsigned counted = tile.warp_counts[w][thread];
      tile.warp_counts[w][thread] = starts;
      starts += counted;
    }
    if (counts.table == nullptr) {
      write_offsets(even_start, odd_start);
      next[0] = even_start;
      next[1] = odd_start;
    }
    tile.distances[own_digit] = next[0] - even_start;
    tile.distances[own_digit + 1] = next[1] - odd_start;
    next[0] += even;
    next[1] += odd;
    gpu::ThreadBlock::barrier();

    SURI_UNROLL
    for (int k = 0; k < Tile::items; ++k) {
      const auto digit = static_cast<unsigned>(pass.digit_of(codes[k]));
      const unsigned start = tile.warp_counts[warp.index][digit / 2] >> Tile::half_of(digit) & 0xffff;
      tile.sorted[start + ranks[k]] = {codes[k], members[k]};
    }
    gpu::ThreadBlock::barrier();

    SURI_UNROLL
    for (int k = 0; k < Tile::items; ++k) {
      const int place = thread + k * grouping_threads;
      const auto item = tile.sorted[place];
      const Position to = tile.distances[pass.digit_of(item.code)] + static_cast<Position>(place);
      if (place < count) pass.sorted_members[to] = static_cast<Member>(item.member);
      if (place < count && pass.sorted_keys != nullptr) pass.sorted_keys[to] = static_cast<Key>(item.code);
    }
  }
  if (pass.members == nullptr) fault.report_for_block<grouping_threads, Tag>(check, InputFault::key);
}

/// The same as `offset_of_group`, in fewer steps: each lane looks at one key.
template <class Key>
SURI_DEVICE Index offset_of_group_by_warp(const Warp<gpu::ThreadBlock>& warp, const Key* sorted_keys,
                                          Index size, Index group) {
  Index first = 0;
  for (Index end = size; first < end;) {
    const Index step = suri::divide_up(end - first, warp.size);
    const Index probe = first + (warp.lane + 1) * step - 1;
    first +=
        step * suri::popcount(warp.ballot(probe < end && static_cast<Index>(sorted_keys[probe]) < group));
    end = suri::min(end, first + step - 1);
  }
  return first;
}

/// Each warp narrows the keys to those of its own groups, which its lanes then search.
template <class Key, class Offset>
SURI_KERNEL(grouping_threads)
offsets_of_keys_kernel(const GridOrigin origin, const Key* sorted_keys, const Index size, Offset* offsets,
                       const Index groups, const int rounds) {
  wait_for_grid_dependency(origin);
  const Warp<gpu::ThreadBlock> warp{grouping_threads};
  const Index first_group = (block_index(origin, 0) * grouping_threads + warp.index * warp.size) * rounds;
  const Index end_group = suri::min(first_group + warp.size * rounds, groups + 1);
  if (first_group > groups) return;
  const Index first = detail::offset_of_group_by_warp(warp, sorted_keys, size, first_group);
  const Index end = detail::offset_of_group_by_warp(warp, sorted_keys, size, end_group - 1);
  for (Index group = first_group + warp.lane; group < end_group; group += warp.size)
    offsets[group] = static_cast<Offset>(detail::offset_of_group(sorted_keys, first, end, group));
}

template <class Key, class Offset, class Member>
template <class TApi>
void Grouping<Key, Offset, Member>::enqueue_on_gpu(Enqueuer<TApi>& enqueuer) const {
  constexpr Index tile = DigitTile<Key, Member>::size;
  const Index units = enqueuer.operation().device().compute_units;
  // A block counts its chunk in 32 bits.
  const Index chunk_size =
      suri::min<Index>(suri::divide_up(size, tile * resident_chunks * units), 1 << 19) * tile;
  const DigitPasses<Key, Member> passes{enqueuer,           keys, members, size, groups, chunk_size,
                                        grouping_digit_bits};
  const Index chunks = suri::divide_up(size, chunk_size);
  const DigitCounts counts{
      size > tile ? detail::scratch_for<Index>(enqueuer, passes[0].digits() * (chunks + 1)) : nullptr,
      chunks};
  const InputCheck check{enqueuer};
  const auto enqueue = [&](auto kernel, Index blocks, const auto&... arguments) {
    detail::enqueue_kernel(enqueuer, kernel, detail::linear_grid(blocks, grouping_threads),
                           Overlap::in_graphs, arguments...);
  };
  for (int number = 0; number < passes.count(); ++number) {
    const auto pass = passes[number];
    if (counts.table != nullptr) {
      enqueue(count_digits_kernel<Key, Member>, chunks, pass, counts);
      enqueue(scan_digit_counts_kernel<grouping_threads>, pass.digits(), counts);
    }
    enqueue(move_items_kernel<Key, Offset, Member>, chunks, pass, counts, offsets, check);
  }
  if (passes.sorted_keys() != nullptr) {
    const auto rounds = static_cast<int>(suri::clamp<Index>(groups / (2048 * units), 1, 16));
    enqueue(offsets_of_keys_kernel<Key, Offset>, suri::divide_up(groups + 1, grouping_threads * rounds),
            passes.sorted_keys(), size, offsets, groups, rounds);
  }
}

}  // namespace suri::detail

#endif
