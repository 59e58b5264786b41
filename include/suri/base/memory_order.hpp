#pragma once

#include <suri/base/config.hpp>
#include <type_traits>

namespace suri {

/// The threads with which an atomic operation or a fence has its effect.
enum class Scope {
  block,
  device,
  /// The host and other devices too.
  system,
};

enum Ordering : int {
  relaxed = __ATOMIC_RELAXED,
  acquire = __ATOMIC_ACQUIRE,
  release = __ATOMIC_RELEASE,
  acq_rel = __ATOMIC_ACQ_REL,
  seq_cst = __ATOMIC_SEQ_CST,
};

/// One of the orderings above, or a std::memory_order, without the cost of including <atomic>.
struct MemoryOrder {
  template <class Enum>
    requires std::is_enum_v<Enum> && requires { Enum::seq_cst; }
  SURI_FN constexpr MemoryOrder(Enum order) noexcept
      : value{static_cast<int>(order)} {}  // NOLINT(*-explicit-*)

  [[nodiscard]] SURI_FN constexpr bool acquires() const noexcept {
    return value != relaxed && value != release;
  }
  [[nodiscard]] SURI_FN constexpr bool releases() const noexcept { return value >= release; }
  [[nodiscard]] SURI_FN constexpr int for_load() const noexcept {
    return value == seq_cst ? seq_cst : acquires() ? acquire : relaxed;
  }
  [[nodiscard]] SURI_FN constexpr int for_store() const noexcept {
    return value == seq_cst ? seq_cst : releases() ? release : relaxed;
  }

  int value;
};

namespace detail {

enum class Update { exchange, add, min, max, bit_and, bit_or, bit_xor };

template <Update U, class T>
SURI_FN constexpr T updated(T old, T value) noexcept {
  if constexpr (U == Update::exchange) {
    return value;
  } else if constexpr (U == Update::add) {
    return old + value;
  } else if constexpr (U == Update::min) {
    return value < old ? value : old;
  } else if constexpr (U == Update::max) {
    return old < value ? value : old;
  } else if constexpr (U == Update::bit_and) {
    return old & value;
  } else if constexpr (U == Update::bit_or) {
    return old | value;
  } else {
    return old ^ value;
  }
}

}  // namespace detail
}  // namespace suri
