// suri inside captures that other code has begun.
#include <numeric>
#include <suri/algorithm/sort.hpp>

#include "support/gate.hpp"

namespace {

struct AddOne {
  SURI_FN void operator()(Index i, View<int> values) const { ++values[i]; }
};

class NativeGraph {
 public:
  template <class F>
  NativeGraph(StreamRef stream, F body) {
    SURI_CHECK(Api::capture_begin(stream.get()));
    body();
    SURI_CHECK(Api::capture_end(&graph_, stream.get()));
  }
  NativeGraph(const NativeGraph&) = delete;
  NativeGraph& operator=(const NativeGraph&) = delete;
  ~NativeGraph() { SURI_CHECK_NOEXCEPT(Api::graph_destroy(graph_)); }

  void run(StreamRef stream) const {
    SURI_CHECK(Api::graph_launch(graph_, stream.get()));
    stream.synchronize();
  }

 private:
  Api::NativeGraph graph_ = nullptr;
};

}  // namespace

DEVICE_TEST("a native capture replays temporaries, algorithms and host functions", "[graph]") {
  const Index size = scaled(100'000, 10'000);
  const Stream owned;
  const NativeStream native;
  const NativeStream lender;
  const suri::LentStream<Api> lent{lender.handle};
  for (const StreamRef stream : {StreamRef{owned}, StreamRef{native.handle}, StreamRef{lent}}) {
    Buffer<int> values = upload(stream, std::vector(size, 0));
    HostBuffer<int> total{1};
    std::vector<int> totals;
    const NativeGraph graph{stream, [&] {
                              Buffer<int> temporary{stream, size};
                              suri::for_each(stream, size, AddOne{}, values);
                              suri::inclusive_scan(stream, values, temporary);
                              suri::sort(stream, temporary);
                              suri::reduce(stream, temporary, suri::into(total), suri::maximum);
                              stream.enqueue([&totals, result = total.data()] { totals.push_back(*result); });
                            }};
    const Buffer<int> next = upload(stream, std::vector(size, -1));
    for (int replay = 0; replay < 3; ++replay) graph.run(stream);
    const auto n = static_cast<int>(size);
    CHECK(totals == std::vector{n, 2 * n, 3 * n});
    CHECK(all_equal(download(stream, next), -1));
  }
}

DEVICE_TEST("a stream of suri's joins a native capture, by its own event or a native one", "[graph]") {
  const NativeStream native;
  const StreamRef stream{native.handle};
  Buffer<int> values = upload(stream, std::vector(100, 0));
  for (const bool is_native : {false, true}) {
    const Stream side;
    const Event fork;
    const NativeGraph graph{stream, [&] {
                              if (is_native) SURI_CHECK(Api::event_record(fork.get(), native.handle));
                              if (!is_native) fork.record(stream);
                              side.wait_event(fork);
                              Buffer<int> temporary{side, 100};
                              suri::copy(side, values, temporary);
                              suri::for_each(side, 100, AddOne{}, temporary);
                              suri::copy(side, temporary, values);
                              stream.wait_event(side.record_event());
                            }};
    const Buffer<int> next = upload(side, std::vector(100, -1));
    side.synchronize();
    graph.run(stream);
    CHECK(all_equal(download(side, next), -1));
  }
  CHECK(all_equal(download(stream, values), 2));
}

DEVICE_TEST("a native graph's memory goes back to the pool with the graph", "[graph]") {
#if defined(HIP_VERSION_MAJOR) && HIP_VERSION_MAJOR < 7 && defined(__HIP_PLATFORM_AMD__)
  SKIP("ROCm 6 does not tell when a graph is gone");
#endif
  const auto in_use = [] { return suri::device_pool<Api>().statistics().in_use; };
  const Stream stream;
  const std::size_t before = in_use();
  {
    const NativeGraph graph{stream, [&] { suri::fill(stream, Buffer<int>{stream, 1 << 20}, 1); }};
    graph.run(stream);
    CHECK(in_use() >= 4 << 20);
  }
  // The runtime tells of it from a thread of its own.
  for (int tries = 0; tries < 5000 && in_use() > before; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  CHECK(in_use() <= before);
}

DEVICE_TEST("what a native capture cannot hold is an error that leaves it valid", "[graph][errors]") {
  const NativeStream native;
  const StreamRef stream{native.handle};
  Buffer<int> values = upload(stream, std::vector(100, 0));
  const suri::Graph other = suri::capture(stream, [&] { suri::fill(stream, values, 0); });
  std::vector<int> ordinary(100);
  const NativeGraph graph{
      stream, [&] {
        suri::for_each(stream, 100, AddOne{}, values);
        CHECK_ERROR(invalid_state, "future", suri::reduce(stream, values, 0));
        CHECK_ERROR(invalid_state, "ordinary memory", suri::copy(stream, ordinary, values));
        CHECK_ERROR(invalid_state, "ordinary memory", suri::copy(stream, values, ordinary));
        CHECK_ERROR(invalid_state, "capturing", stream.synchronize());
        CHECK_ERROR(invalid_state, "capturing", stream.is_done());
        CHECK_ERROR(invalid_state, "in a capture", stream.record_event().wait());
        CHECK_ERROR(invalid_state, "completion", stream.on_completion([](const std::exception_ptr&) {}));
        CHECK_ERROR(invalid_state, "already capturing", suri::capture(stream, [] {}));
        CHECK_ERROR(unsupported, "inside a capture", other.launch(stream));
        suri::for_each(stream, 100, AddOne{}, values);
      }};
  graph.run(stream);
  CHECK(all_equal(download(stream, values), 2));
}

DEVICE_TEST("a buffer made in a capture shares no memory with what the graph uses", "[graph]") {
  const Stream stream;
  const Stream side;
  Buffer<int> kept{suri::no_init};
  const suri::Graph graph = suri::capture(stream, [&] {
    side.wait_event(stream.record_event());
    const int* first = nullptr;
    {
      Buffer<int> temporary{stream, 100};
      first = temporary.data();
      suri::fill(stream, temporary, 777);
    }
    kept = Buffer<int>{stream, 100};
    CHECK(kept.data() != first);
    suri::for_each(side, 100, AddOne{}, kept);
    stream.wait_event(side.record_event());
  });
  suri::fill(stream, kept, 0);
  for (int launch = 0; launch < 10; ++launch) graph.launch(stream);
  CHECK(all_equal(download(stream, kept), 10));
}

#if SURI_HAS_GPU
DEVICE_TEST("nothing that suri does invalidates a capture, on its thread or another, in any mode",
            "[graph]") {
  const auto use_suri = [] {
    const Stream stream;
    const NativeStream native;
    const suri::Stopwatch watch{suri::autostart, stream};
    Buffer<int> values = upload(stream, std::vector(3'000'000, 1));
    suri::fill(StreamRef{native.handle}, Buffer<int>{StreamRef{native.handle}, 1000}, 1);
    suri::capture(stream, [&] { suri::for_each(stream, 10, AddOne{}, values); }).launch(stream);
#if !defined(__HIP_PLATFORM_AMD__)  // ROCm refuses this beside a capture.
    suri::fill(stream, suri::ManagedBuffer<int, 1, Api>{1000}, 1);
#endif
    const int sum = suri::reduce(stream, values.subview(0, 1000), 0).get();
    stream.record_event().wait(suri::Wait::sleep);
    stream.synchronize();
    values = Buffer<int>{suri::no_init};
    for (const suri::MemoryPool& pool :
         {suri::device_pool<Api>(), suri::pinned_pool<Api>(), suri::managed_pool<Api>()})
      pool.trim();
    return sum;
  };
  const NativeStream theirs;
  const suri::LentStream<Api> lent{theirs.handle};
  for (const auto mode : {SURI_GPU(StreamCaptureModeGlobal), SURI_GPU(StreamCaptureModeThreadLocal),
                          SURI_GPU(StreamCaptureModeRelaxed)}) {
    CAPTURE(mode);
    suri::fill(lent, Buffer<int>{lent, 1000}, 1);
    SURI_CHECK(SURI_GPU(StreamBeginCapture)(theirs.handle, mode));
    CHECK(use_suri() == 1010);
    CHECK(std::async(std::launch::async, use_suri).get() == 1010);
    SURI_GPU(Graph_t) graph = nullptr;
    REQUIRE(SURI_GPU(StreamEndCapture)(theirs.handle, &graph) == SURI_GPU(Success));
    SURI_CHECK(SURI_GPU(GraphDestroy)(graph));
  }
}

DEVICE_TEST("the per-thread stream is another stream in each thread") {
  const suri::LentStream<Api> stream{SURI_GPU(StreamPerThread)};
  pause_for(stream, std::chrono::milliseconds{50});
  suri::fill(stream, Buffer<int>{stream, 100}, 1);
  Buffer<int> values{stream, 100};
  std::thread{[&] {
    suri::fill(stream, values, 2);
    stream.synchronize();
  }}.join();
  CHECK(all_equal(download(stream, values), 2));
}
#endif
