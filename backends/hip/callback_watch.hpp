#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

#include "base/process.hpp"

namespace suri::rocm {

/// Gives stream callbacks CUDA's behaviour after a device fault: they run, and get the error. ROCm always
/// passes success, and never runs a callback that follows a faulted kernel. So a thread polls for a fault
/// while any is pending.
///
/// `Rocm` has the runtime's calls. It is a parameter so that the tests can imitate them.
template <class Rocm>
class CallbackWatch {
  using Status = typename Rocm::Status;
  using Stream = typename Rocm::Stream;
  using Callback = void (*)(Stream, Status, void*);

 public:
  static Status add(Stream stream, Callback callback, void* data) {
    CallbackWatch& watch = instance();
    const std::uintptr_t number = watch.keep({stream, callback, data});
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const Status status = Rocm::add_callback(stream, relay, reinterpret_cast<void*>(number));
    // If the watcher has taken the callback meanwhile, it owns the data.
    return status == Rocm::success || watch.take(number).empty() ? Rocm::success : status;
  }

 private:
  struct Call {
    Stream stream;
    Callback callback;
    void* data;
  };
  /// In the order of enqueueing.
  using Calls = std::map<std::uintptr_t, Call>;

  CallbackWatch() {
    // Registered after the HIP runtime's own exit handler, so it runs before that.
    static_cast<void>(std::atexit([] {
      if (detail::is_forked_child) return;
      const std::scoped_lock lock{instance().mutex_};
      instance().is_over_ = true;
    }));
    std::thread{[this] { watch(); }}.detach();
  }

  static CallbackWatch& instance() {
    static CallbackWatch& never_destroyed = *new CallbackWatch;
    return never_destroyed;
  }

  std::uintptr_t keep(const Call& call) {
    const std::scoped_lock lock{mutex_};
    pending_.emplace(++count_, call);
    if (is_idle_) has_pending_.notify_one();
    return count_;
  }

  typename Calls::node_type take(std::uintptr_t number) {
    const std::scoped_lock lock{mutex_};
    return pending_.extract(number);
  }

  static void relay(Stream /*stream*/, Status /*always_success*/, void* number) {
    if (const auto taken = instance().take(reinterpret_cast<std::uintptr_t>(number))) {
      const auto [stream, callback, data] = taken.mapped();
      callback(stream, Rocm::fault(), data);
    }
  }

  void watch() {
    for (;;) {
      std::this_thread::sleep_for(std::chrono::milliseconds{50});
      std::unique_lock lock{mutex_};
      is_idle_ = true;
      has_pending_.wait(lock, [&] { return !pending_.empty(); });
      is_idle_ = false;
      if (is_over_) return;
      const Status fault = Rocm::fault();
      if (fault == Rocm::success) continue;
      Calls never_run;
      never_run.swap(pending_);
      lock.unlock();
      for (const auto& [number, call] : never_run) call.callback(call.stream, fault, call.data);
    }
  }

  std::mutex mutex_;
  std::condition_variable has_pending_;
  Calls pending_;
  std::uintptr_t count_ = 0;
  bool is_idle_ = false;
  bool is_over_ = false;
};

}  // namespace suri::rocm
