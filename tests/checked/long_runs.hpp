// Programs whose checking must need no more memory the longer they run. The benchmark runs them too.
#pragma once

#include <malloc.h>

#include <suri/intercepted.hpp>
#include <suri/suri.hpp>

namespace long_runs {

using suri::Index;

/// Its fills and copies do nothing, so the host never has to wait, and the checker never hears that
/// work is done.
struct Idle : suri::Intercepted<suri::CpuApi, Idle> {
  template <suri::ApiCall Call, class Proceed, class... Arguments>
  static Status intercept(Proceed proceed, const Arguments&... /*arguments*/) {
    using enum suri::ApiCall;
    return Call == fill_box || Call == copy || Call == copy_box ? success : proceed();
  }
};

using Api = suri::Checked<Idle>;
using Stream = suri::Stream<Api>;
using Buffer = suri::Buffer<int, 1, Api>;

/// By how many bytes the heap grows over the last nine tenths of `count` steps.
template <class F>
Index heap_growth(Index count, F step) {
  const auto in_use = [] {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<Index>(heap.uordblks + heap.hblkhd);
  };
  for (Index i = 0; i < count / 10; ++i) step(i);
  const Index before = in_use();
  for (Index i = count / 10; i < count; ++i) step(i);
  return in_use() - before;
}

/// Two streams take turns on ever different parts of a buffer, with temporaries.
inline Index growth_over_operations(Index count) {
  const Stream streams[2];
  Buffer data{streams[0], 1 << 16};
  return heap_growth(count / 2, [&](Index i) {
    const Stream& stream = streams[i / 64 % 2];
    if (i % 64 == 0) stream.wait_event(streams[1 - i / 64 % 2].record_event());
    Buffer temporary{stream, 4};
    suri::fill(stream, temporary, 1);
    suri::copy(stream, temporary, data.subview(i * 4 % data.size(), 4));
  });
}

/// Each stream reads a shared table and is dropped. Another waits for every second one.
inline Index growth_over_streams(Index count) {
  const Stream joiner;
  Buffer table{joiner, 4};
  return heap_growth(count, [&](Index i) {
    const Stream stream;
    Buffer own{stream, 4};
    suri::copy(stream, table, own);
    if (i % 2 == 0) joiner.wait_event(stream.record_event());
  });
}

}  // namespace long_runs
