// Where shared scopes and the collectives' scratch lie. They form a stack, so what follows one reuses
// its memory. Every backend counts the bytes alike, and so refuses the same kernels.
#pragma once

#include <suri/kernel/assert.hpp>

namespace suri {

/// The most that nested `block.shared` scopes hold together.
inline constexpr std::size_t max_static_shared_bytes = std::size_t{48} << 10;

namespace detail {

/// With room for a collective inside the fullest scope.
inline constexpr std::size_t max_shared_stack_bytes = max_static_shared_bytes + (std::size_t{4} << 10);
inline constexpr std::size_t shared_base_alignment = 64;

enum class SharedUse { scope, scratch };

/// The place of a T on the stack, while it lives. Where calls are inlined, all of it is constant.
template <class T, SharedUse Use>
class SharedFrame {
  static constexpr std::size_t alignment = alignof(T) < 16                      ? 16
                                           : alignof(T) < shared_base_alignment ? alignof(T)
                                                                                : shared_base_alignment;
  static constexpr std::size_t slack = alignof(T) > alignment ? alignof(T) - alignment : 0;

 public:
  /// The most by which it raises the top.
  static constexpr std::size_t most_bytes = (sizeof(T) + 15) / 16 * 16 + slack + alignment - 16;

  SURI_FN SURI_INLINE explicit SharedFrame(unsigned& top) : top_{top}, below_{top} {
    if (Use == SharedUse::scope && offset() + sizeof(T) > max_static_shared_bytes) {
      fail_assertion("\"nested block.shared scopes hold up to 48 KiB in all\"", __FILE__, __LINE__);
    }
    if (end() > max_shared_stack_bytes) {
      fail_assertion("\"a collective's values and the block.shared scopes around it take up to 52 KiB\"",
                     __FILE__, __LINE__);
    }
    top_ = end();
  }
  SharedFrame(const SharedFrame&) = delete;
  SharedFrame& operator=(const SharedFrame&) = delete;
  SURI_FN SURI_INLINE ~SharedFrame() { top_ = below_; }

  [[nodiscard]] SURI_FN SURI_INLINE bool is_outermost() const { return below_ == 0; }
  [[nodiscard]] SURI_FN SURI_INLINE unsigned end() const {
    return static_cast<unsigned>(offset() + slack + sizeof(T));
  }

  [[nodiscard]] SURI_FN SURI_INLINE T& in(std::byte* stack) const {
    std::byte* start = stack + offset();
    if constexpr (slack > 0) start += (0 - reinterpret_cast<std::uintptr_t>(start)) % alignof(T);
    return *reinterpret_cast<T*>(start);
  }

 private:
  [[nodiscard]] SURI_FN SURI_INLINE std::size_t offset() const {
    return (below_ + alignment - 1) / alignment * alignment;
  }

  unsigned& top_;
  unsigned below_;
};

}  // namespace detail
}  // namespace suri
