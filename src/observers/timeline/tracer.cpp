#include "observers/timeline/tracer.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

using namespace std::chrono_literals;
using Time = TraceFile::Time;

constexpr std::size_t most_pending = 16384;
/// How much of a stream's work may wait to be written before its events are polled.
constexpr std::size_t batch = 64;
constexpr auto write_interval = 100ms;
/// A GPU gives the time between two events as a float, which blurs long ones.
constexpr auto reference_life = 250ms;

Time now() noexcept { return std::chrono::steady_clock::now(); }

/// An operation may be made of others, which get no span of their own.
thread_local const Operation* outermost = nullptr;
std::atomic<Tracer*> latest_tracer{nullptr};

}  // namespace

/// The time at which a stream reaches a point.
class Tracer::Timestamp {
 public:
  /// Where an event must not outlive its stream, and the stream may go, a callback reads the host's clock.
  Timestamp(Tracer& tracer, int device, void* stream, bool may_vanish)
      : api_{tracer.runtime_.api}, free_events_{tracer.devices_[device].free_events} {
    if (may_vanish && !api_.traits.events_outlive_streams) {
      auto callback = std::make_unique<HostClock>();
      reached_ = callback->reached;
      api_.add_callback(stream, callback.get());
      static_cast<void>(callback.release());
      return;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the callback deletes itself.
    }
    if (free_events_.empty()) free_events_.push_back(api_.event_create(EventKind::timed));
    api_.event_record(free_events_.back(), stream);
    event_ = free_events_.back();
    free_events_.pop_back();
  }
  Timestamp(const Timestamp&) = delete;
  Timestamp& operator=(const Timestamp&) = delete;
  ~Timestamp() {
    if (event_ != nullptr) free_events_.push_back(event_);
  }

  [[nodiscard]] bool is_reached() const {
    return event_ != nullptr ? api_.event_is_done(event_) : reached_->load() != Time{};
  }

  [[nodiscard]] Time time(const Timestamp& earlier, Time earlier_time) const {
    if (event_ == nullptr) return *reached_;
    return earlier_time + std::chrono::nanoseconds{api_.event_elapsed(earlier.event_, event_)};
  }

 private:
  struct HostClock : StreamCallback {
    HostClock()
        : StreamCallback{[](StreamCallback* self, const FailedCall* /*failure*/) noexcept {
            *std::unique_ptr<HostClock> { static_cast<HostClock*>(self) } -> reached = now();
          }} {}

    std::shared_ptr<std::atomic<Time>> reached = std::make_shared<std::atomic<Time>>();
  };

  DynamicApi& api_;
  std::vector<void*>& free_events_;
  void* event_ = nullptr;
  std::shared_ptr<std::atomic<Time>> reached_;
};

/// A past event whose time on the host's clock is known.
struct Tracer::ClockReference {
  [[nodiscard]] Time time_of(const Timestamp& later) const { return later.time(*stamp, time); }

  std::unique_ptr<Timestamp> stamp;
  Time time;
};

struct Tracer::PendingSpan {
  TraceFile::Span span;
  std::shared_ptr<const ClockReference> reference;
  bool may_vanish;
  std::unique_ptr<Timestamp> start;
  std::unique_ptr<Timestamp> end;
};

Tracer::Tracer(Runtime& runtime, TraceFile& file)
    : runtime_{runtime}, file_{file}, next_{latest_tracer.exchange(this)}, devices_(runtime.device_count) {}

template <class F>
void Tracer::run_locked(F step) noexcept {
  try {
    const std::scoped_lock lock{mutex_};
    if (!is_over_) step();
  } catch (const Error& error) {
    // The program's own next call reports a device fault.
    if (!error.is_sticky()) report_current_exception();
    file_.flush();
  } catch (...) {
    report_current_exception();
  }
}

std::shared_ptr<const Tracer::ClockReference> Tracer::reference_of(int device) {
  DeviceClock& clock = devices_[device];
  DynamicApi& api = runtime_.api;
  if (clock.stream == nullptr) {
    clock.stream = api.stream_create(Priority::high);
    clock.group = file_.add_group(api.traits.name + (" device " + std::to_string(device)));
    // The vendor's runtime has started by now, so this runs before it stops.
    static_cast<void>(std::atexit(finish_all));
  }
  if (clock.reference == nullptr) {
    auto stamp = std::make_unique<Timestamp>(*this, device, clock.stream, false);
    api.stream_synchronize(clock.stream);
    clock.reference = std::make_shared<ClockReference>(ClockReference{std::move(stamp), now()});
  } else if (clock.next_reference == nullptr) {
    if (now() - clock.reference->time > reference_life) {
      clock.next_reference = std::make_unique<Timestamp>(*this, device, clock.stream, false);
    }
  } else if (!runtime_.captures.any() && clock.next_reference->is_reached()) {
    const Time time = clock.reference->time_of(*clock.next_reference);
    clock.reference = std::make_shared<ClockReference>(ClockReference{std::move(clock.next_reference), time});
  }
  return clock.reference;
}

void Tracer::begin(const Operation& operation) noexcept {
  if (outermost != nullptr) return;
  outermost = &operation;
  run_locked([&] {
    if (operation.capture() != nullptr) return;
    if (pending_ >= most_pending) {
      is_stalled_ = !drains_to(most_pending - 1, is_stalled_ ? 0ms : write_interval);
      if (is_stalled_) return static_cast<void>(++left_out_);
    }
    const StreamHandle& stream = operation.stream();
    const char* name = operation.current_call().name;
    const StreamState* state = owned_state(stream);
    auto timed = std::make_unique<PendingSpan>();
    timed->span = {stream.label_size > 0 ? std::string(stream.label, stream.label_size) : name, name,
                   operation.current_call().site};
    timed->reference = reference_of(stream.device);
    timed->may_vanish = state == nullptr || state->is_adopted;
    timed->start = std::make_unique<Timestamp>(*this, stream.device, stream.native, timed->may_vanish);
    open_[&operation] = std::move(timed);
  });
}

void Tracer::end(const Operation& operation, bool is_refused) noexcept {
  if (outermost != &operation) return;
  outermost = nullptr;
  run_locked([&] {
    const auto open = open_.extract(&operation);
    if (!open || is_refused) return;
    const StreamHandle& stream = operation.stream();
    open.mapped()->end =
        std::make_unique<Timestamp>(*this, stream.device, stream.native, open.mapped()->may_vanish);
    const auto [entry, is_new] = queues_.try_emplace({stream.device, stream.native});
    Queue& queue = entry->second;
    if (is_new)
      queue.row = file_.add_row(devices_[stream.device].group, "stream " + std::to_string(queues_.size()));
    queue.pending.push_back(std::move(open.mapped()));
    ++pending_;
    if (now() - last_write_ > write_interval) {
      write_finished();
    } else if (queue.pending.size() % batch == 0) {
      write_finished(queue);
    }
  });
}

void Tracer::forget_stream(const StreamHandle& stream) noexcept {
  run_locked([&] {
    const auto found = queues_.find({stream.device, stream.native});
    if (found == queues_.end() || runtime_.api.traits.events_outlive_streams) return;
    auto& pending = found->second.pending;
    write_finished(found->second);
    left_out_ += pending.size();
    pending_ -= pending.size();
    pending.clear();
  });
}

void Tracer::write_finished(Queue& queue) {
  // On ROCm, a query invalidates a capture that the event's stream has begun since.
  const auto pause = runtime_.captures.pause();
  if (runtime_.captures.any()) return;
  while (!queue.pending.empty() && queue.pending.front()->end->is_reached()) {
    const std::unique_ptr<PendingSpan> timed = std::move(queue.pending.front());
    queue.pending.pop_front();
    --pending_;
    // A viewer needs the spans of a row apart, which rounding and threads that share a stream can undo.
    timed->span.start = std::max(timed->reference->time_of(*timed->start), queue.written_until);
    timed->span.end = std::max(timed->reference->time_of(*timed->end), timed->span.start);
    queue.written_until = timed->span.end;
    file_.add_span(queue.row, timed->span);
  }
}

void Tracer::write_finished() {
  last_write_ = now();
  for (auto& [key, queue] : queues_) write_finished(queue);
  file_.flush();
}

bool Tracer::drains_to(std::size_t most, std::chrono::nanoseconds timeout) {
  const Time deadline = now() + timeout;
  for (write_finished(); pending_ > most && now() < deadline; write_finished()) {
    std::this_thread::sleep_for(200us);
  }
  return pending_ <= most;
}

void Tracer::finish_all() noexcept {
  if (is_forked_child) return;
  for (Tracer* tracer = latest_tracer; tracer != nullptr; tracer = tracer->next_) {
    tracer->run_locked([tracer] {
      tracer->is_over_ = true;
      tracer->drains_to(0, 1s);
      if (const std::size_t missing = tracer->left_out_ + tracer->pending_; missing > 0) {
        static_cast<void>(std::fprintf(
            stderr, "suri: the timeline lacks %zu operations, whose streams did not keep up\n", missing));
      }
    });
  }
}

}  // namespace suri::detail
