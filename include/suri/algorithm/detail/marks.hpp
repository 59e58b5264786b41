// How the CPU notes which elements of a tile passed a test: one bit for each, so the test runs only once.
#pragma once

#include <suri/algorithm/detail/fold_on_host.hpp>
#include <suri/cpu/compress.hpp>

namespace suri::detail {

using MarkWord = std::uint64_t;
inline constexpr int marks_per_word = 64;

/// Marks those of `count` candidates from `first` on that pass, and returns how many do.
template <class Candidates>
SURI_INLINE Index mark_passing(const Candidates& candidates, Index first, Index count, MarkWord* marks) {
  // A loop that sets bytes can be vectorised, and one that sets bits cannot.
  constexpr int batch = 512;
  std::uint8_t flags[batch + marks_per_word];
  Index total = 0;
  for (const Index end = first + count; first < end; first += batch) {
    const auto length = static_cast<int>(suri::min<Index>(end - first, batch));
    candidates.test_on_host(first, length, flags);
    __builtin_memset(flags + length, 0, marks_per_word);
    for (int done = 0; done < length; done += marks_per_word) {
      MarkWord word = 0;
      MarkWord sums = 0;
      for (int bit = 0; bit < marks_per_word; bit += 8) {
        MarkWord eight;
        __builtin_memcpy(&eight, flags + done + bit, sizeof eight);
        // The product's top byte has the low bit of each byte.
        word |= eight * 0x0102'0408'1020'4080U >> 56 << bit;
        sums += eight;
      }
      *marks++ = word;
      total += static_cast<Index>(sums * 0x0101'0101'0101'0101U >> 56);
    }
  }
  return total;
}

/// Copies the first `count` candidates from `first` on whose mark is `Mark`. There must be that many.
template <bool Mark = true, class Candidates, class T>
SURI_INLINE void copy_marked(const Candidates& candidates, Index first, const MarkWord* marks, Index count,
                             T* to) {
  if constexpr (requires {
                  { candidates.in } -> Same<const T* const&>;
                }) {
    if (cpu::try_compress(candidates.in + first, sizeof(T), marks, Mark, count, to)) return;
  }
  for (T* const end = to + count; to != end; first += marks_per_word) {
    MarkWord word = Mark ? *marks++ : ~*marks++;
    detail::prefetch_ahead<2048>(to);
    detail::prefetch_ahead<2048 + 64>(to);
    if (word == ~MarkWord{0} && end - to >= marks_per_word) {
      for (int i = 0; i < marks_per_word; ++i) *to++ = candidates.at(first + i);
    } else {
      for (; word != 0 && to != end; word &= word - 1) *to++ = candidates.at(first + __builtin_ctzll(word));
    }
  }
}

/// Fewer than a word of marks, from number `first` on. A word must follow the one that has that mark.
inline MarkWord marks_from(const MarkWord* marks, int first, int count) {
  const MarkWord* const words = marks + first / marks_per_word;
  const int skipped = first % marks_per_word;
  return (words[0] >> skipped | words[1] << 1 << (marks_per_word - 1 - skipped)) &
         ((MarkWord{1} << count) - 1);
}

template <class T>
SURI_INLINE void prefetch_after(const T* elements, int count) {
  for (std::size_t byte = 0; byte < static_cast<std::size_t>(count) * sizeof(T); byte += 64)
    detail::prefetch_ahead<4096>(reinterpret_cast<const char*>(elements) + byte);
}

}  // namespace suri::detail
