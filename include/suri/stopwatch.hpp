#pragma once

#include <suri/timed_event.hpp>

namespace suri {

struct Autostart {
  explicit Autostart() = default;
};
inline constexpr Autostart autostart{};

/// Times the work between two points of a stream, by the device's clock. It borrows the stream.
template <RuntimeApi TApi = DefaultApi>
class Stopwatch {
 public:
  explicit Stopwatch(const StreamBase<TApi>& stream) : stream_{stream.unlabelled()} {
    detail::require(detail::Access::handle(stream));
  }
  Stopwatch(Autostart /*tag*/, const StreamBase<TApi>& stream) : Stopwatch{stream} { start(); }
  explicit Stopwatch(NoInit /*empty*/) noexcept {}

  Stopwatch(Stopwatch&& other) noexcept { *this = static_cast<Stopwatch&&>(other); }
  Stopwatch& operator=(Stopwatch&& other) noexcept {
    stream_ = detail::take(other.stream_);
    start_ = static_cast<TimedEvent<TApi>&&>(other.start_);
    stop_ = static_cast<TimedEvent<TApi>&&>(other.stop_);
    return *this;
  }

  /// Begins a new measurement. Throws if one is running.
  void start() { start(stream_); }
  void start(const StreamBase<TApi>& stream) {
    require(!is_running(), "start() on a running stopwatch; restart() begins again");
    restart(stream);
  }

  /// Begins a new measurement in any state.
  void restart() { restart(stream_); }
  void restart(const StreamBase<TApi>& stream) {
    require_usable();
    start_ = TimedEvent<TApi>{stream};
    stop_ = TimedEvent<TApi>{no_init};
  }

  void stop() { stop(stream_); }
  void stop(const StreamBase<TApi>& stream) {
    require(is_running(), "stop() on a stopwatch that is not running");
    if (stream.device() != start_.device()) {
      detail::fail(ErrorKind::invalid_argument, "a stopwatch started on device %d cannot stop on device %d",
                   start_.device().get(), stream.device().get());
    }
    stop_ = TimedEvent<TApi>{stream};
  }

  [[nodiscard]] bool is_running() const noexcept { return start_ && !stop_; }

  /// Waits for the stop.
  [[nodiscard]] std::chrono::nanoseconds elapsed() const {
    require(static_cast<bool>(stop_), "a stopwatch has no time until start() and stop() were called");
    return stop_ - start_;
  }

  /// Bytes per second, if `count` elements of type T were moved.
  template <class T = char, detail::Integer Count>
  [[nodiscard]] double bandwidth(Count count) const {
    const auto elements = static_cast<double>(count);
    if (elements < 0) detail::fail(ErrorKind::invalid_argument, "bandwidth of %.0f elements", elements);
    const std::chrono::duration<double> seconds = elapsed();
    require(seconds.count() > 0, "bandwidth over no time: time more work");
    return elements * sizeof(T) / seconds.count();
  }

  explicit operator bool() const noexcept { return static_cast<bool>(stream_); }

 private:
  void require_usable() const {
    if (!stream_) detail::fail(ErrorKind::invalid_state, "the stopwatch is empty or was moved from");
  }

  void require(bool condition, const char* message) const {
    require_usable();
    if (!condition) detail::fail(ErrorKind::invalid_state, "%s", message);
  }

  StreamRef<TApi> stream_;
  TimedEvent<TApi> start_{no_init};
  TimedEvent<TApi> stop_{no_init};
};

}  // namespace suri
