// Reads a view of any type and rank through its header, and finds views among an object's bytes.
#pragma once

#include <algorithm>
#include <cstring>
#include <suri/detail/view_header.hpp>

#include "base/shape_text.hpp"

namespace suri::detail {

/// A view's members after its header: the pointer, then the extents, then the strides.
inline const Index* shape_of(const ViewHeader& view) noexcept {
  return reinterpret_cast<const Index*>(reinterpret_cast<const std::byte*>(&view + 1) + sizeof(void*));
}

inline std::byte* data_of(const ViewHeader& view) noexcept {
  std::byte* data = nullptr;
  std::memcpy(static_cast<void*>(&data), &view + 1, sizeof data);
  return data;
}

inline std::size_t view_bytes(const ViewHeader& view) noexcept {
  return sizeof view + sizeof(void*) + std::size_t{2} * view.rank * sizeof(Index);
}

/// Mapped memory lies in this range on every 64-bit Linux.
inline bool may_be_address(std::uintptr_t word) noexcept {
  constexpr std::uintptr_t least = std::uintptr_t{1} << 32;
  return word - least < (std::uintptr_t{1} << 57) - least;
}

inline Box box_of(const ViewHeader& view) noexcept {
  Box box{data_of(view), view.element_bytes, view.rank};
  const Index* shape = shape_of(view);
  // With a constant bound, the loop is unrolled instead of becoming a string instruction.
  for (int d = 0; d < max_view_rank && d < box.rank; ++d) {
    box.extents[d] = shape[d];
    // Unsigned: the strides of an empty view are never checked.
    box.strides[d] = static_cast<Index>(static_cast<std::uint64_t>(shape[box.rank + d]) * view.element_bytes);
  }
  return box;
}

/// For a view that is to be written. Only a strided one can fail. `cure` ends the message.
inline void require_distinct_elements(const ViewHeader& view, const char* cure = "") {
  if (view.is_strided == 0 || !overlaps_itself(box_of(view))) return;
  fail(ErrorKind::invalid_argument,
       "cannot write through the strides %s, which make elements of a view of %s overlap%s",
       shape_text(shape_of(view) + view.rank, view.rank).c_str(), shape_text(box_of(view)).c_str(), cure);
}

/// The view that seems to start at that offset of an object, or null. It may be stale bytes or chance, so
/// its `allocation` must not be followed unchecked.
inline const ViewHeader* view_at(const void* object, std::size_t bytes, std::size_t offset) noexcept {
  const std::byte* start = static_cast<const std::byte*>(object) + offset;
  if (offset + sizeof(ViewHeader) > bytes ||
      reinterpret_cast<std::uintptr_t>(start) % alignof(ViewHeader) != 0)
    return nullptr;
  ViewHeader header;
  std::memcpy(&header.seal, start + offsetof(ViewHeader, seal), sizeof header.seal);
  if (header.seal != ViewHeader::seal_key) return nullptr;
  std::memcpy(&header, start, sizeof header);
  const bool is_plausible = header.rank >= 1 && header.rank <= max_view_rank &&
                            header.kind <= MemoryKind::managed && header.element_bytes > 0;
  return is_plausible && offset + view_bytes(header) <= bytes ? reinterpret_cast<const ViewHeader*>(start)
                                                              : nullptr;
}

/// Calls `on_view(header)` for each view that seems to lie in an object, and `on_word(word)` for the eight
/// bytes at every other offset, since a packed struct has pointers anywhere.
template <class OnView, class OnWord>
void scan_object(const void* object, std::size_t bytes, OnView on_view, OnWord on_word) {
  const auto word_at = [&](std::size_t offset) {
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const std::byte*>(object) + offset, sizeof word);
    return word;
  };
  constexpr std::size_t step = sizeof(void*);
  for (std::size_t at = 0; at + step <= bytes;) {
    if (const ViewHeader* view = view_at(object, bytes, at)) {
      on_view(*view);
      at += view_bytes(*view);
      continue;
    }
    // An address has a byte that is not zero among its last four, and they lie in these two words.
    const std::size_t end = std::min(at + step, bytes - step + 1);
    if ((word_at(at) | word_at(std::min(at + step, bytes - step))) != 0) {
      for (; at < end; ++at) {
        if (may_be_address(word_at(at))) on_word(word_at(at));
      }
    }
    at = end;
  }
}

}  // namespace suri::detail
