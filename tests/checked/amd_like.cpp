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
  CHECK(AmdLike::event_query(event.get()) == AmdLike::error_invalid_value);
  CHECK(AmdLike::crashes.exchange(0) == 1);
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

  const Index count = (Index{1} << 34) + 5;
  const suri::Stream<AmdLike> stream;
  suri::HostBuffer<Index, 1, AmdLike> last{1};
  last[0] = 0;
  suri::for_each(stream, count, NoteLast{}, count, last);
  stream.synchronize();
  CHECK(last[0] == count - 1);
}
#endif
