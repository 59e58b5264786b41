// Facts about the process and the calling thread.
#pragma once

#include <atomic>
#include <cstdint>

namespace suri::detail {

/// Set in a child whose parent had used suri. It has none of the parent's threads, and any lock may
/// be held for ever, so it must take none.
extern std::atomic<bool> is_forked_child;
/// Set once exit() has begun to take the vendor's runtime down.
extern std::atomic<bool> is_exiting;

/// Call before the first lock or thread.
void watch_for_fork() noexcept;
/// Call after the vendor's runtime has started, so that the mark is set before it stops.
void watch_for_exit() noexcept;

[[noreturn, gnu::cold]] void fail_in_forked_child();

inline void require_not_forked() {
  if (is_forked_child.load(std::memory_order_relaxed)) fail_in_forked_child();
}

/// Threads spread over this many copies of a cache.
inline constexpr unsigned shard_count = 32;
unsigned this_thread_shard() noexcept;

/// The whole number in an environment variable, or `fallback` if it is unset or empty. Throws if it
/// is anything but a number from `least` to `most`.
int integer_setting(const char* name, int fallback, int least, int most);

}  // namespace suri::detail
