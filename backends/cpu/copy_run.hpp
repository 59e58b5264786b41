// The innermost loop of the host's copies and fills.
#pragma once

#include <array>
#include <cstring>
#include <suri/base/config.hpp>

namespace suri::cpu {

/// Up to this length, a call of memcpy for each element would cost more than its bytes.
inline constexpr std::size_t short_element = 32;

/// The same bytes of `count` elements that follow each other in one dimension.
struct Run {
  Index count;
  std::size_t bytes;
};

/// A short element is one move of the widest word that fits it, or two that overlap.
template <std::size_t Word = short_element / 2>
void copy_run(Run run, const std::byte* from, Index from_stride, std::byte* to, Index to_stride) {
  const auto [count, bytes] = run;
  if constexpr (Word > 1) {
    if (bytes < Word) return copy_run<Word / 2>(run, from, from_stride, to, to_stride);
  }
  if (bytes <= Word) {
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) std::memcpy(to + i * to_stride, from + i * from_stride, Word);
    return;
  }
  for (Index i = 0; i < count; ++i) {
    const std::byte* source = from + i * from_stride;
    std::byte* target = to + i * to_stride;
    if (bytes > 2 * Word) {
      std::memcpy(target, source, bytes);
    } else {
      // Both loads come first: a load stalls behind a store whose address has the same low 12 bits.
      std::array<std::byte, Word> head;
      std::array<std::byte, Word> tail;
      std::memcpy(head.data(), source, Word);
      std::memcpy(tail.data(), source + bytes - Word, Word);
      std::memcpy(target, head.data(), Word);
      std::memcpy(target + bytes - Word, tail.data(), Word);
    }
  }
}

}  // namespace suri::cpu
