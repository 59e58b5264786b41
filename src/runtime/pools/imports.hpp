#pragma once

#include <functional>
#include <span>
#include <suri/detail/lent_memory.hpp>

#include "runtime/pools/allocation.hpp"

namespace suri::detail {

/// Memory that another library has lent to suri. Its record gathers uses as a buffer's does, and in the end
/// goes to the lender's deleter instead of a cache.
///
/// A deleter may take a lock such as Python's GIL, or free device memory. So it is called only by
/// `run_due_deleters`, on a thread of the program that holds none of suri's locks.
class Imports {
 public:
  /// A record with one holder. The memory counts as the pool's kind, but not towards its size.
  static Allocation& add(std::span<std::byte> memory, Pool& pool, const StreamHandle& home,
                         ForeignDeleter deleter);
  /// For a record that has lost its last holder.
  static void retire(Allocation& record) noexcept;

  [[nodiscard]] static bool any() noexcept { return held_.load(std::memory_order_relaxed) > 0; }
  /// Calls `visit` under a spin lock for each held import that the address lies in or just
  /// behind. Imports may overlap each other and the pools' blocks.
  static void visit_at(std::uintptr_t address, const std::function<void(Allocation&)>& visit);
  [[nodiscard]] static bool contain(std::uintptr_t address);

  /// Calls the deleters of retired imports whose work is done, if this thread may. It does not wait.
  static void run_due_deleters(Runtime& caller) noexcept {
    if (retired_.load(std::memory_order_relaxed) > 0) sweep(caller);
  }
  /// Waits for the work of all retired imports, and calls their deleters.
  static void drain();

 private:
  static void sweep(Runtime& caller) noexcept;

  static constinit std::atomic<int> held_;
  static constinit std::atomic<int> retired_;
};

}  // namespace suri::detail
