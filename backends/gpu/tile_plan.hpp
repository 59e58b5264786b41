// What the host works out for the kernel that copies through tiles in shared memory.
//
// A block reads its tile in the source's order, and writes it in the target's. On each side a thread finds
// its place once, and then takes the same steps as all others. So a word costs no division.
//
// A tile or step that would pass the end moves back instead, and copies some elements a second time. So no
// word needs a test of the bounds.
#pragma once

#include <suri/base/box.hpp>
#include <suri/base/numbering.hpp>

namespace suri::gpu::inline SURI_BACKEND_NAMESPACE {

inline constexpr unsigned max_tile_threads = 384;
/// Shorter units travel together, in aligned words of this size.
inline constexpr int least_word_bytes = 4;

/// The kernel unrolls its loop over the groups of steps. A step of longer words moves more.
SURI_FN constexpr int max_step_groups(int unit_bytes) { return unit_bytes <= 4 ? 12 : 64 / unit_bytes; }

/// How the threads cover a tile on one side. Strides and offsets are in bytes.
struct TileWalk {
  struct Axis {
    detail::Divisor extent;
    int shared_stride;
    Index stride;
  };
  static constexpr int max_axes = Box::max_rank + 1;
  /// Steps whose offsets have the same remainder in a word.
  struct Group {
    static constexpr int capacity = 4;

    int size;
    bool has_new_remainder;
    int shared_offsets[capacity];
    Index offsets[capacity];
  };

  unsigned threads;
  /// Adjacent threads take the words of one run of adjacent units.
  int run_units;
  detail::Divisor run_words;
  /// The first `run_rank` axes make up a run, and the others number the runs.
  int run_rank;
  int rank;
  Axis axes[max_axes];
  /// That of a run's last axis, which needs no division.
  int last_shared_stride;
  /// Where the walk starts in shared memory.
  int shared_start;

  int step_count;
  int group_count;
  Group groups[max_step_groups(1)];
};

struct TilePlan {
  struct Axis {
    detail::Divisor tiles;
    Index tile;
    /// Where the last tile starts.
    Index last;
    Index from_stride;
    Index to_stride;
  };

  /// The lowest byte of the first tile on each side.
  const std::byte* from;
  std::byte* to;
  /// The source's bounds, and the span of one tile of it. Words may pass a bound that is not aligned.
  const std::byte* lowest;
  const std::byte* end;
  Index tile_span;

  int rank;
  Axis axes[TileWalk::max_axes];
  /// Against bank conflicts, shared memory skips a word after every 2^skew bytes.
  int skew;
  TileWalk read;
  TileWalk write;

  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
};

/// The copy must be simplified, and have at most 2^32 units. All its addresses are multiples of `unit_bytes`.
TilePlan plan_tiles(const BoxCopy& copy, int unit_bytes) noexcept;

}  // namespace suri::gpu::inline SURI_BACKEND_NAMESPACE
