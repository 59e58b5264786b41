#pragma once

#include <suri/detail/handles.hpp>

namespace suri {

namespace detail {
void* allocate_pinned(Runtime& runtime, std::size_t count, std::size_t element_bytes, std::size_t alignment);
void deallocate_pinned(void* pointer) noexcept;
}  // namespace detail

/// A standard allocator on the pinned pool. A large copy to or from such a container needs no staging.
template <class T, RuntimeApi TApi = DefaultApi>
struct PinnedAllocator {
  using value_type = T;

  PinnedAllocator() = default;
  template <class U>
  PinnedAllocator(const PinnedAllocator<U, TApi>& /*other*/) noexcept {}  // NOLINT(*-explicit-*)

  [[nodiscard]] T* allocate(std::size_t count) {
    return static_cast<T*>(detail::allocate_pinned(detail::runtime<TApi>(), count, sizeof(T), alignof(T)));
  }
  void deallocate(T* pointer, std::size_t /*count*/) noexcept { detail::deallocate_pinned(pointer); }

  friend bool operator==(PinnedAllocator, PinnedAllocator) = default;
};

}  // namespace suri
