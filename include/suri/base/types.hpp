// The plain types that the functions of a traits struct exchange.
#pragma once

#include <suri/base/config.hpp>

namespace suri {

struct DeviceProperties {
  char name[256];
  std::size_t memory_bytes;
  /// The most shared memory that one block can have.
  std::size_t shared_bytes;
  /// Multiprocessors on a GPU, compute threads on a CPU.
  int compute_units;
  int warp_size;
  int max_block_threads;
};

struct MemoryInfo {
  std::size_t free_bytes;
  std::size_t total_bytes;
};

enum class MemoryKind : std::uint8_t {
  /// A foreign pointer, which suri asks the runtime about when it needs to know.
  unknown,
  ordinary,
  pinned,
  device,
  managed,
};

struct MemoryLocation {
  MemoryKind kind;
  int device;
};

/// Tells backends apart. A traits struct that wraps another keeps its identity: they share streams and
/// memory.
class BackendId {
 public:
  constexpr BackendId() = default;
  /// From a name of up to eight characters that no other backend has.
  template <std::size_t Size>
    requires(Size <= 9)
  explicit constexpr BackendId(const char (&name)[Size]) noexcept {
    for (std::size_t i = 0; i + 1 < Size; ++i) letters_ = letters_ << 8 | static_cast<unsigned char>(name[i]);
  }

  friend constexpr bool operator==(BackendId, BackendId) = default;
  friend constexpr bool operator<(BackendId a, BackendId b) noexcept { return a.letters_ < b.letters_; }

 private:
  std::uint64_t letters_ = 0;
};

enum class Priority { normal, high };

/// Who runs a stream's work. It is a hint about speed: a program must wait for its results either way.
enum class Execution {
  asynchronous,
  /// On the CPU, work that need not wait runs at once on the thread that enqueues it. GPUs ignore this.
  on_caller,
};

enum class EventKind {
  plain,
  timed,
  /// A thread that waits for it sleeps.
  sleeping,
};

}  // namespace suri
