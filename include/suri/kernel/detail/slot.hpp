#pragma once

#include <suri/base/config.hpp>
#include <type_traits>

namespace suri::detail {

/// Room for a value that is set later, for types with no default constructor.
template <class T, bool IsTrivial = std::is_trivially_copyable_v<T>>
union Slot {
  SURI_FN Slot() {}  // NOLINT(*-equals-default, *-member-init)

  T value;
};

/// For a type that opts in with is_device_copyable.
template <class T>
union Slot<T, false> {
  SURI_FN Slot() {}                                   // NOLINT(*-equals-default, *-member-init)
  SURI_FN Slot(const Slot& other) { *this = other; }  // NOLINT(*-member-init)
  SURI_FN Slot& operator=(const Slot& other) {
    if (this != &other) __builtin_memcpy(static_cast<void*>(this), &other, sizeof other);
    return *this;
  }
  SURI_FN ~Slot() {}  // NOLINT(*-equals-default)

  T value;
};

/// For where a compiler cannot see that the value is set before it is read.
template <class T>
SURI_FN Slot<T> zeroed_slot() {
  Slot<T> slot;
  __builtin_memset(static_cast<void*>(&slot), 0, sizeof slot);
  return slot;
}

}  // namespace suri::detail
