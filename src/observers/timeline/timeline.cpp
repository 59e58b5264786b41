// The observer that SURI_TRACE turns on.
#include <cstdlib>
#include <mutex>

#include "base/process.hpp"
#include "observers/timeline/tracer.hpp"
#include "runtime/observation.hpp"

namespace suri::detail {
namespace {

/// A range that has begun. Each points to the one around it, so a thread needs no destructor.
struct OpenRange {
  TraceFile::Span span;
  OpenRange* outer;
};

thread_local OpenRange* innermost = nullptr;
std::atomic<bool> is_last_flush_past{false};

class TimelineObserver final : public Observer {
 public:
  explicit TimelineObserver(TraceFile& file) : file_{file} {}

  void on_begin(const ObservedOperation& operation) override {
    tracer_of(operation.stream).begin(operation.internal.operation);
  }
  void on_end(const ObservedOperation& operation) override {
    tracer_of(operation.stream).end(operation.internal.operation, operation.is_refused);
  }

  void on_stream_change(const ObservedStream& stream, StreamChange change) override {
    if (change == StreamChange::released) tracer_of(stream).forget_stream(stream.internal);
  }

  void on_range_begin(std::string_view label) override {
    innermost =
        new OpenRange{{.name = std::string{label}, .start = std::chrono::steady_clock::now()}, innermost};
  }

  void on_range_end() override {
    const std::unique_ptr<OpenRange> range{innermost};
    if (range == nullptr) return;
    innermost = range->outer;
    range->span.end = std::chrono::steady_clock::now();
    file_.add_span(row_of_this_thread(), range->span);
    if (is_last_flush_past) file_.flush();
  }

 private:
  Tracer& tracer_of(const ObservedStream& stream) {
    const std::scoped_lock lock{mutex_};
    Tracer*& tracer = tracers_[stream.internal.runtime];
    if (tracer == nullptr) tracer = new Tracer{*stream.internal.runtime, file_};
    return *tracer;
  }

  TraceFile::Row row_of_this_thread() {
    static const int host = [&] {
      static_cast<void>(std::atexit([] {
        is_last_flush_past = true;
        if (!is_forked_child) TraceFile::instance()->flush();
      }));
      return file_.add_group("host");
    }();
    static std::atomic<int> threads{0};
    thread_local const TraceFile::Row row = file_.add_row(host, "thread " + std::to_string(++threads));
    return row;
  }

  TraceFile& file_;
  std::mutex mutex_;
  std::map<const Runtime*, Tracer*> tracers_;
};

}  // namespace

void add_observers_from_environment() {
  [[maybe_unused]] static const bool is_added = [] {
    if (TraceFile* file = TraceFile::instance()) add_observer(std::make_shared<TimelineObserver>(*file));
    return true;
  }();
}

}  // namespace suri::detail
