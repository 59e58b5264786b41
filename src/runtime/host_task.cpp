#include "runtime/host_task.hpp"

#include <suri/detail/operation.hpp>
#include <suri/stream.hpp>
#include <utility>

#include "runtime/observation.hpp"
#include "runtime/runtime.hpp"

namespace suri::detail {
namespace {

/// A task that runs once and then deletes itself.
struct OneShot : StreamCallback {
  static void run_and_delete(StreamCallback* callback, const FailedCall* failure) noexcept {
    // What the task captured is dropped within the scope, where the runtime is not called.
    const StreamHandle stream = static_cast<OneShot*>(callback)->stream;
    const InHostTask scope{stream};
    const std::unique_ptr<OneShot> self{static_cast<OneShot*>(callback)};
    HostFailures& failures = self->stream.runtime->host_failures;
    if (failure == nullptr) note_passed(self->before);
    self->observers.tell([&](Observer& observer) {
      observer.on_host_function_begin(self.get(), self->kind == HostTaskKind::completion);
    });
    try {
      if (self->kind == HostTaskKind::completion) {
        self->task->run(failure != nullptr ? std::make_exception_ptr(make_error(*failure))
                                           : self->take_failure());
      } else if (failure == nullptr) {
        self->task->run(nullptr);
      }
    } catch (...) {
      failures.add_current(self->stream);
    }
  }

  [[nodiscard]] std::exception_ptr take_failure() const {
    if (std::exception_ptr thrown = stream.runtime->host_failures.take(stream)) return thrown;
    return stream.runtime->input_errors.take(input_mark);
  }

  OneShot(const StreamHandle& on, std::unique_ptr<HostTask> function, HostTaskKind of_kind, Point after)
      : StreamCallback{run_and_delete},
        stream{.runtime = on.runtime, .native = on.native, .device = on.device},
        task{std::move(function)},
        kind{of_kind},
        before{after} {}
  OneShot(const OneShot&) = delete;
  OneShot& operator=(const OneShot&) = delete;
  ~OneShot() {
    task.reset();
    observers.tell([&](Observer& observer) { observer.on_host_function_end(this); });
  }

  StreamHandle stream;
  std::unique_ptr<HostTask> task;
  HostTaskKind kind;
  Point before;
  InputMark input_mark =
      kind == HostTaskKind::completion ? stream.runtime->input_errors.mark(stream) : InputMark{};
  Observers observers;
};

}  // namespace

constinit thread_local const StreamHandle* running_on = nullptr;

void enqueue_host_task(const StreamHandle& handle, HostTask* task, HostTaskKind kind, Site site) {
  std::unique_ptr<HostTask> owned{task};
  // The task may destroy the object that holds the handle before this call returns.
  const StreamHandle stream = handle;
  Operation operation{stream, kind == HostTaskKind::function ? "enqueue" : "on_completion", site};
  if (kind == HostTaskKind::completion && operation.capture() != nullptr)
    fail(ErrorKind::invalid_state, "a completion callback cannot be captured");
  if (Capture* capture = operation.capture()) {
    operation.begin();
    return capture->tasks.enqueue(stream, std::move(owned));
  }
  auto shot = std::make_unique<OneShot>(stream, std::move(owned), kind, operation.counter()->end());
  if (Observation* observation = operation.observation()) {
    observation->host_function = shot.get();
    shot->observers = observation->observers;
  }
  operation.begin();
  stream.runtime->api.add_callback(stream.native, shot.get());
  static_cast<void>(shot.release());
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the task deletes itself.

void HostFailures::add_current(const StreamHandle& stream) noexcept {
  std::unique_lock lock{mutex_};
  const bool is_first =
      failures_.try_emplace({stream.device, stream.native}, std::current_exception()).second;
  any_ = true;
  lock.unlock();
  if (!is_first) report_current_exception();
}

std::exception_ptr HostFailures::extract(int device, const StreamHandle* stream) noexcept {
  const std::scoped_lock lock{mutex_};
  const auto found =
      stream != nullptr ? failures_.find({device, stream->native}) : failures_.lower_bound({device, nullptr});
  if (found == failures_.end() || found->first.first != device) return nullptr;
  std::exception_ptr failure = std::move(failures_.extract(found).mapped());
  any_ = !failures_.empty();
  return failure;
}

void HostFailures::report(const StreamHandle& stream) noexcept {
  try {
    if (const std::exception_ptr failure = take(stream)) std::rethrow_exception(failure);
  } catch (...) {
    report_current_exception();
  }
}

void HostFailures::rethrow_any(int device) {
  if (const std::exception_ptr failure = extract(device, nullptr)) std::rethrow_exception(failure);
}

void GraphTasks::enqueue(const StreamHandle& stream, std::unique_ptr<HostTask> task) {
  const std::scoped_lock lock{mutex_};
  entries_.push_back({this, {.runtime = stream.runtime, .device = -1}, std::move(task)});
  stream.runtime->api.stream_host_function(stream.native, replay, &entries_.back());
}

void GraphTasks::replay(void* entry) noexcept {
  auto& [owner, stream, task] = *static_cast<Entry*>(entry);
  const InHostTask scope{stream};
  try {
    task->run(nullptr);
  } catch (...) {
    if (owner->reports_) return report_current_exception();
    const std::scoped_lock lock{owner->mutex_};
    if (!owner->failure_) owner->failure_ = std::current_exception();
  }
}

void GraphTasks::forward_failure(const StreamHandle& stream, Site site) {
  const auto rethrow = [this] {
    const std::scoped_lock lock{mutex_};
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  };
  constexpr auto kind = HostTaskKind::function;
  const Observers::Unreported scope;
  enqueue_host_task(stream, new HostTaskOf<decltype(rethrow), kind>{rethrow}, kind, site);
}

}  // namespace suri::detail
