// A stable merge sort on one thread. It gives a permutation even if the comparison is no order.
#pragma once

#include <suri/base/config.hpp>

namespace suri::cpu {

template <class T>
SURI_INLINE T* copy_elements(const T* from, const T* end, T* to) {
  for (; from != end; ++from) *to++ = *from;
  return to;
}

/// Merges two sorted runs that lie apart from `out`. The first wins ties. It selects without branches, which
/// random keys would mispredict, and works from both ends, as each step waits for the one before.
template <class T, class Less>
void merge_runs(const T* first, Index first_size, const T* second, Index second_size, T* out,
                const Less& less) {
  const T* a = first;
  const T* b = second;
  const T* a_end = a + first_size;
  const T* b_end = b + second_size;
  const auto take_front = [&](T* to) {
    const bool takes_b = less(*b, *a);
    *to = *(takes_b ? b : a);
    b += takes_b;
    a += !takes_b;
  };
  const Index steps = first_size < second_size ? first_size : second_size;
  if (steps > 0 && (steps < 16 || less(*b, a_end[-1]))) {
    T* const last = out + first_size + second_size - 1;
    for (Index step = 0; step < steps; ++step) {
      take_front(out + step);
      const bool takes_a = less(b_end[-1], a_end[-1]);
      last[-step] = (takes_a ? a_end : b_end)[-1];
      a_end -= takes_a;
      b_end -= !takes_a;
    }
    if (a <= a_end && b <= b_end) {
      out += steps;
    } else {
      // Both ends took the same key, so the comparison is no order.
      a = first;
      b = second;
      a_end = a + first_size;
      b_end = b + second_size;
    }
    while (a != a_end && b != b_end) take_front(out++);
  }
  cpu::copy_elements(b, b_end, cpu::copy_elements(a, a_end, out));
}

/// Odd-even transposition, for very few keys.
template <class T, class Less>
SURI_INLINE void sort_by_transposition(T* data, Index size, const Less& less) {
  for (Index round = 0; round < size; ++round) {
    for (Index i = round % 2; i + 1 < size; i += 2) {
      const bool swaps = less(data[i + 1], data[i]);
      const T low = data[i + swaps];
      const T high = data[i + !swaps];
      data[i] = low;
      data[i + 1] = high;
    }
  }
}

/// Leaves the result in `data`, or in `spare` if it `ends_in_spare`.
template <class T, class Less>
void merge_sort(T* data, T* spare, Index size, bool ends_in_spare, const Less& less) {
  if (size <= 3) {
    cpu::sort_by_transposition(data, size, less);
    if (ends_in_spare) cpu::copy_elements(data, data + size, spare);
    return;
  }
  const Index half = size / 2;
  cpu::merge_sort(data, spare, half, !ends_in_spare, less);
  cpu::merge_sort(data + half, spare + half, size - half, !ends_in_spare, less);
  const T* const halves = ends_in_spare ? data : spare;
  cpu::merge_runs(halves, half, halves + half, size - half, ends_in_spare ? spare : data, less);
}

}  // namespace suri::cpu
