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
inline constexpr std::size_t serial_sort_size = 8192;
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

/// Leaves the result in `data`, or in `spare` if it `ends_in_spare`.
template <class T, class Less>
void parallel_merge_sort(std::span<T> data, std::span<T> spare, bool ends_in_spare, const Less& less) {
  if (data.size() <= serial_sort_size)
    return cpu::merge_sort(data.data(), spare.data(), std::ssize(data), ends_in_spare, less);
  const std::size_t half = data.size() / 2;
  tbb::parallel_invoke(
      [&] { cpu::parallel_merge_sort(data.first(half), spare.first(half), !ends_in_spare, less); },
      [&] { cpu::parallel_merge_sort(data.subspan(half), spare.subspan(half), !ends_in_spare, less); });
  const std::span<T> halves = ends_in_spare ? data : spare;
  cpu::merge(halves.first(half), halves.subspan(half), ends_in_spare ? spare.data() : data.data(), less);
}

/// For a loop's body. `spare` has room for as many elements.
template <class T, class Less>
void stable_sort(T* data, T* spare, std::size_t size, const Less& less) {
  // A little more is done before other threads would arrive.
  if (size / 2 <= serial_sort_size)
    return cpu::merge_sort(data, spare, static_cast<Index>(size), false, less);
  // Isolated, or a thread that waits in the sort could be drawn into another stream's loop.
  auto sort = [&] {
    tbb::this_task_arena::isolate(
        [&] { cpu::parallel_merge_sort<T>({data, size}, {spare, size}, false, less); });
  };
  cpu::run_with_workers([](void* function) { (*static_cast<decltype(sort)*>(function))(); }, &sort);
}

}  // namespace suri::cpu
