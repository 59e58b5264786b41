// What views and atomics call at each access in a SURI_CHECKED build. Other builds call none of it.
#pragma once

#include <suri/base/extents.hpp>
#include <suri/base/is_float16.hpp>
#include <suri/detail/type_layout.hpp>
#include <suri/gpu/trap.hpp>

namespace suri::detail {

[[noreturn, gnu::cold]] void fail_index(const Index* at, const Index* extents, int rank);

/// Set in a thread that uses a checked runtime, until it is seen to run a kernel. Other threads, which
/// run only kernels, skip check_host_access.
extern __thread bool is_host_code;

enum class AtomicUse { load, store, update };

#if defined(SURI_CHECKED)
/// Lets a checked block tell an index that is its own poison.
void note_bad_index(Index index) noexcept;

template <int Rank>
[[gnu::cold, gnu::noinline]] SURI_FN void fail_index(Extents<Rank> at, Extents<Rank> extents) {
  for (int d = 0; d < Rank; ++d) {
    if (at[d] >= 0 && at[d] < extents[d]) continue;
#if SURI_DEVICE_PASS
    printf("suri: hazard: the index %lld is out of bounds in dimension %d of a view, whose extent is %lld\n",
           static_cast<long long>(at[d]), d, static_cast<long long>(extents[d]));
#else
    detail::note_bad_index(at[d]);
#endif
  }
  SURI_THROW_OR_TRAP(detail::fail_index(&at[0], &extents[0], Rank));
}

struct ElementUse {
  const void* at;
  const TypeLayout* layout;
  std::uint32_t bytes;
  bool is_const;
  /// If not, threads may share out its members, so handing it out is no access.
  bool is_scalar;
};

/// Set while a CPU thread runs a block whose accesses are watched.
extern __thread bool is_in_watched_block;
/// Marks memory as unwritten.
void fill_with_poison(void* start, std::size_t bytes) noexcept;
void note_element_use(const ElementUse& use);
void note_address_taken(const void* at) noexcept;
void note_atomic_use(const void* at, std::size_t bytes, AtomicUse use) noexcept;

template <class T>
SURI_INLINE void watch_element([[maybe_unused]] T* element) {
  constexpr std::size_t bytes = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  constexpr bool is_scalar = (std::is_scalar_v<T> || is_float16<std::remove_cv_t<T>>) && bytes <= 8;
  if constexpr (!std::is_volatile_v<T> &&
                (is_scalar || (!std::is_const_v<T> && bytes <= max_watched_bytes))) {
    if (is_in_watched_block)
      detail::note_element_use({element, &layout_of<T>, bytes, std::is_const_v<T>, is_scalar});
  }
}
#endif

/// The element that a view has just handed out is not read: only its address is used.
template <class T>
SURI_FN SURI_INLINE void watch_address([[maybe_unused]] T* at) noexcept {
#if defined(SURI_CHECKED) && !SURI_DEVICE_PASS
  if (is_in_watched_block)
    detail::note_address_taken(const_cast<const void*>(static_cast<const volatile void*>(at)));
#endif
}

template <class T>
SURI_FN SURI_INLINE void watch_atomic([[maybe_unused]] const T* at, [[maybe_unused]] AtomicUse use) noexcept {
#if defined(SURI_CHECKED) && !SURI_DEVICE_PASS
  if (is_in_watched_block) detail::note_atomic_use(at, sizeof(T), use);
#endif
}

}  // namespace suri::detail
