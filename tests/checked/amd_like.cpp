// That the imitation differs as it should, and that suri copes. The amd-like preset runs the rest.
#include "checked/amd_like.hpp"

#include "support/gate.hpp"

namespace {

AmdLike::NativeStream native_stream() {
  AmdLike::NativeStream stream{};
  SURI_CHECK(AmdLike::stream_create(&stream, suri::Priority::normal));
  return stream;
}

}  // namespace

DEVICE_TEST("AMD: a success overwrites the last error, and freeing null fails", "[amd]") {
  CHECK(AmdLike::deallocate(nullptr, suri::MemoryKind::device) == AmdLike::error_invalid_value);
  CHECK(AmdLike::last_error == AmdLike::error_invalid_value);
  CHECK(AmdLike::set_device(0) == AmdLike::success);
  CHECK(AmdLike::last_error == AmdLike::success);

  const suri::Stream<AmdLike> stream;
  {
    const suri::Buffer<int, 1, AmdLike> empty{stream, 0};
  }
  suri::device_pool<AmdLike>().trim();
  CHECK(AmdLike::last_error == AmdLike::success);
}

DEVICE_TEST("AMD: not-ready is stored, and suri clears it", "[amd]") {
  const suri::Stream<AmdLike> stream;
  const Gate gate{stream};
  const auto event = stream.record_event();
  CHECK(AmdLike::stream_query(stream.get()) == AmdLike::error_not_ready);
  CHECK(AmdLike::last_error == AmdLike::error_not_ready);
  CHECK_FALSE(stream.is_done());
  CHECK(AmdLike::last_error == AmdLike::success);
  CHECK_FALSE(event.is_done());
  CHECK(AmdLike::last_error == AmdLike::success);
}

DEVICE_TEST("AMD: an event needs its stream, and suri keeps that alive", "[amd]") {
  const suri::Event<AmdLike> event;
  event.record(suri::Stream<AmdLike>::from_native_handle(native_stream()));
  suri::Device<AmdLike>::current().synchronize();
  CHECK(event.is_done());

  const AmdLike::NativeStream borrowed = native_stream();
  event.record(suri::StreamRef<AmdLike>{borrowed});
  SURI_CHECK(AmdLike::stream_destroy(borrowed));
  event.wait();
  CHECK(AmdMishaps::count == 0);
  CHECK(AmdLike::event_query(event.get()) == AmdLike::error_invalid_value);
  CHECK(AmdMishaps::count.exchange(0) == 1);
}

DEVICE_TEST("AMD: a failed end leaves the stream capturing, and suri's end does not", "[amd]") {
  const AmdLike::NativeStream stream = native_stream();
  const auto is_capturing = [&] {
    bool answer = false;
    SURI_CHECK(AmdLike::stream_is_capturing(&answer, stream));
    return answer;
  };
  const auto invalidate_and_end = [&](auto end) {
    SURI_CHECK(AmdLike::capture_begin(stream));
    CHECK(AmdLike::stream_synchronize(stream) == AmdStatus::illegal_in_capture);
    CHECK(end(nullptr, stream) == AmdStatus::invalidated);
  };
  invalidate_and_end(AmdRuntime::capture_end);
  CHECK(is_capturing());
  CHECK(AmdRuntime::capture_end(nullptr, stream) == AmdStatus::invalidated);
  CHECK(AmdMishaps::count.exchange(0) == 1);
  invalidate_and_end(AmdLike::capture_end);
  CHECK_FALSE(is_capturing());
  SURI_CHECK(AmdLike::stream_destroy(stream));
}

DEVICE_TEST("AMD: a graph with a memset or two roots goes wrong, and suri makes neither", "[amd]") {
  const suri::Stream<AmdLike> stream;
  const suri::Stream<AmdLike> side;
  suri::Buffer<int, 1, AmdLike> values{stream, 1};
  const auto fill = [&] { suri::fill(stream, values, 1); };
  const auto fork = [&] {
    side.wait_event(stream.record_event());
    for (const auto* branch : {&stream, &side})
      SURI_CHECK(AmdLike::stream_host_function(branch->get(), +[](void*) {}, nullptr));
    stream.wait_event(side.record_event());
  };
  const auto mishaps_of = [&](auto end, auto record) {
    AmdLike::NativeGraph graph = nullptr;
    SURI_CHECK(AmdLike::capture_begin(stream.get()));
    record();
    SURI_CHECK(end(&graph, stream.get()));
    SURI_CHECK(AmdLike::graph_launch(graph, stream.get()));
    stream.synchronize();
    SURI_CHECK(AmdLike::graph_destroy(graph));
    return AmdMishaps::count.exchange(0);
  };
  CHECK(mishaps_of(AmdRuntime::capture_end, fill) == 1);
  CHECK(mishaps_of(AmdRuntime::capture_end, fork) == 1);
  CHECK(mishaps_of(AmdLike::capture_end, fill) == 0);
  CHECK(mishaps_of(AmdLike::capture_end, fork) == 0);
}

DEVICE_TEST("AMD: a callback stalls its stream, and suri puts none on a borrowed one", "[amd]") {
  const suri::Stream<AmdLike> owner;
  const suri::StreamRef<AmdLike> borrowed{owner.get()};
  const int before = AmdLike::callbacks;
  suri::fill(borrowed, suri::Buffer<int, 1, AmdLike>{borrowed, 10}, 1);
  borrowed.record_event().wait();
  CHECK(AmdLike::callbacks == before);
}

#if SURI_HAS_GPU
struct NoteLast {
  SURI_FN void operator()(Index i, Index count, View<Index> last) const {
    if (i == count - 1) last[0] = i;
  }
};

DEVICE_TEST("AMD: an axis of a grid has under 2^32 threads, and suri launches more in parts", "[amd]") {
  const suri::KernelLaunch too_long{.grid = {1U << 24, 1, 1}, .block = {256, 1, 1}};
  CHECK(AmdLike::launch_kernel(nullptr, too_long) == AmdLike::error_invalid_value);

  need_full_scale();
  const Index count = (Index{1} << 34) + 5;
  const suri::Stream<AmdLike> stream;
  suri::HostBuffer<Index, 1, AmdLike> last{1};
  last[0] = 0;
  suri::for_each(stream, count, NoteLast{}, count, last);
  stream.synchronize();
  CHECK(last[0] == count - 1);
}
#endif
