// The kernel that copies through tiles in shared memory. tile_plan.hpp says how.
#pragma once

#include <suri/base/min_max.hpp>
#include <suri/gpu/intrinsics.hpp>
#include <type_traits>

#include "backends/gpu/tile_plan.hpp"

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

/// Calls `visit(i)` from `begin` to `end`, unrolled, so that the plan's subscripts are constants. With
/// others, NVIDIA's GPUs read it slowly, and Clang copies it for each thread.
template <int Most, int Next = 0, class F>
SURI_DEVICE void for_each_unrolled(int begin, int end, const F& visit) {
  if constexpr (Next < Most) {
    if (Next >= end) return;
    if (Next >= begin) visit(Next);
    for_each_unrolled<Most, Next + 1>(begin, end, visit);
  }
}

template <class Unit>
class TileCopy {
 public:
  /// Finds the block's tile.
  SURI_DEVICE explicit TileCopy(const TilePlan& plan) : plan_{plan}, from_{plan.from}, to_{plan.to} {
    unsigned number = block_index();
    for_each_unrolled<TileWalk::max_axes>(0, plan.rank, [&](int d) {
      const TilePlan::Axis& axis = plan.axes[d];
      const Index first = suri::min(axis.tiles.divide(number) * axis.tile, axis.last);
      from_ += first * axis.from_stride;
      to_ += first * axis.to_stride;
    });
  }

  SURI_DEVICE void read() const {
    const TileWalk& walk = plan_.read;
    if (thread_index() >= walk.threads) return;
    const Place place = place_in(walk);
    // Each word that is read has a byte of the source, so it is mapped.
    const int in_run = suri::min(place.word * units_per_word, walk.run_units - 1) * unit_bytes;
    const std::byte* from = from_ + place.offset + in_run;
    const int shared = place.shared + in_run;
    if (word_of(from_) < plan_.lowest ||
        word_of(from_ + plan_.tile_span - unit_bytes) + word_bytes > plan_.end) {
      if constexpr (units_per_word > 1) return read_within_bounds(from, shared);
    }
    for_each_unrolled<max_groups>(0, walk.group_count, [&](int g) {
      const Group& group = walk.groups[g];
      SURI_UNROLL
      for (int k = 0; k < Group::capacity; ++k) {
        // A step that the group lacks repeats the first, which for short words is cheaper than the test.
        if (word_bytes == least_word_bytes || g * Group::capacity + k < walk.step_count)
          start_read(from + group.offsets[k], shared + group.shared_offsets[k]);
      }
    });
  }

  SURI_DEVICE void write() const {
    const TileWalk& walk = plan_.write;
    if (thread_index() >= walk.threads) return;
    const Place place = place_in(walk);
    std::byte* const to = to_ + place.offset + place.word * word_bytes;

    // Which units of a run fall into the thread's word depends on how far into a word the run starts.
    constexpr int candidates = 2 * units_per_word - 1;
    const int first = (place.word - 1) * units_per_word + 1;
    unsigned numbers[candidates];
    int shared[candidates];
    SURI_UNROLL
    for (int j = 0; j < candidates; ++j) {
      numbers[j] = static_cast<unsigned>(suri::clamp(first + j, 0, walk.run_units - 1));
      shared[j] = place.shared;
    }
    for_each_unrolled<TileWalk::max_axes>(0, walk.run_rank - 1, [&](int d) {
      SURI_UNROLL
      for (int j = 0; j < candidates; ++j)
        shared[j] += static_cast<int>(walk.axes[d].extent.divide(numbers[j])) * walk.axes[d].shared_stride;
    });
    SURI_UNROLL
    for (int j = 0; j < candidates; ++j) shared[j] += static_cast<int>(numbers[j]) * walk.last_shared_stride;

    Share share{};
    for_each_unrolled<max_groups>(0, walk.group_count, [&](int g) {
      const Group& group = walk.groups[g];
      if (g == 0 || (units_per_word > 1 && group.has_new_remainder))
        share = share_of(to, place_in_word(to + group.offsets[0]) / unit_bytes, shared, place.word);
      write_group(group, units_per_word > 1 ? group.size : walk.step_count - g * Group::capacity, share);
    });
  }

 private:
  using Group = TileWalk::Group;
  using Word = std::conditional_t<(sizeof(Unit) < least_word_bytes), std::uint32_t, Unit>;
  static constexpr int unit_bytes = sizeof(Unit);
  static constexpr int word_bytes = sizeof(Word);
  static constexpr int units_per_word = word_bytes / unit_bytes;
  static constexpr int max_groups = max_step_groups(unit_bytes);

  /// A thread's units of the target, before a step is added. They are a whole word, but at the ends of a run.
  struct Share {
    std::byte* to;
    int shared[units_per_word];
    int count;
  };

  /// Where a thread's run starts in the tile and in shared memory, and its word of that run.
  struct Place {
    Index offset;
    int shared;
    int word;
  };

  SURI_DEVICE static int place_in_word(const std::byte* at) {
    return units_per_word > 1 ? static_cast<int>(reinterpret_cast<std::uintptr_t>(at) % word_bytes) : 0;
  }

  SURI_DEVICE static const std::byte* word_of(const std::byte* at) { return at - place_in_word(at); }

  [[nodiscard]] SURI_DEVICE Place place_in(const TileWalk& walk) const {
    unsigned run = thread_index();
    Place place{0, walk.shared_start + place_in_word(from_), static_cast<int>(walk.run_words.divide(run))};
    for_each_unrolled<TileWalk::max_axes>(walk.run_rank, walk.rank, [&](int d) {
      const unsigned index = walk.axes[d].extent.divide(run);
      place.offset += index * walk.axes[d].stride;
      place.shared += static_cast<int>(index) * walk.axes[d].shared_stride;
    });
    return place;
  }

  [[nodiscard]] SURI_DEVICE std::byte* shared_at(int offset) const {
    return dynamic_shared() + (offset + (offset >> plan_.skew) * word_bytes);
  }
  [[nodiscard]] SURI_DEVICE Word* shared_word(int offset) const {
    return reinterpret_cast<Word*>(shared_at(units_per_word > 1 ? offset & -word_bytes : offset));
  }

  SURI_DEVICE void start_read(const std::byte* at, int shared) const {
    start_copy_to_shared(reinterpret_cast<const Word*>(word_of(at)), shared_word(shared));
  }

  /// A memory checker would object to a word that passes the end of an allocation.
  SURI_DEVICE void read_within_bounds(const std::byte* from, int shared) const {
    for_each_unrolled<max_groups>(0, plan_.read.group_count, [&](int g) {
      const Group& group = plan_.read.groups[g];
      SURI_UNROLL
      for (int k = 0; k < Group::capacity; ++k)
        read_word_within_bounds(word_of(from + group.offsets[k]), shared + group.shared_offsets[k]);
    });
  }

  SURI_DEVICE void read_word_within_bounds(const std::byte* word, int shared) const {
    if (word >= plan_.lowest && word + word_bytes <= plan_.end) return start_read(word, shared);
    SURI_NO_UNROLL
    for (int j = 0; j < units_per_word; ++j) {
      const std::byte* unit = word + Index{j} * unit_bytes;
      if (unit >= plan_.lowest && unit < plan_.end)
        reinterpret_cast<Unit*>(shared_word(shared))[j] = *reinterpret_cast<const Unit*>(unit);
    }
  }

  /// For runs that start `early` units into a word.
  [[nodiscard]] SURI_DEVICE Share share_of(std::byte* to, int early,
                                           const int (&candidates)[2 * units_per_word - 1], int word) const {
    const int back = word == 0 ? 0 : early;
    const int end = suri::min((word + 1) * units_per_word - early, plan_.write.run_units);
    Share share{to - Index{back} * unit_bytes, {}, end - (word * units_per_word - back)};
    SURI_UNROLL
    for (int j = 0; j < units_per_word; ++j) {
      share.shared[j] = candidates[j + units_per_word - 1];
      SURI_UNROLL
      for (int by = 1; by < units_per_word; ++by)
        share.shared[j] = back == by ? candidates[j + units_per_word - 1 - by] : share.shared[j];
    }
    return share;
  }

  SURI_DEVICE void write_group(const Group& group, int size, const Share& share) const {
    // A step that the group lacks has the offset 0, which is safe to load.
    Unit units[Group::capacity][units_per_word];
    SURI_UNROLL
    for (int k = 0; k < Group::capacity; ++k) {
      SURI_UNROLL
      for (int j = 0; j < units_per_word; ++j)
        units[k][j] = *reinterpret_cast<const Unit*>(shared_at(share.shared[j] + group.shared_offsets[k]));
    }
    // A branch, which most warps take one way. A store costs its slot even if no thread makes it.
    if (units_per_word == 1 || share.count == units_per_word) {
      for_each_unrolled<Group::capacity>(0, size, [&](int k) {
        Word word = units[k][0];
        if constexpr (units_per_word > 1) {
          SURI_UNROLL
          for (int j = 1; j < units_per_word; ++j) word += Word{units[k][j]} << (8 * unit_bytes * j);
        }
        *reinterpret_cast<Word*>(share.to + group.offsets[k]) = word;
      });
    } else if (share.count > 0) {
      for_each_unrolled<Group::capacity>(0, size, [&](int k) {
        auto* to = reinterpret_cast<Unit*>(share.to + group.offsets[k]);
        SURI_UNROLL
        for (int j = 0; j < units_per_word - 1; ++j) {
          if (j == 0 || j < share.count) to[j] = units[k][j];
        }
      });
    }
  }

  const TilePlan& plan_;
  const std::byte* from_;
  std::byte* to_;
};

template <class Unit>
SURI_RESIDENT_KERNEL(max_tile_threads, (sizeof(Unit) == 1 ? 4 : 5))
tile_kernel(const TilePlan plan) {
  const TileCopy<Unit> tile{plan};
  tile.read();
  finish_copies_to_shared();
  ThreadBlock::barrier();
  tile.write();
}

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE
