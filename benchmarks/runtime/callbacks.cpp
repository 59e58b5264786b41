// Host functions, stopwatches and sleeping waits against the raw calls.
#include "runtime/streams.hpp"

namespace bench {
namespace {

template <bool IsCompletion>
void callback(Trial& trial, const Streams& streams) {
  const auto raw = [&] {
    NATIVE(
        StreamAddCallback, streams.raw.get(), [](native::StreamHandle, SURI_GPU(Error_t), void*) {}, nullptr,
        0);
  };
  const auto ours = [&stream = streams.ours()] {
    IsCompletion ? stream.on_completion([](const std::exception_ptr&) {}) : stream.enqueue([] {});
  };
  streams.run(trial, {raw, ours});
}

void stopwatch(Trial& trial, const Streams& streams) {
  const native::Event start = native::make_event(SURI_GPU(EventDefault));
  const native::Event stop = native::make_event(SURI_GPU(EventDefault));
  const auto raw = [&] {
    float milliseconds = 0;
    NATIVE(EventRecord, start.get(), streams.raw.get());
    NATIVE(EventRecord, stop.get(), streams.raw.get());
    NATIVE(EventSynchronize, stop.get());
    NATIVE(EventElapsedTime, &milliseconds, start.get(), stop.get());
  };
  const auto ours = [&] {
    suri::Stopwatch watch{suri::autostart, streams.ours()};
    watch.stop();
    keep(watch.elapsed());
  };
  streams.run(trial, {raw, ours});
}

/// The wait is for a fill that takes some tens of microseconds, so that the thread does sleep.
template <bool IsForEvent>
void sleep(Trial& trial, const Streams& streams) {
  suri::Buffer<char> bytes{streams.ours(), 64 << 20};
  const native::Event event = native::make_event(SURI_GPU(EventBlockingSync) | SURI_GPU(EventDisableTiming));
  const auto raw = [&] {
    NATIVE(MemsetAsync, bytes.data(), 0, bytes.size(), streams.raw.get());
    NATIVE(EventRecord, event.get(), streams.raw.get());
    NATIVE(EventSynchronize, event.get());
  };
  const auto ours = [&, &stream = streams.ours()] {
    suri::fill(stream, bytes, 0);
    IsForEvent ? stream.record_event().wait(suri::Wait::sleep) : stream.synchronize(suri::Wait::sleep);
  };
  streams.run(trial, {raw, ours});
}

const Suite suite{[] {
  compare_on_streams("callback/enqueue", no_slower, callback<false>);
  compare_on_streams("callback/on_completion", no_slower, callback<true>);
  compare_on_streams("stopwatch", no_slower, stopwatch);
  compare_on_streams("sleep/stream", no_slower, sleep<false>);
  compare_on_streams("sleep/event", no_target, sleep<true>);
}};

}  // namespace
}  // namespace bench
