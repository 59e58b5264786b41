#pragma once

#include <suri/base/api.hpp>

namespace suri::detail {

struct Allocation;

inline constexpr int max_view_rank = 6;

/// The first member of every view. It lets the library read a view of any type and rank. Kernels load
/// it only in a checked build.
struct ViewHeader {
  /// Tells a view among the bytes of a struct, though not for certain.
  static constexpr std::uint16_t seal_key = 0xb9d3;

  /// Null for memory that is not a buffer's.
  Allocation* allocation = nullptr;
  /// The allocation's generation when the buffer had it.
  std::uint64_t generation = 0;
  std::uint32_t element_bytes = 0;
  std::uint16_t seal = seal_key;
  MemoryKind kind = MemoryKind::unknown;
  std::uint8_t rank : 3 = 0;
  std::uint8_t writes : 1 = 0;
  std::uint8_t may_hold_pointers : 1 = 0;
  /// In a checked build, a launch sets these in a struct's views, which the kernel must then leave alone.
  std::uint8_t is_dead : 1 = 0;
  std::uint8_t is_unreachable : 1 = 0;
  /// Only then may two indices name one element.
  std::uint8_t is_strided : 1 = 0;
};

/// Room for a view of any type and rank.
struct ViewCopy {
  ViewHeader header;
  const void* data;
  Index extents_and_strides[2 * max_view_rank];
};

/// Converts to a double, or to any number of 4 bytes.
template <std::size_t Bytes>
struct AnyPlainNumber {
  template <class T>
    requires(std::is_arithmetic_v<T> && sizeof(T) == Bytes && (Bytes == 4 || Same<T, double>))
  SURI_FN operator T() const;  // NOLINT(*-explicit-*)
};

template <class T, std::size_t Bytes, class... Members>
SURI_FN constexpr bool is_all_numbers() {
  if constexpr (sizeof...(Members) * Bytes < sizeof(T)) {
    return is_all_numbers<T, Bytes, Members..., AnyPlainNumber<Bytes>>();
  } else {
    return requires { T{Members{}...}; };
  }
}

/// False only where the type is known to have no room for an address.
template <class T>
SURI_FN constexpr bool may_hold_pointers() {
  if constexpr (std::is_floating_point_v<T>) {
    return false;
  } else if constexpr (std::is_class_v<T> && sizeof(T) >= sizeof(void*) && sizeof(T) <= 128) {
    if constexpr (alignof(T) >= alignof(void*)) {
      return !is_all_numbers<T, 8>() && !(std::is_aggregate_v<T> && is_all_numbers<T, 4>());
    } else {
      return alignof(T) == 1;
    }
  } else {
    return sizeof(T) >= sizeof(void*) || Same<T, std::byte> || Same<T, char>;
  }
}

}  // namespace suri::detail
