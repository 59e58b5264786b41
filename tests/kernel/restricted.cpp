// Kernels that would be wrong if their views' pointers were restricted.
#include <atomic>
#include <thread>

#include "support/suite.hpp"

namespace restricted {

using SystemFlag = suri::AtomicRef<int, suri::Scope::system>;

/// Reads a value, lets the host change it, and reads it again.
struct ReadTwice {
  SURI_FN void operator()(suri::Block<>& block, suri::View<const int> value, suri::View<int> step,
                          suri::View<int> seen) const {
    block.once([&] {
      seen[0] = value[0];
      SystemFlag{step[0]}.store(1, suri::release);
      while (SystemFlag{step[0]}.load(suri::acquire) != 2) continue;
      seen[1] = value[0];
    });
  }
};

struct CountFromOne {
  SURI_FN void operator()(Index i, suri::View<const int> values, int* from_one, suri::View<int> gains) const {
    const int before = values[i];
    from_one[i + 1] = before + 1;
    gains[i] = values[i] - before;
  }
};

DEVICE_TEST("a block kernel reads a const view anew after an acquire") {
#if defined(SURI_CHECKED)
  SKIP("the checker does not follow the host's atomics");
#endif
  const Stream stream;
  HostBuffer<int> value{1};
  HostBuffer<int> step{1};
  Buffer<int> seen{stream, 2};
  int* const changed = value.data();
  const std::atomic_ref host_step{*step.data()};
  *changed = 5;
  host_step = 0;
  suri::launch(stream, suri::Grid{1}, ReadTwice{}, value, step, seen);
  while (host_step != 1 && !stream.is_done()) std::this_thread::yield();
  *changed = 6;
  host_step = 2;
  CHECK(download(stream, seen) == std::vector{5, 6});
}

DEVICE_TEST("a pointer to just before a view aliases it") {
  const Stream stream;
  const Index size = scaled(Index{1} << 23, 4096);
  Buffer<int> values{stream, size};
  Buffer<int> gains{stream, size};
  suri::fill(stream, values, 7);
  suri::for_each(stream, size, CountFromOne{}, values, values.data() - 1, gains);
  CHECK(std::ranges::count(download(stream, gains), 1) == size);
}

}  // namespace restricted
