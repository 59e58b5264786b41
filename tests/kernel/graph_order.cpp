// What a graph's work follows, and what goes on beside a capture.
#include <array>
#include <random>

#include "kernel/counters.hpp"
#include "support/gate.hpp"

using namespace std::chrono_literals;

namespace {

/// Does not commute with itself, so the result tells the order.
struct Mix {
  SURI_FN void operator()(Index /*only*/, View<unsigned> to, View<const unsigned> from, unsigned step) const {
    to[0] = to[0] * 31 + from[0] * 7 + step;
  }
};

/// Calls `test(stream)` with a stream of suri's, one whose handle the user has, a borrowed and a lent one.
template <class F>
void on_each_kind_of_stream(F test) {
  const Stream own;
  const Stream exposed;
  const NativeStream foreign;
  static_cast<void>(exposed.get());
  for (const StreamRef stream : {StreamRef{own}, StreamRef{exposed}, StreamRef{foreign.handle}}) test(stream);
  const suri::LentStream<Api> lent{foreign.handle};
  test(StreamRef{lent});
}

}  // namespace

DEVICE_TEST("every branch of a graph follows the launching stream's earlier work", "[graph]") {
  const Stream stream;
  const Stream side;
  Buffer<int> left = filled(stream, 10, 0);
  Buffer<int> right = filled(stream, 10, 0);
  const suri::Graph graph = suri::capture(stream, [&] {
    side.wait_event(stream.record_event());
    suri::for_each(stream, 10, Add{}, left, 1);
    suri::for_each(side, 10, Add{}, right, 1);
    stream.wait_event(side.record_event());
  });
  pause_for(stream, 50ms);
  suri::fill(stream, left, 10);
  suri::fill(stream, right, 10);
  graph.launch(stream);
  CHECK((all_are(stream, left, 11) && all_are(stream, right, 11)));
}

DEVICE_TEST("launches of one graph follow each other on any streams, and across updates", "[graph]") {
  on_each_kind_of_stream([](StreamRef first) {
    const Stream second;
    std::vector<int> order;
    const auto record = [&](int number, int kernels) {
      second.enqueue([&order, number] { order.push_back(number); });
      for (int i = 0; i < kernels; ++i) filled(second, 10, i);
    };
    suri::Graph graph = suri::capture(second, [&] { record(1, 1); });
    pause_for(first, 50ms);
    graph.launch(first);
    graph.launch(second);
    pause_for(first, 50ms);
    graph.launch(first);
    graph.update(second, [&] { record(2, 1); });
    graph.launch(second);
    pause_for(first, 50ms);
    graph.launch(first);
    graph.update(second, [&] { record(3, 2); });
    graph.launch(second);
    second.synchronize();
    CHECK(order == std::vector{1, 1, 1, 2, 2, 3});
  });
}

DEVICE_TEST("random waits among captured streams give the serial result", "[graph]") {
  constexpr int count = 4;
  const std::array<Stream, count> streams;
  const Stream& origin = streams[0];
  Buffer<unsigned> cells{origin, count};
  suri::Graph<Api> graph{suri::no_init};
  for (unsigned seed = 0; seed < scaled(40, 10); ++seed) {
    std::mt19937 random{seed};
    std::vector<unsigned> expected(count, seed);
    graph.update(origin, [&] {
      for (int i = 1; i < count; ++i) streams[i].wait_event(streams[random() % i].record_event());
      for (unsigned step = 0; step < 12; ++step) {
        const auto to = random() % count;
        const auto from = random() % count;
        streams[to].wait_event(streams[from].record_event());
        suri::for_each(streams[to], 1, Mix{}, cells.subview(to, 1), cells.subview(from, 1), step);
        streams[from].wait_event(streams[to].record_event());
        Mix{}(0, View{&expected[to], 1}, View{&expected[from], 1}, step);
      }
      for (int i = 1; i < count; ++i) origin.wait_event(streams[i].record_event());
    });
    suri::fill(origin, cells, seed);
    graph.launch(origin);
    CAPTURE(seed);
    CHECK(download(origin, cells) == expected);
  }
}

DEVICE_TEST("an event serves one capture after another, and no wait outside them", "[graph][errors]") {
  const Stream stream;
  const Stream side;
  const Event event;
  Buffer<int> values = filled(stream, 10, 0);
  for (const bool starts_with_work : {true, false, true, false}) {
    suri::capture(stream, [&] {
      if (starts_with_work) suri::for_each(stream, 10, Add{}, values, 1);
      event.record(stream);
      side.wait_event(event);
      suri::for_each(side, 10, Add{}, values, 10);
      stream.wait_event(side.record_event());
    }).launch(stream);
  }
  CHECK(all_are(stream, values, 42));
  CHECK_ERROR(invalid_state, "recorded in a capture", event.wait());
  CHECK_ERROR(invalid_state, "has ended", side.wait_event(event));
  CHECK_ERROR(invalid_state, "not part of", suri::capture(side, [&] { side.wait_event(event); }));
  event.record(stream);
  event.wait();
}

DEVICE_TEST("a captured wait for an earlier record holds the launches back", "[graph]") {
  on_each_kind_of_stream([](StreamRef producer) {
    const Stream stream;
    const Stream launcher;
    Buffer<int> values{stream, 10};
    pause_for(producer, 50ms);
    suri::fill(producer, values, 5);
    const Event ready = producer.record_event();
    const suri::Graph graph = suri::capture(stream, [&] {
      stream.wait_event(ready);
      suri::for_each(stream, 10, Add{}, values, 1);
    });
    ready.record(stream);
    graph.launch(launcher);
    graph.launch(launcher);
    CHECK(all_are(launcher, values, 7));
  });
}

DEVICE_TEST("a stream's earlier events and memory serve other streams while it is captured",
            "[graph][spins]") {
  on_each_kind_of_stream([](StreamRef stream) {
    const Stream other;
    const Stream recycler;
    Buffer<int> values = filled(stream, 10, 0);
    Gate gate{stream};
    suri::fill(stream, values, 1);
    filled(stream, 1000, -1);
    Buffer<int> recycled{stream, 1000};
    const Event event = stream.record_event();
    const suri::Graph graph = suri::capture(stream, [&] {
      filled(stream, 10, 0);
      const auto beside = [&] {
        const bool was_pending = !event.is_done();
        other.wait_event(event);
        suri::for_each(other, 10, Add{}, values, 1);
        suri::fill(recycler, recycled, 3);
        gate.open();
        event.wait();
        return was_pending && event.is_done() && all_are(other, values, 2) && all_are(recycler, recycled, 3);
      };
      CHECK(std::async(std::launch::async, beside).get());
    });
    graph.launch(stream);
    stream.synchronize();
  });
}

DEVICE_TEST("a wait for one device leaves another's capture alone", "[graph]") {
  need_two_devices();
  const Stream stream{0};
  Buffer<int> values = filled(stream, 10, 0);
  std::future<void> waiter;
  suri::capture(stream, [&] {
    suri::for_each(stream, 10, Add{}, values, 1);
    waiter = std::async(std::launch::async, [] { Device{1}.synchronize(); });
    waiter.wait_for(50ms);
  }).launch(stream);
  waiter.get();
  CHECK(all_are(stream, values, 1));
}

DEVICE_TEST("a graph's fills and scans keep their values beside other fills", "[graph]") {
  constexpr int count = 30'000;
  const Stream stream;
  Buffer<int> values{stream, count};
  const suri::Graph graph = suri::capture(stream, [&] {
    suri::fill(stream, values, 1);
    suri::inclusive_scan(stream, values, values);
  });
  for (int replay = 0; replay < 3; ++replay) {
    for (int i = 0; i < 100; ++i) filled(stream, 16, -1);
    graph.launch(stream);
    CHECK(download(stream, values).back() == count);
  }
}
