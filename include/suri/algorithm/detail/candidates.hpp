// What a selection chooses from, and by which test.
//
// On the CPU, `test_on_host` sets a flag for each of some candidates, and `at` gives one. On a GPU,
// `test_on_device` takes the first `own` of a thread's items, and returns a bit for each.
#pragma once

#include <suri/algorithm/detail/marks.hpp>
#include <suri/algorithm/detail/pack.hpp>

namespace suri::detail {

/// The elements for which the test gives `Wanted`.
template <class T, class F, bool Wanted = true>
struct PassingElements {
  using Value = T;
  static constexpr bool needs_previous = false;

  [[nodiscard]] const T& at(Index i) const { return in[i]; }

  SURI_INLINE void test_on_host(Index first, int count, std::uint8_t* __restrict flags) const {
    detail::prefetch_after(in + first, count);
    for (Index i = 0; i < count; ++i) flags[i] = static_cast<bool>(function(in[first + i])) == Wanted;
  }

#if SURI_DEVICE_COMPILER
  template <int Items>
  SURI_DEVICE std::uint64_t test_on_device(const Loaded<T, Items>& items, int own) const {
    std::uint64_t marks = 0;
    SURI_UNROLL
    for (int i = 0; i < Items; ++i) {
      if (i < own && static_cast<bool>(function(items[i]))) marks |= std::uint64_t{1} << i;
    }
    return Wanted ? marks : ~marks & ((std::uint64_t{1} << suri::clamp(own, 0, Items)) - 1);
  }
#endif

  const T* in;
  F function;
};

struct EqualTo {
  template <class T>
    requires requires(const T& a, const T& b) { a == b; }
  SURI_FN bool operator()(const T& a, const T& b) const {
    return a == b;
  }
};

/// The first of each run of equal elements.
template <class T, class Equal>
struct RunHeads {
  using Value = T;
  static constexpr bool needs_previous = true;

  [[nodiscard]] const T& at(Index i) const { return in[i]; }

  SURI_INLINE void test_on_host(Index first, int count, std::uint8_t* __restrict flags) const {
    detail::prefetch_after(in + first, count);
    flags[0] = 1;
    for (Index i = first == 0 ? 1 : 0; i < count; ++i)
      flags[i] = !static_cast<bool>(function(in[first + i - 1], in[first + i]));
  }

#if SURI_DEVICE_COMPILER
  /// The element before a tile, for its first thread. Asked for early, it arrives with the tile.
  SURI_DEVICE Slot<T> before_tile(Index first) const {
    auto previous = zeroed_slot<T>();
    if (gpu::thread_index() == 0 && first > 0) previous.value = in[first - 1];
    return previous;
  }

  /// `staged` is where the thread's items lie in shared memory.
  template <int Items>
  SURI_DEVICE std::uint64_t test_on_device(const Loaded<T, Items>& items, int own, const T* staged,
                                           Index first, Slot<T> previous) const {
    if (own <= 0) return 0;
    if (gpu::thread_index() > 0) previous.value = staged[-1];
    const bool is_first = gpu::thread_index() == 0 && first == 0;
    std::uint64_t marks = is_first || !static_cast<bool>(function(previous.value, items[0])) ? 1 : 0;
    SURI_UNROLL
    for (int i = 1; i < Items; ++i) {
      if (i < own && !static_cast<bool>(function(items[i - 1], items[i]))) marks |= std::uint64_t{1} << i;
    }
    return marks;
  }
#endif

  const T* in;
  Equal function;
};

/// The indices that pass the test, as integers of type T.
template <class T, class F>
struct PassingIndices {
  using Value = T;

  [[nodiscard]] SURI_FN T at(Index i) const { return static_cast<T>(origin + i); }

  SURI_INLINE void test_on_host(Index first, int count, std::uint8_t* __restrict flags) const {
    for (Index i = 0; i < count; ++i) flags[i] = static_cast<bool>(function(origin + first + i));
  }

  Index origin;
  F function;
};

template <class Candidates>
concept InMemory = requires(const Candidates& candidates) { candidates.in; };

}  // namespace suri::detail
