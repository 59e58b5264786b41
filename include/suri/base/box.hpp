// The geometry of copies and fills.
#pragma once

#include <suri/base/config.hpp>

namespace suri {

/// Rows of bytes in up to four outer dimensions, slowest first. Unused ones have extent 1.
struct Box {
  static constexpr int rank = 4;
  Index extents[rank];
  Index row_bytes;
};

/// Where a box lies in memory. Strides are in bytes.
struct BoxLayout {
  std::byte* data;
  Index strides[Box::rank];
};

struct BoxCopy {
  Box box;
  BoxLayout from;
  BoxLayout to;
  /// Whether kernels on the stream's device can reach both sides, and whether both lie on it.
  bool reachable;
  bool local;
  /// Whether both sides lie on a GPU's host, where the vendor's copy would block the caller.
  bool on_host;
};

/// The pattern's first `period` bytes repeat along each row.
struct BoxFill {
  static constexpr int max_period = 256;
  Box box;
  BoxLayout to;
  int period;
  /// Whether the memory lies on the stream's device.
  bool local;
  alignas(16) std::byte pattern[max_period];
};

}  // namespace suri
