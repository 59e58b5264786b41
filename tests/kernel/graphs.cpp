#include <algorithm>
#include <atomic>
#include <memory>

#include "kernel/counters.hpp"
#include "support/gate.hpp"

namespace {

struct AddCaptured {
  View<const int> amounts;
  SURI_FN void operator()(Index i, View<int> values) const { values[i] += amounts[i]; }
};

/// Each value depends on a far one that the launch before wrote.
struct Rotate {
  SURI_FN void operator()(Index i, View<const int> from, View<int> to) const {
    to[i] = from[(i + 4099) % from.size()] + 1;
  }
};

std::size_t bytes_in_use() { return suri::device_pool<Api>().statistics().in_use; }

}  // namespace

DEVICE_TEST("a graph replays kernels, copies, algorithms, temporaries and host functions", "[graph]") {
  constexpr int count = 50'000;
  const Stream stream;
  Buffer<int> values = filled(stream, count, 0);
  HostBuffer<Index> total{1};
  std::vector<Index> totals;
  const suri::Graph graph = suri::capture(stream, [&](StreamRef on) {
    Buffer<int> sums{on, count};
    suri::inclusive_scan(on, filled(on, count, 1), sums);
    suri::transform(on, sums, values, values, suri::plus);
    suri::for_each(on, count, Add{}, values, -1);
    Buffer<Index> sum{on, 1};
    suri::reduce(on, values, suri::into(sum));
    suri::copy(on, sum, total);
    on.enqueue([&totals, latest = total.data()] { totals.push_back(*latest); });
  });
  CHECK(all_are(stream, values, 0));
  for (int replay = 0; replay < 3; ++replay) graph.launch(stream);
  stream.synchronize();
  constexpr Index once = Index{count} * (count - 1) / 2;
  CHECK(totals == std::vector{once, 2 * once, 3 * once});
}

DEVICE_TEST("kernels in a graph see all that the kernel before wrote", "[graph]") {
  const Stream stream;
  const auto pairs = static_cast<int>(scaled(50, 5));
  Buffer<int> a = filled(stream, 100'000, 0);
  Buffer<int> b = filled(stream, 100'000, -1000);
  const suri::Graph graph = suri::capture(stream, [&] {
    for (int i = 0; i < pairs; ++i) {
      suri::for_each(stream, a.size(), Rotate{}, std::as_const(a), b);
      suri::for_each(stream, a.size(), Rotate{}, std::as_const(b), a);
    }
  });
  for (int replay = 0; replay < 4; ++replay) graph.launch(stream);
  CHECK(all_are(stream, a, 8 * pairs));
}

DEVICE_TEST("a capture forks and joins", "[graph][errors]") {
  const Stream stream;
  const Stream side;
  Buffer<int> left = filled(stream, 1000, 0);
  Buffer<int> right = filled(stream, 1000, 0);
  const auto fork = [&] {
    side.wait_event(stream.record_event());
    suri::for_each(stream, 1000, Add{}, left, 1);
    suri::transform(side, filled(side, 1000, 10), right, right, suri::plus);
  };
  const suri::Graph graph = suri::capture(stream, [&] {
    fork();
    stream.wait_event(side.record_event());
    suri::transform(stream, left, right, left, suri::plus);
  });
  graph.launch(stream);
  graph.launch(stream);
  CHECK(all_are(stream, left, 32));

  CHECK_ERROR(invalid_state, "join", suri::capture(stream, fork));
  CHECK(all_are(side, filled(side, 10, 4), 4));
}

DEVICE_TEST("a graph keeps its memory from other buffers until it and its launches are gone",
            "[graph][spins]") {
  const Stream stream;
  const Stream other;
  Buffer<int> values = filled(stream, 1000, 0);
  suri::for_each(stream, 0, Add{}, values, 0);
  const std::size_t before = bytes_in_use();
  std::optional<Buffer<int>> passed = filled(stream, 1000, 1);
  std::optional<Buffer<int>> captured = filled(stream, 1000, 10);
  suri::Graph graph = suri::capture(stream, [&] {
    suri::transform(stream, *passed, values, values, suri::plus);
    passed.reset();
    filled(other, 1000, -1);
    suri::for_each(stream, 1000, AddCaptured{*captured}, values);
  });
  captured.reset();
  CHECK(bytes_in_use() > before);
  other.wait_event(stream.record_event());
  {
    const Gate gate{other};
    graph.launch(other);
    graph.launch(other);
    graph = suri::Graph<Api>{suri::no_init};
    std::vector<Buffer<int>> newcomers;
    newcomers.reserve(4);
    for (int i = 0; i < 4; ++i) newcomers.push_back(filled(stream, 1000, -1));
  }
  CHECK(all_are(other, values, 22));
  CHECK(bytes_in_use() == before);
  CHECK_ERROR(invalid_state, "empty", graph.launch(stream));
}

DEVICE_TEST("algorithms on one stream share their scratch memory within a graph", "[graph]") {
  constexpr Index size = 100'000;
  const Stream stream;
  Buffer<int> values = filled(stream, size, 1);
  const auto bytes_for = [&](int scans) {
    const std::size_t before = bytes_in_use();
    const suri::Graph graph = suri::capture(stream, [&] {
      for (int i = 0; i < scans; ++i) suri::inclusive_scan(stream, values, values, suri::maximum);
    });
    graph.launch(stream);
    return bytes_in_use() - before;
  };
  CHECK(bytes_for(20) == bytes_for(1));
  CHECK(all_are(stream, values, 1));
}

DEVICE_TEST("an update changes later launches only", "[graph][errors]") {
  const Stream stream;
  Buffer<int> first = filled(stream, 100, 0);
  Buffer<int> second = filled(stream, 5000, 0);
  suri::Graph graph = suri::capture(stream, [&] { suri::for_each(stream, 100, Add{}, first, 1); });
  graph.launch(stream);
  graph.update(stream, [&] { suri::for_each(stream, 5000, Add{}, second, 7); });
  graph.launch(stream);
  graph.update(stream, [&] {
    suri::for_each(stream, 100, Add{}, first, 10);
    suri::for_each(stream, 5000, Add{}, second, 70);
  });
  CHECK_THROWS_AS(graph.update(stream, [] { throw std::logic_error{"given up"}; }), std::logic_error);
  graph.launch(stream);
  CHECK(all_are(stream, first, 11));
  CHECK(all_are(stream, second, 77));
}

DEVICE_TEST("what a graph cannot hold is an error, and the stream goes on", "[graph][errors]") {
  const Stream stream;
  Buffer<int> values = filled(stream, 10, 1);
  std::vector<int> ordinary(10);
  const auto captured = [&](auto misuse) {
    return suri::capture(stream, [&] {
      suri::for_each(stream, 10, Add{}, values, 1);
      misuse();
    });
  };
  CHECK_ERROR(invalid_state, "captur", captured([&] { stream.synchronize(); }));
  CHECK_ERROR(invalid_state, "captur", captured([&] { stream.record_event().wait(); }));
  CHECK_ERROR(invalid_state, "captur", captured([&] { stream.synchronize(suri::Wait::sleep); }));
  CHECK_ERROR(invalid_state, "captur", captured([&] { static_cast<void>(stream.is_done()); }));
  CHECK_ERROR(invalid_state, "captur", captured([&] { stream.device().synchronize(); }));
  CHECK_ERROR(invalid_state, "captur", captured([&] { stream.on_completion([](const auto& /*error*/) {}); }));
  // suri cannot refuse a native call, which invalidates the capture.
  CHECK_ERROR(invalid_state, "captur",
              captured([&] { static_cast<void>(Api::stream_synchronize(stream.get())); }));
  CHECK_ERROR(invalid_state, "ordinary memory", captured([&] { suri::copy(stream, ordinary, values); }));
  CHECK_ERROR(invalid_state, "ordinary memory", captured([&] { suri::copy(stream, values, ordinary); }));
  CHECK_ERROR(invalid_state, "suri::into",
              captured([&] { static_cast<void>(suri::reduce(stream, values, 0)); }));
  CHECK_ERROR(invalid_state, "already", captured([&] { static_cast<void>(suri::capture(stream, [] {})); }));
  CHECK_ERROR(invalid_argument, "default stream", suri::capture(StreamRef{nullptr}, [] {}));
  CHECK(all_are(stream, values, 1));
  captured([] {}).launch(stream);
  CHECK(all_are(stream, values, 2));
}

DEVICE_TEST("what a graph's host function throws surfaces on the launching stream", "[graph]") {
  const Stream stream;
  const Stream other;
  auto alive = std::make_shared<int>();
  {
    const suri::Graph graph =
        suri::capture(stream, [&] { stream.enqueue([alive] { throw std::domain_error{"in a replay"}; }); });
    graph.launch(other);
  }
  CHECK_THROWS_AS(other.synchronize(), std::domain_error);
  stream.synchronize();
  CHECK(alive.use_count() == 1);
}

DEVICE_TEST("a borrowed stream can be captured", "[graph]") {
  Api::NativeStream native{};
  SURI_CHECK(Api::stream_create(&native, suri::Priority::normal));
  const Stream owner = Stream::from_native_handle(native);
  const StreamRef stream{native};
  Buffer<int> values = filled(stream, 100'000, 1);
  HostBuffer<int> sum{1};
  const suri::Graph graph = suri::capture(stream, [&] {
    suri::transform(stream, filled(stream, 100'000, 2), values, values, suri::plus);
    suri::reduce(stream, values, suri::into(sum));
  });
  graph.launch(stream);
  graph.launch(stream);
  stream.synchronize();
  CHECK(sum[0] == 500'000);

  const auto replay_a_temporary = [&] {
    suri::capture(stream, [&] { filled(stream, 100'000, 2); }).launch(stream);
    stream.synchronize();
  };
  suri::device_pool<Api>().trim();
  replay_a_temporary();
  const std::size_t held = suri::device_pool<Api>().statistics().held;
  for (std::size_t bytes = 0; bytes < held + (16 << 20); bytes += 400'000) replay_a_temporary();
  CHECK(suri::device_pool<Api>().statistics().held <= held + (8 << 20));
}

DEVICE_TEST("other threads may drop buffers and trim the pool while a stream is captured", "[graph]") {
  constexpr int rounds = 400;
  const Stream owner;
  const NativeStream foreign;
  for (const StreamRef stream : {StreamRef{owner}, StreamRef{owner.get()}, StreamRef{foreign.handle}}) {
    Buffer<int> values = filled(stream, 10, 0);
    std::vector<Buffer<int>> to_drop;
    to_drop.reserve(rounds);
    for (int round = 0; round < rounds; ++round) to_drop.emplace_back(stream, 10);
    std::atomic<int> begun{0};
    const auto capture = [&] {
      for (; begun < rounds; ++begun) {
        // Its memory gives the pool a reason to ask about the stream.
        filled(owner, 10, 1);
        suri::capture(stream, [&] { suri::for_each(stream, 10, Add{}, values, 1); }).launch(stream);
      }
    };
    const auto interfere = [&] {
      for (int dropped = 0; begun < rounds; suri::device_pool<Api>().trim()) {
        if (dropped < begun) to_drop[dropped++] = Buffer<int>{suri::no_init};
      }
    };
    auto other = std::async(std::launch::async, interfere);
    CHECK_NOTHROW(capture());
    begun = rounds;
    CHECK_NOTHROW(other.get());
    CHECK(all_are(stream, values, rounds));
  }
}

DEVICE_TEST("a buffer dropped in the user's own capture waits for the work before it", "[graph][spins]") {
  const NativeStream foreign;
  const StreamRef stream{foreign.handle};
  suri::device_pool<Api>().trim();
  Buffer<int> dropped{stream, 1000};
  const int* address = dropped.data();
  const Gate gate{stream};
  SURI_CHECK(Api::capture_begin(foreign.handle));
  dropped = Buffer<int>{suri::no_init};
  SURI_CHECK(Api::capture_end(nullptr, foreign.handle));
  const NativeStream other;
  CHECK(Buffer<int>{StreamRef{other.handle}, 1000}.data() != address);
}
