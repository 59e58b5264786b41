// Devices, streams, events and stopwatches.
#include <atomic>
#include <ctime>
#include <map>
#include <memory>
#include <set>
#include <suri/intercepted.hpp>

#include "support/gate.hpp"
#include "support/threads.hpp"

using namespace std::chrono_literals;
using EventRef = suri::EventRef<Api>;
using SharedStream = suri::SharedStream<Api>;
using Stopwatch = suri::Stopwatch<Api>;
using TimedEvent = suri::TimedEvent<Api>;

namespace {

struct NotesExecution : suri::Intercepted<Api, NotesExecution> {
  template <suri::ApiCall Call, class Proceed, class... Arguments>
  static Api::Status intercept(Proceed proceed, const Arguments&... /*arguments*/) {
    return proceed();
  }

  static Api::Status stream_set_execution(Api::NativeStream stream, suri::Execution execution) {
    settings[stream] = execution;
    return Api::success;
  }

  static inline std::map<Api::NativeStream, suri::Execution> settings;
};

void enqueue_throw(StreamRef stream, const char* message) {
  stream.enqueue([message] { throw suri::Error{ErrorKind::unsupported, message}; });
}

std::exception_ptr completion_of(StreamRef stream) {
  std::exception_ptr seen;
  stream.on_completion([&](const std::exception_ptr& error) { seen = error; });
  stream.synchronize();
  return seen;
}

Api::NativeEvent make_native_event(suri::EventKind kind) {
  Api::NativeEvent event{};
  SURI_CHECK(Api::event_create(&event, kind));
  return event;
}

template <class Owner>
constexpr bool is_move_only =
    std::is_nothrow_move_constructible_v<Owner> && std::is_nothrow_move_assignable_v<Owner> &&
    !std::is_copy_constructible_v<Owner>;

template <class Handle>
concept Adoptable = requires(Handle handle) { Event::from_native_handle(handle); };

}  // namespace

struct FrozenClock : Api {
  static Status event_elapsed(std::int64_t* nanoseconds, NativeEvent /*start*/, NativeEvent /*end*/) {
    *nanoseconds = 0;
    return success;
  }
};

static_assert(is_move_only<Stream> && is_move_only<Event> && is_move_only<TimedEvent> &&
              is_move_only<Stopwatch> && is_move_only<Buffer<int>> && is_move_only<HostBuffer<int>>);
static_assert(std::is_nothrow_copy_constructible_v<SharedStream>);
// A ref would lose a label, or outlive its text.
static_assert(!std::is_constructible_v<StreamRef, suri::LabelledStream<Api>> &&
              !std::is_constructible_v<StreamRef, const suri::StreamBase<Api>&> &&
              !std::is_copy_constructible_v<suri::StreamBase<Api>>);
static_assert(std::is_trivially_copyable_v<StreamRef> && std::is_trivially_copyable_v<EventRef>);
static_assert(!std::is_base_of_v<StreamRef, Stream> && !std::is_base_of_v<EventRef, Event>);
static_assert(!std::is_constructible_v<EventRef, int> && !std::is_constructible_v<EventRef, std::nullptr_t>);
static_assert(Adoptable<Api::NativeEvent> && !Adoptable<int> && !Adoptable<std::nullptr_t>);

DEVICE_TEST("devices are listed with their properties and memory") {
  int listed = 0;
  for (const Device device : suri::devices<Api>()) {
    CHECK(device == listed++);
    const suri::DeviceProperties& properties = device.properties();
    CHECK(properties.name[0] != '\0');
    CHECK(properties.compute_units > 0);
    CHECK((properties.warp_size == 32 || properties.warp_size == 64));
    const suri::MemoryInfo memory = device.memory();
    CHECK(memory.free_bytes > 0);
    CHECK(memory.free_bytes <= memory.total_bytes);
  }
  CHECK(listed == Device::count());
}

DEVICE_TEST("a bad device number is named") {
  CHECK_ERROR(invalid_argument, "device -1", Device{-1});
  CHECK_ERROR(invalid_argument, "device 99", Stream{99});
  CHECK_ERROR(invalid_argument, "device 99", Event{99});
  CHECK_ERROR(invalid_argument, "device 99", suri::DeviceGuard<Api>{99});
  CHECK_ERROR(invalid_argument, "device 99", StreamRef{nullptr, 99});
}

DEVICE_TEST("work lands on its handle's device, and the thread's selection stays") {
  need_two_devices();
  const std::size_t in_use = suri::device_pool<Api>(0).statistics().in_use;
  const Stream first{0};
  Buffer<int> buffer{first, 100};
  {
    const suri::DeviceGuard<Api> guard{1};
    buffer = Buffer<int>{suri::no_init};
    CHECK(Stream{}.device() == 1);
    CHECK(Device::current() == 1);
  }
  CHECK(Device::current() == 0);
  CHECK(suri::device_pool<Api>(0).statistics().in_use == in_use);

  const Stream second{1};
  CHECK(count_on_threads(1, [&](int) {
          Buffer<int> there{second, 100};
          suri::fill(second, there, 3);
          second.record_event().wait(suri::Wait::sleep);
          suri::MemoryLocation location{};
          SURI_CHECK(Api::locate(&location, there.data()));
          return all_equal(download(second, there), 3) && location.device == 1 && Device::current() == 0;
        }) == 1);
}

DEVICE_TEST("another device's event can be waited for, but not recorded or timed") {
  need_two_devices();
  const Stream first{0};
  const Stream second{1};
  int value = 0;
  pause_for(first, 5ms);
  first.enqueue([&] { value = 1; });
  const Event event = first.record_event();
  second.wait_event(event);
  second.synchronize();
  CHECK(value == 1);
  CHECK_ERROR(invalid_argument, "device 0 cannot be recorded on a stream of device 1", event.record(second));
  CHECK_ERROR(invalid_argument, "devices 0 and 1", TimedEvent{second} - TimedEvent{first});
  Stopwatch watch{suri::autostart, first};
  CHECK_ERROR(invalid_argument, "device 1", watch.stop(second));
}

DEVICE_TEST("a stream is asynchronous and in order", "[spins]") {
  for (const suri::Priority priority : {suri::Priority::normal, suri::Priority::high}) {
    const Stream stream{priority};
    std::vector<int> order;
    Gate gate{stream};
    for (int i = 0; i < 50; ++i) stream.enqueue([&order, i] { order.push_back(i); });
    const Event event = stream.record_event();
    CHECK_FALSE(stream.is_done());
    CHECK_FALSE(event.is_done());
    gate.open();
    event.wait();
    CHECK(event.is_done());
    CHECK(order.size() == 50);
    CHECK(std::is_sorted(order.begin(), order.end()));
    stream.synchronize();
    CHECK(stream.is_done());
  }
}

DEVICE_TEST("each kind of wait returns after the work") {
  const Stream stream;
  int finished = 0;
  const auto work = [&] {
    pause_for(stream, 5ms);
    stream.enqueue([&] { ++finished; });
  };
  for (const suri::Wait how : {suri::Wait::spin, suri::Wait::sleep}) {
    finished = 0;
    work();
    stream.synchronize(how);
    CHECK(finished == 1);
    work();
    stream.record_event().wait(how);
    CHECK(finished == 2);
  }
  work();
  stream.device().synchronize();
  CHECK(finished == 3);
}

DEVICE_TEST("a sleeping wait leaves the core free") {
  const auto thread_time = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
  };
  const Stream stream;
  pause_for(stream, 200ms);
  const auto before = thread_time();
  stream.synchronize(suri::Wait::sleep);
  pause_for(stream, 200ms);
  stream.record_event().wait(suri::Wait::sleep);
  CHECK(thread_time() - before < 100ms);
}

DEVICE_TEST("a host function's exception comes out of the next synchronize, once") {
  const Stream stream;
  bool went_on = false;
  stream.enqueue([] { throw std::range_error{"from the host"}; });
  stream.enqueue([&] { went_on = true; });
  CHECK_NOTHROW(Stream{}.synchronize());
  CHECK_THROWS_AS(stream.synchronize(), std::range_error);
  CHECK(went_on);
  CHECK_NOTHROW(stream.synchronize());

  enqueue_throw(stream, "asleep");
  CHECK_ERROR(unsupported, "asleep", stream.synchronize(suri::Wait::sleep));
  enqueue_throw(stream, "whole device");
  CHECK_ERROR(unsupported, "whole device", stream.device().synchronize());
}

DEVICE_TEST("an exception that no synchronize can throw reaches the handler") {
  const Reports reports;
  {
    const Stream stream;
    enqueue_throw(stream, "first");
    enqueue_throw(stream, "second");
    CHECK_ERROR(unsupported, "first", stream.synchronize());
    CHECK(contains(Reports::last_message, "second"));
    enqueue_throw(stream, "third");
    stream.record_event().wait();
  }
  CHECK(Reports::count == 2);
  CHECK(contains(Reports::last_message, "third"));
  CHECK_NOTHROW(Stream{}.synchronize());
}

DEVICE_TEST("a completion callback receives the error") {
  const Stream stream;
  CHECK(completion_of(stream) == nullptr);
  enqueue_throw(stream, "handed over");
  const std::exception_ptr error = completion_of(stream);
  REQUIRE(error != nullptr);
  CHECK_ERROR(unsupported, "handed over", std::rethrow_exception(error));
}

DEVICE_TEST("a host function that calls the runtime gets an error") {
  const Stream stream;
  stream.enqueue([&] { stream.synchronize(); });
  CHECK_ERROR(invalid_state, "host function", stream.synchronize());
  stream.enqueue([&] { Buffer<int>{stream, 1}; });
  CHECK_ERROR(invalid_state, "host function", stream.synchronize());
}

DEVICE_TEST("handles can be dropped by their own stream's host function") {
  struct Owners {
    Stream stream;
    Event event = stream.record_event();
    Event adopted = Event::from_native_handle(make_native_event(suri::EventKind::plain));
    Buffer<int> buffer{stream, 100};
    HostBuffer<int> host{100};
  };
  const Reports reports;
  const std::size_t in_use = suri::device_pool<Api>().statistics().in_use;
  for (int round = 0; round < 100; ++round) {
    Stream stream;
    if (round % 2 == 1) stream = Stream::from_native_handle(stream.release());
    auto owners = std::make_unique<Owners>(std::move(stream));
    suri::fill(owners->stream, owners->buffer, 1);
    suri::copy(owners->stream, owners->buffer, owners->host);
    const Stream& own = owners->stream;
    own.enqueue([owners = std::move(owners)]() mutable { owners.reset(); });
    Device::current().synchronize();
  }
  CHECK(Reports::count == 0);
  CHECK(suri::device_pool<Api>().statistics().in_use == in_use);
}

DEVICE_TEST("dropping handles waits for nothing, and their work still runs", "[spins]") {
  Stream stream;
  const Stream follower;
  bool has_run = false;
  Gate gate{stream};
  stream.enqueue([&] { has_run = true; });
  follower.wait_event(stream.record_event());
  stream = Stream{suri::no_init};

  // Neither may be the busy one that was just dropped.
  CHECK(Stream{}.is_done());
  CHECK(Event{}.is_done());
  CHECK_FALSE(follower.is_done());
  gate.open();
  follower.synchronize();
  CHECK(has_run);
}

DEVICE_TEST("dropping an adopted stream waits for no other stream's host function", "[spins]") {
  const Stream held;
  Stream adopted = Stream::from_native_handle(Stream{}.release());
  const Gate gate{held};
  std::this_thread::sleep_for(10ms);
  const Buffer<int> buffer = upload(adopted, std::vector{1});
  while (!adopted.is_done()) continue;
  adopted = Stream{suri::no_init};
  CHECK_FALSE(held.is_done());
}

DEVICE_TEST("a recycled event holds no earlier record", "[spins]") {
  const Stream held;
  const Stream other;
  Gate gate{held};
  static_cast<void>(held.record_event());
  const Event event;
  other.wait_event(event);
  other.synchronize();
  event.wait();
  CHECK(SURI_CHECK_IGNORE(Api::event_query(event.get()), Api::error_not_ready) == Api::success);
  CHECK_FALSE(held.is_done());
  gate.open();
  held.synchronize();
}

DEVICE_TEST("streams and events come from a pool") {
  std::set<Api::NativeStream> streams;
  std::set<Api::NativeEvent> events;
  for (int round = 0; round < 100; ++round) {
    const Stream stream;
    const Event event = stream.record_event();
    streams.insert(stream.get());
    events.insert(event.get());
    stream.synchronize();
  }
  CHECK(streams.size() < 50);
  CHECK(events.size() == 1);
}

DEVICE_TEST("an empty or moved-from handle gives an error") {
  // NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  Stream stream;
  Event event;
  Buffer<int> buffer{stream, 1};
  const Stream live = std::move(stream);
  const Event live_event = std::move(event);
  const Buffer<int> live_buffer = std::move(buffer);
  CHECK((live && live_event && live_buffer));
  CHECK_FALSE((stream || event || buffer || StreamRef{} || EventRef{} || SharedStream{suri::no_init}));

  CHECK_ERROR(invalid_state, "moved from", stream.synchronize());
  CHECK_ERROR(invalid_state, "moved from", stream.is_done());
  CHECK_ERROR(invalid_state, "moved from", stream.get());
  CHECK_ERROR(invalid_state, "moved from", stream.record_event());
  CHECK_ERROR(invalid_state, "moved from", stream.wait_event(live_event));
  CHECK_ERROR(invalid_state, "moved from", stream.enqueue([] {}));
  CHECK_ERROR(invalid_state, "moved from", live_event.record(stream));
  CHECK_ERROR(invalid_state, "moved from", Buffer<int>{stream, 1});
  CHECK_ERROR(invalid_state, "moved from", Stopwatch{stream});
  CHECK_ERROR(invalid_state, "moved from", event.wait());
  CHECK_ERROR(invalid_state, "moved from", event.wait(suri::Wait::sleep));
  CHECK_ERROR(invalid_state, "moved from", event.is_done());
  CHECK_ERROR(invalid_state, "moved from", event.record(live));
  CHECK_ERROR(invalid_state, "moved from", live.wait_event(event));
  CHECK_ERROR(invalid_state, "moved from", TimedEvent{live} - TimedEvent{suri::no_init});
  CHECK_ERROR(invalid_state, "moved from", suri::fill(live, buffer, 0));
  // NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
}

DEVICE_TEST("a pooled stream runs its work as its present owner asked") {
  using enum suri::Execution;
  std::set<Api::NativeStream> handles;
  for (const suri::Execution execution : {on_caller, asynchronous, on_caller, on_caller, asynchronous}) {
    const suri::SharedStream<NotesExecution> stream{execution};
    const auto native = Api::NativeStream(suri::detail::Access::handle(stream).native);
    CHECK(NotesExecution::settings[native] == execution);
    handles.insert(native);
  }
  CHECK(handles.size() == 1);
}

DEVICE_TEST("native handles are released, borrowed and adopted") {
  Stream stream;
  Event event;
  const Api::NativeStream native_stream = stream.release();
  const Api::NativeEvent native_event = event.release();
  CHECK_FALSE((stream || event));
  CHECK(Stream{}.get() != native_stream);

  int value = 0;
  const StreamRef borrowed{native_stream};
  pause_for(borrowed, 5ms);
  borrowed.enqueue([&] { value = 1; });
  EventRef{native_event}.record(borrowed);
  stream = Stream::from_native_handle(native_stream);
  event = Event::from_native_handle(native_event);
  CHECK((borrowed == stream && EventRef{native_event} == event && event != Event{}));
  stream = Stream{suri::no_init};
  event.wait();
  CHECK(value == 1);

  CHECK_ERROR(invalid_argument, "null", EventRef{Api::NativeEvent{}});
  CHECK_ERROR(invalid_argument, "null", Event::from_native_handle(Api::NativeEvent{}));
  CHECK_ERROR(invalid_argument, "default stream", Stream::from_native_handle(nullptr));
}

DEVICE_TEST("an event outlives a borrowed or released stream") {
  for (const bool is_released : {false, true}) {
    const Stream follower;
    Stream stream;
    const Api::NativeStream native = is_released ? Api::NativeStream{} : stream.release();
    const StreamRef recorder = is_released ? StreamRef{stream} : StreamRef{native};
    std::atomic<bool> has_run{false};
    pause_for(recorder, 30ms);
    recorder.enqueue([&] { has_run = true; });
    const Event event = recorder.record_event();
    // ROCm's destroy waits, and forgets the stream first.
    auto destroyed = std::async(std::launch::async, [doomed = is_released ? stream.release() : native] {
      SURI_CHECK(Api::stream_destroy(doomed));
    });
    destroyed.wait_for(5ms);
    follower.wait_event(event);
    follower.synchronize();
    CHECK(has_run);
    destroyed.get();
    event.wait();
    CHECK(event.is_done());
  }
}

DEVICE_TEST("the default stream can be borrowed") {
  const StreamRef stream{nullptr};
  const Stream other;
  Buffer<int> buffer{stream, 1000};
  suri::fill(stream, buffer, 5);
  const Event event = stream.record_event();
  other.wait_event(event);
  CHECK(all_equal(download(other, buffer), 5));
  stream.wait_event(other.record_event());
  stream.synchronize();
  CHECK(event.is_done());
}

DEVICE_TEST("a shared stream lives as long as any copy") {
  SharedStream first;
  SharedStream second = first;
  CHECK(first == second);
  CHECK_ERROR(invalid_state, "2 owners", second.release());
  first = SharedStream{suri::no_init};
  CHECK(Stream{} != second);
  CHECK(download(second, upload(second, std::vector{1, 2})) == std::vector{1, 2});
  CHECK(Stream::from_native_handle(second.release()).is_done());
}

DEVICE_TEST("many threads share a stream and an event") {
  const SharedStream shared;
  const Event event;
  int calls = 0;
  const auto count_call = [&] { ++calls; };
  const auto share = [&](int) {
    for (int round = 0; round < 100; ++round) {
      const SharedStream copy = shared;  // NOLINT(performance-unnecessary-copy-initialization)
      const Stream own;
      copy.enqueue(count_call);
      event.record(copy);
      own.wait_event(event);
      event.wait();
      own.synchronize();
    }
    return Device::current() == 0;
  };
  CHECK(count_on_threads(8, share) == 8);
  shared.synchronize();
  CHECK(calls == 800);
}

DEVICE_TEST("an event that was never recorded is done, and has no time") {
  const Event event;
  CHECK(event.is_done());
  event.wait();
  event.wait(suri::Wait::sleep);
  CHECK_ERROR(invalid_state, "never recorded", event - event);
}

DEVICE_TEST("timed events measure the work between them") {
  const Stream stream;
  int negative = 0;
  for (int pair = 0; pair < scaled(10'000, 100); ++pair) {
    const TimedEvent start{stream};
    negative += TimedEvent{stream} - start < 0ns ? 1 : 0;
  }
  CHECK(negative == 0);

  const TimedEvent start{stream};
  start.wait();
  pause_for(stream, 101ms);  // The spare millisecond allows for two clocks that differ in rate.
  CHECK(TimedEvent{stream} - start >= 100ms);
}

DEVICE_TEST("an untimed event has no time", "[errors]") {
  const Stream stream;
  const TimedEvent start{stream};
  CHECK_ERROR(invalid_argument, "TimedEvent", stream.record_event() - start);
  const auto native = TimedEvent::from_native_handle(make_native_event(suri::EventKind::plain));
  native.record(stream);
  CHECK_ERROR(invalid_argument, "event_elapsed", native - start);
}

DEVICE_TEST("a stopwatch times, restarts and crosses streams") {
  const Stream stream;
  const Stream other;
  Stopwatch watch{suri::autostart, stream};
  pause_for(stream, 21ms);
  watch.stop();
  const std::chrono::duration<double> seconds = watch.elapsed();
  CHECK(seconds >= 20ms);
  CHECK(watch.bandwidth(1000) == 1000 / seconds.count());
  CHECK(watch.bandwidth<double>(1000U) == 8000 / seconds.count());

  watch.start(other);
  watch.restart(other);
  pause_for(other, 6ms);
  stream.wait_event(other.record_event());
  watch.stop(stream);
  CHECK(watch.elapsed() >= 5ms);
  CHECK(watch.elapsed() != seconds);
}

DEVICE_TEST("a stopwatch in the wrong state gives an error") {
  const Stream stream;
  Stopwatch watch{stream};
  CHECK_ERROR(invalid_state, "not running", watch.stop());
  CHECK_ERROR(invalid_state, "no time", watch.elapsed());
  watch.start();
  CHECK_ERROR(invalid_state, "running", watch.start());
  CHECK_ERROR(invalid_state, "no time", watch.elapsed());
  CHECK_ERROR(invalid_state, "no time", watch.bandwidth(1));
  watch.stop();
  CHECK_ERROR(invalid_state, "not running", watch.stop());
  CHECK_ERROR(invalid_argument, "-1", watch.bandwidth(-1));
  const Stopwatch moved = std::move(watch);
  CHECK(moved.elapsed() >= 0ns);
  // NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  CHECK_ERROR(invalid_state, "moved from", watch.elapsed());
  CHECK_ERROR(invalid_state, "moved from", watch.restart(stream));
  // NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)

  const suri::Stream<FrozenClock> frozen;
  suri::Stopwatch instant{suri::autostart, frozen};
  instant.stop();
  CHECK_ERROR(invalid_state, "over no time", instant.bandwidth(1));
}
