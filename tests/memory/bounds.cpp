// What the pools hold, and what they wait for.
#include <atomic>
#include <deque>
#include <suri/intercepted.hpp>

#include "memory/fresh_pool.hpp"
#include "support/gate.hpp"

namespace {

struct CountsStreams : suri::Intercepted<suri::BackendApi, CountsStreams> {
  template <suri::ApiCall Call, class Proceed, class... Arguments>
  static Status intercept(Proceed proceed, const Arguments&... /*arguments*/) {
    alive += static_cast<int>(Call == suri::ApiCall::stream_create) -
             static_cast<int>(Call == suri::ApiCall::stream_destroy);
    return proceed();
  }

  static inline std::atomic<int> alive{0};
};

}  // namespace

POOL_TEST("a growing buffer neither waits for another stream nor piles up memory", "[spins][large]") {
  const Stream busy;
  const Stream stream;
  const Gate gate{busy};
  std::size_t bytes = 64 * mebibyte;
  for (; bytes < 500 * mebibyte; bytes += bytes / 20) static_cast<void>(Buffer<char>{stream, bytes});
  CHECK_FALSE(busy.is_done());
  // Otherwise the smaller segments stay, each half the size of the next.
  CHECK(pool.statistics().peak_held <= (frees_at_once() ? bound_for(bytes) : bound_for(2 * bytes)));
}

POOL_TEST("a producer that runs ahead is slowed", "[large]") {
  constexpr std::size_t bytes = 64 * mebibyte;
  const Stream producer;
  const Stream owned;
  const NativeStream native;
  for (const StreamRef consumer : {StreamRef{owned}, StreamRef{native.handle}}) {
    for (int item = 0; item < 30; ++item) {
      const Buffer<char> buffer{producer, bytes};
      pause_for(consumer, std::chrono::milliseconds{3});
      suri::declare_use(consumer, buffer);
    }
  }
  CHECK(pool.statistics().peak_held <= bound_for(bytes));
}

POOL_TEST("a producer goes on if it holds the consumer, and the excess goes back afterwards",
          "[spins][large]") {
  constexpr std::size_t bytes = 64 * mebibyte;
  const Stream producer;
  const Stream consumer;
  {
    const Gate gate{consumer};
    for (int item = 0; item < 8; ++item) suri::declare_use(consumer, Buffer<char>{producer, bytes});
    CHECK(pool.statistics().held >= 8 * bytes);
  }
  consumer.synchronize();
  CHECK(pool.statistics().held <= bound_for(bytes));
}

POOL_TEST("uploads that run ahead of their stream take a fixed amount of pinned memory", "[large]") {
  // A copy that takes a second raises the bound.
  need_full_scale();
  const suri::MemoryPool pinned = suri::pinned_pool<Api>();
  pinned.trim();
  const Stream stream;
  const std::vector<char> values(8 * mebibyte, 1);
  Buffer<char> buffer{stream, values.size()};
  pause_for(stream, std::chrono::milliseconds{200});
  for (int step = 0; step < 24; ++step) suri::copy(stream, values, buffer);
  stream.synchronize();
  CHECK(pinned.statistics().peak_held <= 128 * mebibyte);
}

POOL_TEST("a small buffer does not keep a large one's memory from being given back") {
  const Stream stream;
  pool.set_limit(256 * mebibyte);
  for (const std::size_t small : {std::size_t{100}, 3 * mebibyte, 17 * mebibyte}) {
    static_cast<void>(Buffer<char>{stream, 210 * mebibyte});
    const Buffer<char> kept{stream, small};
    CHECK_NOTHROW(Buffer<char>{stream, 230 * mebibyte});
    stream.synchronize();
    pool.trim();
  }
}

POOL_TEST("buffers of one size fill the limit") {
  const Stream stream;
  suri::device_pool<Api>(stream.device().get()).set_limit(100 * mebibyte);
  std::deque<Buffer<char>> all;
  while (!error_of([&] { all.emplace_back(stream, 3 * mebibyte); })) continue;
  CHECK(all.size() == 33);
}

POOL_TEST("idle memory of any size and stream serves before memory runs out") {
  const Stream first;
  const Stream second;
  const Buffer<int> values = upload(second, std::vector(300'000, 1));
  pool.set_limit(16 * mebibyte);
  {
    std::deque<Buffer<char>> all;
    for (std::size_t bytes = 4 * mebibyte; bytes >= 256; bytes /= 4) {
      while (!error_of([&] { all.emplace_back(first, bytes); })) continue;
    }
  }
  CHECK(suri::reduce(second, values, 0).get() == 300'000);
  CHECK_NOTHROW(Buffer<char>{second, 2 * mebibyte});
}

DEVICE_TEST("dropped streams are not all kept") {
  need_full_scale();
  const suri::Stream<CountsStreams> stream;
  static_cast<void>(std::vector<suri::Stream<CountsStreams>>(1000));
  stream.synchronize();
  CHECK(CountsStreams::alive <= 200);
}
