// Bad input that only a kernel can see. The kernel notes it in pinned memory, and the next wait throws.
#pragma once

#include <cstdint>
#include <suri/base/extents.hpp>

namespace suri::detail {

enum class InputFault : std::uint8_t {
  negative_offset,
  falling_offset,
  offset_past_end,
  place,
  key,
  edge,
  cell_in_loop,
  cell_in_block
};

/// One word that is 0, or holds a call's number, a position and an InputFault, from the top down. So the
/// least of a call's records is that of its first position.
struct InputRecord {
  static constexpr int fault_bits = 3;
  static constexpr int call_shift = 48;

  std::uint64_t* word;
  std::uint64_t call;
};

/// A stream's identity, which a later stream with the same handle does not share.
struct StreamKey {
  int device = -1;
  void* native = nullptr;
  std::uint64_t id = 0;
};

/// The checks of input that a wait covers: those of a stream up to a number.
struct InputMark {
  StreamKey stream;
  std::uint64_t last = 0;
};

struct PendingCheck;
struct GraphChecks;

}  // namespace suri::detail
