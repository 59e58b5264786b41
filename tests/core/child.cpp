// Scenes that end, break or fork a process. Each prints what it saw, for processes.cpp to judge.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "support/gate.hpp"
#include "support/threads.hpp"

struct SubviewPastTheEnd {
  SURI_FN void operator()(Index /*only*/, View<int> view) const { view.subview(view.size(), 1)[0] = 1; }
};

namespace {

struct Handles {
  Stream stream;
  Stream adopted = Stream::from_native_handle(Stream{}.release());
  Event event = adopted.record_event();
  Buffer<int> buffer{stream, 1000};
  Buffer<int> on_default_stream{StreamRef{nullptr}, 1000};
  HostBuffer<int> host{1000};
};

// Made before suri starts, and so destroyed after the vendor's runtime has stopped.
std::optional<Handles> destroyed_last;

void outlive_main() {
  static Handles destroyed_first;
  destroyed_last.emplace();
  for (Handles* handles : {&destroyed_first, &*destroyed_last}) {
    for (int bytes = 1; bytes < 1 << 22; bytes *= 4)
      suri::fill(handles->stream, Buffer<char>{handles->stream, bytes}, 'x');
    suri::fill(handles->stream, handles->buffer, 1);
    suri::copy(handles->stream, handles->buffer, handles->host);
  }
}

const char* verdict(const std::optional<suri::Error>& error) {
  if (!error) return "no error";
  return error->is_sticky() && error->kind() == ErrorKind::device_fault ? "sticky" : "another error";
}

const char* round_trip() {
  const Stream stream;
  const std::vector<int> values(100'000, 7);
  return download(stream, upload(stream, values)) == values ? "works" : "is wrong";
}

void fault() {
  std::printf("before: %s\n", round_trip());
  static_cast<void>(std::fflush(stdout));
  std::promise<std::exception_ptr> completion;
  const auto thrown = error_of([&] {
    Handles handles;
    Gate gate{handles.stream};
    suri::for_each(handles.stream, 1, SubviewPastTheEnd{}, handles.buffer);
    handles.stream.on_completion([&](const std::exception_ptr& error) { completion.set_value(error); });
    gate.open();
    handles.stream.synchronize();
  });
  const std::exception_ptr handed = completion.get_future().get();
  std::printf("callback: %s\n", verdict(error_of([&] {
                if (handed) std::rethrow_exception(handed);
              })));
  std::printf("synchronize: %s\n", verdict(thrown));
  std::printf("afterwards: %s\n", verdict(error_of([] { Stream{}.synchronize(); })));
}

template <class... Calls>
int count_errors(ErrorKind kind, Calls... calls) {
  const auto has_kind = [kind](const std::optional<suri::Error>& error) {
    return error && error->kind() == kind;
  };
  return (0 + ... + int{has_kind(error_of(calls))});
}

template <class F>
void in_fork(F function) {
  static_cast<void>(std::fflush(stdout));
  const pid_t child = fork();
  if (child == 0) {
    function();
    static_cast<void>(std::fflush(stdout));
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (status != 0) std::printf("the child's status is %d\n", status);
}

void forks() {
  in_fork([] { std::printf("before first use: %s\n", round_trip()); });
  std::optional<Handles> handles{std::in_place};
  Gate gate{handles->stream};
  const Event pending = handles->stream.record_event();
  // A sanitizer's allocator hangs in the child if the gate's thread is starting at the fork.
  std::this_thread::sleep_for(std::chrono::milliseconds{200});
  in_fork([&] {
    const int errors = count_errors(
        ErrorKind::invalid_state, [&] { handles->stream.synchronize(); }, [&] { pending.wait(); },
        [&] { suri::fill(handles->stream, handles->buffer, 1); }, [] { Stream{}; },
        [] { HostBuffer<int>{1}; }, [] { suri::pinned_pool<Api>().trim(); });
    handles.reset();
    std::printf("after: %d errors\n", errors);
  });
  gate.open();
  handles->stream.synchronize();
  std::printf("parent: %s\n", round_trip());
}

void no_device() {
  std::puts(error_of([] { Stream{}; }).value().what());
  std::printf("%d devices, %d errors\n", Device::count(),
              count_errors(
                  ErrorKind::no_device, [] { Device{0}; }, [] { Event{}; }, [] { HostBuffer<int>{1}; },
                  [] { StreamRef{nullptr}; }, [] { suri::device_pool<Api>(); }));
}

/// Prints how many threads have started after a small copy, one of three chunks, and a large one.
void threads() {
  using Backend = suri::BackendApi;
  // The vendor's runtime starts its threads here, and a sanitizer its own.
  std::thread{[] {}}.join();
  Backend::NativeStream native{};
  SURI_CHECK(Backend::stream_create(&native, suri::Priority::normal));
  SURI_CHECK(Backend::stream_synchronize(native));
  const auto settled_count = [] {
    return std::this_thread::sleep_for(std::chrono::milliseconds{200}), thread_count();
  };
  const auto before = settled_count();

  const suri::Stream<Backend> stream;
  for (const Index bytes : {64 << 10, 192 << 10, 16 << 20}) {
    std::vector<char> from(bytes, 'x');
    std::vector<char> to(bytes);
    if constexpr (Backend::is_gpu) {
      suri::Buffer<char, 1, Backend> buffer{stream, bytes};
      suri::fill(stream, buffer, 'y');
      suri::copy(stream, from, buffer);
      suri::copy(stream, buffer, to);
    } else {
      suri::copy(stream, from, to);
    }
    std::printf("%td ", from == to ? settled_count() - before : -1);
  }
}

volatile std::sig_atomic_t traps = 0;

void break_at_error() {
  static_cast<void>(std::signal(SIGTRAP, [](int) { traps = traps + 1; }));
  static_cast<void>(error_of([] { View<int>{nullptr, 1}; }));
  std::printf("%d traps\n", int{traps});
}

}  // namespace

int main(int count, char** arguments) try {
  const std::string_view scene = count > 1 ? arguments[1] : "";
  if (scene == "exit") return outlive_main(), 0;
  if (scene == "fault") return fault(), 0;
  if (scene == "fork") return forks(), 0;
  if (scene == "no_device") return no_device(), 0;
  if (scene == "threads") return threads(), 0;
  if (scene == "break") return break_at_error(), 0;
  if (scene == "cpu") return suri::Stream<suri::CpuApi>{}.synchronize(), 0;
  return 2;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
