#pragma once

#include <suri/device.hpp>

namespace suri {

/// All in bytes. A request counts with the size that it was rounded up to.
struct PoolStatistics {
  /// Held by buffers and graphs.
  std::size_t in_use;
  /// Kept for later requests. Pending work may still be using some.
  std::size_t cached;
  /// Taken from the driver: `in_use + cached`.
  std::size_t held;
  std::size_t peak_held;
  std::size_t limit;
};

namespace detail {
class Pool;
Pool& find_pool(Runtime& runtime, MemoryKind kind, int device);
}  // namespace detail

/// Controls the pool behind one kind of buffer.
class MemoryPool {
 public:
  static constexpr std::size_t unlimited = SIZE_MAX;

  explicit MemoryPool(detail::Pool& pool) noexcept : pool_{&pool} {}

  [[nodiscard]] PoolStatistics statistics() const;

  /// Caps the memory held, and trims if more is held now.
  void set_limit(std::size_t bytes) const;

  /// Gives the driver back what no buffer and no pending work uses.
  void trim() const;

 private:
  detail::Pool* pool_;
};

template <RuntimeApi TApi = DefaultApi>
MemoryPool device_pool(Device<TApi> device = Device<TApi>::current()) {
  return MemoryPool{detail::find_pool(detail::runtime<TApi>(), MemoryKind::device, device.get())};
}

template <RuntimeApi TApi = DefaultApi>
MemoryPool device_pool(int device) {
  return suri::device_pool(Device<TApi>{device});
}

template <RuntimeApi TApi = DefaultApi>
MemoryPool pinned_pool() {
  return MemoryPool{detail::find_pool(detail::runtime<TApi>(), MemoryKind::pinned, 0)};
}

template <RuntimeApi TApi = DefaultApi>
MemoryPool managed_pool() {
  return MemoryPool{detail::find_pool(detail::runtime<TApi>(), MemoryKind::managed, 0)};
}

}  // namespace suri
