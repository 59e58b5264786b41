// A stable sort that oneTBB spreads over the backend's threads. std::stable_sort is not used: it ignores
// the keys' alignment, a comparison that is no order can take it out of bounds, and libstdc++'s parallel one
// leaks its oneTBB tasks.
#pragma once

#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <span>
#include <suri/cpu/api.hpp>
#include <suri/cpu/merge_sort.hpp>

namespace suri::cpu {

#if defined(__SANITIZE_THREAD__)
// ThreadSanitizer cannot see how oneTBB hands tasks on, and would report each as a race.
inline constexpr std::size_t serial_sort_size = SIZE_MAX;
#else
inline constexpr std::size_t serial_sort_size = 16384;
#endif

template <class T, class Less>
void merge(std::span<T> a, std::span<T> b, T* out, const Less& less) {
  if (a.size() + b.size() <= serial_sort_size)
    return cpu::merge_runs(a.data(), std::ssize(a), b.data(), std::ssize(b), out, less);
  // Halves the longer. Of equal elements, those of `a` stay in front.
  std::size_t in_a = a.size() / 2;
  std::size_t in_b = b.size() / 2;
  if (a.size() >= b.size()) {
    in_b = static_cast<std::size_t>(std::lower_bound(b.begin(), b.end(), a[in_a], less) - b.begin());
  } else {
    in_a = static_cast<std::size_t>(std::upper_bound(a.begin(), a.end(), b[in_b], less) - a.begin());
  }
  tbb::parallel_invoke([&] { cpu::merge(a.first(in_a), b.first(in_b), out, less); },
                       [&] { cpu::merge(a.subspan(in_a), b.subspan(in_b), out + in_a + in_b, less); });
}

/// Leaves the result in `data`, or in `spare` if it `ends_in_spare`. If `sorted_depth` is not negative, the
/// parts that so many halvings give are sorted already.
template <class T, class Less>
void parallel_merge_sort(std::span<T> data, std::span<T> spare, bool ends_in_spare, int sorted_depth,
                         const Less& less) {
  if (sorted_depth == 0) return;
  const bool is_serial = data.size() <= serial_sort_size;
  if (is_serial && sorted_depth < 0)
    return cpu::merge_sort(data.data(), spare.data(), std::ssize(data), ends_in_spare, less);
  const std::size_t half = data.size() / 2;
  const auto sort_first = [&] {
    cpu::parallel_merge_sort(data.first(half), spare.first(half), !ends_in_spare, sorted_depth - 1, less);
  };
  const auto sort_second = [&] {
    cpu::parallel_merge_sort(data.subspan(half), spare.subspan(half), !ends_in_spare, sorted_depth - 1, less);
  };
  if (is_serial) {
    sort_first();
    sort_second();
  } else {
    tbb::parallel_invoke(sort_first, sort_second);
  }
  const std::span<T> halves = ends_in_spare ? data : spare;
  cpu::merge(halves.first(half), halves.subspan(half), ends_in_spare ? spare.data() : data.data(), less);
}

/// Sorts one of the 2^depth parts for `stable_sort`. A loop over them has the threads at once, and oneTBB's
/// tasks only when they have left suri's loops.
template <class T, class Less>
void sort_part(T* data, T* spare, Index size, int depth, Index part, const Less& less) {
  Index first = 0;
  for (int bit = depth - 1; bit >= 0; --bit) {
    const Index half = size / 2;
    const bool is_second = (part >> bit & 1) != 0;
    first += is_second ? half : 0;
    size = is_second ? size - half : half;
  }
  cpu::merge_sort(data + first, spare + first, size, depth % 2 != 0, less);
}

/// For a loop's body. `spare` has room for as many elements.
template <class T, class Less>
void stable_sort(T* data, T* spare, std::size_t size, const Less& less, int sorted_depth = -1) {
  const auto sort_all = [&] {
    cpu::parallel_merge_sort<T>({data, size}, {spare, size}, false, sorted_depth, less);
  };
  if (size <= serial_sort_size) return sort_all();
  // Isolated, or a thread that waits in the sort could be drawn into another stream's loop.
  auto sort = [&] { tbb::this_task_arena::isolate(sort_all); };
  cpu::run_with_workers([](void* function) { (*static_cast<decltype(sort)*>(function))(); }, &sort);
}

}  // namespace suri::cpu
