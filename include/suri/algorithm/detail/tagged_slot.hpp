#pragma once

#include <suri/kernel/atomic.hpp>
#include <suri/kernel/detail/slot.hpp>

namespace suri::detail {

/// Passes a value of any size to a reader that polls, with no fence: each 64-bit word holds 32 bits
/// of the value and a tag, and a read counts only if all tags agree. Zeroed memory is empty.
template <class T, Scope S>
struct TaggedSlot {
  static constexpr int word_count = (sizeof(T) + 3) / 4;

  struct Reading {
    /// 0 if the slot was empty, or only partly written.
    unsigned tag;
    Slot<T> content;
  };

  SURI_FN SURI_INLINE void post(unsigned tag, const T& value) {
    std::uint32_t pieces[word_count]{};
    __builtin_memcpy(pieces, &value, sizeof value);
    SURI_UNROLL
    for (int i = 0; i < word_count; ++i)
      AtomicRef<std::uint64_t, S>{words[i]}.store(std::uint64_t{tag} << 32 | pieces[i], relaxed);
  }

  SURI_FN SURI_INLINE Reading read() {
    std::uint32_t pieces[word_count];
    Reading reading;
    reading.tag = 0;
    SURI_UNROLL
    for (int i = 0; i < word_count; ++i) {
      const std::uint64_t word = AtomicRef<std::uint64_t, S>{words[i]}.load(relaxed);
      const auto tag = static_cast<unsigned>(word >> 32);
      reading.tag = i == 0 || tag == reading.tag ? tag : 0;
      pieces[i] = static_cast<std::uint32_t>(word);
    }
    __builtin_memcpy(static_cast<void*>(&reading.content), pieces, sizeof(T));
    return reading;
  }

  SURI_FN SURI_INLINE void clear() {
    SURI_UNROLL
    for (std::uint64_t& word : words) AtomicRef<std::uint64_t, S>{word}.store(0, relaxed);
  }

  std::uint64_t words[word_count];
};

}  // namespace suri::detail
