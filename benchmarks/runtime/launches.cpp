// The cost of a launch against the raw call.
#include "runtime/streams.hpp"

namespace bench {
namespace {

constexpr int size = 256;

__global__ void number(int* to, int count) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) to[i] = i;
}

struct Number {
  SURI_FN void operator()(Index i, suri::View<int> to) const { to[i] = static_cast<int>(i); }
};

/// Its bytes have to be searched for addresses.
template <int Words>
struct NumberByPointer {
  SURI_FN void operator()(Index i) const { to[i] = static_cast<int>(i); }
  int* to;
  double constants[Words];
};

struct NumberInBlock {
  SURI_FN void operator()(suri::Block<>& block, suri::View<int> to) const {
    block.each_unsynced(size, [&](int i) { to[i] = i; });
  }
};

/// One stream of each side, with what it launches on.
struct Launcher {
  void raw() const { number<<<1, size, 0, raw_stream>>>(array.get(), size); }
  void ours() { suri::for_each(stream, size, Number{}, buffer); }

  native::StreamHandle raw_stream;
  const suri::StreamBase<suri::DefaultApi>& stream;
  native::DeviceArray<int> array = native::device_array<int>(size);
  suri::Buffer<int> buffer{stream, size};
};

template <Timed How>
void launch(Trial& trial, const Streams& streams) {
  Launcher launcher{streams.raw.get(), streams.ours()};
  streams.run(trial, {.baseline = [&] { launcher.raw(); }, .suri = [&] { launcher.ours(); }, .timed = How});
}

/// The buffer is another stream's, so its use has to be noted.
void launch_on_foreign_buffer(Trial& trial, const Streams& streams) {
  const suri::Stream home;
  Launcher launcher{streams.raw.get(), streams.ours()};
  launcher.buffer = suri::Buffer<int>{home, size};
  streams.run(
      trial,
      {.baseline = [&] { launcher.raw(); }, .suri = [&] { launcher.ours(); }, .timed = Timed::enqueue});
  std::vector<int> numbers(size);
  suri::copy(launcher.stream, launcher.buffer, numbers);
  require(numbers.back() == size - 1, "the kernel did not run");
}

void round_trip(Trial& trial, const Streams& streams) {
  Launcher launcher{streams.raw.get(), streams.ours()};
  streams.run(trial, {.baseline = [&] { launcher.raw(), NATIVE(StreamSynchronize, launcher.raw_stream); },
                      .suri = [&] { launcher.ours(), launcher.stream.synchronize(); }});
}

void launch_on_many_streams(Trial& trial) {
  Ring<native::Stream> raw{many_streams, native::make_stream};
  Ring<suri::Stream<>> ours{many_streams, [] { return suri::Stream<>{}; }};
  Ring<Launcher> launchers{many_streams, [&] { return Launcher{raw.next().get(), ours.next()}; }};
  for (std::size_t i = 0; i < many_streams; ++i) {
    Launcher& launcher = launchers.next();
    launcher.raw();
    launcher.ours();
  }
  trial.run({.baseline = [&] { launchers.next().raw(); },
             .suri = [&] { launchers.next().ours(); },
             .synchronize = native::synchronize_device,
             .timed = Timed::enqueue});
}

/// `launch(stream, buffer)` is another way to start the same work.
template <class F>
void compare_launch(const std::string& name, F launch) {
  compare_on_streams("launch/" + name, no_slower, [=](Trial& trial, const Streams& streams) {
    Launcher launcher{streams.raw.get(), streams.ours()};
    streams.run(trial, {.baseline = [&] { launcher.raw(); },
                        .suri = [&] { launch(launcher.stream, launcher.buffer); },
                        .timed = Timed::enqueue});
  });
}

/// Records twenty launches, makes a graph of them or updates one, and launches it.
template <bool Updates>
void record_graph(Trial& trial, const Streams& streams) {
  using Api = suri::DefaultApi;
  constexpr int kernels = 20;
  Launcher launcher{streams.raw.get(), streams.ours()};
  Api::NativeGraph raw_graph{};
  suri::Graph graph{suri::no_init};
  const auto raw = [&] {
    if (!Updates && raw_graph != nullptr) SURI_CHECK(Api::graph_destroy(std::exchange(raw_graph, nullptr)));
    SURI_CHECK(Api::capture_begin(launcher.raw_stream));
    for (int i = 0; i < kernels; ++i) launcher.raw();
    SURI_CHECK(Api::capture_end(&raw_graph, launcher.raw_stream));
    NATIVE(GraphLaunch, raw_graph, launcher.raw_stream);
  };
  const auto ours = [&] {
    if (!Updates) graph = suri::Graph{suri::no_init};
    graph.update(launcher.stream, [&] {
      for (int i = 0; i < kernels; ++i) launcher.ours();
    });
    graph.launch(launcher.stream);
  };
  streams.run(trial, {raw, ours});
  SURI_CHECK(Api::graph_destroy(raw_graph));
}

const Suite suite{[] {
  compare_launch("labelled", [](auto& stream, auto& to) {
    suri::for_each(stream.labelled("number"), size, Number{}, to);
  });
  compare_launch("pointer", [](auto& stream, auto& to) {
    suri::for_each(stream, size, NumberByPointer<1>{to.data(), {0.1}});
  });
  compare_launch("pointer_in_512B", [](auto& stream, auto& to) {
    suri::for_each(stream, size, NumberByPointer<63>{to.data(), {0.1, 0.2, 0.3}});
  });
  compare_launch("in_range", [](auto& stream, auto& to) {
    const suri::Range range{"number"};
    suri::for_each(stream, size, Number{}, to);
  });
  compare_launch("block",
                 [](auto& stream, auto& to) { suri::launch(stream, suri::Grid{1}, NumberInBlock{}, to); });
  compare_launch("block+shared", [](auto& stream, auto& to) {
    suri::launch(stream, suri::Grid{1}.with_shared(1024), NumberInBlock{}, to);
  });
  compare_launch("native",
                 [](auto& stream, auto& to) { suri::launch_native(stream, {1, size}, number, to, size); });
  compare_on_streams("graph/capture+launch", no_target, record_graph<false>);
  compare_on_streams("graph/update+launch", no_target, record_graph<true>);
  compare_through_each_handle("launch/enqueue", no_slower, launch<Timed::enqueue>);
  compare_through_each_handle("launch/foreign_buffer", no_slower, launch_on_foreign_buffer);
  compare_on_streams("launch/throughput", no_slower, launch<Timed::throughput>);
  compare_on_streams("launch/round_trip", no_slower, round_trip);
  compare("launch/160_streams", no_slower, launch_on_many_streams);
}};

}  // namespace
}  // namespace bench
