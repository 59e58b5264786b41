// Moving consecutive elements in the widest words that their address allows.
#pragma once

#include <suri/kernel/detail/slot.hpp>
#include <suri/kernel/math.hpp>

namespace suri::detail {

/// The fewest elements that fill whole 16-byte words, or 1 if they would take many registers.
constexpr int pack_length(std::size_t element_bytes) {
  for (std::size_t length = 1; length * element_bytes <= 64; length *= 2) {
    if (length * element_bytes % 16 == 0) return static_cast<int>(length);
  }
  return 1;
}

template <class T, int Length>
struct Pack {
  static constexpr std::size_t bytes = sizeof(T) * Length;
  static constexpr std::size_t word_bytes = suri::min<std::size_t>(bytes & -bytes, 16);

  SURI_FN T& operator[](int i) { return slots[i].value; }
  SURI_FN const T& operator[](int i) const { return slots[i].value; }

  Slot<T> slots[Length];
};

template <std::size_t Bytes>
struct alignas(Bytes) Word {
  std::conditional_t<(Bytes >= 4), std::uint32_t, std::uint8_t> parts[Bytes >= 4 ? Bytes / 4 : Bytes];
};

SURI_FN inline bool is_aligned(const void* pointer, std::size_t bytes) {
  return reinterpret_cast<std::uintptr_t>(pointer) % bytes == 0;
}

/// How many elements come before the first that is aligned for a pack. 0 if none is.
template <int Length, class T>
int unaligned_head(const T* data) {
  for (int head = 0; head < Length; ++head) {
    if ((reinterpret_cast<std::uintptr_t>(data) + static_cast<std::size_t>(head) * sizeof(T)) %
            Pack<T, Length>::word_bytes ==
        0)
      return head;
  }
  return 0;
}

#if SURI_DEVICE_COMPILER

/// A pack as it was loaded. Small elements share a register until they are used.
template <class T, int Length>
struct Loaded {
  static constexpr bool is_words = sizeof(T) < 4 && Pack<T, Length>::word_bytes >= 4 && 4 % sizeof(T) == 0;

  SURI_DEVICE T operator[](int i) const {
    if constexpr (is_words) {
      const std::uint32_t bits = content[i * int{sizeof(T)} / 4] >> i * int{sizeof(T)} % 4 * 8;
      Slot<T> element;
      __builtin_memcpy(static_cast<void*>(&element), &bits, sizeof(T));
      return element.value;
    } else {
      return content[i];
    }
  }

  std::conditional_t<is_words, Pack<std::uint32_t, Length * sizeof(T) / 4>, Pack<T, Length>> content;
};

template <int Length, class T>
SURI_DEVICE Loaded<T, Length> load_aligned(const T* from) {
  using Wide = Word<Pack<T, Length>::word_bytes>;
  Loaded<T, Length> pack;
  Wide words[sizeof pack / sizeof(Wide)];
  SURI_UNROLL
  for (std::size_t i = 0; i < sizeof pack / sizeof(Wide); ++i)
    words[i] = reinterpret_cast<const Wide*>(from)[i];
  __builtin_memcpy(static_cast<void*>(&pack), words, sizeof pack);
  return pack;
}

template <int Length, class T>
SURI_DEVICE void store_aligned(T* to, const Pack<T, Length>& pack) {
  using Wide = Word<Pack<T, Length>::word_bytes>;
  Wide words[sizeof pack / sizeof(Wide)];
  __builtin_memcpy(words, &pack, sizeof pack);
  SURI_UNROLL
  for (std::size_t i = 0; i < sizeof pack / sizeof(Wide); ++i) reinterpret_cast<Wide*>(to)[i] = words[i];
}

template <int Length, class T>
SURI_DEVICE Loaded<T, Length> load_unaligned(const T* from) {
  using Result = Pack<T, Length>;
  Loaded<T, Length> pack;
  if constexpr (alignof(T) < 4 && Result::word_bytes >= 4) {
    // Reads the 4-byte words that the elements lie in, and shifts them into place.
    constexpr int count = Result::bytes / 4;
    const unsigned skipped = reinterpret_cast<std::uintptr_t>(from) % 4;
    const auto* first = reinterpret_cast<const std::uint32_t*>(reinterpret_cast<const char*>(from) - skipped);
    std::uint32_t words[count + 1];
    SURI_UNROLL
    for (int i = 0; i <= count; ++i) words[i] = i < count || skipped > 0 ? first[i] : 0;
    SURI_UNROLL
    for (int i = 0; i < count; ++i) words[i] = gpu::shift_right(words[i + 1], words[i], 8 * skipped);
    __builtin_memcpy(static_cast<void*>(&pack), words, sizeof pack);
  } else {
    SURI_UNROLL
    for (int i = 0; i < Length; ++i) pack.content[i] = from[i];
  }
  return pack;
}

enum class Alignment { unknown, of_packs, of_elements };

template <int Length, Alignment Known = Alignment::unknown, class T>
SURI_DEVICE Loaded<T, Length> load_pack(const T* from) {
  constexpr std::size_t word = Pack<T, Length>::word_bytes;
  const bool has_words =
      Known == Alignment::unknown ? detail::is_aligned(from, word) : Known == Alignment::of_packs;
  return word <= alignof(T) || has_words ? detail::load_aligned<Length>(from)
                                         : detail::load_unaligned<Length>(from);
}

template <int Length, class T>
SURI_DEVICE void store_pack(T* to, const Pack<T, Length>& pack) {
  constexpr std::size_t word = Pack<T, Length>::word_bytes;
  if (word <= alignof(T) || detail::is_aligned(to, word)) {
    detail::store_aligned(to, pack);
  } else {
    SURI_UNROLL
    for (int i = 0; i < Length; ++i) to[i] = pack[i];
  }
}

enum class Towards { shared, global };

/// All `Threads` of a block copy up to `MostBytes` between global and shared memory.
template <Towards Direction, int Threads, int MostBytes>
SURI_DEVICE void copy_with_block(const void* source, void* target, int bytes) {
  constexpr int rounds = (MostBytes / 16 + Threads - 1) / Threads;
  const int thread = static_cast<int>(gpu::thread_index());
  const int head = suri::min(bytes, static_cast<int>(-reinterpret_cast<std::uintptr_t>(target) % 16));
  const int words = (bytes - head) / 16;
  const auto* from = static_cast<const std::uint8_t*>(source) + head + 16 * thread;
  auto* to = reinterpret_cast<Word<16>*>(static_cast<std::uint8_t*>(target) + head) + thread;
  const auto move_words = [&](auto load) {
    // More loads in flight would take more registers, and fewer blocks would be resident.
    constexpr int batch = Direction == Towards::shared ? 6 : 3;
    SURI_NO_UNROLL
    for (int first = 0; first < rounds; first += batch) {
      Word<16> loaded[batch];
      SURI_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (thread + (first + k) * Threads < words) loaded[k] = load(from + 16 * (first + k) * Threads);
      }
      SURI_UNROLL
      for (int k = 0; k < batch; ++k) {
        if (thread + (first + k) * Threads < words) to[(first + k) * Threads] = loaded[k];
      }
    }
  };
  const auto start_words = [&]<class W>(const W* first) {
    // The target is aligned, so there is no head.
    constexpr int word_rounds = rounds * 16 / sizeof(W);
    const int count = words * (16 / static_cast<int>(sizeof(W)));
    SURI_UNROLL
    for (int k = 0; k < word_rounds; ++k) {
      const int i = thread + k * Threads;
      if (i < count) gpu::start_copy_to_shared(first + i, static_cast<W*>(target) + i);
    }
    gpu::finish_copies_to_shared();
  };
  if (Direction == Towards::shared && is_aligned(from, 4)) {
    if (is_aligned(from, 16)) {
      start_words(static_cast<const Word<16>*>(source));
    } else if (is_aligned(from, 8)) {
      start_words(static_cast<const Word<8>*>(source));
    } else {
      start_words(static_cast<const Word<4>*>(source));
    }
  } else if (is_aligned(from, 16)) {
    move_words([](const std::uint8_t* at) { return *reinterpret_cast<const Word<16>*>(at); });
  } else {
    move_words([](const std::uint8_t* at) { return bit_cast<Word<16>>(load_unaligned<16>(at)); });
  }
  const int edge = thread < head ? thread : thread + 16 * words;
  if (edge < bytes) static_cast<std::uint8_t*>(target)[edge] = static_cast<const std::uint8_t*>(source)[edge];
}

#endif

}  // namespace suri::detail
