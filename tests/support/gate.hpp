// Gates hold a stream until the test opens them, or until they are destroyed. They give up after
// about a minute, so that a test which deadlocks fails instead.
#pragma once

#include <chrono>
#include <future>
#include <stdexcept>
#include <thread>

#include "support/suite.hpp"

inline void pause_for(StreamRef stream, std::chrono::milliseconds time) {
  stream.enqueue([time] { std::this_thread::sleep_for(time); });
}

/// A host function. A GPU may run those one at a time, so no other runs while this one is shut.
class Gate {
 public:
  template <class TApi>
  explicit Gate(const suri::StreamBase<TApi>& stream) {
    stream.enqueue([opened = opening_.get_future()] {
      if (opened.wait_for(std::chrono::minutes{1}) == std::future_status::timeout)
        throw std::runtime_error{"a gate was never opened"};
    });
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { open(); }

  void open() {
    if (!is_open_) opening_.set_value();
    is_open_ = true;
  }

 private:
  std::promise<void> opening_;
  bool is_open_ = false;
};

struct SpinUntilSet {
  SURI_FN void operator()(Index /*only*/, const int* flag) const {
#if SURI_DEVICE_PASS
    // Each read crosses the bus, and takes about a microsecond.
    for (Index reads = 0; reads < most_reads && *static_cast<const volatile int*>(flag) == 0; ++reads) {
    }
#else
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) == 0 && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
#endif
  }

  Index most_reads = scaled(60'000'000, 100'000);
};

/// A kernel that spins on a flag. Only a file with kernels can make one.
template <class TApi = Api>
class SpinGate {
 public:
  explicit SpinGate(const suri::StreamBase<TApi>& stream) {
    *flag_ = 0;
    suri::for_each(stream, 1, SpinUntilSet{}, flag_);
  }
  SpinGate(const SpinGate&) = delete;
  SpinGate& operator=(const SpinGate&) = delete;
  ~SpinGate() { open(); }

  void open() { __atomic_store_n(flag_, 1, __ATOMIC_RELEASE); }

 private:
  suri::HostBuffer<int, 1, TApi> memory_{1};
  int* flag_ = memory_.data();
};
