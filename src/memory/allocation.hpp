#pragma once

#include <atomic>
#include <optional>
#include <suri/memory/view.hpp>
#include <vector>

#include "core/spin_lock.hpp"
#include "core/timeline.hpp"

namespace suri::detail {

class BlockCache;
class Capture;
class Pool;

/// A range of a pool's memory, free or not. These records are recycled but never destroyed, so a
/// view can tell by `generation` that its buffer is gone.
struct alignas(cache_line) Allocation {
  [[nodiscard]] void* aligned(std::size_t alignment) const noexcept {
    return address + -reinterpret_cast<std::uintptr_t>(address) % alignment;
  }

  [[nodiscard]] bool is_at_home(const StreamHandle& stream) const noexcept {
    return home.runtime == stream.runtime && home.native == stream.native && home.device == stream.device;
  }

  /// No point means that one could not be recorded.
  void add_use(std::optional<Point> point) noexcept;

  /// Notes what mark_borrowed() gave for the home stream, after the drop.
  void mark_home(std::optional<Point> point) noexcept;

  /// Ends a buffer's hold.
  void drop() noexcept;
  /// Ends the hold of an operation, which has noted its one use.
  void drop_scratch(Capture* capture) noexcept;
  /// Ends any hold. The last gives the memory back to the pool.
  void let_go() noexcept;

  // Fixed while the range is handed out.
  std::byte* address = nullptr;
  std::size_t bytes = 0;
  Pool* pool = nullptr;
  BlockCache* cache = nullptr;
  /// The stream that it was allocated on. Empty for pinned and managed memory.
  StreamHandle home;
  /// The end of the last owner's work, which work on the home stream follows anyway.
  Point inherited;

  std::atomic<std::uint16_t> generation{0};
  /// The buffer, and each graph that uses it.
  std::atomic<int> holders{0};
  /// The capture that made it, while only its home stream has used it there.
  std::atomic<Capture*> temporary_of{nullptr};

  SpinLock lock;
  /// The last use on each stream.
  std::vector<Point> uses;
  /// A use has no point, so only a wait for all devices makes the memory free.
  bool has_lost_use = false;
  /// It was dropped where its borrowed home stream could not be marked.
  bool needs_home_mark = false;
  Allocation* next_cached = nullptr;

  // The arena's own.
  Allocation* before = nullptr;
  Allocation* after = nullptr;
  int tier = 0;
  bool is_free = false;
};

/// Whether the view's buffer, if it has one, has not been dropped.
inline bool is_alive(const ViewHeader& view) noexcept {
  return view.allocation == nullptr ||
         view.allocation->generation.load(std::memory_order_relaxed) == view.generation;
}

/// The point after all work now on a borrowed stream, or an empty one if it is capturing. A failure
/// is reported, and gives no point.
std::optional<Point> mark_borrowed(const StreamHandle& stream) noexcept;

}  // namespace suri::detail
