// What a tool's own Observer is told.
#include <atomic>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <suri/observer.hpp>
#include <thread>

#include "support/suite.hpp"

namespace {

using Lines = std::vector<std::string>;

/// Keeps a line for each thing that it is told.
class Log final : public suri::Observer {
 public:
  void on_begin(const suri::ObservedOperation& operation) override {
    if (at_begin) at_begin(operation);
    std::string line = operation.name + (" '" + std::string{operation.label} + "'");
    for (const suri::ObservedOperand& operand : operation.operands)
      line += (operand.may_write ? " writes " : " reads ") + std::to_string(operand.elements);
    write(line + (operation.capture != nullptr ? " captured" : "") +
          (operation.graph != nullptr ? " graph" : ""));
  }
  void on_end(const suri::ObservedOperation& operation) override {
    write(operation.is_refused ? "refused" : "end");
  }
  void on_allocate(const suri::ObservedBuffer& buffer) override {
    allocated = buffer.data;
    write("allocate " + std::to_string(buffer.extents.back()) + " of " +
          std::to_string(buffer.element_bytes));
  }
  void on_drop(const void* data) override { write(data == allocated ? "drop the last" : "drop another"); }
  void on_record(const suri::ObservedEvent& /*event*/, const suri::ObservedStream& /*stream*/,
                 const void* /*capture*/) override {
    write("record");
  }
  void on_stream_wait(const suri::ObservedStream& /*stream*/, const suri::ObservedEvent& /*event*/) override {
    write("wait");
  }
  void on_stream_done(const suri::ObservedStream& /*stream*/) override {
    write("done");
    if (throws_when_done) throw std::runtime_error{"the tool has failed"};
  }
  void on_host_function_begin(const void* /*host_function*/, bool /*is_completion*/) override {
    write("enter");
  }
  void on_host_function_end(const void* /*host_function*/) override { write("leave"); }
  void on_range_begin(std::string_view label) override { write("range " + std::string{label}); }
  void on_range_end() override { write("range end"); }

  void write(std::string line) {
    const std::scoped_lock lock{mutex_};
    lines_.push_back(std::move(line));
  }
  Lines take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(lines_, {});
  }

  std::function<void(const suri::ObservedOperation&)> at_begin;
  bool throws_when_done = false;
  const void* allocated = nullptr;

 private:
  std::mutex mutex_;
  Lines lines_;
};

struct Observing {
  Observing() { suri::add_observer(log); }
  Observing(const Observing&) = delete;
  Observing& operator=(const Observing&) = delete;
  ~Observing() { suri::remove_observer(log); }

  Log* operator->() const { return log.get(); }

  std::shared_ptr<Log> log = std::make_shared<Log>();
};

struct CopyOne {
  SURI_FN void operator()(Index i, View<const double> from, View<double> to) const { to[i] = from[i]; }
};

/// As a framework's function that passes its caller's label on.
void clear(const suri::StreamBase<Api>& stream, View<double> values) { suri::fill(stream, values, 0); }

}  // namespace

DEVICE_TEST("an observer is told of the program's work, and of none of the library's own") {
  const Stream first;
  const Stream second;
  const Observing observing;
  {
    const suri::Range<Api> range{"step"};
    Buffer<double> a{first, 100};
    clear(first.labelled(std::string{"clear"}), a);
    second.wait_event(first.record_event());
    suri::for_each(second.labelled("shift"), 40, CopyOne{}, a.subview(0, 40), a.subview(50, 50));
    second.synchronize(suri::Wait::sleep);
    const auto kept = second.labelled(std::string(40, 'k'));
    [[maybe_unused]] const std::string overwrites(40, 'z');
    suri::fill(kept, a, 1);
    suri::fill(kept.unlabelled(), a, 1);
  }
  CHECK(observing->take() == Lines{"range step", "allocate 100 of 8", "fill 'clear' writes 100", "end",
                                   "record", "wait", "for_each 'shift' reads 40 writes 50", "end", "done",
                                   "fill '" + std::string(40, 'k') + "' writes 100", "end",
                                   "fill '' writes 100", "end", "drop the last", "range end"});
}

DEVICE_TEST("an observer sees a host function run, and tells captured work from a launch") {
  const Stream stream;
  Buffer<double> values{stream, 10};
  const Observing observing;
  stream.enqueue([&] { observing->write("run"); });
  stream.synchronize();
  Lines lines = observing->take();
  // The function may run before the call has returned.
  CHECK(std::erase(lines, "end") == 1);
  CHECK(lines == Lines{"enqueue ''", "enter", "run", "leave", "done"});

  suri::capture(stream, [&] { clear(stream, values); }).launch(stream);
  CHECK(observing->take() == Lines{"fill '' writes 10 captured", "end", "graph launch '' graph", "end"});
}

DEVICE_TEST("an observer can refuse work, and its other failures go to the error handler") {
  const Stream stream;
  Buffer<double> values = upload(stream, std::vector<double>(10, 3));
  const Observing earlier;
  const Observing refusing;
  refusing->at_begin = [](const auto& /*operation*/) {
    throw suri::Error{ErrorKind::unsupported, "not today"};
  };
  CHECK_ERROR(unsupported, "not today", clear(stream, values));
  CHECK(earlier->take() == Lines{"fill '' writes 10", "refused"});
  CHECK(refusing->take().empty());
  refusing->at_begin = nullptr;
  CHECK(all_equal(download(stream, values), 3));

  const Reports reports;
  earlier->throws_when_done = true;
  refusing->take();
  stream.synchronize();
  CHECK(Reports::count == 1);
  CHECK(contains(Reports::last_message, "the tool has failed"));
  CHECK(refusing->take() == Lines{"done"});
}

DEVICE_TEST("an observer may use suri, which is not reported") {
  const Stream stream;
  Buffer<double> values{stream, 10};
  const Observing observing;
  std::optional<suri::TimedEvent<Api>> start;
  observing->at_begin = [&](const suri::ObservedOperation& operation) {
    CHECK(operation.stream.device.backend == Api::backend);
    start.emplace(StreamRef{static_cast<Api::NativeStream>(operation.stream.native)});
  };
  clear(stream, values);
  CHECK(observing->take() == Lines{"fill '' writes 10", "end"});
  REQUIRE(start.has_value());
  CHECK((suri::TimedEvent<Api>{stream} - *start).count() >= 0);
}

DEVICE_TEST("a graph's launch is one operation, and an observer that launches it again gets an error") {
  const Stream stream;
  const auto graph = suri::capture(stream, [&] { stream.enqueue([] {}); });
  const Observing observing;
  observing->at_begin = [&](const auto& /*operation*/) {
    CHECK_ERROR(invalid_state, "an observer cannot", graph.launch(stream));
  };
  graph.launch(stream);
  stream.synchronize();
  CHECK(observing->take() == Lines{"graph launch '' graph", "end", "done"});
}

DEVICE_TEST("an observer's wait leaves a host function's exception to the program") {
  const Stream stream;
  Buffer<double> values{stream, 10};
  stream.enqueue([] { throw suri::Error{ErrorKind::unsupported, "the program's own"}; });
  const Observing observing;
  observing->at_begin = [&](const auto& /*operation*/) {
    stream.synchronize(), stream.device().synchronize();
  };
  clear(stream, values);
  CHECK_ERROR(unsupported, "the program's own", stream.synchronize());
}

DEVICE_TEST("an observer neither hides a hazard nor causes one") {
  using Checked = suri::Checked<Api>;
  const suri::Stream<Checked> first;
  const suri::Stream<Checked> second;
  suri::HostBuffer<int, 1, Checked> values{10};
  const Observing observing;

  observing->at_begin = [](const auto& /*operation*/) {
    throw suri::Error{ErrorKind::unsupported, "not today"};
  };
  CHECK_ERROR(unsupported, "not today", suri::fill(first, values, 1));
  values[0] = 2;

  int seen = 0;
  observing->at_begin = [&](const auto& /*operation*/) {
    first.synchronize();
    seen = values[0];
  };
  suri::fill(first, values, 3);
  CHECK_ERROR(hazard, "fill", values[0]);
  CHECK_ERROR(hazard, "fill", suri::fill(second, values, 4));
  CHECK(seen == 3);
  first.synchronize();
}

DEVICE_TEST("observers come and go beside other threads, and each sees the end of what it saw begin") {
  CHECK_ERROR(invalid_argument, "null", suri::add_observer(nullptr));
  std::atomic<bool> is_over{false};
  std::atomic<int> rounds{0};
  std::thread worker{[&] {
    const Stream stream;
    Buffer<double> values{stream, 10};
    for (; !is_over; ++rounds) {
      const suri::Range<Api> range{"round"};
      clear(stream, values);
      stream.synchronize();
    }
  }};
  std::vector<std::shared_ptr<Log>> logs;
  while (logs.size() < 20) {
    const Observing observing;
    suri::add_observer(observing.log);
    logs.push_back(observing.log);
    for (const int before = rounds; rounds < before + 2;) std::this_thread::yield();
  }
  is_over = true;
  worker.join();
  for (const auto& log : logs) {
    const Lines lines = log->take();
    CHECK(log.use_count() == 1);
    CHECK(std::ranges::count(lines, "end") > 0);
    CHECK(std::ranges::count(lines, "end") == std::ranges::count(lines, "fill '' writes 10"));
    CHECK(std::ranges::count(lines, "range end") == std::ranges::count(lines, "range round"));
  }
}
