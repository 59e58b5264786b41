#pragma once

#include "kernel/inputs.hpp"

namespace bench {

/// Has no radix sort.
struct Less {
  template <class T>
  SURI_FN bool operator()(const T& a, const T& b) const {
    return a < b;
  }
};

/// Each call sorts fresh copies of the unsorted keys, in the rows of `arrays`. Only the sort is timed.
template <class T, class F>
Side on_fresh_copies(suri::StreamRef<> stream, const suri::Buffer<T>& unsorted, suri::View<T, 2> arrays,
                     F sort) {
  return [=, &unsorted](Index calls) {
    std::chrono::duration<double> total{};
    for (Index call = 0; call < calls; ++call) {
      for (Index row = 0; row < arrays.extent(0); ++row) suri::copy(stream, unsorted, arrays[row]);
      stream.synchronize();
      const suri::TimedEvent start{stream};
      sort();
      total += suri::TimedEvent{stream} - start;
    }
    return total.count();
  };
}

}  // namespace bench
