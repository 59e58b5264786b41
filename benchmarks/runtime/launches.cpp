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

const Suite suite{[] {
  compare_through_each_handle("launch/enqueue", no_slower, launch<Timed::enqueue>);
  compare_on_streams("launch/throughput", no_slower, launch<Timed::throughput>);
  compare_on_streams("launch/round_trip", no_slower, round_trip);
  compare("launch/160_streams", no_slower, launch_on_many_streams);
}};

}  // namespace
}  // namespace bench
