// What views and atomics call at each access in a SURI_CHECKED build. Other builds call none of it.
#pragma once

#include <suri/backends/trap.hpp>
#include <suri/memory/extents.hpp>

namespace suri::detail {

[[noreturn, gnu::cold]] void fail_index(const Index* at, const Index* extents, int rank);

/// Set in a thread that uses a checked runtime, until it is seen to run a kernel. Other threads, which
/// run only kernels, skip check_host_access.
extern __thread bool is_host_code;

enum class AtomicUse { load, store, update };

#if defined(SURI_CHECKED)
template <int Rank>
[[gnu::cold, gnu::noinline]] SURI_FN void fail_index(Extents<Rank> at, Extents<Rank> extents) {
#if SURI_DEVICE_PASS
  for (int d = 0; d < Rank; ++d) {
    if (at[d] >= 0 && at[d] < extents[d]) continue;
    printf("suri: hazard: the index %lld is out of bounds in dimension %d of a view, whose extent is %lld\n",
           static_cast<long long>(at[d]), d, static_cast<long long>(extents[d]));
  }
#endif
  SURI_THROW_OR_TRAP(fail_index(&at[0], &extents[0], Rank));
}

struct ElementUse {
  const void* at;
  std::uint8_t bytes;
  bool is_const;
  bool is_floating;
};

/// Set while a CPU thread runs a block whose accesses are watched.
extern __thread bool is_in_watched_block;
/// Marks memory as unwritten.
void fill_with_poison(void* start, std::size_t bytes) noexcept;
void note_element_use(ElementUse use);
void note_atomic_use(const void* at, std::size_t bytes, AtomicUse use) noexcept;

/// Threads may share out the members of a struct, so only scalars are watched.
template <class T>
SURI_INLINE void watch_element([[maybe_unused]] T* element) {
  if constexpr (std::is_scalar_v<T> && !std::is_volatile_v<T> && sizeof(T) <= 8) {
    if (is_in_watched_block)
      note_element_use({element, sizeof(T), std::is_const_v<T>, std::is_floating_point_v<T>});
  }
}
#endif

template <class T>
SURI_INLINE void watch_atomic([[maybe_unused]] const T* at, [[maybe_unused]] AtomicUse use) noexcept {
#if defined(SURI_CHECKED)
  if (is_in_watched_block) note_atomic_use(at, sizeof(T), use);
#endif
}

}  // namespace suri::detail
