// Enqueues copies between memory that the runtime can work on by itself.
#pragma once

#include <suri/detail/operation.hpp>

namespace suri::detail {

/// Which sides of a copy lie across a bus from the stream's GPU: on the host, or on another device.
struct RemoteSides {
  bool from;
  bool to;
};

/// A bus is fast only for long runs. So a remote side crosses it in its own order, and the GPU changes the
/// layout in scratch memory.
class CopyEnqueuer {
 public:
  /// A smaller copy is quicker in one step.
  static constexpr Index least_reordered_bytes = 64 << 10;

  /// No copy is longer than `most_bytes`.
  CopyEnqueuer(Operation& operation, Index most_bytes) noexcept
      : operation_{operation},
        scratch_bytes_{most_bytes < most_scratch_bytes ? most_bytes : most_scratch_bytes} {}

  /// The copy must be simplified.
  void enqueue(const BoxCopy& copy, RemoteSides remote);

 private:
  static constexpr Index most_scratch_bytes = 32 << 20;

  void enqueue_directly(const BoxCopy& copy);
  void enqueue_from_nearby(const BoxCopy& copy, bool to_is_remote);
  Box in_scratch(const Box& box, void*& scratch);

  Operation& operation_;
  Index scratch_bytes_;
  /// The stream's order lets all pieces share these.
  void* from_scratch_ = nullptr;
  void* to_scratch_ = nullptr;
};

/// The same copy, with the dimensions in the source's order.
BoxCopy in_source_order(BoxCopy copy) noexcept;

/// A simplified copy between these boxes, whose memory is of the kinds that `like` has, but not both local.
BoxCopy remote_copy(const Box& from, const Box& to, const BoxCopy& like) noexcept;

/// Whether a kernel beats the copy engine at a dense copy within a GPU. The engine takes twice as long to
/// start on more than 1 MiB, and catches up sooner with a kernel that has to move single bytes.
inline bool suits_copy_kernel(const void* from, const void* to, Index bytes) noexcept {
  const auto low_bits = reinterpret_cast<std::uintptr_t>(from) | reinterpret_cast<std::uintptr_t>(to) |
                        static_cast<std::uintptr_t>(bytes);
  return bytes > Index{1} << 20 && bytes < Index{low_bits % 4 == 0 ? 16 : 4} << 20;
}

}  // namespace suri::detail
