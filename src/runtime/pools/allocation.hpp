#pragma once

#include <atomic>
#include <boost/intrusive/set.hpp>
#include <suri/detail/view_header.hpp>
#include <vector>

#include "base/spin_lock.hpp"
#include "runtime/work_counter.hpp"

namespace suri::detail {

class BlockCache;
class Capture;
class Pool;

using SetHook = boost::intrusive::set_member_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>,
                                                  boost::intrusive::optimize_size<true>>;

/// A range of a pool's memory, free or not. These records are recycled but never destroyed, so a
/// view can tell by `generation` that its buffer is gone.
struct alignas(cache_line) Allocation {
  [[nodiscard]] void* aligned(std::size_t alignment) const noexcept {
    return address + (-reinterpret_cast<std::uintptr_t>(address) & (alignment - 1));
  }

  void add_use(Point point) noexcept;

  /// Ends a buffer's hold.
  void drop() noexcept;
  /// Ends the hold of an operation, which has noted its one use.
  void drop_scratch(Capture* capture) noexcept;
  /// Adds a hold, unless the range is free. Any thread may try.
  [[nodiscard]] bool try_hold() noexcept;
  /// Ends any hold. The last gives the memory back to the pool.
  void release_hold() noexcept;

  // Fixed while the range is handed out.
  std::byte* address = nullptr;
  std::size_t bytes = 0;
  Pool* pool = nullptr;
  BlockCache* cache = nullptr;
  /// The stream that it was allocated on. Empty for pinned and managed memory.
  StreamHandle home;
  /// That stream's work counter. If it is borrowed, the range is one of its users.
  WorkCounter* home_counter = nullptr;
  /// The end of the last owner's work, which work on the home stream follows anyway.
  Point inherited;
  /// Where the elements start, if it is a buffer's.
  const void* buffer_data = nullptr;
  bool holds_zeros = false;
  /// The memory is another library's, and only counts as the pool's kind. See Imports.
  bool is_imported = false;

  SpinLock lock;
  /// The buffer, each graph that uses it, and each call that has found it by an address.
  std::atomic<int> holders{0};
  std::atomic<std::uint64_t> generation{0};
  /// The last use on each stream. It needs the lock while the range has holders.
  std::vector<Point> uses;
  Allocation* next_cached = nullptr;

  // The arena's own.
  Allocation* before = nullptr;
  Allocation* after = nullptr;
  int tier = 0;
  bool is_free = false;
  SetHook by_size;
  /// While it waits for a point, that tick's set. While it is a whole idle segment, theirs.
  SetHook by_state;

  SetHook by_address;
};

/// Ranges ordered by `KeyOf{}(range)`. Nothing is allocated, which keeps the pools' locks short.
template <SetHook Allocation::* Hook, class KeyOf>
using RangeSet =
    boost::intrusive::multiset<Allocation, boost::intrusive::member_hook<Allocation, SetHook, Hook>,
                               boost::intrusive::key_of_value<KeyOf>>;

/// Whether the view's buffer, if it has one, has not been dropped.
inline bool is_alive(const ViewHeader& view) noexcept {
  return view.allocation == nullptr ||
         view.allocation->generation.load(std::memory_order_relaxed) == view.generation;
}

}  // namespace suri::detail
