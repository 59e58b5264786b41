// The memory of a `block.shared` scope in a checked block. Its arrays are plain, so no index is checked.
// Poison on both sides shows a store that lands there, and spoils a result that is read from there.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <suri/kernel/launch.hpp>
#include <vector>

namespace suri::detail::checked {

class GuardedScope {
 public:
  GuardedScope(const void* place, std::size_t bytes, std::size_t alignment)
      : place_{place}, storage_(bytes + alignment + 2 * guard_bytes) {
    void* start = storage_.data() + guard_bytes;
    std::size_t room = bytes + alignment;
    object_ = {static_cast<std::byte*>(std::align(alignment, bytes, start, room)), bytes};
    fill_with_poison(object_.data() - guard_bytes, bytes + 2 * guard_bytes);
    guards_.assign(object_.data() - guard_bytes, object_.data());
    guards_.insert(guards_.end(), end(), end() + guard_bytes);
  }

  /// Where a GPU's shared stack has it, which tells the open scopes apart.
  [[nodiscard]] const void* place() const noexcept { return place_; }
  [[nodiscard]] std::span<std::byte> object() const noexcept { return object_; }

  [[nodiscard]] bool is_overrun() const noexcept {
    return std::memcmp(object_.data() - guard_bytes, guards_.data(), guard_bytes) != 0 ||
           std::memcmp(end(), guards_.data() + guard_bytes, guard_bytes) != 0;
  }

 private:
  static constexpr std::size_t guard_bytes = 1024;

  [[nodiscard]] std::byte* end() const noexcept { return object_.data() + object_.size(); }

  const void* place_;
  std::vector<std::byte> storage_;
  std::span<std::byte> object_;
  std::vector<std::byte> guards_;
};

}  // namespace suri::detail::checked
