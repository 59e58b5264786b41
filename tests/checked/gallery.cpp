// Typical bugs. Each program has the bug, or with `mended` the one change that cures it.
#include <future>
#include <thread>

#include "checked/checked_suite.hpp"

namespace checked {

constexpr Index size = 64;

struct Produce {
  SURI_FN void operator()(Index i, View<int> out) const { out[i] = 1; }
};

struct Consume {
  SURI_FN void operator()(Index i, View<const int> in, View<int> out) const { out[i] = in[i]; }
};

struct Increment {
  SURI_FN void operator()(Index y, Index x, View<int, 2> cells) const { ++cells(y, x); }
};

struct Fields {
  Index count;
  View<int> values;
};

struct ProduceFields {
  SURI_FN void operator()(Index i, const Fields& fields) const { fields.values[i] = 1; }
};

void produce_by_capture(StreamRef stream, View<int> out) {
  suri::for_each(stream, size, [out] SURI_FN(Index i) { out[i] = 1; });
}

/// Not a macro, which would catch the hazard of reading its argument.
void check_zero(Index value) { CHECK(value == 0); }

/// What most of the programs start from.
struct Scene {
  Scene() {
    suri::fill(a, x, 0);
    suri::fill(a, host, 0);
    a.synchronize();
  }

  void b_waits_for_a() const { b.wait_event(a.record_event()); }

  Stream a;
  Stream b;
  Buffer<int> x{a, size};
  Buffer<int> y{b, size};
  HostBuffer<int> host{size};
};

void read_after_write(Scene& s, bool mended) {
  suri::for_each(s.a, size, Produce{}, s.x);
  if (mended) s.b_waits_for_a();
  suri::for_each(s.b, size, Consume{}, s.x, s.y);
}

void write_after_read(Scene& s, bool mended) {
  suri::copy(s.a, s.x, s.host);
  if (mended) s.b_waits_for_a();
  suri::fill(s.b, s.x, 2);
}

void write_after_write(Scene& s, bool mended) {
  suri::fill(s.a, s.x, 1);
  suri::for_each(mended ? s.a : s.b, size, Produce{}, s.x);
}

void event_recorded_too_early(Scene& s, bool mended) {
  const Event ready = s.a.record_event();
  suri::fill(s.a, s.x, 1);
  if (mended) ready.record(s.a);
  s.b.wait_event(ready);
  suri::copy(s.b, s.x, s.y);
}

void wait_before_the_record(Scene& s, bool mended) {
  const Event ready;
  suri::fill(s.a, s.x, 1);
  if (!mended) s.b.wait_event(ready);
  ready.record(s.a);
  if (mended) s.b.wait_event(ready);
  suri::copy(s.b, s.x, s.y);
}

void wait_the_wrong_way_round(Scene& s, bool mended) {
  suri::fill(s.a, s.x, 1);
  mended ? s.b_waits_for_a() : s.a.wait_event(s.b.record_event());
  suri::copy(s.b, s.x, s.y);
}

void wrong_stream_synchronized(Scene& s, bool mended) {
  suri::copy(s.a, s.x, s.host);
  (mended ? s.a : s.b).synchronize();
  check_zero(s.host[3]);
}

void sleep_for_a_wait(Scene& s, bool mended) {
  suri::fill(s.a, s.x, 1);
  const Event ready = s.a.record_event();
  std::this_thread::sleep_for(std::chrono::milliseconds{1});
  while (mended && !ready.is_done()) std::this_thread::yield();
  suri::copy(s.b, s.x, s.y);
}

void one_of_two_readers_awaited(Scene& s, bool mended) {
  const Stream c;
  suri::copy(s.a, s.x, s.host);
  suri::copy(s.b, s.x, s.y);
  c.wait_event(s.b.record_event());
  if (mended) c.wait_event(s.a.record_event());
  suri::fill(c, s.x, 1);
}

void next_round_overwrites_input(Scene& s, bool mended) {
  for (int round = 0; round < 2; ++round) {
    suri::for_each(s.a, size, Produce{}, s.x);
    s.b_waits_for_a();
    suri::for_each(s.b, size, Consume{}, s.x, s.y);
    if (mended) s.a.wait_event(s.b.record_event());
  }
}

void interior_reaches_into_halo(Scene& s, bool mended) {
  Buffer<int, 2> grid{s.a, {8, 8}};
  suri::fill(s.a, grid, 0);
  s.b_waits_for_a();
  for (const Index column : {0, 7}) suri::fill(s.b, grid.subview({0, column}, {8, 1}), 1);
  const View<int, 2> interior = grid.subview({0, 1}, {8, mended ? 6 : 7});
  suri::for_each(s.a, interior.extents(), Increment{}, interior);
}

void captured_view(Scene& s, bool mended) {
  produce_by_capture(s.a, s.x);
  if (mended) s.b_waits_for_a();
  suri::copy(s.b, s.x, s.y);
}

void view_in_a_struct(Scene& s, bool mended) {
  suri::for_each(s.a, size, ProduceFields{}, Fields{size, s.x});
  if (mended) s.b_waits_for_a();
  suri::copy(s.b, s.x, s.y);
}

void view_of_a_raw_pointer(Scene& s, bool mended) {
  suri::fill(s.a, View{s.x.data() + 8, mended ? 8 : 9}, 1);
  suri::fill(s.b, s.x.subview(16, 8), 2);
  s.a.synchronize();
}

void recycled_stream(Scene& s, bool mended) {
  Event done{suri::no_init};
  {
    const Stream first;
    suri::fill(first, s.x, 1);
    done = first.record_event();
  }
  // Once it is idle, the pool hands the same native stream out again.
  std::this_thread::sleep_for(std::chrono::milliseconds{1});
  const Stream second;
  if (mended) second.wait_event(done);
  suri::fill(second, s.x, 2);
}

void borrowed_streams(Scene& s, bool mended) {
  const StreamRef a{s.a.get()};
  const StreamRef b{s.b.get()};
  suri::fill(a, s.x, 1);
  if (mended) s.b_waits_for_a();
  suri::copy(b, s.x, s.y);
}

void upload_taken_for_a_wait(Scene& s, bool mended) {
  std::vector<int> values(size);
  suri::fill(s.a, s.x, 1);
  mended ? suri::copy(s.a, s.x, values) : suri::copy(s.a, values, s.x);
  suri::copy(s.b, s.x, s.y);
}

void host_reads_a_pending_download(Scene& s, bool mended) {
  suri::copy(s.a, s.x, s.host);
  if (mended) s.a.record_event().wait(suri::Wait::sleep);
  for (const int value : std::as_const(s.host)) CHECK(value == 0);
}

void host_refills_a_pending_upload(Scene& s, bool mended) {
  suri::copy(s.a, s.host.subview(0, size / 2), s.x.subview(0, size / 2));
  check_zero(std::as_const(s.host)[0]);
  s.host[mended ? size / 2 : size / 2 - 1] = 1;
}

void host_function_on_the_wrong_stream(Scene& s, bool mended) {
  suri::copy(s.a, s.x, s.host);
  int first = -1;
  const Stream& stream = mended ? s.a : s.b;
  stream.enqueue([&] { first = s.host[0]; });
  stream.synchronize();
  CHECK(first == 0);
}

void completion_of_the_wrong_stream(Scene& s, bool mended) {
  suri::copy(s.a, s.x, s.host);
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> result = done->get_future();
  (mended ? s.a : s.b).on_completion([done](const std::exception_ptr& /*error*/) { done->set_value(); });
  result.wait();
  check_zero(s.host[0]);
}

void graph_launch_not_awaited(Scene& s, bool mended) {
  const auto graph = suri::capture(s.a, [&] { suri::for_each(s.a, size, Produce{}, s.x); });
  // Launches of one graph follow each other, and recording runs nothing.
  suri::copy(s.a, s.x, s.host);
  graph.launch(s.a);
  graph.launch(s.b);
  if (mended) s.a.wait_event(s.b.record_event());
  suri::copy(s.a, s.x, s.y);
}

void graph_input_not_awaited(Scene& s, bool mended) {
  const auto graph = suri::capture(s.b, [&] { suri::copy(s.b, s.x, s.y); });
  suri::fill(s.a, s.x, 1);
  if (mended) s.b_waits_for_a();
  graph.launch(s.b);
}

void branches_of_a_graph_collide(Scene& s, bool mended) {
  const auto graph = suri::capture(s.a, [&] {
    s.b_waits_for_a();
    suri::fill(s.a, s.x, 1);
    if (mended) s.b_waits_for_a();
    suri::copy(s.b, s.x, s.y);
    s.a.wait_event(s.b.record_event());
  });
  graph.launch(s.a);
}

void sum_of_a_pending_fill(Scene& s, bool mended) {
  suri::fill(s.a, s.x, 0);
  check_zero(suri::reduce(mended ? s.a : s.b, s.x, 0).get());
  // The future's get() has waited for the fill.
  suri::fill(s.b, s.x, 1);
}

void scan_over_a_pending_read(Scene& s, bool mended) {
  suri::copy(s.a, s.x, s.host);
  suri::inclusive_scan(s.b, s.x, mended ? s.y : s.x);
}

void view_outlives_its_buffer(Scene& s, bool mended) {
  const View<int> view = s.x;
  if (!mended) s.x = Buffer<int>{s.a, size};
  suri::fill(s.a, view, 1);
}

void kernel_on_ordinary_memory(Scene& s, bool mended) {
  std::vector<int> values(size);
  suri::for_each(s.a, size, Produce{}, View{mended ? s.host.data() : values.data(), size});
  s.a.synchronize();
}

#if defined(SURI_CHECKED)
void host_reads_through_a_view(Scene& s, bool mended) {
  const View<const int> view = s.host;
  suri::copy(s.a, s.x, s.host);
  if (mended) s.a.synchronize();
  check_zero(view[5]);
}

void host_reads_device_memory(Scene& s, bool mended) { check_zero((mended ? s.host.view() : s.x.view())[0]); }

void host_index_out_of_bounds(Scene& s, bool mended) { s.host[mended ? size - 1 : size] = 1; }

void indices_swapped(Scene& /*scene*/, bool mended) {
  HostBuffer<int, 2> image{{2, 8}};
  (mended ? image(1, 5) : image(5, 1)) = 1;
}
#endif

struct Bug {
  const char* name;
  void (*program)(Scene&, bool mended);
  const char* words;
};

#define BUG(program, words) \
  Bug { #program, program, words }

constexpr const char* unordered = "neither waits for the other";
constexpr const char* too_early = "the host touches elements";

const Bug bugs[] = {
    BUG(read_after_write, unordered),
    BUG(write_after_read, unordered),
    BUG(write_after_write, unordered),
    BUG(event_recorded_too_early, unordered),
    BUG(wait_before_the_record, unordered),
    BUG(wait_the_wrong_way_round, unordered),
    BUG(wrong_stream_synchronized, too_early),
    BUG(sleep_for_a_wait, unordered),
    BUG(one_of_two_readers_awaited, unordered),
    BUG(next_round_overwrites_input, unordered),
    BUG(interior_reaches_into_halo, "writes {8, 1} at {0, 7}"),
    BUG(captured_view, unordered),
    BUG(view_in_a_struct, unordered),
    BUG(view_of_a_raw_pointer, "writes {9} at {8}"),
    BUG(recycled_stream, unordered),
    BUG(borrowed_streams, unordered),
    BUG(upload_taken_for_a_wait, unordered),
    BUG(host_reads_a_pending_download, too_early),
    BUG(host_refills_a_pending_upload, "the host writes the element at {31}"),
    BUG(host_function_on_the_wrong_stream, too_early),
    BUG(completion_of_the_wrong_stream, too_early),
    BUG(graph_launch_not_awaited, "in the graph launched at"),
    BUG(graph_input_not_awaited, "in the graph launched at"),
    BUG(branches_of_a_graph_collide, unordered),
    BUG(sum_of_a_pending_fill, unordered),
    BUG(scan_over_a_pending_read, unordered),
    BUG(view_outlives_its_buffer, "after its buffer was dropped\n  buffer: Buffer of {64}, made at"),
    BUG(kernel_on_ordinary_memory, "cannot use ordinary memory"),
#if defined(SURI_CHECKED)
    BUG(host_reads_through_a_view, too_early),
    BUG(host_reads_device_memory, "the host touches device memory"),
    BUG(host_index_out_of_bounds, "the index {64} is out of bounds in a view of {64}"),
    BUG(indices_swapped, "the index {5, 1} is out of bounds in a view of {2, 8}"),
#endif
};

DEVICE_TEST("each bug of the gallery is caught on every run, and its mended twin passes", "[checked]") {
  for (const Bug& bug : bugs) {
    INFO(bug.name);
    const auto run = [&](bool mended) {
      Scene scene;
      bug.program(scene, mended);
    };
    for (int round = 0; round < 20; ++round) {
      check_no_error([&] { run(true); });
      check_error(first_error_of([&] { run(false); }), ErrorKind::hazard, bug.words);
    }
  }
  Device::current().synchronize();
}

DEVICE_TEST("a report names both operations, the buffer and the wait", "[checked]") {
  const Stream a;
  const Stream b;
  const int line = __LINE__;
  Buffer<int, 2> grid{a, {4, 8}};
  suri::fill(a.labelled("clear %s"), grid, 0);
  const auto error = required_error_of(
      [&] { suri::for_each(b.labelled("step"), {2, 3}, Increment{}, grid.subview({1, 2}, {2, 3})); });
  const std::string text = error.what();
  const auto at = [&](int offset) {
    return std::string{" at " __FILE__ ":"} + std::to_string(line + offset);
  };
  const auto stream_after = [&](const char* heading) {
    const std::size_t start = text.find(" on stream", text.find(heading)) + 4;
    return text.substr(start, text.find(' ', start) - start);
  };
  for (const std::string& words :
       {"Buffer of {4, 8}, made" + at(1), "fill \"clear %s\"" + at(2) + " writes all of it",
        std::string{"for_each \"step\" at "}, std::string{"writes {2, 3} at {1, 2}"},
        stream_after("second:") + ".wait_event(" + stream_after("first:") + ".record_event())"}) {
    check_error(error, ErrorKind::hazard, words);
  }
  CHECK_FALSE(error.is_sticky());
}

DEVICE_TEST("reports number the program's streams alone, whatever is captured", "[checked]") {
  const Stream a;
  const Stream b;
  Buffer<int> x{a, size};
  suri::capture(a, [&] { suri::fill(a, x, 0); }).launch(a);
  const std::string text = required_error_of([&] { suri::fill(b, x, 1); }).what();
  const auto number_after = [&](const char* heading) {
    return std::stol(text.substr(text.find(" on stream", text.find(heading)) + 10));
  };
  CHECK(number_after("second:") == number_after("first:") + 1);
}

#if !defined(SURI_TEST_ASAN)  // It may keep locals off the stack.
TEST_CASE("a kernel that captures a local by reference is a hazard", "[checked]") {
  const suri::Stream<suri::Checked<suri::CpuApi>> stream;
  suri::HostBuffer<int, 1, suri::Checked<suri::CpuApi>> values{1};
  int local = 1;
  CHECK_ERROR(hazard, "capture by value",
              suri::for_each(stream, 1, [&](Index i, View<int> to) { to[i] = local; }, values));
  suri::for_each(stream, 1, [=](Index i, View<int> to) { to[i] = local; }, values);
  local = 2;
  stream.synchronize();
  CHECK(values[0] == local - 1);
}
#endif

#if defined(SURI_CHECKED) && !SURI_DEVICE_COMPILER
namespace {

struct Scaler {
  void by_this(StreamRef stream, View<int> values) const {
    suri::for_each(stream, 1, [this, values](Index i) { values[i] = factor; });
  }
  void by_copy(StreamRef stream, View<int> values) const {
    suri::for_each(stream, 1, [*this, values](Index i) { values[i] = factor; });
  }
  int factor = 3;
};

template <class T>
struct Carrier {
  void operator()(Index /*i*/, const auto&... /*arguments*/) const {}
  bool is_set;
  View<int> view;
  T carried[2];
};

}  // namespace

DEVICE_TEST("a kernel that holds a pointer to ordinary memory is a hazard", "[checked]") {
  const Stream stream;
  HostBuffer<int> values{1};
  static const Scaler global;
  const auto on_heap = std::make_unique<const Scaler>();
  for (const Scaler* scaler : {&global, on_heap.get()}) {
    CHECK_ERROR(hazard, "ordinary host memory", scaler->by_this(stream, values));
    CHECK_ERROR(hazard, "ordinary host memory", suri::for_each(stream, 1, Carrier<int>{}, &scaler->factor));
    CHECK_ERROR(hazard, "ordinary host memory",
                suri::for_each(stream, 1, Carrier<const int*>{true, values, {nullptr, &scaler->factor}}));
    scaler->by_copy(stream, values);
  }
  const auto address = reinterpret_cast<std::uintptr_t>(on_heap.get());
  check_no_error([&] {
    suri::for_each(
        stream, 1, [address](Index /*i*/, auto... /*numbers*/) { static_cast<void>(address); }, address,
        suri::bit_cast<double>(address));
    suri::for_each(stream, 1, Carrier<std::uintptr_t>{true, values, {address, address}});
    suri::for_each(stream, 1, Carrier<int*>{true, {}, {values.data(), values.data() + 1}});
    stream.synchronize();
  });
}
#endif

DEVICE_TEST("a refused operation is not enqueued, and the program can go on", "[checked]") {
  Scene s;
  suri::fill(s.a, s.x, 1);
  CHECK_ERROR(hazard, unordered, suri::fill(s.b, s.x, 2));
  s.b.synchronize();
  suri::copy(s.a, s.x, s.host);
  s.a.synchronize();
  CHECK(s.host[0] == 1);
}

void consume_by_lambda(StreamRef stream, Buffer<int>& in, Buffer<int>& out) {
  suri::for_each(
      stream, size, [] SURI_FN(Index i, View<const int> from, View<int> to) { to[i] = from[i]; }, in, out);
}

DEVICE_TEST("a buffer that a kernel takes as a const view is only read", "[checked]") {
  Scene s;
  Buffer<int> z{s.a, size};
  check_no_error([&] {
    suri::for_each(s.a, size, Consume{}, s.x, z);
    consume_by_lambda(s.b, s.x, s.y);
  });
  CHECK_ERROR(hazard, unordered, suri::fill(s.a, s.y, 1));
}

TEST_CASE("memory on a device that cannot reach it is a hazard, by a raw pointer too", "[checked]") {
  using Cpu = suri::Checked<suri::CpuApi>;
  if (suri::Device<Cpu>::count() < 2) SKIP("SURI_CPU_DEVICES is less than 2");
  const suri::Stream<Cpu> near{0};
  const suri::Stream<Cpu> far{1};
  suri::Buffer<int, 1, Cpu> buffer{near, size};
  CHECK_ERROR(hazard, "cannot reach", suri::for_each(far, size, Produce{}, buffer));
  CHECK_ERROR(hazard, "cannot reach", suri::for_each(far, size, Produce{}, View{buffer.data(), size}));
  CHECK_ERROR(hazard, "cannot reach", suri::fill(far, buffer, 1));
}

DEVICE_TEST("a new borrowed stream at an old address does not follow the old one", "[checked]") {
  Scene s;
  const auto fill_on_native_stream = [&] {
    Api::NativeStream native{};
    SURI_CHECK(Api::stream_create(&native, suri::Priority::normal));
    std::uint64_t id = 0;
    SURI_CHECK(Api::stream_id(&id, native));
    const auto error = error_of([&] { suri::fill(StreamRef{native}, s.x, 1); });
    SURI_CHECK(Api::stream_synchronize(native));
    SURI_CHECK(Api::stream_destroy(native));
    if (id == 0) SKIP("this runtime's streams have no identity");
    return error;
  };
  const auto first = fill_on_native_stream();
  CHECK_FALSE(first.has_value());
  check_error(fill_on_native_stream(), ErrorKind::hazard, unordered);
}

DEVICE_TEST("an event that was recorded natively gives order", "[checked]") {
  Scene s;
  const Event ready;
  suri::fill(s.a, s.x, 1);
  SURI_CHECK(Api::event_record(ready.get(), s.a.get()));
  s.b.wait_event(suri::EventRef<Api>{ready.get()});
  check_no_error([&] { suri::copy(s.b, s.x, s.y); });
}

DEVICE_TEST("a host function may read what later work of its stream will write", "[checked]") {
  Scene s;
  std::promise<void> enqueued;
  int first = -1;
  s.a.enqueue([&] {
    enqueued.get_future().wait();
    first = s.host[0];
  });
  suri::fill(s.a, s.host, 1);
  enqueued.set_value();
  check_no_error([&] { s.a.synchronize(); });
  CHECK(first == 0);
}

DEVICE_TEST("threads that hand a buffer on by events raise no alarm", "[checked]") {
  Scene s;
  std::mutex turn;
  Event last = s.a.record_event();
  const auto work = [&] {
    for (int round = 0; round < 200; ++round) {
      const Stream stream;
      Buffer<int> own{stream, size};
      suri::fill(stream, own, round);
      const std::scoped_lock lock{turn};
      stream.wait_event(last);
      suri::copy(stream, own, s.x);
      last = stream.record_event();
    }
  };
  check_no_error([&] {
    std::vector<std::future<void>> threads(4);
    for (auto& thread : threads) thread = std::async(std::launch::async, work);
    for (auto& thread : threads) thread.get();
  });
}

}  // namespace checked
