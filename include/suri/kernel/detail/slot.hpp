#pragma once

#include <suri/config.hpp>

namespace suri::detail {

/// Room for a value that is set later, for types with no default constructor.
template <class T>
union Slot {
  SURI_FN Slot() {}  // NOLINT(*-equals-default, *-member-init)

  /// For where a compiler cannot see that the value is set before it is read.
  SURI_FN static Slot zeroed() {
    Slot slot;
    __builtin_memset(static_cast<void*>(&slot), 0, sizeof slot);
    return slot;
  }

  T value;
};

}  // namespace suri::detail
