// The storage of a per-thread value.
#pragma once

#include <suri/kernel/detail/slot.hpp>

namespace suri::detail {

/// AMD gives a thread 128 KiB in all.
inline constexpr std::size_t max_per_thread_bytes = std::size_t{96} << 10;

/// On the CPU, more than this would soon overflow the stack of a thread, or of a checked block's fiber.
template <int Count>
inline constexpr std::size_t max_slot_bytes_on_stack = std::size_t{Count == 1 ? 4 : 32} << 10;

template <class T, int Count,
          bool IsOnHeap = !SURI_DEVICE_PASS && (sizeof(T) * Count > max_slot_bytes_on_stack<Count>)>
struct ThreadSlots {
  Slot<T> at[static_cast<unsigned>(Count)];
};

template <class T, int Count>
struct ThreadSlots<T, Count, true> {
  SURI_FN ThreadSlots() : at{new Slot<T>[static_cast<unsigned>(Count)]} {}
  SURI_FN ThreadSlots(const ThreadSlots& other) : ThreadSlots{} { *this = other; }
  SURI_FN ThreadSlots& operator=(const ThreadSlots& other) {
    if (this != &other) __builtin_memcpy(static_cast<void*>(at), other.at, sizeof(Slot<T>) * Count);
    return *this;
  }
  SURI_FN ~ThreadSlots() { delete[] at; }  // NOLINT(*-use-equals-default)

  Slot<T>* const at;
};

}  // namespace suri::detail
