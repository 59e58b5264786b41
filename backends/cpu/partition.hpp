// How a loop is cut up for the compute threads.
#pragma once

#include "backends/cpu/loop_history.hpp"

namespace suri::cpu {

/// A loop is cut into chunks, which are dealt evenly to shares. A thread claims a piece of one or more chunks
/// at a time.
struct Partition {
  /// There are fewer than 2^chunk_bits chunks.
  static constexpr int chunk_bits = 24;

  /// For the items from `first` on. A loop that `is_serial` is meant for one thread, but others may join.
  static Partition of(const HostLoop& loop, Index first, int threads, bool is_serial) noexcept;

  [[nodiscard]] int first_chunk(int share) const noexcept {
    return share >= shares ? chunks : static_cast<int>((Index{share} * chunks + shares - 1) / shares);
  }

  /// In chunks.
  [[nodiscard]] int first_piece() const noexcept { return adapts ? 1 : largest_piece; }
  [[nodiscard]] int next_piece(int last, Duration taken) const noexcept;

  Index chunk_items;
  /// A piece that takes longer shows that the loop is uneven.
  Duration overlong;
  /// What a whole share should take at most.
  Duration share_time;
  int chunks;
  int shares;
  int smallest_piece;
  int largest_piece;
  /// Whether the size of a piece follows from the time that the last one took.
  bool adapts;
};

}  // namespace suri::cpu
